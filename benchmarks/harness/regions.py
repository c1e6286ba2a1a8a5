"""The text of each marked region of the docs, from a run's figures."""

import statistics
from collections.abc import Iterable

from harness.summary import NO_GUARD, NO_REPLAY, PERIOD, figure, mean, ratio, ratios, speed_ups

COLUMNS = ("fp32", "autocast", "compiled", "graphs", NO_REPLAY, "dropcast")
FROM_COLD = 1000  # steps
NOT_MEASURED = "The published run did not measure this."


def shown(value: float | None, style: str) -> str:
    return "" if value is None else format(value, style)


def arrow(row: dict, name: str, style: str) -> str:
    before, after = (figure(row, column, name) for column in ("autocast", "dropcast"))
    return "" if None in (before, after) else f"{before:{style}} → {after:{style}}"


def table(title: str, rows: dict[str, dict[str, str]]) -> str:
    """From {row: {column: cell}}. Rows and columns with nothing in them are left out."""
    rows = {name: cells for name, cells in rows.items() if any(cells.values())}
    columns = dict.fromkeys(column for cells in rows.values() for column in cells)
    columns = [each for each in columns if any(cells.get(each) for cells in rows.values())]

    def line(cells: Iterable[str]) -> str:
        return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells)

    lines = [line([name, *(cells.get(each) for each in columns)]) for name, cells in rows.items()]
    head = [line([title, *columns]), "|---" * (len(columns) + 1) + "|"]
    return "\n".join(head + lines) if rows else NOT_MEASURED


def mean_cell(run: dict, part: str, by_row: dict[str, float]) -> str:
    """A mean that lacks some rows says so."""
    count = len(run["parts"].get(part, {}).keys() - run["in_no_mean"])
    lacking = f" ({len(by_row)} of {count})" if len(by_row) < count else ""
    return f"**{mean(by_row):.2f}**{lacking}" if by_row else ""


def speed(run: dict, part: str, title: str) -> str:
    results = run["parts"].get(part, {})
    rows = {
        name: {column: shown(figure(row, column), ".1f") for column in COLUMNS}
        | {
            "autocast / dropcast": shown(ratio(row, "autocast", "dropcast"), ".2f"),
            "GPU busy": shown(figure(row, "dropcast", "gpu_ms"), ".1f"),
            "launches": shown(figure(row, "dropcast", "launches"), "d"),
        }
        for name, row in results.items()
    }
    rows["Speed-up over autocast"] = {
        column: mean_cell(run, part, speed_ups(run, part, column)) for column in COLUMNS
    }
    failures = [
        f"\n- `{name}` failed in its {label} process: `{reason.splitlines()[0].replace('`', '')}`"
        for name, row in results.items()
        for label, reason in row.get("failures", {}).items()
    ]
    return table(title, rows) + "\n" * bool(failures) + "".join(failures)


def memory(run: dict) -> str:
    rows = {}
    for part, results in run["parts"].items():
        for name, row in results.items():
            rows[name] = {
                "peak MiB": arrow(row, "peak_mib", "d"),
                "dropcast / autocast": shown(ratio(row, "dropcast", "autocast", "peak_mib"), ".2f"),
                "peak MiB, compiled": shown(figure(row, "compiled", "peak_mib"), "d"),
                "output error": arrow(row, "output_error", ".2%"),
                "gradient error": arrow(row, "gradient_error", ".2%"),
            }
        shares = ratios(run, part, "dropcast", "autocast", "peak_mib")
        rows[f"Mean of the {part}"] = {"dropcast / autocast": mean_cell(run, part, shares)}
    return table("row", rows)


def median_and_most(by_row: dict[str, float | None], style: str) -> str:
    if not (by_row := {name: value for name, value in by_row.items() if value is not None}):
        return ""
    most = max(by_row, key=by_row.get)
    return f"{statistics.median(by_row.values()):{style}}; {by_row[most]:{style}} for `{most}`"


def warm_up(run: dict) -> str:
    rows = {}
    for title, name, style in (
        ("Kernels compiled", "kernels", ".0f"),
        ("Seconds of compiling", "compile_seconds", ".1f"),
        ("Steps until the last kernel", "steps", ".0f"),
        ("Seconds until the last kernel", "seconds", ".1f"),
    ):
        rows[title] = {}
        for part, results in run["parts"].items():
            starts = {row: figure(each, "dropcast", "cold_start") for row, each in results.items()}
            by_row = {row: start[name] for row, start in starts.items() if start}
            rows[title][part] = median_and_most(by_row, style)
    loops = run["parts"].get("loops", {})
    theirs = {name: figure(row, "compiled", "first_period_seconds") for name, row in loops.items()}
    rows["Seconds of `torch.compile`'s first period"] = {"loops": median_and_most(theirs, ".0f")}
    return table("Median; most", rows)


def seconds_from_cold(row: dict, column: str) -> float | None:
    """For FROM_COLD steps: the warm-up as it was timed, and then the rest at the steady time."""
    steps, seconds = 0, 0.0
    if column == "dropcast":
        start = figure(row, column, "cold_start") or {}
        steps, seconds = start.get("steps"), start.get("seconds")
    elif column in ("compiled", "graphs"):
        steps, seconds = PERIOD, figure(row, "compiled", "first_period_seconds")
    if None in (seconds, steady := figure(row, column)):
        return None
    return seconds + (FROM_COLD - steps) * steady / 1000


def from_cold(run: dict) -> str:
    columns = [each for each in COLUMNS if each != NO_REPLAY]
    loops = {
        name: {column: {"ms": seconds_from_cold(row, column)} for column in columns}
        for name, row in run["parts"].get("loops", {}).items()
    }
    rows = {
        name: {column: shown(figure(row, column), ".0f") for column in columns}
        for name, row in loops.items()
    }
    cold_run = run | {"parts": {"loops": loops}}
    rows["Speed-up over autocast"] = {
        column: mean_cell(cold_run, "loops", speed_ups(cold_run, "loops", column))
        for column in columns
    }
    return table("loop", rows)


def guard(run: dict) -> str:
    rows = {name: row for results in run["parts"].values() for name, row in results.items()}
    moves = {name: figure(row, "dropcast", "moved_by_guard") for name, row in rows.items()}
    words = "{layers} `{operator}` to {to}, for {reason}"
    cells = {
        name: {"layers": "; ".join(words.format(**each) for each in sites).replace("aten::", "")}
        for name, sites in moves.items()
        if sites
    }
    if not (known := sum(sites is not None for sites in moves.values())):
        return NOT_MEASURED
    lead = f"The guard moved layers in {len(cells)} of {known} rows."
    for part in run["parts"]:
        if costs := ratios(run, part, "dropcast", NO_GUARD):
            lead += f" It adds {mean(costs) - 1:.1%} to the time of the {part}."
    return f"{lead}\n\n{table('row', cells)}" if cells else lead


def machine(run: dict) -> str:
    return (
        f"This run: one {run['card']}, torch {run['torch']}, "
        f"{run['cores']} cores of {run['host_cpu']}, on {run['date']}."
    )


def headline(run: dict) -> str:
    lines, picture = [], ""
    for part, words in (("loops", "whole loops"), ("workloads", "single steps of library models")):
        if not (ours := speed_ups(run, part, "dropcast")):
            continue
        line = (
            f"- {len(ours)} {words} run **{mean(ours):.2f}×** as fast under dropcast "
            f"(from {min(ours.values()):.2f}× to {max(ours.values()):.2f}×)"
        )
        if shares := ratios(run, part, "dropcast", "autocast", "peak_mib"):
            line += f", in {mean(shares):.2f} of the memory"
        if slower := sum(each < 1 for each in ratios(run, part, "fp32", "dropcast").values()):
            line += f". dropcast is slower than plain fp32 on {slower} of them"
        lines.append(line + ".")
        if theirs := speed_ups(run, part, "graphs"):
            which = "them" if theirs.keys() == ours.keys() else f"{len(theirs)} of the {part}"
            lines.append(
                '- `torch.compile(mode="reduce-overhead")`, with autocast and fused optimizers, '
                f"reaches **{mean(theirs):.2f}×** on {which}."
            )
        if part == "loops":
            picture = "\n\n![Speed-up over torch.autocast on whole loops](docs/speed.svg)"
    lead = f"Against hand-placed `torch.autocast` on one {run['card']}, in geometric means:\n\n"
    return lead + "\n".join(lines) + picture if lines else NOT_MEASURED


def by_page(run: dict) -> dict[str, dict[str, str]]:
    return {
        "README.md": {"headline": headline(run)},
        "docs/benchmarks.md": {
            "machine": machine(run),
            "loops": speed(run, "loops", "loop"),
            "from-cold": from_cold(run),
            "workloads": speed(run, "workloads", "workload"),
            "held-out": speed(run, "held-out", "workload"),
            "stacks": speed(run, "stacks", "model/stack"),
            "memory": memory(run),
            "guard": guard(run),
            "warm-up": warm_up(run),
        },
    }
