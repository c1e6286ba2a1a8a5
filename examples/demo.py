"""Runs train_text.py without and with dropcast, and prints the results side by side."""

import json
import subprocess
import sys
from pathlib import Path

JOB = [sys.executable, str(Path(__file__).with_name("train_text.py")), *sys.argv[1:]]


def train(label, *launcher_options):
    print(f"Training {label} ...", flush=True)
    command = [sys.executable, "-m", "dropcast", "run", *launcher_options, "--", *JOB]
    job = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if job.returncode:
        sys.exit(job.returncode)
    return json.loads(job.stdout.splitlines()[-1])


def main():
    plain = train("in fp32", "--dtype", "off")
    device = plain["device"].partition(":")[0]
    cast = train("with dropcast", "--dtype", "auto", "--devices", device)
    print(f"\n{'on ' + device:<20}{'fp32':>10}{'dropcast':>10}")
    for label, key, digits in (
        ("time (s)", "seconds", 1),
        ("peak memory (MiB)", "peak_mib", 0),
        ("final loss", "loss", 6),
    ):
        print(f"{label:<20}{plain[key]:>10.{digits}f}{cast[key]:>10.{digits}f}")
    if device == "cpu":
        print(
            "\nThis ran on the CPU, where no speed-up is expected. It shows that the losses agree."
        )


if __name__ == "__main__":
    main()
