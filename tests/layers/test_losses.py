"""The kernels of softmax and cross-entropy against float64."""

import sys

import dropcast
import pytest
import torch
import torch.nn.functional as F
from kernel_support import (
    ARRANGEMENTS,
    SHORT_INPUTS,
    check,
    rounding,
)
from layer_support import node_of
from support import (
    BF16,
    FP16,
    FP32,
    FP64,
    ON_GPU,
    enabled,
    error,
    run,
    stored_short,
)
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")


@pytest.mark.parametrize("shape", [(1, 3), (9, 7), (3, 2, 129), (3, 2051), (2, 50257)], ids=str)
@pytest.mark.parametrize("name", ["Softmax", "LogSoftmax"])
@SHORT_INPUTS
def test_softmax_that_is_too_small_or_too_long_for_the_window(name, shape, gpu, dtype, outputs):
    check(getattr(nn, name)(-1), 3 * torch.randn(shape), [], gpu, dtype, name, outputs=outputs)


@ARRANGEMENTS
def test_attention_weights(arrange, gpu):
    scores = torch.randn(2, 1027, 1027) + torch.full((1027, 1027), -torch.inf).triu(1)
    output = check(nn.Softmax(-1), scores, [], gpu, BF16, "Softmax", prepare=arrange, roundings=2)
    assert not output.triu(1).any()


def test_softmax_of_numbers_that_are_not_finite(gpu):
    inf, nan = torch.inf, torch.nan
    x = torch.tensor(
        [[-inf, -inf], [inf, 1], [nan, 1], [-inf, 1], [2.0**120, -(2.0**120)]], device=gpu
    )
    with enabled(gpu):
        got = stored_short(x).softmax(1), stored_short(x).log_softmax(1)
    torch.testing.assert_close(got, (x.softmax(1), x.log_softmax(1)), equal_nan=True)


@SHORT_INPUTS
@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize(
    "shape", [(3, 2), (1100, 13), (6, 50257), (335, 50257), (4100, 4096)], ids=str
)
def test_cross_entropy(shape, reduction, outputs, gpu, dtype):
    targets = torch.randint(shape[1], shape[:1], device=gpu)
    targets[1::3] = -100

    def loss(x):
        return F.cross_entropy(x, targets, reduction=reduction)

    check(
        loss, 2 * torch.randn(shape), [], gpu, dtype, "CrossEntropy", outputs=outputs, roundings=2
    )


@pytest.mark.parametrize(("dtype", "offset"), [(BF16, 100), (FP16, 0)], ids=["guarded", "scaled"])
def test_cross_entropy_of_a_head_that_gives_floats(dtype, offset, gpu, guarded):
    head, x = nn.Linear(32, 50257, device=gpu), torch.randn(335, 32, device=gpu)
    nn.init.constant_(head.bias, offset)
    targets = torch.randint(50257, (335,), device=gpu)
    targets[1::3] = -100
    with enabled(gpu, dtype):
        logits = head(x)
        loss = F.cross_entropy(logits, targets)
        got = loss, *torch.autograd.grad(loss, logits)
    assert node_of(loss) == "DropcastCrossEntropyBackward"
    exact = logits.detach().double().requires_grad_()
    want = F.cross_entropy(exact, targets)
    assert max(map(error, got, (want, *torch.autograd.grad(want, exact)))) < 1e-5


@ARRANGEMENTS
def test_cross_entropy_of_any_memory(arrange, gpu):
    targets = torch.randint(11, (9, 2), device=gpu)[:, 1]
    targets[0] = 3

    def loss(x):
        return F.cross_entropy(x, targets, ignore_index=3)

    check(loss, torch.randn(9, 11), [], gpu, BF16, "CrossEntropy", prepare=arrange)


@pytest.mark.parametrize("option", ["weight", "label_smoothing"])
def test_cross_entropy_with_options_goes_to_aten(option, gpu):
    targets, weight = torch.randint(11, (9,), device=gpu), torch.rand(11, device=gpu)

    def loss(x):
        value = weight.to(FP64 if x.dtype == FP64 else FP32) if option == "weight" else 0.2
        return F.cross_entropy(x, targets, **{option: value})

    check(loss, torch.randn(9, 11), [], gpu, BF16, None)


def test_logits_may_be_written_to_before_and_after_the_loss(gpu):
    values = torch.randn(9, 11, device=gpu).bfloat16().float().requires_grad_()
    targets = torch.randint(11, (9,), device=gpu)

    def gradients(logits):
        scaled = logits.clone()
        losses = F.cross_entropy(scaled.mul_(7.3), targets), F.cross_entropy(logits, targets)
        logits.detach().zero_()
        return torch.autograd.grad(losses[0], scaled)[0], torch.autograd.grad(losses[1], values)[0]

    want = gradients(values.clone())
    with enabled(gpu):
        got = gradients(stored_short(values))
    assert error(got[0], want[0]) < 1e-6 and error(got[1], want[1]) < rounding(BF16)


def test_when_all_targets_are_ignored(gpu):
    x = torch.randn(4, 5, device=gpu, requires_grad=True)
    with enabled(gpu):
        loss = F.cross_entropy(stored_short(x), torch.full((4,), -100, device=gpu))
        loss.backward()
    assert loss.isnan() and not x.grad.any()


def test_a_target_out_of_range_stops_the_job(gpu):
    code = """import torch
logits = torch.nn.Linear(16, 20).cuda()(torch.ones(1, 16).cuda())
print(torch.nn.functional.cross_entropy(logits, torch.tensor([20]).cuda()).item())"""
    process = run([sys.executable, "-c", code], LD_PRELOAD=dropcast.library_path(), **ON_GPU)
    assert process.returncode != 0 and "not a class index" in process.stdout + process.stderr
