"""Sets a file aside before a trial first changes it, and writes down how to put it back.

Say that a trial opens last.pt to write. The file gets a second name in a stash on the same file
system, and the trial gets a copy under the old name. So the original is never written to, deleting
it copies nothing, and putting it back is one rename. `undo` does that from the journal's file.
"""

import contextlib
import errno
import fcntl
import itertools
import json
import os
import shutil
import stat
from collections.abc import Sequence
from pathlib import Path

from dropcast.shield import undo
from dropcast.shield.undo import Entry

_KERNELS_FOLDERS = ("/proc/", "/sys/", "/dev/")


def _status_of(path: Path) -> os.stat_result | None:
    try:
        return path.lstat() if undo.is_real(path) else None
    except (OSError, ValueError):  # the trial's own call will fail alike, or make the file
        return None


def _inode_of(path: Path) -> tuple[int, int]:
    status = path.lstat()
    return status.st_dev, status.st_ino


def _names_in(top: Path) -> list[Path]:
    """From it, and with its own."""
    walk = [] if top.is_symlink() else os.walk(top)
    inside = (Path(folder, name) for folder, folders, files in walk for name in folders + files)
    return [Path(), *(each.relative_to(top) for each in inside)]


class Journal:
    """Each `before_` method raises OSError if the change could not be undone."""

    def __init__(self, unshielded: Sequence[Path]) -> None:
        self._unshielded = tuple(f"{each}/" for each in unshielded)
        self._noted: set[Path] = set()
        self._originals: set[tuple[int, int]] = set()  # the inodes that are in a stash too
        self._is_on_disk = True
        self._numbers = itertools.count()
        home = undo.stashes_for(Path.cwd())
        self._stashes = {home: undo.new_stash(home)}
        self.path = self._stashes[home] / undo.JOURNAL
        self._file = self.path.open("x")
        fcntl.flock(self._file, fcntl.LOCK_EX)  # which tells others that the trial is alive
        self._write({"started_in": str(Path.cwd())})

    def before_naming(self, path: Path) -> None:
        """The name is about to be made, removed, or given to another file."""
        if self._is_shielded(path) and os.access(path.parent, os.W_OK):
            self._note(path.parent)
            self._note(path)

    def before_touching(self, *paths: Path) -> None:
        """The files are about to get other attributes, or one more name."""
        for path in filter(self._is_shielded, paths):
            status = _status_of(path)
            if status and (status.st_uid == os.geteuid() or os.access(path, os.W_OK)):
                self._note(path)

    def before_writing(self, path: Path, is_emptied: bool) -> None:
        status = _status_of(path)
        if status is None:
            self.before_naming(path)
        elif stat.S_ISREG(status.st_mode) and os.access(path, os.W_OK) and self._is_shielded(path):
            self.before_naming(path)
            self._note(path)
            if _inode_of(path) in self._originals:
                self._swap_for_copy(path, is_emptied)

    def before_renaming(self, old: Path, new: Path) -> None:
        # Whatever is in a folder moves with it, and the two paths may be swapped.
        for name in _names_in(old) + _names_in(new):
            for path in filter(self._is_shielded, (old / name, new / name)):
                self._note(path) if name.parts else self.before_naming(path)

    def sync(self) -> None:
        """Before a change is let through, so that even a power cut loses no original."""
        if not self._is_on_disk:
            os.fsync(self._file.fileno())
            self._is_on_disk = True

    def _is_shielded(self, path: Path) -> bool:
        if any(path.is_relative_to(each) for each in self._stashes):
            raise OSError(errno.EPERM, "the job tried to change what was set aside", str(path))
        inside = f"{path}/"
        is_kernels = inside.startswith(_KERNELS_FOLDERS) and not inside.startswith("/dev/shm/")
        return not is_kernels and not inside.startswith(self._unshielded)

    def _place_for(self, path: Path) -> Path:
        """A new name in the stash of that path's file system."""
        parent = undo.stashes_for(path.parent)
        if parent not in self._stashes:
            self._stashes[parent] = undo.new_stash(parent)
            self._write({"stash": str(self._stashes[parent])})
        return self._stashes[parent] / str(next(self._numbers))

    def _write(self, line: object) -> None:
        print(json.dumps(line), file=self._file, flush=True)

    def _note(self, path: Path) -> None:
        if path in self._noted:
            return
        entry = Entry(str(path))
        if status := _status_of(path):
            entry = entry._replace(attributes=undo.attributes_of(path))
            if not stat.S_ISDIR(status.st_mode):
                entry = entry._replace(original=str(self._set_aside(path)))
        self._write(entry._asdict())
        self._is_on_disk &= not entry.original
        self._noted.add(path)

    def _set_aside(self, path: Path) -> Path:
        place = self._place_for(path)
        # A link is of no use where no copy could take the file's name. Some file systems have no
        # links, and some give the two names different inodes, so that a write would go unnoticed.
        if os.access(path.parent, os.W_OK):
            with contextlib.suppress(OSError):
                os.link(path, place, follow_symlinks=False)
                if _inode_of(path) == _inode_of(place):
                    self._originals.add(_inode_of(place))
                    return place
        place.unlink(missing_ok=True)
        return Path(shutil.copy2(path, place, follow_symlinks=False))

    def _swap_for_copy(self, path: Path, is_emptied: bool) -> None:
        copy = self._place_for(path)
        copy.touch() if is_emptied else shutil.copyfile(path, copy)
        shutil.copystat(path, copy)
        self.sync()
        # The trial may have made the folder read-only since the file was set aside.
        former_mode = undo.unlock(path.parent)
        copy.replace(path)
        if former_mode is not None:
            path.parent.chmod(former_mode)
