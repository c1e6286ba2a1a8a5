"""The report and the check, for a job that asks for them while it runs."""

import html
import json
from collections import OrderedDict
from typing import Any

from dropcast import _library, _notebook
from dropcast.output import saved_reports


def _with_cells_name(part: dict[str, Any]) -> dict[str, Any]:
    cell = "file" in part and _notebook.name_of_cell(part["file"])
    return part | {"file": cell} if cell else part


def _table_of(report: dict[str, Any]) -> str:
    named = json.loads(json.dumps(report), object_hook=_with_cells_name)
    table = saved_reports.layout(named, is_for_python=True)
    if report["lowered_calls"]:
        return table
    return f"{table}\nNothing has been lowered: {_library.query('obstacles')['so_far']}"


class _ShownReport(dict[str, Any]):
    """A report that IPython displays as a table."""

    def __init__(self, report: dict[str, Any]) -> None:
        super().__init__(report)
        self._table = _table_of(report)

    def _repr_pretty_(self, printer: Any, _is_cycle: bool) -> None:
        printer.text(self._table)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self._table)}</pre>"

    def __reduce__(self) -> tuple[Any, ...]:
        # A checkpoint that holds a report must load without dropcast, and with `weights_only`.
        return OrderedDict, (), None, None, iter(self.items())


def report() -> dict[str, Any]:
    """What has been cast so far, as `DROPCAST_REPORT` would write it.

    A notebook displays it as a table.
    """
    found = _library.query("report")
    return _ShownReport(found) if _notebook.shell() else found


def print_report() -> None:
    """Print the report as a table, with what the check has found."""
    print(_table_of(_library.query("report")))


def start_check() -> None:
    """Look for calls that lose digits or make Inf or NaN, and forget earlier findings.

    The job is slower until `stop_check()`. The findings are in the report, under "check".
    """
    _library.call("set_check", 1)
    from _dropcast_autoload import module_tree  # which imports torch

    module_tree.start()


def stop_check() -> None:
    """The findings stay in the report."""
    _library.call("set_check", 0)
