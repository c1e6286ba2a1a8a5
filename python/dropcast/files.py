"""Writes the files that the commands leave for the user."""

import itertools
import os
import shutil
import tempfile
from pathlib import Path


def can_write(path: Path) -> bool:
    return not path.is_dir() and os.access(path if path.exists() else path.parent, os.W_OK)


def is_stream(path: Path) -> bool:
    """Such as a pipe, or /dev/stdout, which may lead to a log."""
    is_descriptor = str(path).startswith(("/dev/std", "/dev/fd/", "/proc/"))
    return is_descriptor or (path.exists() and not path.is_file())


def write(path: Path, text: str) -> None:
    """A file that exists is replaced in one step, and keeps its mode. A stream is added to."""
    contents = text.encode(errors="surrogateescape")
    if is_stream(path) or not path.exists():
        with path.open("ab") as file:
            file.write(contents)
        return
    real = path.resolve()
    with tempfile.TemporaryDirectory(prefix=".dropcast-draft-", dir=real.parent) as folder:
        (draft := Path(folder, "draft")).write_bytes(contents)
        shutil.copymode(real, draft)
        draft.replace(real)


def free_name_beside(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(each for each in names if not os.path.lexists(each))
