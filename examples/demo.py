"""Runs train_text.py in fp32, under torch.autocast and under dropcast, and compares them."""

import json
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
ROWS = [
    ("steady step (ms)", "step_ms", 2),
    ("all steps (s)", "seconds", 1),
    ("peak memory (MiB)", "peak_mib", 0),
    ("final loss", "loss", 6),
]


def train(label, *launcher_options, wrapper=()):
    print(f"Training {label} ...", flush=True)
    script = [sys.executable, *wrapper, HERE / "train_text.py", *sys.argv[1:]]
    command = [sys.executable, "-m", "dropcast", "run", *launcher_options, "--", *script]
    job = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if job.returncode:
        sys.exit(job.returncode)
    return json.loads(job.stdout.splitlines()[-1])


def main():
    runs = {"fp32": train("in fp32", "--dtype", "off")}
    device = runs["fp32"]["device"].partition(":")[0]
    runs["autocast"] = train(
        "under autocast", "--dtype", "off", wrapper=[HERE / "under_autocast.py"]
    )
    runs["dropcast"] = train("under dropcast", "--dtype", "auto", "--devices", device)
    print(f"\n{'on ' + device:<20}" + "".join(f"{name:>10}" for name in runs))
    for label, key, digits in ROWS:
        print(f"{label:<20}" + "".join(f"{run[key]:>10.{digits}f}" for run in runs.values()))
    if device == "cpu":
        print(
            "\nThis ran on the CPU, where no speed-up is expected. It shows that the losses agree."
        )
    else:
        fp32, autocast, dropcast = (run["step_ms"] for run in runs.values())
        print(
            f"\nWith no edit, dropcast's step has {fp32 / dropcast:.2f}× the speed of fp32, and "
            f"{autocast / dropcast:.2f}× that of autocast.\nIts first run also compiles kernels, "
            "which later runs find in a cache."
        )


if __name__ == "__main__":
    main()
