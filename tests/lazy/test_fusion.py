"""What the deferred window computes, and in how many windows."""

import pytest
import torch
import torch.nn.functional as F
from fusion import assert_unseen, counting, fusing, launches_of, materialize, outcome
from support import BF16, FP16, FP32, error
from torch import nn
from torch.utils.checkpoint import checkpoint
from window_support import rms_norm, rotated

pytestmark = pytest.mark.usefixtures("unguarded")

aten = torch.ops.aten
UNARY = """neg abs sign sgn floor ceil round trunc reciprocal sqrt rsqrt exp expm1 log log1p sin cos
tanh erf sigmoid relu square"""
FORMULAS = [
    *(f"x.{name}()" for name in UNARY.split()),
    *(f"F.{name}(x)" for name in ("silu", "mish", "gelu", "hardswish", "hardsigmoid", "relu6")),
    *(
        f"x {sign} y, x {sign} 0.3"
        for sign in ("+", "-", "*", "/", "==", "!=", "<", "<=", ">", ">=")
    ),
    *(f"x ** {power}" for power in (2, 3, 0.5, -0.5, -1, -2, 1.7, "y")),
    "(-x) ** 1",
    "1 - x, 2 / x, x.add(y, alpha=0.3), x.sub(y, alpha=3)",
    "x.addcmul(y, z), x.addcmul(y, z, value=0.3), x.addcdiv(y, z, value=-0.3)",
    "x.lerp(y, 0.1), x.lerp(y, 0.9), x.lerp(y, z)",
    "x.maximum(y), x.minimum(y), x.clamp_min(0.3), x.clamp_max(0.3)",
    "x.clamp(-0.3, 0.7), x.clamp(min=0.3), x.clamp(max=0.3), x.clamp(y, z)",
    "m & (x > 0), m | (x > 0), ~m, m.logical_and(~m), m.logical_or(m), m.logical_not()",
    "x.where(m, y), x.where(m, 0.3), x.masked_fill(m, -0.3), x * m",
    "x.float(), x.bfloat16(), x.half(), x.bool(), m.to(x.dtype)",
    "F.leaky_relu(x, 0.2), F.elu(x, 0.7), F.softplus(x, 2, 3), F.gelu(x, approximate='tanh')",
    "aten.threshold_backward(y, x, 0), aten.leaky_relu_backward(y, x, 0.2, False)",
    "aten.hardtanh_backward(y, x, -1, 1), aten.native_dropout_backward(y, m, 1.25)",
    "aten.sigmoid_backward(y, x.sigmoid())",
    "aten.tanh_backward(y, x.tanh())",
    "aten.silu_backward(y, x)",
    "aten.softplus_backward(y, x, 2, 3)",
    "aten.gelu_backward(y, x)",
    "aten.gelu_backward(y, x, approximate='tanh')",
]
SPECIAL = [0.0, 1.0, -1.0, 0.5, 2.5]
EXTREME = [-0.0, 1e-30, 6e4, -6e4, float("inf"), float("nan")]  # the CPU's kernels differ here


def formula_program(formula, dtype):
    def program(rand):
        x, y, z = (rand(32, 64, dtype=dtype) * 2 for _ in range(3))
        special = SPECIAL + (EXTREME if x.is_cuda else [])
        x[0, : len(special)] = y[1, : len(special)] = torch.tensor(special)
        names = {"x": x, "y": y, "z": z, "m": rand(32, 64) > 0, "F": F, "aten": aten}
        with counting("operators") as recorded, torch.autocast(x.device.type, enabled=False):
            results = eval(f"[{formula}]", names)
        return [each for each in results if each is not x], torch.tensor(recorded())

    return program


@pytest.mark.parametrize("stored", [FP32, BF16, FP16], ids=str)
@pytest.mark.parametrize("formula", FORMULAS)
def test_each_formula_gives_atens_result(formula, stored, device):
    program = formula_program(formula, stored)
    (*want, _), _ = outcome(program, device, "off")
    (*got, recorded), _ = outcome(program, device, "always")
    assert recorded >= len(got)
    # CUDA's kernels are matched to the bit. The CPU's have other formulas, and round elsewhere.
    slack = 0 if device == "cuda" else max(4 * torch.finfo(stored).eps, 4e-6)
    torch.testing.assert_close(got, want, rtol=slack, atol=2 * slack, equal_nan=True)


@pytest.mark.parametrize(
    "formula",
    [
        "aten.threshold_backward(g, x, 0), aten.leaky_relu_backward(g, x, 0.2, False)",
        "aten.hardtanh_backward(g, x, -1, 1), aten.silu_backward(g, x)",
        "aten.sigmoid_backward(g, x), aten.tanh_backward(g, x)",
        "aten.gelu_backward(g, x), aten.gelu_backward(g, x, approximate='tanh')",
    ],
)
def test_an_activations_gradient_may_be_wider_than_its_input(formula, device, without_onednn):
    def program(rand):
        return eval(formula, {"g": rand(32, 64), "x": rand(32, 64, dtype=FP16), "aten": aten})

    want, _ = outcome(program, device, "off")
    got, recorded = outcome(program, device, "always")
    assert recorded == len(got) and got[0].dtype == FP32
    torch.testing.assert_close(got, want)


def test_large_tensors_of_odd_sizes(device):
    assert_unseen(lambda rand: rand(2**20 + 5).bfloat16() * 2, device, rtol=0, atol=0)


@pytest.mark.parametrize("shape", [(3, 8, 8), (2, 49, 72), (1, 100, 36), (5, 33, 47)], ids=str)
def test_transposes_among_other_work(shape, device):
    def program(rand):
        x, y = rand(*shape), rand(*shape, dtype=BF16).mT.contiguous().mT
        held = x * 2
        joined = torch.cat([y, held.bfloat16()], 1).mT.contiguous()
        dropped = F.dropout(y.float()).contiguous()
        return (held + y).mT.contiguous(), held, joined, dropped, y.mul_(x > 0)

    assert_unseen(program, device, rtol=0, atol=0)


def test_results_that_are_held_come_from_the_same_window(device):
    x, y = torch.randn(2, 16, 64, device=device)
    x, y = x.clone(), y.clone()
    with fusing(device):
        total = x + y
        assert launches_of(total.exp) == 1
        assert launches_of(lambda: total) == 0


def test_what_a_loop_grows_is_stored_every_few_turns(device):
    def launches_left_after(turns):
        keys = torch.randn(64, 64, device=device)
        for _ in range(turns):
            keys = torch.cat([keys, torch.randn(1, 64, device=device)])
            keys.bfloat16().amax()
        return launches_of(lambda: keys)

    with fusing(device):
        assert [launches_left_after(turns) for turns in range(1, 9)] == [1, 1, 1, 0] * 2


def test_results_that_nobody_reads_are_never_computed(device):
    x = torch.randn(16, 64, device=device)
    with counting("windows") as windows, fusing(device):
        (x * 2).sin()
    assert windows() == 0


class Block(nn.Module):
    def __init__(self, width=64):
        super().__init__()
        self.scale = nn.Parameter(torch.ones(width))
        self.gate, self.up, self.down = (nn.Linear(width, width) for _ in range(3))

    def forward(self, x):
        normed = rms_norm(x, self.scale)
        turned = rotated(self.up(normed), x.detach().cos(), x.detach().sin())
        return x + F.dropout(self.down(F.silu(self.gate(normed)) * turned), 0.1)


def gradients_of(model, x, run=lambda model, x: model(x)):
    torch.manual_seed(1)
    loss = run(model, x).square().mean()
    return [loss, *torch.autograd.grad(loss, list(model.parameters()))]


def test_the_backward_pass_is_fused_too(device, dtype):
    model = nn.Sequential(Block(), Block()).to(device)

    def program(rand):
        return torch.cat([each.flatten() for each in gradients_of(model, rand(4, 8, 64))])

    (want,), _ = outcome(program, device, "off", dtype)
    with counting("windows") as windows:
        (got,), recorded = outcome(program, device, "always", dtype)
    assert error(got, want) < 0.005
    assert windows() < recorded / 2.25


@pytest.mark.parametrize("hooked", [False, True])
def test_bits_do_not_depend_on_where_windows_end(hooked, device):
    """Under hooks ATen's nodes run, which round the gradients of weights."""
    model, x = Block().to(device), torch.randn(4, 8, 64, device=device, requires_grad=True)

    def gradients(run):
        torch.manual_seed(1)
        model.zero_grad()
        run(x).square().mean().backward()
        return [each.grad for each in model.parameters()]

    def saving(pack):
        def run(x):
            with torch.autograd.graph.saved_tensors_hooks(pack, lambda saved: saved):
                return model(x)

        return run if hooked else model

    def read(_layer, inputs, output):
        for each in (*inputs, output):
            materialize(each).register_hook(materialize)

    with fusing(device):
        want = gradients(saving(lambda saved: saved))
        recomputed = gradients(lambda x: checkpoint(model, x, use_reentrant=not hooked))
        for layer in model.children():
            layer.register_forward_hook(read)
        for got in (recomputed, gradients(saving(materialize))):
            torch.testing.assert_close(got, want, rtol=0, atol=0)


@pytest.mark.parametrize("stored", [FP32, BF16], ids=str)
@pytest.mark.parametrize("shape", [(8, 24), (1100, 1024)], ids=str)
def test_dropout_draws_atens_masks(shape, stored, gpu):
    def program(rand):
        x = rand(*shape, dtype=stored).requires_grad_()
        dropped = F.dropout(x, 0.3), F.dropout(x.t(), 0.5)[1:, ::3] * 1
        return dropped, torch.autograd.grad(dropped[0].sum(), x), rand(4)

    assert_unseen(program, gpu, rtol=0, atol=0)


def test_new_sizes_stop_compiling(gpu):
    model = Block().to(gpu)
    with fusing(gpu, "on"):
        for length in (20, 21, 22, 24):
            gradients_of(model, torch.randn(2, length, 64, device=gpu))
        with counting("compiles") as compiles, counting("loaded_from_cache") as loads:
            for length in range(25, 60):
                gradients_of(model, torch.randn(2, length, 64, device=gpu))
    assert compiles() == loads() == 0


@pytest.mark.parametrize(
    "mistake",
    [
        "x + x[:3]",
        "x[:1].add_(x)",
        "x.add_(x.t())",
        "x[0].expand(8, 8).mul_(2)",
        "x - (x > 0)",
        "(x > 0).mul_(x)",
        "torch.where(x, x, x)",
        "x.masked_fill(x, 0)",
        "x.masked_fill_(x > 0, x)",
        "x.clamp()",
        "x.sum(2)",
        "x.sum((1, -1))",
        "torch.cat([x, x[:, :3]])",
        "F.gelu(x, approximate='erf')",
        "torch._foreach_add_([x], [x, x])",
        "x.clone(memory_format=torch.channels_last)",
    ],
)
def test_a_mistake_raises_at_its_line(mistake, device):
    messages = []
    for level in ("off", "always"):
        with fusing(device, level), pytest.raises((RuntimeError, IndexError)) as raised:
            eval(mistake, {"x": torch.randn(8, 8, device=device) * 2, "torch": torch, "F": F})
        messages.append(str(raised.value))
    assert messages[0] == messages[1]
