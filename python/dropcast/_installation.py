"""Where the package is installed, and which version it has. Imports no torch."""

import functools
import sys
from pathlib import Path

from _dropcast_autoload import library

PREFIX = Path(__file__).resolve().parent


def library_path() -> str:
    """The file for `LD_PRELOAD` and `torch.ops.load_library`."""
    return str(library.path())


@functools.cache
def version() -> str:
    return library.path("dropcast_version").read_text().strip()


def imported_by_command() -> bool:
    if sys.argv[:1] == ["-m"]:  # while Python is still looking for the module that -m names
        return sys.orig_argv[-len(sys.argv)] in ("dropcast", "-mdropcast")
    return bool(sys.argv) and Path(sys.argv[0]).name == "dropcast"
