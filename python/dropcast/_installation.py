"""What the compiled library is, and whether it suits the installed torch. Imports no torch."""

import functools
import importlib.util
import json
import re
import sys
from pathlib import Path
from typing import NamedTuple

from _dropcast_autoload import library

PREFIX = Path(__file__).resolve().parent


class BuildInfo(NamedTuple):
    version: str
    torch: str
    rebuild_command: str
    torch_commit: str = ""


def library_path() -> str:
    """The file for `LD_PRELOAD` and `torch.ops.load_library`."""
    return str(library.path())


@functools.cache
def info() -> BuildInfo:
    text = Path(library_path()).with_name("dropcast_build.json").read_text()
    return BuildInfo(**json.loads(text))


def _torch_facts() -> dict[str, str] | None:
    """The texts in torch's version.py. None if there is no torch."""
    if loaded := sys.modules.get("torch.version"):
        facts = {name: each for name, each in vars(loaded).items() if isinstance(each, str)}
        return facts | {"__version__": str(getattr(sys.modules["torch"], "__version__", ""))}
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        return None
    source = Path(spec.origin).with_name("version.py")
    text = source.read_text() if source.exists() else ""
    return dict(re.findall(r"^(\w+).*?=\s*['\"](.+?)['\"]", text, re.MULTILINE))


def installed_torch() -> str | None:
    facts = _torch_facts()
    return None if facts is None else facts.get("__version__") or "of an unknown version"


def mismatch() -> str | None:
    """Says so if the library was built for another torch than the installed one."""
    facts, found, built = _torch_facts(), installed_torch(), info()
    if facts is None or found is None:
        return None
    if facts.get("hip"):
        return "this torch is for ROCm, which dropcast does not support. Use torch.autocast"
    # The CPU and CUDA wheels of a release have one commit. Nightly and vendor builds have others.
    commit = facts.get("git_version", "")
    if found.partition("+")[0] == built.torch:
        if not built.torch_commit or not re.fullmatch("[0-9a-f]+", commit):
            return None
        if commit == built.torch_commit:
            return None
        found += f", of commit {commit[:12]}"
    return (
        f"built for torch {built.torch}, but found torch {found}. "
        f"Rebuild it in its source folder: {built.rebuild_command}"
    )


def imported_by_command() -> bool:
    if sys.argv[:1] == ["-m"]:  # while Python is still looking for the module that -m names
        return sys.orig_argv[-len(sys.argv)] in ("dropcast", "-mdropcast")
    return bool(sys.argv) and Path(sys.argv[0]).name == "dropcast"
