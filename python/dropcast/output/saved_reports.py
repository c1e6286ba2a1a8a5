"""Reads stored reports, and lays them out as a job does its own."""

import json
from pathlib import Path

from dropcast.output import library
from dropcast.output.merging import FORMAT, Report, merged


def layout(report: Report, is_for_python: bool = False) -> str:
    """Raises ValueError if a part has another type than it has in a report.

    `is_for_python` has the check give its rule as a call, and not as an option of the command.
    """
    texts: list[bytes] = []
    encoded = json.dumps(report, ensure_ascii=False).encode(errors="replace")
    if not library.load().dropcast_lay_out(encoded, is_for_python, library.TextTaker(texts.append)):
        raise ValueError("this is not a report")
    return texts[0].decode()


def load(path: Path) -> Report:
    """Raises ValueError with a message for the user."""
    try:
        report = json.loads(path.read_bytes())
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError):
        report = None
    not_ours = f"{path} is not a report. Make one with: dropcast run --report FILE"
    if not isinstance(report, dict) or not isinstance(report.get("format"), int):
        raise ValueError(not_ours)
    if report["format"] > FORMAT:
        raise ValueError(f"{path} has format {report['format']}. Upgrade dropcast to read it")
    try:
        layout(merged([report]))
    except (KeyError, TypeError, ValueError, AttributeError):
        raise ValueError(not_ours) from None
    return report
