"""Mixed precision for PyTorch jobs that nobody has to edit."""

from dropcast import _build
from dropcast._api import autocast, clear_cache, disable, enable, is_enabled, report
from dropcast._build import library_path

__all__ = ["autocast", "clear_cache", "disable", "enable", "is_enabled", "library_path", "report"]
__version__ = _build.info().version

# The command has to start whatever torch there is: `dropcast doctor` explains the mismatch.
if not _build.imported_by_command() and (_problem := _build.mismatch()):
    raise ImportError(f"dropcast: {_problem}")
