"""`dropcast run`: becomes the command, so its signals and exit code need no passing on."""

import os
import re
import signal
import sys
from collections.abc import Mapping
from pathlib import Path

from dropcast import _installation
from dropcast._settings import OFF, ON
from dropcast.output import files


def _appended(existing: str | None, entry: str) -> str:
    """Ours goes last: sanitizers and allocators insist on being first."""
    if not existing:
        return entry
    return existing if entry in re.split("[: ]", existing) else f"{existing}:{entry}"


def environment_for(
    base: Mapping[str, str], library: Path, dtype: str | None, devices: str | None
) -> dict[str, str]:
    environment = dict(base)
    environment["DROPCAST"] = dtype or base.get("DROPCAST", "").strip() or "auto"
    if devices:
        environment["DROPCAST_DEVICES"] = devices
    if ":" in str(library):
        sys.exit(f"dropcast: {library} cannot be preloaded. Install it under a path with no colon")
    preload = str(library)
    if " " in preload:  # which separates entries in LD_PRELOAD, but not in LD_LIBRARY_PATH
        environment["LD_LIBRARY_PATH"] = _appended(base.get("LD_LIBRARY_PATH"), str(library.parent))
        preload = library.name
    environment["LD_PRELOAD"] = _appended(base.get("LD_PRELOAD"), preload)
    return environment


def with_apex(python_path: str | None) -> str:
    """Ours goes first, and then finds a real apex by itself."""
    ours = str(_installation.PREFIX / "_apex_path")
    others = [each for each in python_path.split(":") if each != ours] if python_path else []
    return ":".join([ours, *others])


def with_rules(base: Mapping[str, str], given: list[str]) -> str:
    """A file's path is made whole, since the job may change directory."""
    lines = [base["DROPCAST_RULES"]] if base.get("DROPCAST_RULES") else []
    for each in filter(None, map(str.strip, given)):
        is_file = each.startswith("@") or os.path.exists(each)  # noqa: PTH110  (takes any length)
        if not is_file and "=" not in each:
            raise ValueError(f"--rules: {each!r} is neither a file nor a rule such as softmax=fp32")
        lines.append(f"@{Path(each.removeprefix('@')).absolute()}" if is_file else each)
    return "\n".join(lines)


def report_setting(given: str) -> str:
    """Raises ValueError now, since a job may import torch long after it has started."""
    if (word := given.strip().lower()) in (*ON, *OFF):
        return word
    path = Path(given.strip()).absolute()
    if not files.can_write(path):
        raise ValueError(f"--report: cannot write {path}. Name a file in a folder that exists")
    if not files.may_put_report_at(path):
        raise ValueError(
            f"--report: {path} is not a report, so it is left as it is. Name a new file. If it is "
            "the command, put -- before it"
        )
    return str(path)


def run(command: list[str], environment: Mapping[str, str]) -> int:
    """Returns only if the command cannot be started, with the code that a shell would give."""
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, environment)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        hint = f". Try: -- python {command[0]}" if command[0].endswith(".py") else ""
        print(f"dropcast: cannot run {command[0]!r}: {reason}{hint}", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126
