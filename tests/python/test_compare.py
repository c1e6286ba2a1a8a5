"""`dropcast compare`."""

import math
import sys
from xml.etree import ElementTree

import pytest
from dropcast.comparison import describe, loss_verdict
from support import LAUNCHER, output_of, run

JOB = """
import sys, torch
print("runs", file=open("runs", "a"), flush=True)
layers = [torch.nn.Linear(32, 32).to(sys.argv[1]) for _ in range(2)]
optimizers = [torch.optim.SGD(each.parameters(), 0.5) for each in layers]
try:
    for step in range(int(sys.argv[2])):
        for _ in range(2):
            x = torch.randn(64, 32, device=sys.argv[1])
            hidden = layers[0](x + OFFSET) - layers[0](0 * x + OFFSET)
            (layers[1](hidden) - x).square().mean().backward()
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
        print(step, file=open("steps", "w"), flush=True)
finally:
    open("checkpoint", "w")
"""


def compare(folder, device, *options, steps=10**9, offset=0):
    job = [sys.executable, "-c", JOB.replace("OFFSET", str(offset)), device, steps]
    return run([*LAUNCHER, "compare", "--devices", device, *options, "--", *job], folder)


def test_an_endless_unseeded_job_is_run_twice_and_stopped(device, tmp_path):
    finished = compare(tmp_path, device, "--steps", "20", "--plot", "loss.svg")
    rows = {line[:20].strip(): line[20:].split() for line in output_of(finished).splitlines()}
    assert "twice" in finished.stderr.split("without dropcast")[0] and "20/20" in finished.stderr
    assert (tmp_path / "runs").read_text().split() == ["runs"] * 2
    assert (tmp_path / "steps").read_text() == "18\n" and not (tmp_path / "checkpoint").exists()
    first, last = ([*map(float, rows[f"loss at step {step}"])] for step in (1, 20))
    assert last[1] == pytest.approx(last[0], rel=0.01) and last[0] < 0.8 * first[0]
    assert float(rows["step time"][0]) > 0
    assert float(rows[f"peak {'GPU' if device == 'cuda' else 'host'} memory"][0]) > 0
    assert "and the loss follows fp32's" in finished.stdout
    curves = ElementTree.parse(tmp_path / "loss.svg").findall("{*}polyline")
    assert [len(each.get("points").split()) for each in curves] == [20, 20]


def test_a_job_that_16_bits_hurt_and_that_ends_early(tmp_path):
    finished = compare(tmp_path, "cpu", steps=12, offset=1000)
    assert "but the loss" in output_of(finished) and "--check" in finished.stdout
    assert "ended by itself after 12 steps" in finished.stderr


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (
            ["--", sys.executable, "-c", "raise SystemExit('no data')"],
            "code 1. It printed:\nno data",
        ),
        (["--", "true"], "took 0 optimizer steps"),
        (["--", "no-such-program"], "cannot run 'no-such-program'"),
        (["--steps", "0", "--", "true"], "a whole number from 2"),
        (["--plot", "missing/loss.svg", "--", "true"], "cannot write missing/loss.svg"),
        (["--plot", "loss.docx", "--", "true"], ".svg"),
        ([], "needs a command"),
    ],
)
def test_what_goes_wrong_is_named(tmp_path, arguments, told):
    finished = run([*LAUNCHER, "compare", *arguments], tmp_path)
    assert finished.returncode == 2 and told in finished.stderr


@pytest.mark.parametrize(
    ("cast", "words"),
    [
        ([9, 9, 9, 1.01, 0.99, 1.01], "follows"),
        ([1, 1, 1, 1.1, 1.1, 1.11], "differs from fp32's by +10.3%"),
        ([1, 1, 1, 1.5, 0.6, 1.2], "may be noise"),
        ([1, math.inf, 1, 1, 1, 1], "inf at step 2"),
    ],
)
def test_verdicts(cast, words):
    agrees, verdict = loss_verdict([1.0] * 6, cast)
    assert words in verdict and agrees == (words == "follows")


def test_runs_that_showed_no_loss_are_not_called_identical():
    steps = [{"seconds": 1.0, "loss": None, "memory": "host", "peak": 1}] * 4
    assert "no finite loss was seen" in describe(steps, steps)
