"""`dropcast run --check`, on jobs with a planted fault."""

import json
import random
import shlex
import shutil
import sys

import pytest
import torch
from forked import run_forked
from precision import PRELUDE
from support import LAUNCHER, ROOT, error, output_of, run

JOB = ROOT / "tests/report/jobs/planted.py"
UNGUARDED = {"DROPCAST_RULES": "linear=lower"}


def line_of(fault):
    lines = JOB.read_text().splitlines()
    (number,) = (i for i, line in enumerate(lines, start=1) if line.endswith(f"# {fault}"))
    return number


def cast(folder, device, dtype, job, **settings):
    finished = run_forked(job, folder, DROPCAST=dtype, DROPCAST_DEVICES=device, **settings)
    return json.loads(output_of(finished)), finished.stderr


def checked(folder, device, dtype, job, outputs="fp32", **settings):
    settings |= {"DROPCAST_CHECK": "1", "DROPCAST_REPORT": "r.json", "DROPCAST_OUTPUTS": outputs}
    result, told = cast(folder, device, dtype, job, **settings)
    return result, told, json.loads((folder / "r.json").read_text())["check"]


def distance(got, want):
    return error(*(torch.tensor(each["features"]).nan_to_num(1e9) for each in (got, want)))


@pytest.mark.parametrize(
    ("fault", "dtype", "name"),
    [
        ("overflow", "fp16", "train.py"),
        ("cancelling_layer", "bf16", 'a "b", #1=\'é\udcff.py'),
        ("cancelling_later", "bf16", "train.py"),
    ],
    ids=["overflow", "cancelling_layer", "cancelling_later"],
)
def test_the_printed_rule_brings_back_fp32s_result(device, tmp_path, fault, dtype, name):
    job = [shutil.copy(JOB, tmp_path / name), device, fault]
    want = json.loads(output_of(run_forked(job)))
    # Where a job sees floats, nothing overflows and the guard mends a layer's own rounding.
    outputs = "fp32" if fault == "cancelling_later" else "lowered"
    broken, told, check = checked(tmp_path, device, dtype, job, outputs)
    assert distance(broken, want) > 0.05
    culprit = check["non_finite"] if fault == "overflow" else check["lines"][0]
    assert culprit["line"] == line_of(fault)
    assert culprit["file"] == str(tmp_path / name.replace("\udcff", "\ufffd"))
    assert f".py:{line_of(fault)}" in told

    options = ["--dtype", dtype, "--devices", device, "--outputs", outputs]
    options += shlex.split(told.splitlines()[-1])
    finished = run([*LAUNCHER, "run", *options, "--", sys.executable, *job], tmp_path)
    mended = json.loads(output_of(finished))
    assert distance(mended, want) < 1e-3
    assert mended["losses"] == pytest.approx(want["losses"], rel=0.005)
    assert finished.stderr == ""


@pytest.mark.parametrize(
    ("fault", "dtype", "operator", "words"),
    [
        ("zero_divisor", "fp16", "aten::div", "the job's own"),
        ("own_nan", "bf16", "aten::log", "the job's own"),
        ("backward_nan", "bf16", "aten::sqrt", "the backward pass of aten::sqrt"),
        ("bad_data", "bf16", "aten::linear", "came with the data"),
    ],
    ids=["zero_divisor", "own_nan", "backward_nan", "bad_data"],
)
def test_a_nan_of_the_jobs_own_is_traced_to_its_line(
    device, tmp_path, fault, dtype, operator, words
):
    _, told, check = checked(tmp_path, device, dtype, [JOB, device, fault])
    found = check["non_finite"]
    assert (found["operator"], found["line"]) == (operator, line_of(fault))
    assert words in told and f"planted.py:{line_of(fault)}" in told


def test_masks_and_zero_norms_are_no_faults_and_results_stay_the_same(device, tmp_path):
    job = [JOB, device, "none"]
    result, told, check = checked(tmp_path, device, "bf16", job)
    assert result == cast(tmp_path, device, "bf16", job)[0]
    assert check["non_finite"] is None and check["samples"] > 20
    assert "usual rounding" in told


def test_it_leaves_backed_tensors_so(device, tmp_path):
    code = f"""import json, torch, dropcast
h = torch.nn.Linear(64, 64).to("{device}")(torch.randn(64, 64).to("{device}"))
total = h.relu().square().sum()
print(json.dumps(str(dropcast.stored_as(h))))"""
    settings = {"DROPCAST_CHECK": "1", "DROPCAST_FUSION": "always"}
    stored, told = cast(tmp_path, device, "bf16", ["-c", code], **settings)
    assert stored == "torch.bfloat16" and "aten::linear" in told


MANY_LAYERS = """
import json, threading, torch
from torch import nn
from torch.utils.checkpoint import checkpoint
torch.manual_seed(0)
torch.use_deterministic_algorithms(True, warn_only=True)
device = "{device}"
stem = nn.Sequential(nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(True), nn.Dropout2d())
block = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
model = nn.ModuleList([stem, block, lstm := nn.LSTM(16, 8, 2, dropout=0.1), gru := nn.GRU(8, 8)])
optimizer, losses = torch.optim.AdamW(model.to(device).parameters()), []
for step in range(40):
    features = stem(torch.randn(2, 3, 5, 5, device=device)).flatten(2).mT
    features = checkpoint(block, features, use_reentrant=step % 2 == 0)
    loss = gru(lstm(features)[0])[0].log_softmax(2)[..., 0].mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    losses.append(loss.item())
worker = threading.Thread(target=lambda: (features.detach() - 1e3).rsqrt())
worker.start()
worker.join()
print(json.dumps([losses, torch.rand(1, device=device).item()]))
"""


def test_a_long_job_with_many_kinds_of_layer_is_unchanged(device, tmp_path, dtype):
    job, dtype = (
        ["-c", MANY_LAYERS.format(device=device)],
        "fp16" if dtype == torch.half else "bf16",
    )
    result, _, check = checked(tmp_path, device, dtype, job)
    assert result == cast(tmp_path, device, dtype, job)[0]
    assert check["non_finite"]["operator"] == "aten::rsqrt"
    assert 0 < check["lines"][0]["error"] < 0.05


OFFSET_HEAD = """
import torch
from collections import OrderedDict
model = torch.nn.Sequential(OrderedDict(body=torch.nn.Linear(32, 32), head=torch.nn.Linear(32, 32)))
torch.nn.init.constant_(model.head.bias, 50)
model.to("{device}")(torch.randn(8, 32, device="{device}"))
print(0)
"""


def test_a_layer_whose_offset_hides_its_error_is_named(device, tmp_path):
    job = ["-c", OFFSET_HEAD.format(device=device)]
    _, told, check = checked(tmp_path, device, "bf16", job, **UNGUARDED)
    assert [each["rule"] for each in check["layers"]] == ["module:head=fp32", "module:body=fp32"]
    ((line,), module) = check["lines"], check["lines"][0]["module"]
    assert line["samples"] == 2 and line["error"] < 0.01 and f":6 in {module} " in told
    assert told.endswith("--rules module:head=fp32\n") and "`dropcast tune` measures" in told


NAMED = """
import json, sys, torch
from torch import nn
names = json.loads(sys.argv[1])
model = nn.Sequential()
for name in names:
    model.add_module(name, nn.Linear(16, 16))
print(json.dumps([str(precision_of(layer(torch.randn(4, 16)))) for layer in model]))
"""


def test_the_rule_for_each_layer_reaches_it_whatever_its_name(tmp_path):
    generator = random.Random(0)
    letters = "[]\"'`\u201c\u2019#,=:*?@/ \n\t\0\x85\xa0\u200b\udcffé-ab"
    names = ["".join(generator.choices(letters, k=generator.randint(1, 5))) for _ in range(300)]
    job = ["-c", PRELUDE + NAMED, json.dumps(sorted({*names}))]
    _, _, check = checked(tmp_path, "cpu", "bf16", job)
    (tmp_path / "rules").write_text("\n".join(each["rule"] for each in check["layers"]))
    dtypes, _ = cast(tmp_path, "cpu", "bf16", job, DROPCAST_RULES="@rules")
    assert len(dtypes) > 200 and {*dtypes} == {"torch.float32"}


WRAPPED = """
import json, torch
from accelerate.hooks import ModelHook, add_hook_to_module
from torch import nn
class Model(nn.Sequential):
    def forward(self, x):
        x = self[1](self[0](x))
        return self[2](x + 1000)
model = MODEL(*(nn.Linear(16, 16) for _ in range(3)))
model[2].weight.data -= model[2].weight.data.mean(1, keepdim=True)
if MODEL is nn.Sequential:
    model[1].bias.data += 1000
dtypes = []
for layer in model:
    add_hook_to_module(layer, ModelHook())  # as a device_map does
    layer.register_forward_hook(lambda _, x, y: dtypes.append(str(precision_of(y))))
model(torch.randn(64, 16))
print(json.dumps(dtypes))
"""


@pytest.mark.parametrize("model", ["Model", "nn.Sequential"])
def test_the_rule_is_for_neither_a_wrappers_line_nor_one_that_runs_every_layer(tmp_path, model):
    pytest.importorskip("accelerate")
    (tmp_path / "train.py").write_text(PRELUDE + WRAPPED.replace("MODEL", model))
    _, _, check = checked(tmp_path, "cpu", "bf16", ["train.py"], **UNGUARDED)
    assert {each["file"] for each in check["lines"]} == {"train.py"}
    rules = f"linear=lower,{check['rule']}"
    dtypes, _ = cast(tmp_path, "cpu", "bf16", ["train.py"], DROPCAST_RULES=rules)
    assert (dtypes[0], dtypes[2]) == ("torch.bfloat16", "torch.float32"), check["rule"]
