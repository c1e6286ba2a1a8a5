"""Writes the files that the commands leave for the user."""

import itertools
import os
from pathlib import Path

from dropcast.output import library


def can_write(path: Path) -> bool:
    return not library.load().dropcast_write_error_for(bytes(path.absolute()))


def is_stream(path: Path) -> bool:
    """Such as a pipe, or /dev/stdout, which may lead to a log."""
    return bool(library.load().dropcast_is_stream(bytes(path.absolute())))


def may_put_report_at(path: Path) -> bool:
    """Whether a new report there would destroy nothing but an earlier one."""
    return bool(library.load().dropcast_may_put_report_at(bytes(path.absolute())))


def write(path: Path, text: str) -> None:
    """A file that exists is replaced in one step, and keeps its mode. A stream is added to."""
    contents = text.encode(errors="surrogateescape")
    if error := library.load().dropcast_write_file(bytes(path.absolute()), contents, len(contents)):
        raise OSError(error, os.strerror(error), str(path))


def free_name_beside(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(each for each in names if not os.path.lexists(each))
