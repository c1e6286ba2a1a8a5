"""Which backends there are, and whether one suits the installed torch. Imports no torch.

dispatcher/api/backend_file.h explains their names. The shim makes the same choice for a job.
"""

import glob
import importlib.util
import os
import re
from pathlib import Path
from typing import NamedTuple

from dropcast import _installation


class Torch(NamedTuple):
    folder: Path
    version: str
    commit: str  # empty if it is not known
    is_for_rocm: bool


def installed_torch() -> Torch | None:
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        return None
    source = Path(spec.origin).with_name("version.py")
    text = source.read_text() if source.exists() else ""
    facts = dict(re.findall(r"^(\w+).*?=\s*['\"](.+?)['\"]", text, re.MULTILINE))
    commit = facts.get("git_version", "")[:12]
    return Torch(
        source.parent,
        facts.get("__version__", "of an unknown version"),
        commit if re.fullmatch("[0-9a-f]+", commit) else "",
        "hip" in facts,
    )


def own_folder() -> Path:
    return Path(_installation.library_path()).parent


def users_folder() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME", ""))
    usual = Path(os.environ.get("HOME", "/"), ".cache")
    return (cache if cache.is_absolute() else usual) / "dropcast/backends"


def _prefix() -> str:
    return f"libdropcast_backend-{_installation.version()}-torch-"


def _files(pattern: str) -> list[Path]:
    # Unlike Path.glob, this skips a folder that the user may not read.
    places = (f"{glob.escape(str(each))}/{_prefix()}" for each in (own_folder(), users_folder()))
    return [Path(x) for each in places for x in sorted(glob.glob(f"{each}{pattern}.so"))]  # noqa: PTH207


def served_versions() -> list[str]:
    names = (each.stem.removeprefix(_prefix()) for each in _files("*"))
    return list(dict.fromkeys(each.rpartition("-")[0] for each in names))


def file_for(torch: Torch) -> Path | None:
    version = glob.escape(torch.version.partition("+")[0])
    commits = filter(None, [torch.commit, "unknown"])
    return next((each for commit in commits for each in _files(f"{version}-{commit}")), None)


def mismatch() -> str | None:
    """Says so if there is a torch, and no backend suits it."""
    torch = installed_torch()
    if torch and torch.is_for_rocm:
        return "this torch is for ROCm, which dropcast does not support. Use torch.autocast"
    if torch is None or file_for(torch):
        return None
    commit = f", of commit {torch.commit}" if torch.commit else ""
    return (
        f"found torch {torch.version}{commit}, and there is no backend for it. "
        "To compile one, run: dropcast build"
    )
