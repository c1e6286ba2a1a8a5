"""Gives the calling process its own view of the files, in which each change goes to a layer."""

import contextlib
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dropcast.shield import libc

_NEW_MOUNT_NAMESPACE = 0x20000
_BIND, _MOVE, _RECURSIVE, _PRIVATE = 0x1000, 0x2000, 0x4000, 0x40000
# These hold none of the user's files, but for /dev/shm and the like.
_KERNELS_FOLDERS = (Path("/proc"), Path("/sys"))
_KERNELS_KINDS = {"devpts", "devtmpfs", "hugetlbfs", "mqueue", "nsfs", "proc", "rpc_pipefs"}


class _Mount(NamedTuple):
    path: Path
    kind: str
    is_writable: bool

    @property
    def needs_layer(self) -> bool:
        is_kernels = self.path in (*_KERNELS_FOLDERS, Path("/dev")) or self.kind in _KERNELS_KINDS
        return self.is_writable and not is_kernels


def _mounts() -> list[_Mount]:
    """Each before those that lie inside it."""
    found = {}
    for line in Path("/proc/self/mounts").read_bytes().splitlines():
        _, escaped, kind, options, *_ = line.split(b" ")
        name = re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), escaped)
        path = Path(os.fsdecode(name))
        if not any(each in path.parents for each in _KERNELS_FOLDERS):
            found[path] = _Mount(path, kind.decode(), options.startswith(b"rw"))
    return sorted(found.values())


def _sockets() -> set[Path]:
    """A socket's file leads nowhere through a layer, and jobs reach Slurm and MPS by such files."""
    listed = re.findall(rb" (/.*)", Path("/proc/net/unix").read_bytes())
    return {path.resolve() for path in map(Path, map(os.fsdecode, listed)) if path.is_socket()}


def _share(path: Path, place: Path) -> None:
    libc.call("mount", path, place, None, _BIND | _RECURSIVE, None)


def _cover(mount: _Mount, place: Path, layer: Path) -> None:
    layer.mkdir()
    if mount.kind == "tmpfs":  # shared memory must not end up on a disk
        libc.call("mount", "tmpfs", layer, "tmpfs", 0, None)
    for name in ("upper", "work"):
        (layer / name).mkdir()
    # The top of the view takes its owner and mode from the layer.
    status = mount.path.stat()
    os.chown(layer / "upper", status.st_uid, status.st_gid)
    shutil.copymode(mount.path, layer / "upper")
    # By descriptors, since a comma or a colon in a path would end the option.
    lower, own = (f"/proc/self/fd/{os.open(each, os.O_PATH)}" for each in (mount.path, layer))
    # Without redirect_dir, a folder could not be renamed.
    options = f"lowerdir={lower},upperdir={own}/upper,workdir={own}/work,redirect_dir=on"
    libc.call("mount", "overlay", place, "overlay", 0, options)


def enter(layers: Path, unshielded: Sequence[Path]) -> None:
    """For a child that is about to exec. Raises OSError unless every file system is covered."""
    here, root = Path.cwd(), layers / "root"
    libc.call("unshare", _NEW_MOUNT_NAMESPACE)
    libc.call("mount", None, "/", None, _RECURSIVE | _PRIVATE, None)
    root.mkdir()
    for number, mount in enumerate(_mounts()):
        place = root / mount.path.relative_to("/")
        if mount.needs_layer:
            _cover(mount, place, layers / str(number))
        else:
            _share(mount.path, place)
    for path in unshielded:
        _share(path, root / path.relative_to("/"))
    for path in _sockets():
        with contextlib.suppress(FileNotFoundError):  # its server has just ended
            _share(path, root / path.relative_to("/"))
    os.chdir(root)
    libc.call("mount", ".", "/", None, _MOVE, None)
    os.chroot(".")
    os.chdir(here)
