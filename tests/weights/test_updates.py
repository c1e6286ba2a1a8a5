"""PyTorch's optimizers run as one tape, and give what they give without dropcast."""

import copy
import random
import sys

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from fusion import fusing
from support import output_of, run
from torch import optim
from torch.nn.utils import clip_grad_norm_
from torch.overrides import TorchFunctionMode
from torch.profiler import profile
from torch.utils._python_dispatch import TorchDispatchMode

pytestmark = pytest.mark.usefixtures("unguarded")

CHOICES = {
    optim.Adam: {"amsgrad": [False, True], "betas": [(0.9, 0.999), (0.3, 0.9)]},
    optim.AdamW: {"amsgrad": [False, True], "eps": [1e-8, 1e-3]},
    optim.SGD: {"momentum": [0, 0.9], "dampening": [0, 0.1]},
    optim.RMSprop: {"momentum": [0, 0.9], "centered": [False, True]},
    optim.Adadelta: {"rho": [0.9, 0.5]},
    optim.Adamax: {"betas": [(0.9, 0.999), (0.3, 0.9)]},
    optim.RAdam: {"decoupled_weight_decay": [False, True], "betas": [(0.9, 0.999), (0.5, 0.6)]},
}


def weights_like(sizes, device):
    torch.manual_seed(0)
    return [torch.randn(each, device=device).requires_grad_() for each in sizes]


def train(weights, make, steps=3, before_step=lambda step: None):
    """All that the steps leave behind, and how many of them ran as a tape."""
    optimizer = make(weights)
    schedule = optim.lr_scheduler.ExponentialLR(optimizer, 0.8)
    with profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profiled:
        for step in range(steps):
            for weight in weights:
                weight.grad = torch.randn_like(weight)
            before_step(step)
            optimizer.step()
            schedule.step()
    tapes = sum(event.name == "dropcast::run_update" for event in profiled.events())
    gradients = [weight.grad for weight in weights if weight.grad is not None]
    return [weights, gradients, optimizer.state_dict()["state"]], tapes


def assert_same(program, device):
    """Only CUDA's kernels are matched to the bit. Returns how many tapes ran."""
    want, _ = program()
    with fusing(device):
        got, tapes = program()
    tolerance = {"rtol": 0, "atol": 0} if device == "cuda" else {"rtol": 1e-4, "atol": 1e-5}
    torch.testing.assert_close(got, want, check_stride=True, equal_nan=True, **tolerance)
    return tapes


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", CHOICES, ids=lambda kind: kind.__name__)
def test_random_settings_and_sizes(kind, seed, device):
    rng = random.Random(f"{kind.__name__} {seed}")
    choices = CHOICES[kind] | {"weight_decay": [0, 0.1], "maximize": [False, True]}
    options = {name: rng.choice(values) for name, values in choices.items()}
    if options.get("momentum") and options.get("dampening") == 0:
        options["nesterov"] = rng.random() < 0.7
    # The most take several launches.
    count = 200 if seed == 0 else 6
    sizes = [rng.choice([(), (3,), (2048,), (33, 67), (2, 3, 5, 7)]) for _ in range(count)]

    def make(weights):
        return kind(weights, lr=0.01, foreach=True, **options)

    steps = 3 if seed == 0 else 7
    tapes = assert_same(lambda: train(weights_like(sizes, device), make, steps), device)
    # The first step of SGD makes its state.
    assert tapes == steps - (kind is optim.SGD and options["momentum"] > 0)


def adam(weights):
    return optim.AdamW(weights, foreach=True)


def test_pieces_of_one_buffer_and_channels_last_weights(device):
    def program():
        flat, images = (each.detach() for each in weights_like([(9000,), (4, 3, 5, 5)], device))
        pieces = [*flat.split([1, 4099, 4900]), images.to(memory_format=torch.channels_last)]
        return train([each.detach().requires_grad_() for each in pieces], adam)

    assert assert_same(program, device) == 3


def without_one_gradient(weights, step):
    if step == 0:
        weights[0].grad = None


def with_transposed_gradient(weights, step):
    weights[0].grad = weights[0].grad.T


def with_own_values_as_gradient(weights, step):
    weights[0].grad = weights[0].detach()


@pytest.mark.parametrize(
    "change", [without_one_gradient, with_transposed_gradient, with_own_values_as_gradient]
)
def test_what_a_tape_does_not_suit_is_left_to_pytorch(change, device):
    def program():
        weights = weights_like([(8, 8), (5,)], device)
        return train(weights, adam, before_step=lambda step: change(weights, step))

    assert_same(program, device)


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex64])
def test_other_dtypes_are_left_to_pytorch(dtype, device):
    def program():
        first, second = weights_like([(8,), (8,)], device)
        return train([first, second.detach().to(dtype).requires_grad_()], adam)

    assert assert_same(program, device) == 0


def test_state_that_the_job_loads_or_changes_is_used(device):
    def program():
        weights = weights_like([(8, 8), (5,)], device)
        made = []

        def meddle(step):
            if step == 1:
                made[0].load_state_dict(copy.deepcopy(made[0].state_dict()))
                made[0].state[weights[0]]["exp_avg"] = torch.ones_like(weights[0])
            if step == 2:
                for state in made[0].state.values():
                    state["step"].fill_(100)

        return train(weights, lambda each: made.append(adam(each)) or made[0], 4, meddle)

    assert assert_same(program, device) == 4


def test_readers_copies_and_saved_tensors_notice_the_update(device):
    layer, x = torch.nn.Linear(64, 64, bias=False, device=device), torch.eye(64, device=device)
    before = layer.weight.detach().clone()
    with fusing(device):
        layer(x).sum().backward()
        pending, saving = layer.weight.detach() * 2, layer.weight.square().sum()
        optim.SGD(layer.parameters(), 1.0, foreach=True).step()
        assert torch.equal(pending, before * 2) and torch.equal(layer.weight, before - 1)
        assert torch.equal(layer(x).T, layer.weight.bfloat16())
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            saving.backward()


@pytest.mark.parametrize("base", [TorchDispatchMode, TorchFunctionMode])
def test_a_mode_sees_pytorchs_operators(base, device):
    seen = []

    class Watching(base):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            seen.append(str(function))
            return function(*args, **(kwargs or {}))

    if base is TorchFunctionMode:
        Watching.__torch_function__ = Watching.__torch_dispatch__
    with fusing(device), Watching():
        train(weights_like([(8,)], device), adam, 1)
    assert any("_foreach_lerp" in each for each in seen)
    assert not any("dropcast" in each for each in seen)


def test_a_compiled_and_a_scripted_optimizer_still_run(device):
    from torch.distributed.optim import _FunctionalAdam

    (want,), (compiled,), (scripted,) = (weights_like([(8,)], device) for _ in range(3))
    want.grad, compiled.grad = torch.ones_like(want), torch.ones_like(want)
    optim.Adam([want], foreach=True).step()
    with fusing(device):
        torch.compile(optim.Adam([compiled], foreach=True).step, backend="eager")()
        _FunctionalAdam([scripted]).step([want.grad])
    torch.testing.assert_close([compiled, scripted], [want, want])


def test_a_learning_rate_from_numpy(device):
    def make(weights):
        return optim.AdamW(weights, np.cos(1.5), foreach=True)

    assert assert_same(lambda: train(weights_like([(8,)], device), make), device) == 3


def test_a_bad_setting_raises_as_in_pytorch(device):
    def make(weights):
        return optim.Adam(weights, lr=torch.tensor(0.1), foreach=True)

    with fusing(device), pytest.raises((RuntimeError, ValueError), match="lr as a Tensor"):
        train(weights_like([(8,)], device), make)


def test_weights_without_gradients_are_passed_over(device):
    def program():
        weights = weights_like([(8, 8), (5,), (3,)], device)
        return train(weights, adam, before_step=lambda _: without_one_gradient(weights, 0))

    assert assert_same(program, device) == 3


class Halving(optim.Adam):
    def step(self):
        for group in self.param_groups:
            self._init_group(group, weights := [], [], [], [], [], [])
            torch._foreach_mul_([each.data for each in weights], 0.5)


class Counting(optim.Adam):
    def step(self):
        self.steps = getattr(self, "steps", 0) + 1
        return super().step()


@pytest.mark.parametrize(("kind", "tapes"), [(Halving, 0), (Counting, 3)])
def test_a_subclass_gets_a_tape_only_in_pytorchs_step(kind, tapes, device):
    def program():
        return train(weights_like([(8,), (5,)], device), lambda each: kind(each, foreach=True))

    assert assert_same(program, device) == tapes


def test_a_function_that_the_job_has_replaced_is_called(device, monkeypatch):
    calls = []
    monkeypatch.setitem(
        vars(sys.modules["torch.optim.sgd"]),
        "sgd",
        lambda weights, *_, **__: calls.append(len(weights)),
    )
    with fusing(device):
        train(weights_like([(8,), (5,)], device), lambda each: optim.SGD(each, foreach=True), 1)
    assert calls == [2]


@pytest.mark.parametrize("size", [(64, 64), (48, 2064)])
def test_an_update_writes_the_weights_copy(size, device):
    (weight,), eye = weights_like([size], device), torch.eye(size[1], device=device)
    optimizer = adam([weight])
    with fusing(device):
        for step in range(4):
            with profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profiled:
                result = F.linear(eye, weight)
            assert any("recast_weights" in each.name for each in profiled.events()) == (
                step in (0, 3)
            )
            assert torch.equal(result.T, weight.bfloat16())
            result.square().sum().backward()
            optimizer.step()
            if step == 2:
                weight.data.mul_(2)


def test_a_copy_that_a_graph_has_saved_is_not_overwritten(device):
    (weight,), eye = weights_like([(64, 64)], device), torch.eye(64, device=device)
    optimizer, x = optim.SGD([weight], 1.0, foreach=True), eye.clone().requires_grad_()
    with fusing(device):
        for _ in range(3):
            kept, before = F.linear(x, weight), weight.detach().bfloat16()
            weight.grad = torch.ones_like(weight)
            optimizer.step()
            assert torch.equal(torch.autograd.grad(kept, x, eye)[0], before)


@pytest.mark.parametrize("seed", range(8))
def test_clipping(seed, device):
    rng = random.Random(seed)
    order = 2 if seed > 1 else [1, float("inf")][seed]
    sizes = [rng.choice([(), (3,), (40, 50), (70001,), (4, 2**16)]) for _ in range(6)]
    sizes += [(5,)] * 300 * (seed == 2) + [(600, 2**16)] * (seed == 3 and device == "cuda")
    most = [1, 0.3, 1e9][seed % 3]

    def program():
        weights, norms = weights_like(sizes, device), []

        def clip(step):
            if step == 1:  # it starts between two packs
                weights[0].grad = torch.randn(weights[0].numel() + 1, device=device)[1:].view_as(
                    weights[0]
                )
            if step == 2 and seed == 4:
                weights[1].grad.view(-1)[0] = float("nan")
            norms.append(clip_grad_norm_(iter(weights), most, order))
            norms.append(weights[0].grad._version)

        results, tapes = train(weights, adam, before_step=clip)
        return [results, norms], tapes

    assert assert_same(program, device) == 3


def test_clipping_takes_one_call_and_warns_of_an_empty_generator(gpu):
    (weight,) = weights_like([(8,)], gpu)
    weight.grad = torch.ones_like(weight)
    with fusing(gpu), profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profiled:
        clip_grad_norm_([weight], 1)
        with pytest.warns(UserWarning, match="empty generator"):
            clip_grad_norm_((each for each in ()), 1)
    assert sum(each.name == "dropcast::run_clipping" for each in profiled.events()) == 1


@pytest.mark.parametrize("name", ["_get_total_norm", "_clip_grads_with_norm_"])
def test_clipping_calls_a_helper_that_the_job_has_replaced(name, device, monkeypatch):
    (weight,), calls = weights_like([(8,)], device), []
    weight.grad, stock = torch.ones_like(weight), getattr(torch.nn.utils.clip_grad, name)
    monkeypatch.setattr(torch.nn.utils.clip_grad, name, lambda *x: calls.append(x) or stock(*x))
    with fusing(device):
        assert clip_grad_norm_([weight], 1).item() == pytest.approx(8**0.5)
    assert len(calls) == 1


@pytest.mark.parametrize("set_to_none", [False, True])
def test_zero_grad(set_to_none, device):
    def program():
        weights = weights_like([(8,), (3, 5), (2,)], device)
        (weights[0].sum() + weights[1].sum()).backward()
        held = weights[0].grad
        optim.SGD([{"params": weights[:1]}, {"params": weights[1:]}]).zero_grad(set_to_none)
        return [[each.grad for each in weights], held, held._version], 0

    assert_same(program, device)


def test_a_side_stream_and_a_captured_graph(gpu):
    def program():
        weights = weights_like([(3000,), (40, 50)], gpu)
        optimizer = optim.SGD(weights, 0.1, 0.9)
        for weight in weights:
            weight.grad = torch.randn_like(weight)
        side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            optimizer.step(), optimizer.step()
        torch.cuda.current_stream().wait_stream(side)
        with torch.cuda.graph(graph):
            clip_grad_norm_(weights, 1)
            optimizer.step()
        graph.replay(), graph.replay()
        return weights, 0

    assert_same(program, gpu)


AFTER_OTHERS = """
import functools, torch, dropcast
torch.compile(lambda x: x + 1, backend="eager")(torch.ones(1))
stock = torch.optim.SGD._init_group
torch.optim.SGD._init_group = functools.wraps(stock)(lambda *arguments: stock(*arguments))
dropcast.enable("bf16", "cpu")
torch.ops.dropcast.set_fusion("always")
for kind in (torch.optim.AdamW, torch.optim.SGD):
    weight = torch.ones(8, requires_grad=True)
    weight.grad = torch.ones(8)
    with torch.profiler.profile() as profiled:
        kind([weight], foreach=True).step()
    print(sum(each.name == "dropcast::run_update" for each in profiled.events()), end="")
"""


def test_dynamos_wrappers_are_seen_through_and_the_jobs_are_not():
    assert output_of(run([sys.executable, "-c", AFTER_OTHERS])) == "10"
