"""What a notebook needs in place of the messages at a job's exit. IPython is never imported."""

import functools
import sys
from typing import Any

from dropcast import _library


def shell() -> Any:
    """None unless IPython runs this process."""
    ipython = sys.modules.get("IPython")
    return ipython and ipython.get_ipython()


def name_of_cell(file: str | None) -> str | None:
    """Such as In[3]. None for any other file."""
    running = shell()
    label = running and running.compile.format_code_name(file)
    return label[1] if label else None


@functools.cache
def _tell_once(message: str) -> None:
    print(f"dropcast: {message}", file=sys.stderr)


def _after_cell(_result: object) -> None:
    if _library.query("report")["lowered_calls"]:
        shell().events.unregister("post_run_cell", _after_cell)
    elif (obstacles := _library.query("obstacles"))["has_skipped_a_layer"]:
        _tell_once(f"nothing has been lowered: {obstacles['so_far']}")


@functools.cache
def watch_cells() -> None:
    """Until a layer is lowered, a cell that runs layers is followed by the reason."""
    if running := shell():
        running.events.register("post_run_cell", _after_cell)
