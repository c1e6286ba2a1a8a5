"""Finds and opens libdropcast.so. It imports neither torch nor the dropcast package."""

import contextlib
import ctypes
import functools
import importlib.util
import os
from pathlib import Path

# Tells the library that opening it is no request to switch on.
_OPENED_BY_PACKAGE = "_DROPCAST_OPENED_BY_PACKAGE"


def path(name: str = "libdropcast.so") -> Path:
    package = importlib.util.find_spec("dropcast")
    # In an editable install, the sources and the compiled files are in different folders.
    folders = list(package.submodule_search_locations or []) if package else []
    for folder in folders:
        if (found := Path(folder, "lib", name)).exists():
            return found.resolve()
    where = folders[0] if folders else "the package"
    raise ImportError(f"dropcast: {where} has no compiled library. Run `pip install .` first")


@functools.cache
def load() -> ctypes.CDLL:
    """This switches nothing. torch must have been imported."""
    # A preloaded copy comes first: two copies cannot share the dispatch key.
    if hasattr(process := ctypes.CDLL(None), "dropcast_query"):
        return process
    os.environ[_OPENED_BY_PACKAGE] = "1"
    try:
        return ctypes.CDLL(str(path()))
    finally:
        os.environ.pop(_OPENED_BY_PACKAGE, None)


def obey_environment() -> None:
    """Switches on if DROPCAST says so, unless the job has switched on or off already."""
    load().dropcast_obey_environment()


def watch_addresses() -> None:
    """Weights that are made from now on can be cached, whenever dropcast is switched on."""
    # A library that does not load says so when it is switched on.
    with contextlib.suppress(ImportError, OSError):
        load().dropcast_watch_addresses()
