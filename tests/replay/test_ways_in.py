"""Each way in sets dropcast up in another order, and all must give the GPU the same work."""

import json
import sys

import dropcast
import pytest
import two_gpus
from support import LAUNCHER, output_of, run

pytestmark = pytest.mark.skipif(not two_gpus.CAN_BE_BUILT, reason=two_gpus.NEEDS)

LIBRARY = dropcast.library_path()
JOB = """
import gc, json, torch
gc.disable()
SWITCH
layers = torch.nn.Linear(64, 64), torch.nn.GELU(), torch.nn.Linear(64, 64)
model = torch.nn.Sequential(*layers).cuda()
optimizer = torch.optim.AdamW(model.parameters())
for _ in range(12):
    loss = model(torch.randn(64, 64, device="cuda")).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    loss.item()
torch.cuda.synchronize()
print(torch.ops.dropcast.report())
"""
LOADS = f"import os; os.environ['DROPCAST'] = 'bf16'; torch.ops.load_library({LIBRARY!r})"
# Each has what goes before the command, what the job does itself, and its variables.
WAYS = {
    "launcher": ([*LAUNCHER, "run", "--"], "", {}),
    "variable": ([], "", {"DROPCAST": "bf16"}),
    "load_library": ([], LOADS, {}),
    "scope": ([], "import dropcast; dropcast.autocast().__enter__()", {}),
}


def outcome(folder, before, switch, variables):
    command = [*before, sys.executable, "-c", JOB.replace("SWITCH", switch)]
    job = run(command, PRETEND_LOG=str(folder / "log"), **two_gpus.variables(), **variables)
    return json.loads(output_of(job)), (folder / "log").read_text().splitlines()


def steady_counts(report):
    """How many launches are matched rests on where the launching thread cuts them."""
    replay = report["replay"]
    queued = replay["matched_calls"] + replay["unmatched_calls"]
    fused = report["fusion"]["operators"]
    return queued, replay["direct_passes"], replay["early_reads"], fused, report["cache"]


@pytest.fixture(scope="module")
def after_enable(tmp_path_factory):
    return outcome(tmp_path_factory.mktemp("enable"), [], "import dropcast; dropcast.enable()", {})


@pytest.mark.parametrize("way", WAYS)
def test_it_does_all_that_enable_does(way, after_enable, tmp_path):
    (report, log), (want, wanted_log) = outcome(tmp_path, *WAYS[way]), after_enable
    assert report["replay"]["matched_calls"] > 0 and all(steady_counts(want))
    assert steady_counts(report) == steady_counts(want)
    assert log == wanted_log


def test_a_preload_needs_no_package_to_replay(tmp_path):
    preload = f"{two_gpus.variables()['LD_PRELOAD']} {LIBRARY}"
    before = ["env", f"LD_PRELOAD={preload}", "TORCH_DEVICE_BACKEND_AUTOLOAD=0"]
    report, _ = outcome(tmp_path, before, "", {"DROPCAST": "bf16"})
    assert report["replay"]["matched_calls"] > 0 and all(steady_counts(report))
