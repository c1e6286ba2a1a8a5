"""What the compiled library is, and whether it suits the installed torch. Imports no torch."""

import functools
import importlib.util
import json
import re
import sys
from pathlib import Path
from typing import NamedTuple

PREFIX = Path(__file__).resolve().parent


class BuildInfo(NamedTuple):
    version: str
    torch: str
    cuda_kernels: bool
    rebuild_command: str


def library_path() -> str:
    """The file for `LD_PRELOAD` and `torch.ops.load_library`."""
    # In an editable install, the sources and the compiled files are in different folders.
    for folder in sys.modules["dropcast"].__path__:
        if (path := Path(folder, "lib", "libdropcast.so")).exists():
            return str(path.resolve())
    raise ImportError(f"dropcast: {PREFIX} has no compiled library. Run `pip install .` first")


@functools.cache
def info() -> BuildInfo:
    text = Path(library_path()).with_name("dropcast_build.json").read_text()
    return BuildInfo(**json.loads(text))


def installed_torch() -> str | None:
    if loaded := getattr(sys.modules.get("torch"), "__version__", None):
        return str(loaded)
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        return None
    source = Path(spec.origin).with_name("version.py")
    found = source.exists() and re.search(r"__version__\s*=\s*['\"](.+?)['\"]", source.read_text())
    return found[1] if found else "of an unknown version"


def mismatch() -> str | None:
    """Says so if the library was built for another torch than the installed one."""
    found, built = installed_torch(), info()
    if found is None or re.match(rf"{re.escape(built.torch)}(?!\d)", found):
        return None
    return (
        f"built for torch {built.torch}, but found torch {found}. "
        f"Rebuild it in its source folder: {built.rebuild_command}"
    )


def imported_by_command() -> bool:
    if sys.argv[:1] == ["-m"]:  # while Python is still looking for the module that -m names
        return sys.orig_argv[-len(sys.argv)] in ("dropcast", "-mdropcast")
    return bool(sys.argv) and Path(sys.argv[0]).name == "dropcast"
