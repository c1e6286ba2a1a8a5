"""What `dropcast compare` says of where a step's time goes."""

import random
import re
import sys

import pytest
import two_gpus
from _dropcast_trial.step_profile import covered_length
from dropcast.tune import bottleneck
from dropcast.tune.trial import Trial
from support import LAUNCHER, output_of, run

JOB = """import sys, torch
model = torch.nn.Sequential(*(torch.nn.Linear(64, 64) for _ in range(3))).to(sys.argv[1])
optimizer = torch.optim.SGD(model.parameters(), 0.1)
for step in range(30):
    hidden = model[:2](torch.ones(64, 64, device=sys.argv[1]))
    hidden.sum().item()
    model[2](hidden).square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()
"""


def compare(folder, device, job=JOB, **variables):
    (folder / "job.py").write_text(job)
    options = ["--steps", "24", "--seeds", "1", "--devices", device]
    command = [*LAUNCHER, "compare", *options, "--", sys.executable, "job.py", device]
    return output_of(run(command, folder, **variables))


def assert_names_the_read(printed):
    assert re.search(r"graphs short:\n(.*a step.*\n)* +1\.0 a step  job.py:6 ", printed)


def test_the_gpus_time_is_told_from_the_hosts(gpu, tmp_path):
    printed = compare(tmp_path, gpu)
    busy, idle = re.search(r"works for (\S+) ms .* host for (\S+) ms", printed).groups()
    assert float(busy) > 0 and float(idle) >= 0
    assert_names_the_read(printed)


@pytest.mark.skipif(not two_gpus.CAN_BE_BUILT, reason=two_gpus.NEEDS)
def test_the_line_that_cuts_a_graph_short_is_named(tmp_path):
    printed = compare(tmp_path, "cuda", **two_gpus.variables())
    assert "saw no kernel" in printed
    assert_names_the_read(printed)


def test_a_job_with_its_own_profiler_is_not_profiled(tmp_path):
    job = JOB.replace("for step", "torch.profiler.profile().start()\nfor step")
    printed = compare(tmp_path, "cpu", job)
    assert "Verdict" in printed and "host's" not in printed


@pytest.mark.parametrize(
    ("gpu_ms", "told"),
    [
        ([2, 30, 3], "works for 3.00 ms of a step, and waits for the host for 7.00 ms. The host"),
        ([11, 12, 11], "works for 10.00 ms of a step, and waits for the host for 0.00 ms. The GPU"),
    ],
)
def test_the_limit_is_named_from_the_median_step(gpu_ms, told):
    cast = Trial("cast")
    timed = [{"seconds": 0.01}] * 17
    for facts in timed + [{"seconds": None, "gpu_seconds": each / 1000} for each in gpu_ms]:
        cast.take({"kind": "update", "memory": "GPU", **facts})
    assert told in bottleneck.describe(cast, cast)[0]


@pytest.mark.parametrize("seed", range(20))
def test_overlapping_kernels_count_once(seed):
    choose = random.Random(seed).randrange
    spans = [(start := choose(60), start + choose(12)) for _ in range(choose(10))]
    assert covered_length(spans) == len({x for span in spans for x in range(*span)})
