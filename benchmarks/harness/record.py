"""The JSON file of a run: the machine, and {part: {row: {column: {figure: value}}}}."""

import datetime
import json
import os
import platform
import re
from collections.abc import Iterator
from pathlib import Path

import dropcast
import torch

from harness.schedule import Team


def machine() -> Iterator[dict]:
    """This is a measurement too, since a process that has started CUDA cannot fork workers."""
    if not torch.cuda.is_available():
        return
    cpu = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    yield {
        "card": torch.cuda.get_device_name(),
        "free_gib": round(torch.cuda.mem_get_info()[0] / 2**30, 1),
        "torch": str(torch.__version__),
        "dropcast": dropcast.__version__,
        # Some sandboxes hide the CPU's name.
        "host_cpu": cpu[1] if cpu and cpu[1] != "unknown" else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "date": datetime.date.today().isoformat(),
    }


def add(row: dict, team: Team) -> None:
    """A worker that failed leaves the figures that it had, and its reason under "failures"."""
    failures = row.pop("failures", {})
    for worker in team.workers:
        for column, figures in worker.figures.items():
            row["other" if worker.build else column] = figures
        failures.pop(worker.label, None)
        if worker.failure:
            failures[worker.label] = worker.failure
    if failures:
        row["failures"] = failures


def save(run: dict, path: Path) -> None:
    """The file is whole at every moment."""
    draft = path.with_name(f"{path.name}.part")
    draft.write_text(json.dumps(run, indent=1) + "\n")
    draft.replace(path)
