"""The rule file that `dropcast tune` writes."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

DEFAULT = Path("dropcast.rules")
_HEADING = "# Written by `dropcast tune` for: "
_LARGEST = 1_000_001  # letters; the library refuses such a file, and says why


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            return file.read(_LARGEST)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None


def write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", errors="surrogateescape")


def check_target(path: Path) -> None:
    """Raises ValueError now, rather than after the runs."""
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ValueError(f"--output: cannot write {path}. Name a file in a folder that exists")
    if path is DEFAULT and path.exists() and not _read(path).startswith(_HEADING):
        raise ValueError(f"{path} was not written by tune. Name a file with --output")


def expanded(setting: str) -> str:
    """DROPCAST_RULES with its files' text in their places."""
    lines = map(str.strip, setting.split("\n"))
    return "\n".join(_read(Path(each[1:].strip())) if each[:1] == "@" else each for each in lines)


def _on_one_line(text: str) -> str:
    return re.sub("[\x00-\x1f\x7f]", " ", text)


def text_of(command: list[str], figures: str, given: str, reasons: Mapping[str, str]) -> str:
    """It holds the rules that were given too, so that it is all that the job needs."""
    lines = [_HEADING + _on_one_line(shlex.join(command))[:500], f"# With these rules, {figures}."]
    lines += ["", "# Given at the start:", given.strip()] if given.strip() else []
    width = max(map(len, reasons), default=0)
    lines += ["", *(f"{rule:<{width}}  # {reason}" for rule, reason in reasons.items())]
    return "\n".join(lines).rstrip() + "\n"
