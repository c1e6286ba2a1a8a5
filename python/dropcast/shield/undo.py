"""Puts back the files that a journal lists, and finds the journals of trials that were killed."""

import contextlib
import errno
import fcntl
import json
import os
import shutil
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

JOURNAL = "journal"
ABANDONED = (
    "a trial of compare or tune was killed before it could put your files back. Run "
    "`dropcast restore` here"
)
_ALL = os.R_OK | os.W_OK | os.X_OK
Attributes = dict[str, Any]


class Entry(NamedTuple):
    """What was at a path before the trial."""

    path: str
    attributes: Attributes | None = None  # None if there was nothing
    original: str | None = None  # its name in a stash; None for a folder


def stashes_for(folder: Path) -> Path:
    """Where the originals from there go: far up on the same file system, out of the job's sight."""
    top = Path(tempfile.gettempdir())
    for each in (folder, *folder.parents):
        if os.access(each, os.W_OK):
            top = each
        if each.is_mount():
            break
    return top / f".dropcast-trials-{os.geteuid()}"


def _is_ours(stashes: Path) -> bool:
    """In a shared folder, someone else could have made it."""
    return stashes.is_dir() and stashes.lstat().st_uid in (
        os.geteuid(),
        stashes.parent.stat().st_uid,
    )


def new_stash(stashes: Path) -> Path:
    stashes.mkdir(0o700, exist_ok=True)
    if not _is_ours(stashes):
        raise OSError(errno.EPERM, "it belongs to another user", str(stashes))
    return Path(tempfile.mkdtemp(dir=stashes))


def is_real(path: Path) -> bool:
    """False if one of its folders is a link by now. What it leads to then is another file."""
    return os.path.realpath(path.parent) == str(path.parent)


def attributes_of(path: Path) -> Attributes:
    status, extended = path.lstat(), {}
    with contextlib.suppress(OSError):  # not every file system has them
        for name in os.listxattr(path, follow_symlinks=False):
            extended[name] = os.getxattr(path, name, follow_symlinks=False).hex()
    return {
        "owner": [status.st_uid, status.st_gid],
        "mode": status.st_mode,
        "extended": extended,
        "modified": status.st_mtime_ns,
    }


def _set_attributes(path: Path, wanted: Attributes) -> None:
    found = attributes_of(path)
    # What this user may not change back, as on /tmp, the trial could not change either.
    with contextlib.suppress(PermissionError):
        if found["owner"] != wanted["owner"]:
            os.chown(path, *wanted["owner"], follow_symlinks=False)
    with contextlib.suppress(PermissionError):
        if found["mode"] != wanted["mode"]:
            path.chmod(stat.S_IMODE(wanted["mode"]))
        for name in found["extended"].keys() - wanted["extended"].keys():
            os.removexattr(path, name, follow_symlinks=False)
        for name, value in wanted["extended"].items() - found["extended"].items():
            os.setxattr(path, name, bytes.fromhex(value), follow_symlinks=False)
    with contextlib.suppress(PermissionError):
        if found["modified"] != wanted["modified"]:
            os.utime(path, ns=(wanted["modified"],) * 2, follow_symlinks=False)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def unlock(path: Path) -> int | None:
    """Lets this user change a read-only folder of their own. Returns its mode, if it was one."""
    if not _is_folder(path) or path.stat().st_uid != os.geteuid() or os.access(path, _ALL):
        return None
    mode = path.stat().st_mode
    path.chmod(mode | stat.S_IRWXU)
    return mode


class _Undoing:
    """Its steps can be repeated, so that it may be killed too."""

    def __init__(self, discard: Callable[[Path], object]) -> None:
        self.discard = discard

    def clear(self, path: Path, entry: Entry) -> None:
        was_folder = entry.attributes and not entry.original
        if _is_folder(path):
            # If it is not empty by now, another program has put something there.
            if not was_folder and not any(path.iterdir()):
                path.rmdir()
        elif os.path.lexists(path) and not entry.original:
            self.discard(path)

    def put_back(self, path: Path, entry: Entry) -> None:
        if entry.attributes and not entry.original:
            path.mkdir(parents=True, exist_ok=True)
        elif entry.original and os.path.lexists(entry.original):
            if os.path.lexists(path) and os.path.samestat(path.lstat(), os.lstat(entry.original)):
                return
            if _is_folder(path):
                raise OSError(errno.EISDIR, "a folder is in its way")
            if os.path.lexists(path):
                # A file that cannot be removed was copied, and is written over instead.
                with contextlib.suppress(OSError):
                    self.discard(path)
            shutil.move(entry.original, path, shutil.copyfile)

    def finish(self, path: Path, entry: Entry) -> None:
        if entry.attributes:
            _set_attributes(path, entry.attributes)


def undo(journal: Path, discard: Callable[[Path], object] = Path.unlink) -> None:
    """`discard` takes away a file that the trial left. Raises ValueError for the user."""
    # The last line may have been cut off, and then its change was never made.
    lines = [json.loads(each) for each in journal.read_text().split("\n")[:-1]]
    downwards = sorted((Path(each["path"]), Entry(**each)) for each in lines if "path" in each)
    steps, failures = _Undoing(discard), {}
    for step, entries in (
        (lambda path, _: unlock(path), downwards),
        (steps.clear, downwards[::-1]),
        (steps.put_back, downwards),
        (steps.finish, downwards[::-1]),
    ):
        for path, entry in entries:
            try:
                if is_real(path):
                    step(path, entry)
                elif step == steps.put_back and entry.attributes:
                    raise OSError(errno.ENOTDIR, "its folder has become a link")
            except OSError as error:
                failures[path] = error.strerror
    if failures:
        path, cause = next(iter(failures.items()))
        raise ValueError(
            f"{len(failures)} of the job's files could not be put back, such as {path}: {cause}. "
            f"The originals are safe, and {journal} lists them. Mend that, and run "
            "`dropcast restore` here"
        )
    for stash in (*(Path(each["stash"]) for each in lines if "stash" in each), journal.parent):
        shutil.rmtree(stash, ignore_errors=True)
        with contextlib.suppress(OSError):  # another trial is using it
            stash.parent.rmdir()


def abandoned() -> list[Path]:
    """The journals of trials that were started in this folder or above it, and killed."""
    stashes, found = stashes_for(Path.cwd()), []
    for journal in stashes.glob(f"*/{JOURNAL}") if _is_ours(stashes) else ():
        with contextlib.suppress(BlockingIOError, FileNotFoundError), journal.open("r+") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # An empty one is about to be locked.
            if (line := file.readline()) and Path.cwd().is_relative_to(
                json.loads(line)["started_in"]
            ):
                found.append(journal)
    return found


def undo_abandoned() -> str:
    """The job may have run for real since, so nothing is deleted. Says what was done."""
    if not (journals := abandoned()):
        return "No trial has left changed files here."
    kept = Path(tempfile.mkdtemp(prefix="dropcast-replaced-", dir=Path.cwd()))

    def keep(path: Path) -> None:
        (kept / path.parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
        shutil.move(path, kept / path.relative_to("/"))

    for journal in sorted(journals, key=os.path.getmtime, reverse=True):
        undo(journal, keep)
    return f"The files are as before the trial. Those that were in their places are in {kept}."
