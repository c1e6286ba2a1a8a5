"""What the deferred window computes, and in how many windows."""

import copy

import dropcast
import pytest
import torch
import torch.nn.functional as F
from fusion import assert_unseen, counting, fusing, launches_of, materialize, outcome
from support import BF16, FP16, FP32, both_outputs, error, is_rounded, lowered
from torch import nn
from torch.utils.checkpoint import checkpoint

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


def rms_norm(x, weight):
    wide = x.float()
    return weight * (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype)


def rotated(x, cos, sin):
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat([-second, first], -1) * sin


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


class Lion(torch.optim.Optimizer):
    """An optimizer of the job's own, with no lists."""

    def __init__(self, parameters, foreach):
        super().__init__(parameters, {})

    @torch.no_grad()
    def step(self):
        for weight in self.param_groups[0]["params"]:
            state = self.state[weight]
            mean = state.setdefault("mean", None)
            mean = state["mean"] = torch.zeros_like(weight) if mean is None else mean
            weight.mul_(0.99).add_((mean * 0.9 + weight.grad * 0.1).tanh(), alpha=-0.01)
            mean.lerp_(weight.grad, 0.01)


OPTIMIZERS = {
    "AdamW": torch.optim.AdamW,
    "Adam": lambda *a, **k: torch.optim.Adam(*a, weight_decay=0.1, amsgrad=True, **k),
    "SGD": lambda *a, **k: torch.optim.SGD(*a, 0.1, 0.9, weight_decay=0.1, nesterov=True, **k),
    "RMSprop": lambda *a, **k: torch.optim.RMSprop(*a, momentum=0.9, centered=True, **k),
    "Adagrad": torch.optim.Adagrad,
    "the job's": Lion,
}


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_an_optimizers_step_is_one_pass(name, device):
    shapes = [(8, 4 * size) for size in range(2, 6)] + [(3, 5), (1, 2**20)]
    windows_of_last_step = []

    def program(rand):
        weights = [nn.Parameter(rand(*shape)) for shape in shapes]
        optimizer = OPTIMIZERS[name](weights, foreach=True)
        averages = [each.detach().clone() for each in weights]
        address_of = torch._C._data_address  # data_ptr() would expose the weights
        addresses = [*map(address_of, weights[: 0 if name == "the job's" else None])]
        for _ in range(3):
            for weight in weights:
                weight.grad = rand(*weight.shape)
            nn.utils.clip_grad_norm_(weights, 100, foreach=True)
            with counting("windows") as windows:
                optimizer.step()
            windows_of_last_step[:] = [windows()]
            torch._foreach_lerp_(averages, [each.detach() for each in weights], 0.1)
        assert addresses == [*map(address_of, weights[: len(addresses)])]
        versions = torch.tensor([each._version for each in weights])
        gradients = [each.grad for each in weights]
        return (
            weights,
            gradients,
            averages,
            versions,
            copy.deepcopy(optimizer.state_dict()["state"]),
        )

    assert_unseen(program, device)
    # On the CPU the counters of steps go through the window too. The others run as one tape.
    passes = {"Adagrad": 2 if device == "cpu" else 1, "the job's": 2}.get(name, 0)
    assert min(passes, 1) * len(shapes) <= windows_of_last_step[0] <= passes * len(shapes) + 3


def test_a_list_is_shared_with_aten(device):
    def program(rand):
        tensors = [
            rand(8),
            rand(1024, 1024),
            rand(1024, 2048)[:, ::2],
            rand(5).double(),
            rand(2**20),
        ]
        sums = torch._foreach_add(tensors, [1.0, 2.0, 3.0, 4.0, 5.0])
        torch._foreach_mul_(tensors, sums)
        return tensors, sums, torch.tensor([each._version for each in tensors])

    want, _ = outcome(program, device, "off")
    got, recorded = outcome(program, device, "on" if device == "cuda" else "always")
    assert recorded >= 2
    torch.testing.assert_close(got, want, rtol=0, atol=0, check_stride=True)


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
