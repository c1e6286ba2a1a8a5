"""Changes the files under a folder at random, in every way that a job might, and prints a checksum.

Usage: vandal.py FOLDER SEED. The checksum is of what it then sees there.
"""

import contextlib
import mmap
import os
import random
import shutil
import socket
import subprocess
import sys
import threading
import zlib
from pathlib import Path


def state_of(top, with_times=True):
    found = {}
    for folder, folders, names in os.walk(top):
        for path in (Path(folder, each) for each in folders + names):
            status = path.lstat()
            facts = [status.st_mode, status.st_uid, *[status.st_mtime_ns] * with_times]
            if path.is_symlink():
                facts.append(str(path.readlink()).replace(str(top), ""))
            elif path.is_file():
                facts += [path.read_bytes(), *[status.st_nlink, os.listxattr(path)] * with_times]
            found[str(path.relative_to(top))] = facts
    return found


def write_mapped(path, _):
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        memory[0] = 33


def write_from_descriptor(path, _):
    folder = os.open(path.parent, os.O_RDONLY)
    os.write(os.open(path.name, os.O_WRONLY | os.O_CREAT, 0o644, dir_fd=folder), b"at")


def write_from_thread(path, _):
    def write():
        with contextlib.suppress(OSError):
            path.write_text("thread")

    (thread := threading.Thread(target=write)).start()
    thread.join()


def write_in_child(path, _):
    # With no environment, so that no preloaded library can be what shields it.
    subprocess.run(["/bin/sh", "-c", 'echo child >>"$0"', path], env={}, stderr=subprocess.DEVNULL)


def listen(path, _):
    os.chdir(path.parent)
    socket.socket(socket.AF_UNIX).bind(path.name)


def link_and_write(path, other):
    os.link(path, other)
    other.write_text("linked")
    other.unlink()
    path.write_text("linked")


CHANGES = [
    lambda path, _: path.write_text("new"),
    lambda path, _: os.truncate(path, 1),
    lambda path, _: path.unlink(),
    lambda path, _: shutil.rmtree(path),
    lambda path, _: path.mkdir(parents=True),
    lambda path, _: path.chmod(0o751),
    lambda path, _: path.chmod(0o555),
    lambda path, _: os.utime(path, (1, 1)),
    lambda path, _: os.setxattr(path, "user.note", b"x"),
    lambda path, _: os.fchmod(os.open(path, os.O_RDONLY), 0o700),
    lambda path, other: path.symlink_to(other),
    lambda path, other: path.replace(other),
    lambda path, other: path.replace(other),
    write_mapped,
    write_from_descriptor,
    write_from_thread,
    write_in_child,
    listen,
    link_and_write,
]
NAMES = ["a", "b", "last.pt", "odd \n,:\udcff"]


def random_path(generator, top):
    return top.joinpath(*generator.choices(NAMES, k=generator.randint(1, 3)))


def plant(top, seed):
    """The user's files: a few folders, files, and links among them."""
    generator = random.Random(-seed - 1)
    for number in range(60):
        path = random_path(generator, top)
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            if number % 5:
                path.write_text(f"precious {number}")
            else:
                path.symlink_to(random_path(generator, top))


if __name__ == "__main__":
    top, generator = Path(sys.argv[1]), random.Random(int(sys.argv[2]))
    for _ in range(400):
        with contextlib.suppress(OSError, ValueError):
            generator.choice(CHANGES)(random_path(generator, top), random_path(generator, top))
    print("checksum", zlib.crc32(ascii(sorted(state_of(top, with_times=False).items())).encode()))
