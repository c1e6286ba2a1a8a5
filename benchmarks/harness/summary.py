"""Ratios and means of a run's figures. Any figure may be missing, and is then None."""

import statistics

# Each of these columns is dropcast less one of its parts.
NO_REPLAY, NO_GUARD = "dropcast, no replay", "dropcast, no guard"
PERIOD = 12  # steps, after which a loop's batches repeat


def figure(row: dict, column: str, name: str = "ms"):
    return row.get(column, {}).get(name)


def ratio(row: dict, above: str, below: str, name: str = "ms") -> float | None:
    first, second = figure(row, above, name), figure(row, below, name)
    return first / second if first and second else None


def ratios(run: dict, part: str, above: str, below: str, name: str = "ms") -> dict[str, float]:
    """By row, for the rows that have both columns and count in a mean."""
    rows = run["parts"].get(part, {}).items()
    found = {row: ratio(figures, above, below, name) for row, figures in rows}
    return {row: value for row, value in found.items() if value and row not in run["in_no_mean"]}


def speed_ups(run: dict, part: str, column: str) -> dict[str, float]:
    return ratios(run, part, "autocast", column)


def mean(by_row: dict[str, float]) -> float:
    return statistics.geometric_mean(by_row.values())
