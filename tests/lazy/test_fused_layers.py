"""The window joins the work around a layer into one launch."""

import dropcast
import pytest
import torch
import torch.nn.functional as F
from fusion import assert_unseen, counting, fusing, launches_of, materialize, outcome
from support import BF16, both_outputs, error, is_rounded, lowered
from torch import nn
from window_support import rms_norm, rotated

pytestmark = pytest.mark.usefixtures("unguarded")


@pytest.mark.parametrize(
    "block",
    [
        lambda x, y, w: rms_norm(x + y, w),
        lambda x, y, w: F.normalize(x + y, dim=-1) * w,
        lambda x, y, w: (x - x.mean(-1, keepdim=True)) / (x.std(-1, keepdim=True) + 1e-6) * w,
        lambda x, y, w: rotated(x.view(2, 8, 4, 16).transpose(1, 2), y[0, :, :16], y[1, :, :16]),
        lambda x, y, w: rotated(rms_norm(x, w), y[0], y[1]),
        lambda x, y, w: (F.silu(x) * y).flatten(0, 1),
        lambda x, y, w: 0.5 * x * (1 + torch.tanh(0.8 * (x + 0.04 * x**3))),
        lambda x, y, w: torch.cat([x.sin(), y.cos()], 1),
        lambda x, y, w: (x * 2).add_(y).relu_(),
        lambda x, y, w: F.silu(x.requires_grad_() * 2, inplace=True),
        lambda x, y, w: (x.mT.contiguous() * w[:, None]).mT.contiguous(),
    ],
    ids=["rms", "unit", "std", "rotary", "both", "gate", "gelu", "cat", "write", "saved", "turns"],
)
def test_a_block_and_the_next_layers_cast_are_one_launch(block, device):
    x, y, w = (torch.randn(shape, device=device) for shape in ((2, 8, 64), (2, 8, 64), 64))
    with fusing(device):
        got = []
        assert launches_of(lambda: got.append(block(x, y, w).bfloat16()) or got[0]) == 1
    assert error(got[0], block(x, y, w)) < 0.004


def test_an_fp32_gate_between_convolutions_is_one_launch(device):
    first, second = (nn.Conv2d(16, 16, 1, device=device) for _ in range(2))
    x, gate = torch.randn(8, 16, 16, 16, device=device), torch.rand(8, 16, 1, 1, device=device)
    with fusing(device), torch.no_grad():
        y = first(x)
        second(y)
        with counting("launches") as launches:
            gated = y * gate
            got = second(gated)
            assert launches() == 1
        assert gated.is_contiguous()
    assert error(got, second(first(x) * gate)) < 0.01


@pytest.mark.parametrize("training", [False, True])
def test_a_batch_norm_takes_in_the_residual_sum_and_the_activation(training, gpu):
    launches = []

    def program(rand):
        layer = nn.Conv2d(16, 16, 1, bias=False, device=gpu)
        norm = nn.BatchNorm2d(16, device=gpu)
        with torch.set_grad_enabled(training):
            y = layer(rand(8, 16, 16, 16))
            with counting("launches") as count:
                output = norm.train(training)(y).add_(y).relu_()
                layer(output)
                launches.append(count())
        return output, norm.running_var

    want, _ = outcome(program, gpu, "off")
    got, _ = outcome(program, gpu, "always")
    assert launches == [0, 1] and is_rounded(got[0]) and got[0].is_contiguous()
    assert error(got[0], want[0]) < 2**-8 and error(got[1], want[1]) < 1e-5


def frozen_norm(device):
    norm = nn.BatchNorm2d(16, device=device).eval()
    for each in (norm.weight, norm.bias, norm.running_mean):
        nn.init.normal_(each)
    nn.init.uniform_(norm.running_var, 0.5, 2)
    return norm


def test_a_frozen_batch_norm_reads_a_backing_and_has_exact_gradients(device, dtype):
    layer, norm = nn.Conv2d(16, 16, 1, device=device), frozen_norm(device)
    x, seed = torch.randn(2, 8, 16, 16, 16, device=device)

    def results(y):
        output = norm(y)
        return output, *torch.autograd.grad(output, [y, *norm.parameters()], seed)

    with fusing(device, dtype=dtype):
        y = layer(x)
        got = results(y)
        assert dropcast.stored_as(y) == dtype
    want = results(y.detach().requires_grad_())
    assert max(map(error, got, want)) < 1e-5 and all(each.is_contiguous() for each in got)


def test_a_frozen_batch_norms_gradient_ignores_later_statistics(device):
    norm = frozen_norm(device)
    with fusing(device):
        output = norm(lowered(device, 8, 16, 16, 16))
        (want,) = torch.autograd.grad(output.sum(), norm.weight, retain_graph=True)
        norm.running_mean.add_(1), norm.running_var.mul_(2)
        assert torch.equal(torch.autograd.grad(output.sum(), norm.weight)[0], want)


SOFTMAXES = pytest.mark.parametrize("softmax", [F.softmax, F.log_softmax])


def assert_softmax_is_recorded_and_right(softmax, x, seed):
    def results(x, seed):
        with counting("operators") as forward:
            output = softmax(x.requires_grad_(), -1)
            counts = [forward()]
        with counting("operators") as backward:
            (slope,) = torch.autograd.grad(output, x, seed)
            return [output, slope], [*counts, backward()]

    got, counts = results(x, seed)
    want, _ = results(x.detach().double(), seed.double())
    assert min(counts) > 0 and all(each.is_contiguous() for each in got)
    want = [each.float() for each in want]
    torch.testing.assert_close(got, want, rtol=2e-5, atol=2e-5, equal_nan=True)


@SOFTMAXES
@pytest.mark.parametrize("shape", [(2,), (5, 7), (2, 3, 4, 36), (3, 1023), (2, 8192)], ids=str)
def test_softmax_of_a_layers_result(softmax, shape, device):
    values, seed = torch.randn(2, *shape, device=device)
    with fusing(device):
        x = F.prelu(values * 4 + 100, torch.ones(1, device=device))
        assert_softmax_is_recorded_and_right(softmax, x, seed)


@SOFTMAXES
def test_softmax_of_masked_transposed_and_broken_rows(softmax, device):
    x, seed = (torch.randn(13, 13, device=device).t() for _ in range(2))
    x += torch.full_like(x, -torch.inf).triu(1)
    x[2], x[3, 1], x[4, 0], x[5, :2] = -torch.inf, torch.nan, torch.inf, 2.0**120
    with fusing(device):
        assert_softmax_is_recorded_and_right(softmax, x, seed)


@SOFTMAXES
def test_scaling_masking_softmax_and_a_cast_are_one_launch(softmax, device):
    mask = torch.ones(24, 24, dtype=torch.bool, device=device).triu(1)
    with fusing(device):
        scores = lowered(device, 2, 4, 24, 24)
        weights = softmax((scores * 0.25).masked_fill(mask, -torch.inf), -1).bfloat16()
        assert launches_of(lambda: weights) == 1 and dropcast.stored_as(scores) == BF16


@pytest.mark.parametrize("kind", [nn.LayerNorm, nn.RMSNorm])
def test_a_norm_takes_in_the_residual_sum_and_the_next_layers_cast(kind, gpu):
    norm, layer = kind(72, device=gpu), nn.Linear(72, 72, device=gpu)
    for each in norm.parameters():
        nn.init.normal_(each)
    launches = []

    def program(rand):
        x = (rand(5, 33, 72) + 3).requires_grad_()
        branch = layer(x)
        with counting("launches") as count:
            normed = norm(x + branch)
            layer(normed)
            launches.append(count())
        turned = norm(x.transpose(0, 1))
        loss = (normed * rand(72)).sum() + (turned * rand(33, 5, 72)).sum()
        return normed, turned, torch.autograd.grad(loss, list(norm.parameters()))

    assert_unseen(program, gpu, rtol=1e-4, atol=1e-4)
    assert launches == [0, 1]


@both_outputs
def test_widened_logits_are_never_stored_for_their_loss(gpu, outputs):
    with fusing(gpu, outputs=outputs):
        logits = lowered(gpu, 4096, 512, requires_grad=True)
        targets = torch.randint(512, (4096,), device=gpu)
        before = torch.cuda.memory_allocated()
        wide = logits.float()
        loss = F.cross_entropy(wide, targets)
        assert torch.cuda.memory_allocated() - before < wide.nbytes
    assert error(loss, F.cross_entropy(wide.double(), targets)) < 1e-6


def test_a_layer_takes_its_16_bit_operand_from_the_window(device):
    x, layer = torch.randn(16, 64, device=device), nn.Linear(64, 64, device=device)
    with fusing(device):
        layer(x)
        with counting("launches") as launches:
            layer(rms_norm(x, layer.bias))
            assert launches() == 1


@pytest.mark.parametrize("overwrites", [False, True])
def test_a_layer_reads_a_round_trip_through_fp32_where_it_began(overwrites, device):
    layer, launches = nn.Linear(64, 64, device=device), []

    def program(rand):
        x, seed = (materialize(rand(rows, 64).bfloat16()) for rows in (20, 18))
        with counting("launches") as count:
            output = layer(x[2:].float())
            if overwrites:
                x.mul_(2)
            (slope,) = torch.autograd.grad(output, layer.weight, seed)
            launches.append(count())
        return output, slope, x

    assert_unseen(program, device, rtol=0, atol=0)
    assert (launches[1] > 1) == overwrites
