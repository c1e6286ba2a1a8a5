"""Merges the reports of several processes, and of any release, into one."""

from collections import Counter
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

Report = dict[str, Any]

FORMAT = 1


def _summed(reports: Sequence[Report], section: str) -> dict[str, Any]:
    total: Counter[str] = Counter()
    for report in reports:
        total.update(report.get(section, {}))
    return dict(total)


def _merged_sites(sites: list[Report], count: str) -> list[Report]:
    by_place: dict[tuple[Any, ...], Report] = {}
    for site in sorted(sites, key=lambda each: -each.get("error", 0)):
        place = (site["file"], site["line"], site["operator"])
        by_place.setdefault(place, site | {count: 0})[count] += site[count]
    return list(by_place.values())


def _one_for_each_rule(reports: Sequence[Report], section: str) -> list[Report]:
    return list({site["rule"]: site for each in reports for site in each.get(section, [])}.values())


def _merged_moves(reports: Sequence[Report]) -> list[Report]:
    """Ranks have the same layers, so their counts do not add up."""
    moves = (move for each in reports for move in each.get("moved_by_guard", []))
    kind = itemgetter("rule", "operator", "to", "reason")
    return list({kind(move): move for move in sorted(moves, key=itemgetter("layers"))}.values())


def _merged_check(checks: list[Report]) -> Report | None:
    if not checks:
        return None

    def gravity(check: Report) -> tuple[bool, float]:
        found = check["non_finite"]
        overflowed = bool(found and found["arose_here"] and found["dtype"] == "fp16")
        return overflowed, max((line["error"] for line in check["lines"]), default=0)

    faults = [each["non_finite"] for each in checks if each["non_finite"]]
    by_error = itemgetter("error")
    layers = sorted((layer for each in checks for layer in each.get("layers", [])), key=by_error)
    gravest = max(checks, key=gravity)
    narrowings = [site for each in checks for site in each.get("narrowings", [])]
    return {
        "samples": sum(each["samples"] for each in checks),
        "lines": _merged_sites([line for each in checks for line in each["lines"]], "samples"),
        # The other ranks get their NaN through a collective.
        "non_finite": max(
            faults, key=lambda each: (each["does_harm"], each["arose_here"]), default=None
        ),
        "layers": sorted({each["rule"]: each for each in layers}.values(), key=by_error)[::-1],
        "hidden_error": gravest.get("hidden_error"),
        "rule": gravest["rule"],
        # Only stored reports have these.
        **({"narrowings": _merged_sites(narrowings, "samples")} if narrowings else {}),
    }


def _counts_and_lines(sections: list[Report], counts: str, lines: str, unit: str) -> Report:
    result: Report = {key: sum(each.get(key, 0) for each in sections) for key in counts.split()}
    for key in lines.split():
        sites = _merged_sites([site for each in sections for site in each[key]], unit)
        result[key] = sorted(sites, key=lambda site: -site[unit])
    return result


def _merged_fusion(fusions: list[Report]) -> Report:
    counts = "operators windows schedules launches compiles compile_seconds loaded_from_cache"
    reasons = {"flush_reasons": _summed(fusions, "flush_reasons")}
    return _counts_and_lines(fusions, counts, "flush_lines", "windows") | reasons


def _merged_replay(replays: list[Report]) -> Report:
    counts = "matched_calls unmatched_calls segments graph_launches updated_nodes"
    counts += " direct_passes early_reads"
    return _counts_and_lines(replays, counts, "end_lines miss_lines", "segments")


def _merged_scaling(scalings: list[Report]) -> Report:
    result = {
        "scale": min((each["scale"] for each in scalings if each.get("scale")), default=None),
        "kernel_launches": sum(each.get("kernel_launches", 0) for each in scalings),
    }
    # Only stored reports have these two. Ranks skipped their steps together.
    if skipped := max(each.get("skipped_steps", 0) for each in scalings):
        result["skipped_steps"] = skipped
    if trials := sum(each.get("trials", 0) for each in scalings):
        result["trials"] = trials
    return result


def merged(reports: Sequence[Report]) -> Report:
    """A report of the same format. Early ones have fewer sections, which count as empty."""
    operators = [each.get("operators", {}) for each in reports]
    repairs = _merged_sites([site for each in reports for site in each.get("repairs", [])], "calls")
    overflows = _one_for_each_rule(reports, "overflows")
    counts = ("lowered_calls", "retried_calls", "cast_kernel_launches", "fused_kernel_calls")
    return {
        "format": FORMAT,
        "processes": sum(each.get("processes", 1) for each in reports),
        **{key: sum(each.get(key, 0) for each in reports) for key in counts},
        "operators": {name: _summed(operators, name) for name in sorted(set().union(*operators))},
        **{key: _summed(reports, key) for key in ("matrix_flops", "cache", "layout")},
        "fusion": _merged_fusion([each["fusion"] for each in reports if "fusion" in each]),
        "replay": _merged_replay([each["replay"] for each in reports if "replay" in each]),
        "repairs": sorted(repairs, key=lambda site: -site["calls"]),
        "unused_rules": [
            rule
            for rule in reports[0].get("unused_rules", [])
            if all(rule in each.get("unused_rules", []) for each in reports)
        ],
        "loss_scale": _merged_scaling([each.get("loss_scale", {}) for each in reports]),
        "moved_from_fp8": _one_for_each_rule(reports, "moved_from_fp8"),
        # Only stored reports have these.
        **({"overflows": overflows} if overflows else {}),
        "moved_by_guard": _merged_moves(reports),
        "check": _merged_check([each["check"] for each in reports if each.get("check")]),
    }
