"""Mixed precision for PyTorch jobs that nobody has to edit."""

import importlib
import sys
from types import ModuleType

from _dropcast_autoload import library as _shim

from dropcast import _backends, _installation
from dropcast._api import (
    autocast,
    clear_cache,
    disable,
    enable,
    is_enabled,
    set_rules,
    stored_as,
)
from dropcast._insight import print_report, report, start_check, stop_check
from dropcast._installation import library_path

__all__ = [
    "autocast",
    "clear_cache",
    "disable",
    "enable",
    "is_enabled",
    "library_path",
    "print_report",
    "report",
    "set_rules",
    "start_check",
    "stop_check",
    "stored_as",
]
__version__ = _installation.version()


def load_ipython_extension(_shell: object) -> None:
    """`%load_ext dropcast` switches it on."""
    enable()


def unload_ipython_extension(_shell: object) -> None:
    disable()


def __getattr__(name: str) -> ModuleType:
    if name != "amp":  # which imports torch, so it is loaded only when asked for
        raise AttributeError(f"module 'dropcast' has no attribute {name!r}")
    return importlib.import_module("dropcast.amp")


# The command has to start whatever torch there is: `dropcast build` mends the mismatch.
if not _installation.imported_by_command() and (_problem := _backends.mismatch()):
    raise ImportError(f"dropcast: {_problem}")
if "torch" in sys.modules:  # or else the end of `import torch` does this
    _shim.watch_addresses()
