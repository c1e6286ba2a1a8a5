"""`dropcast run --apex`, on scripts as apex's users wrote them."""

import json
import os
import sys

import pytest
from support import LAUNCHER, ROOT, output_of, run

SCRIPTS = ROOT / "tests/apex/jobs"
LEVELS = ["O0", "O1", "O2", "O3"]


def with_apex(*arguments, **variables):
    return run([*LAUNCHER, "run", "--apex", "--", sys.executable, *arguments], **variables)


@pytest.mark.parametrize(
    "name", ["gru_encoder", "attention_decoder", "bert_bilinear", "multi_label", "resnet"]
)
def test_a_script_trains_and_resumes_at_every_level(device, name):
    if (name, device) == ("resnet", "cpu"):
        pytest.skip("fp16 convolutions take minutes on most CPUs")
    hidden = {"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {}
    job = with_apex(SCRIPTS / f"{name}.py", *LEVELS, JOB_DEVICE=device, **hidden)
    results = json.loads(output_of(job))
    assert list(results) == LEVELS
    for level, result in results.items():
        assert result["losses"][0] == pytest.approx(results["O0"]["losses"][0], rel=0.02), level
        assert result["losses"][-1] < 0.6 * result["losses"][0], level
        assert result["resumed"] == pytest.approx(result["went_on"], rel=0.02), level


IMPORTS = """
import apex, dropcast.amp, importlib.util, pickle
from apex import amp
from apex.fp16_utils import *
from apex.multi_tensor_apply import multi_tensor_applier
from apex.parallel import DistributedDataParallel
assert amp is dropcast.amp and callable(network_to_half)
assert apex.optimizers.FusedAdam.__module__ == "dropcast.amp.optimizers"
assert apex.normalization.FusedLayerNorm and apex.parallel.SyncBatchNorm
from apex.parallel.LARC import LARC
assert apex.parallel.LARC is apex.parallel.LARC.LARC is LARC and callable(LARC)
assert apex.optimizers.FusedLAMB and apex.normalization.FusedRMSNorm
assert not hasattr(apex, "RNN")
for line in ["import apex.contrib.sparsity", "from apex.optimizers import FusedNovoGrad",
             "from apex import RNN", "apex.parallel.Reducer", "from apex.amp import rnn_compat"]:
    try:
        exec(line)
    except (ImportError, AttributeError) as error:
        print(error)
"""


def test_what_is_missing_is_named():
    lines = output_of(with_apex("-c", IMPORTS)).splitlines()
    names = ["apex.contrib", "apex.optimizers.FusedNovoGrad", "apex.RNN", "apex.parallel.Reducer"]
    for name, line in zip([*names, "rnn_compat"], lines, strict=True):
        assert name in line and "dropcast" in line


@pytest.mark.parametrize("start", ["from . import optimizers, amp", "from torch._six import inf"])
def test_a_real_apex_is_added_to(tmp_path, start):
    files = {
        "__init__.py": start,
        "contrib/__init__.py": "from ..parallel.LARC import LARC",
        "optimizers/__init__.py": "from .fused_adam import FusedAdam\nFusedLAMB = 'lamb'",
        "optimizers/fused_adam.py": "from ..contrib import LARC\nFusedAdam = 'adam'",
        "parallel/__init__.py": "from .LARC import LARC\nDistributedDataParallel = None",
        "parallel/LARC.py": "LARC = 'larc'",
        "amp/__init__.py": "raise SystemExit('the old amp ran')",
    }
    for name, text in files.items():
        (tmp_path / "apex" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "apex" / name).write_text(text)
    code = """
from apex import amp, contrib
from apex.optimizers import FusedAdam, FusedLAMB, FusedSGD
from apex.parallel import DistributedDataParallel as DDP
print(amp.__name__, contrib.LARC, FusedAdam, FusedLAMB, FusedSGD.__name__, DDP.__module__)
"""
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    job = with_apex("-c", code, PYTHONPATH=path)
    assert output_of(job) == "dropcast.amp larc adam lamb FusedSGD dropcast.amp.parallel"
    assert ("the installed apex is broken" in job.stderr) == ("_six" in start)


def test_there_is_no_apex_without_the_flag():
    job = run([*LAUNCHER, "run", "--", sys.executable, "-c", "import apex"])
    assert "No module named 'apex'" in job.stderr


def test_two_ranks_at_o2(device, tmp_path):
    result = json.loads(output_of(with_apex(SCRIPTS / "two_ranks.py", device, tmp_path)))
    assert result["moved"] == [True, False, True]
    assert result["replicas_equal"]
