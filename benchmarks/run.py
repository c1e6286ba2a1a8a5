"""Times the loops, workloads and stacks on one GPU, and writes every figure to one JSON file.

The file is saved after each row. tables.py makes the docs' tables from it.
"""

import argparse
import importlib
import os
import sys
import time
from pathlib import Path

# Many processes share the cores, and torch reads these as it is imported.
os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "2")
os.environ.setdefault("OMP_NUM_THREADS", "1")

from harness import record, rows, schedule, workers

# Workers are forked after these are imported. None of them may start CUDA.
LIBRARIES = ["torch", "torchvision", "transformers.modeling_utils"]
COMPILABLE = [part for part in rows.PARTS if part != "stacks"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*rows.PARTS, *(row for part in rows.PARTS.values() for row in part)]
    parser.add_argument(
        "--only",
        nargs="+",
        choices=names,
        default=list(rows.PARTS),
        metavar="NAME",
        help=f"parts or single rows; by default all of {', '.join(rows.PARTS)}",
    )
    parser.add_argument(
        "--compile",
        nargs="+",
        choices=COMPILABLE,
        default=[],
        metavar="PART",
        help=f"also time torch.compile, which is slow, on some of {', '.join(COMPILABLE)}",
    )
    parser.add_argument(
        "--other",
        type=lambda text: Path(text).resolve(),
        metavar="FOLDER",
        help="add a column for the build of dropcast that is installed in this folder",
    )
    parser.add_argument(
        "--json",
        type=Path,
        default=Path("build/benchmarks.json"),
        metavar="FILE",
        help="where the figures go (%(default)s)",
    )
    parser.add_argument(
        "--jobs",
        type=int,
        default=len(os.sched_getaffinity(0)),
        help="processes that warm up at once (%(default)s)",
    )
    parser.add_argument(
        "--wait",
        type=float,
        default=130,
        metavar="SECONDS",
        help="the longest warm-up (%(default)s); torch.compile gets twice as long",
    )
    options = parser.parse_args()
    if options.jobs < 1 or options.wait <= 0:
        parser.error("--jobs and --wait must be positive")
    if options.other and not (options.other / "dropcast/__init__.py").exists():
        parser.error(f"--other: {options.other} has no dropcast package")
    if "DROPCAST" in os.environ:
        parser.error("unset DROPCAST, which would switch dropcast on in every column")
    return options


def describe_machine(seconds: float) -> dict:
    probe = workers.Worker("machine", record.machine, 0)
    probe.start(seconds)
    probe.collect(seconds)
    probe.stop()
    if not probe.figures:
        sys.exit(probe.failure or "The benchmark needs a CUDA GPU. `make demo` runs without one.")
    return probe.figures


def describe_row(row: dict) -> str:
    times = [f"{column} {each['ms']:.1f}" for column, each in row.items() if "ms" in each]
    failures = [f"{label} FAILED: {why}" for label, why in row.get("failures", {}).items()]
    return ", ".join(times + failures)


def main() -> None:
    options, start = parse_arguments(), time.monotonic()
    if options.other:
        workers.start_other_build(options.other, LIBRARIES)
    for library in LIBRARIES:
        importlib.import_module(library)
    run = describe_machine(options.wait) | {"in_no_mean": rows.IN_NO_MEAN, "parts": {}}
    options.json.parent.mkdir(parents=True, exist_ok=True)
    record.save(run, options.json)
    print(f"{run['card']}, torch {run['torch']}: ms per step, saved in {options.json}", flush=True)
    for part, names in rows.PARTS.items():
        if not (names := [name for name in names if {part, name} & set(options.only)]):
            continue
        results = run["parts"][part] = {name: {} for name in names}
        teams = rows.teams_for(part, names, part in options.compile, options.other, options.wait)
        for team in schedule.run(teams, run["free_gib"], options.jobs):
            record.add(results[team.row], team)
            record.save(run, options.json)
            elapsed = time.monotonic() - start
            print(f"[{elapsed:3.0f} s] {team.row}: {describe_row(results[team.row])}", flush=True)
    if any("failures" in row for part in run["parts"].values() for row in part.values()):
        sys.exit(f"Some rows failed. {options.json} has the reasons, and the other figures.")


if __name__ == "__main__":
    main()
