"""`dropcast report`: reads saved reports, merges them and lays them out."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

from dropcast import files

Report = dict[str, Any]

FORMAT = 1
OUTCOMES = ("lowered", "widened", "promoted", "kept")
_MOST_LINES = 10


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


def may_replace(path: Path) -> bool:
    """Whether a new report there would destroy nothing but an earlier one."""
    if files.is_stream(path) or not path.exists() or not path.stat().st_size:
        return True
    try:
        with path.open("rb") as file:  # a checkpoint is not read to its end
            return file.read(1) == b"{" and "lowered_calls" in load(path)
    except (OSError, ValueError):
        return False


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
    return {
        "samples": sum(each["samples"] for each in checks),
        "lines": _merged_sites([line for each in checks for line in each["lines"]], "samples"),
        # The other ranks get their NaN through a collective.
        "non_finite": max(
            faults, key=lambda each: (each["does_harm"], each["arose_here"]), default=None
        ),
        "narrowings": _merged_sites(
            [x for each in checks for x in each.get("narrowings", [])], "samples"
        ),
        "layers": sorted({each["rule"]: each for each in layers}.values(), key=by_error)[::-1],
        "rule": max(checks, key=gravity)["rule"],
    }


def _merged_fusion(fusions: list[Report]) -> Report:
    counts = (
        "operators",
        "windows",
        "launches",
        "compiles",
        "compile_seconds",
        "loaded_from_cache",
    )
    lines = _merged_sites([site for each in fusions for site in each["flush_lines"]], "windows")
    return {
        **{key: sum(each[key] for each in fusions) for key in counts},
        "flush_reasons": _summed(fusions, "flush_reasons"),
        "flush_lines": sorted(lines, key=lambda site: -site["windows"]),
    }


def merged(reports: Sequence[Report]) -> Report:
    """A report of the same format. Early ones have fewer sections, which count as empty."""
    operators = [each.get("operators", {}) for each in reports]
    repairs = _merged_sites([site for each in reports for site in each.get("repairs", [])], "calls")
    scalings = [each.get("loss_scale", {}) for each in reports]
    counts = ("lowered_calls", "retried_calls", "cast_kernel_launches", "fused_kernel_calls")
    return {
        "format": FORMAT,
        "processes": sum(each.get("processes", 1) for each in reports),
        **{key: sum(each.get(key, 0) for each in reports) for key in counts},
        "operators": {name: _summed(operators, name) for name in sorted(set().union(*operators))},
        **{key: _summed(reports, key) for key in ("matrix_flops", "cache", "layout")},
        "fusion": _merged_fusion([each["fusion"] for each in reports if "fusion" in each]),
        "repairs": sorted(repairs, key=lambda site: -site["calls"]),
        "unused_rules": [
            rule
            for rule in reports[0].get("unused_rules", [])
            if all(rule in each.get("unused_rules", []) for each in reports)
        ],
        "loss_scale": {
            "scale": min((each["scale"] for each in scalings if each.get("scale")), default=None),
            # Ranks skip together.
            "skipped_steps": max(each.get("skipped_steps", 0) for each in scalings),
            "trials": sum(each.get("trials", 0) for each in scalings),
            "kernel_launches": sum(each.get("kernel_launches", 0) for each in scalings),
        },
        **{key: _one_for_each_rule(reports, key) for key in ("overflows", "moved_from_fp8")},
        "check": _merged_check([each["check"] for each in reports if each.get("check")]),
    }


def _place(site: Report) -> str:
    where = f"{site['file']}:{site['line']}" if site["file"] else "(no Python line)"
    module = f" in {site['module']}" if site.get("module") else ""
    return f"{site['operator']} at {where}{module}"


def _calls_table(operators: dict[str, Report]) -> list[str]:
    rows: dict[str, Counter[str]] = {}
    others: Counter[str] = Counter()
    for name, calls in operators.items():
        was_cast = any(calls.get(outcome) for outcome in OUTCOMES[:3])
        (rows.setdefault(name, Counter()) if was_cast else others).update(calls)
    rows["other operators"] = others
    rows["total"] = sum(rows.values(), Counter())
    lines = [f"{'calls of':<40}" + "".join(f"{each:>10}" for each in OUTCOMES)]
    for name, counts in rows.items():
        lines.append(f"{name:<40}" + "".join(f"{counts[each]:>10d}" for each in OUTCOMES))
    return lines


def _check_lines(check: Report) -> list[str]:
    lines = [f"Check: {check['samples']} calls were recomputed in fp32"]
    lines += [f"{each['error']:>10.2%}  {_place(each)}" for each in check["lines"][:_MOST_LINES]]
    if found := check["non_finite"]:
        how = "arose in" if found["arose_here"] else "reached"
        part = "the backward pass of " if found["in_backward"] else ""
        lines.append(f"Inf or NaN first {how} {part}{_place(found)}, in {found['dtype']}")
    if narrowings := check["narrowings"][:_MOST_LINES]:
        lines.append("The job rounded its own data to a lowered dtype:")
        lines += [f"{each['error']:>10.2%}  {_place(each)}" for each in narrowings]
    lines.append("It judges each call alone. `dropcast tune` judges the job's result.")
    if check["rule"]:
        lines.append(f"To run the worst line in fp32: --rules {shlex.quote(check['rule'])}")
    return lines


def _fusion_lines(fusion: Report) -> list[str]:
    reasons = Counter[str](fusion["flush_reasons"]).most_common()
    sites = fusion["flush_lines"][:_MOST_LINES]
    return [
        f"Fusion: {fusion['operators']} operators in {fusion['windows']} windows; "
        f"{fusion['compiles']} kernels compiled, {fusion['loaded_from_cache']} from the cache",
        *(f"{count:>9}×  {reason}" for reason, count in reasons if count),
        *(["Most windows ended at:"] if sites else []),
        *(f"{each['windows']:>9}×  {_place(each)}" for each in sites),
    ]


def layout(report: Report) -> str:
    """Of a merged report."""
    count, flops, scaling = report["processes"], report["matrix_flops"], report["loss_scale"]
    lines = [f"Report for {count} process{'es' * (count != 1)}", *_calls_table(report["operators"])]
    if flops.get("all"):
        lines.append(f"Matrix FLOPs in 16 bits: {flops['in_16_bits'] / flops['all']:.1%}")
    if flops.get("in_fp8"):
        lines.append(f"Matrix FLOPs in FP8: {flops['in_fp8'] / flops['all']:.1%}")
    lines += [
        f"FP8 was {s['error']:.0%} off in {_place(s)}, so it moved back to bf16. "
        f"Its rule: {s['rule']}"
        for s in report["moved_from_fp8"]
    ]
    cache: Counter[str] = Counter(report["cache"])
    size = f"{cache['bytes'] / 2**20:.1f} MiB"
    lines.append(f"Weight cache: {cache['hits']} hits, {cache['recasts']} recasts, {size}")
    lines += [
        f"fp16 was too narrow for {_place(s)}. Its rule: {s['rule']}" for s in report["overflows"]
    ]
    if scaling["skipped_steps"]:  # only in the reports of earlier releases
        lines.append(f"Loss scale: {scaling['scale']:g}; {scaling['skipped_steps']} steps skipped")
    if report["fusion"]["operators"]:
        lines += _fusion_lines(report["fusion"])
    if report["repairs"]:
        lines.append("Dtypes were repaired at:")
        lines += [f"{each['calls']:>9}×  {_place(each)}" for each in report["repairs"]]
    lines += [f"The rule for {each} met no call" for each in report["unused_rules"]]
    if report["check"]:
        lines += _check_lines(report["check"])
    # A file's name must not steer the terminal.
    return "\n".join(re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", "?", line) for line in lines)
