"""The rule file that `dropcast tune` writes."""

import zlib
from collections.abc import Mapping
from pathlib import Path

from dropcast.output import files

DEFAULT = Path("dropcast.rules")
_HEADING = "# Written by `dropcast tune`"
_GIVEN, _FOUND = "# Given at the start:", "# Found:"
# tune's own comments are not carried into a new file. An earlier heading holds a whole command.
_OWN_COMMENTS = (_HEADING, "# With these rules, ", _GIVEN, _FOUND)
_LARGEST = 1_000_001  # letters; the library refuses such a file, and says why


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            return file.read(_LARGEST)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None


def _heading_for(body: str) -> str:
    checksum = zlib.crc32(body.encode(errors="surrogateescape"))
    return f"{_HEADING}, which will not replace it once it is edited (checksum {checksum:08x})."


def _without_own_comments(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if not line.startswith(_OWN_COMMENTS)]


def _would_lose_text(path: Path, given: str) -> bool:
    """Whether the file has a line of the user's that the new one would not."""
    if files.is_stream(path) or not path.exists():
        return False
    heading, _, body = (text := _read(path)).partition("\n")
    if heading == _heading_for(body):
        text = body.rpartition(_FOUND)[0]
    return not {*_without_own_comments(text)} <= {*_without_own_comments(given), ""}


def check_target(path: Path, given: str) -> None:
    """Raises ValueError now, rather than after the runs."""
    if not files.can_write(path):
        raise ValueError(f"--output: cannot write {path}. Name a file in a folder that exists")
    if _would_lose_text(path, given):
        raise ValueError(
            f"{path} has lines that tune did not write, so it is left as it is. Name another file "
            "with --output, or keep its rules by giving it to --rules"
        )


def expanded(setting: str) -> str:
    """DROPCAST_RULES with its files' text in their places."""
    lines = map(str.strip, setting.split("\n"))
    return "\n".join(_read(Path(each[1:].strip())) if each[:1] == "@" else each for each in lines)


def save(path: Path, figures: str, given: str, reasons: Mapping[str, str]) -> Path:
    """It holds the rules that were given too, so that it is all that the job needs.

    It is meant to be committed, so it holds nothing of the command, which may have secrets.
    Returns the path, which is another one if the user has edited that file meanwhile.
    """
    kept = "\n".join(_without_own_comments(given)).strip("\n")
    width = max(map(len, reasons), default=0)
    lines = [f"# With these rules, {figures}.", *(["", _GIVEN, kept] if kept else []), "", _FOUND]
    lines += [f"{rule:<{width}}  # {reason}" for rule, reason in reasons.items()]
    body = "\n".join(lines) + "\n"
    if _would_lose_text(path, given):
        path = files.free_name_beside(path)
    files.write(path, f"{_heading_for(body)}\n{body}")
    return path
