"""Mixed precision for PyTorch jobs that nobody has to edit."""

import importlib
import sys
from types import ModuleType

from _dropcast_autoload import library as _shim

from dropcast import _build
from dropcast._api import (
    autocast,
    clear_cache,
    disable,
    enable,
    is_enabled,
    report,
    set_rules,
    stored_as,
)
from dropcast._build import library_path

__all__ = [
    "autocast",
    "clear_cache",
    "disable",
    "enable",
    "is_enabled",
    "library_path",
    "report",
    "set_rules",
    "stored_as",
]
__version__ = _build.info().version


def __getattr__(name: str) -> ModuleType:
    if name != "amp":  # which imports torch, so it is loaded only when asked for
        raise AttributeError(f"module 'dropcast' has no attribute {name!r}")
    return importlib.import_module("dropcast.amp")


# The command has to start whatever torch there is: `dropcast doctor` explains the mismatch.
if not _build.imported_by_command() and (_problem := _build.mismatch()):
    raise ImportError(f"dropcast: {_problem}")
if "torch" in sys.modules:  # or else the end of `import torch` does this
    _shim.watch_addresses()
