"""Which layers take FP8: by their size, their place in the model, the rules and the guard."""

import json
import sys

import dropcast
import pytest
import torch
import torch.nn.functional as F
from dropcast.output import merging, saved_reports
from forked import run_forked
from fp8_support import fp8_flops, ruled
from support import BF16, FP32, LAUNCHER, enabled, error, gradients, output_of, run
from torch import nn
from torch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.usefixtures("needs_fp8")
WIDE = 1536


def rows_on(device):
    return 2**17 if device == "cuda" else 2


def wide(device, outputs=WIDE):
    return nn.Linear(WIDE, outputs, device=device)


def took_fp8(layer, x):
    """The result, and whether the call ran in FP8."""
    with fp8_flops() as counted:
        result = layer(x)
    return result, counted[0] > 0


def chain(layers, x):
    verdicts = []
    for layer in layers:
        x, verdict = took_fp8(layer, x)
        verdicts.append(verdict)
    return x, verdicts


@pytest.mark.parametrize("dtype", ["fp8", " FP8", "float8", torch.float8_e4m3fn, "auto", "bf16"])
def test_only_the_word_fp8_gives_it(device, dtype):
    x = torch.randn(rows_on(device), WIDE, device=device)
    with dropcast.autocast(dtype, device):
        y, is_fp8 = took_fp8(wide(device), x)
        assert (y.dtype, dropcast.stored_as(y)) == (FP32, BF16)
    assert is_fp8 == (dtype not in ("auto", "bf16"))


def test_small_layers_and_few_rows_stay_bf16(device):
    x = torch.randn(rows_on(device), WIDE, device=device)
    with enabled(device, "fp8"):
        assert chain([wide(device, 512), nn.Linear(512, WIDE, device=device)], x)[1] == [False] * 2
        assert took_fp8(wide(device), x[:2])[1] == (device == "cpu")


@pytest.mark.parametrize("is_tied", [False, True])
def test_a_language_models_head_never_takes_it(device, is_tied):
    entries = WIDE if is_tied else 4 * WIDE + 16
    table = nn.Embedding(entries, WIDE, device=device)
    layers = [wide(device), wide(device, entries)]
    if is_tied:
        layers[1].weight = table.weight
    with enabled(device, "fp8"), torch.no_grad():
        tokens = torch.randint(entries, (rows_on(device),), device=device)
        assert chain(layers, table(tokens))[1] == [True, False]


@pytest.mark.parametrize("trains", [False, True])
def test_the_last_layer_is_a_head_from_the_second_pass(device, trains):
    layers, x = [wide(device) for _ in range(3)], torch.randn(rows_on(device), WIDE, device=device)
    with enabled(device, "fp8"), torch.set_grad_enabled(trains):
        for _ in range(2):
            y, verdicts = chain(layers, x)
            if trains:
                y.sum().backward()
        assert verdicts == [True, True, False]


def test_a_head_that_is_not_last_shows_by_its_loss(device):
    body, head, value = wide(device), wide(device, WIDE + 16), wide(device, 1)
    x = torch.randn(rows_on(device), WIDE, device=device)
    with enabled(device, "fp8"), torch.no_grad():
        for _ in range(2):
            h, in_body = took_fp8(body, x)
            logits, in_head = took_fp8(head, h)
            value(h)
            F.log_softmax(logits.float() / 0.7, -1)
    assert (in_body, in_head) == (True, False)


def test_attentions_softmax_shows_no_head():
    project, out = wide("cpu"), wide("cpu", 1)
    with enabled("cpu", "fp8"), torch.no_grad():
        for _ in range(2):
            h, is_fp8 = took_fp8(project, torch.randn(2, WIDE))
            (h @ torch.randn(WIDE, WIDE)).softmax(-1)
            out(h)
    assert is_fp8


class Pair(nn.Module):
    def __init__(self, device):
        super().__init__()
        self.large, self.small = wide(device), wide(device, 16)

    def forward(self, x):
        return chain([self.large, self.small], x)[1]


@pytest.mark.parametrize(
    ("dtype", "rules", "want"),
    [
        ("fp8", "linear=bf16", [False, False]),
        ("fp8", "module:large=bf16, module:small=fp8", [False, True]),
        ("fp8", "module:large=fp32, linear=fp8", [False, True]),
        ("fp8", "class:Pair=fp8, module:large=bf16", [False, True]),
        ("fp8", "test_fp8_choice.py=bf16, module:small=fp8", [False, False]),
        ("bf16", "module:small=fp8", [False, True]),
        ("bf16", "test_fp8_choice.py=fp8, linear=fp32", [True, True]),
    ],
)
def test_rules_override_the_choice(device, dtype, rules, want):
    x = torch.randn(rows_on(device), WIDE, device=device)
    with ruled(device, rules, dtype), torch.no_grad():
        model = Pair(device)
        assert [model(x), model(x)] == [want, want]


def test_an_operator_with_no_fp8_is_refused():
    with pytest.raises(ValueError, match=r'"conv2d" cannot run in FP8.*linear'):
        dropcast.set_rules("conv2d=fp8")


def with_outliers(kind, layer, x):
    x = x.clone()
    if kind == "feature":
        x[:, 0] *= 1e7
        layer.weight.data[:, 0] = 0
    elif kind == "token":
        x[1] *= 1e7
    else:
        layer.weight.data[0] *= 1e7
    return x


@pytest.mark.parametrize("kind", ["feature", "token", "weight"])
def test_outliers_move_that_layer_back_before_the_job_sees_them(device, kind):
    layer, other = (nn.Linear(64, 64, bias=False, device=device) for _ in range(2))
    x = torch.randn(300, 64, device=device)
    spoilt = with_outliers(kind, layer, x)
    want = layer(spoilt)
    with ruled(device, "linear=fp8"):
        got, is_fp8 = took_fp8(layer, spoilt)
        assert not is_fp8 and chain([other, layer], x)[1] == [True, False]
    assert error(got[2:, 1:], want[2:, 1:]) < 0.01


def test_late_outliers_are_found_within_64_calls(device):
    layer, x = nn.Linear(64, 64, device=device), torch.randn(40, 64, device=device)
    with ruled(device, "linear=fp8"), torch.no_grad():
        assert all(took_fp8(layer, x)[1] for _ in range(70))
        x[1] *= 1e7
        assert [took_fp8(layer, x)[1] for _ in range(64)][-1] is False


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_recomputes_across_the_move(device, reentrant):
    model = nn.Sequential(nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 64)).to(device)
    x = torch.randn(3, 40, 64, device=device)
    x[2, 1] *= 1e7

    def loss_of(batch):
        return checkpoint(model, batch.clone().requires_grad_(), use_reentrant=reentrant).sum()

    with ruled(device, "linear=fp8"):
        older = loss_of(x[0])
        torch.ones(1, device=device, requires_grad=True).sum().backward()
        (older + loss_of(x[2]) + loss_of(x[1])).backward()
        assert chain(model[::2], x[0])[1] == [False, True]
    assert gradients(model).isfinite().all()


@pytest.mark.parametrize(("outer", "inner"), [("fp8", "bf16"), ("bf16", "fp8")])
def test_a_checkpoint_recomputes_as_its_scope_chose(device, outer, inner):
    model = nn.Sequential(wide(device), wide(device, 1))
    x = torch.randn(rows_on(device), WIDE, device=device, requires_grad=True)
    with enabled(device, outer):
        model(x)
        with dropcast.autocast(inner, device):
            # Under any hooks ATen's nodes run, which round the gradients of weights.
            with torch.autograd.graph.saved_tensors_hooks(lambda t: t, lambda t: t):
                want = torch.autograd.grad(model(x).sum(), model[0].weight)[0]
            loss = checkpoint(model, x, use_reentrant=False).sum()
        loss.backward()
    assert torch.equal(model[0].weight.grad, want)


JOB = """import torch
model = torch.nn.Sequential(*(torch.nn.Linear(64, 64, device="{device}") for _ in range(2)))
x = torch.randn(32, 64, device="{device}")
x[0] *= 1e7
y = model[1](model[0](x).tanh())
print(y.dtype, torch.equal(y, y.bfloat16().float()))
"""


def test_the_report_gives_the_share_and_a_rule_that_works(device, tmp_path):
    (tmp_path / "job.py").write_text(JOB.format(device=device))
    options = ["--dtype", "fp8", "--devices", device, "--rules", "linear=fp8", "--report", "r.json"]
    job = run([*LAUNCHER, "run", *options, "--", sys.executable, "job.py"], tmp_path)
    assert output_of(job) == "torch.float32 True"
    report = json.loads((tmp_path / "r.json").read_text())
    (moved,) = report["moved_from_fp8"]
    assert (moved["line"], moved["rule"]) == (5, "module:0=bf16") and moved["error"] > 0.5
    table = saved_reports.layout(merging.merged([report, report]))
    assert "FLOPs in FP8: 50.0%" in table and table.count("Its rule: module:0=bf16") == 1

    settings = {"DROPCAST_RULES": f"linear=fp8,{moved['rule']}", "DROPCAST_REPORT": "1"}
    job = run_forked(["job.py"], tmp_path, DROPCAST="fp8", DROPCAST_DEVICES=device, **settings)
    assert "FLOPs in FP8: 50.0%" in job.stderr and "moved back" not in job.stderr
