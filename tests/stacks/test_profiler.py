"""The work that dropcast adds has names in PyTorch's profiler."""

import collections

import dropcast
import torch
from support import BF16, mlp


def ranges_in(work):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profiler:
        work()
    names = (event.name.partition("::") for event in profiler.events())
    return collections.Counter(name for space, _, name in names if space == "dropcast")


def test_switching(device):
    dropcast.enable(BF16, device)
    assert ranges_in(dropcast.disable) == {"switch": 1}


def test_the_deferred_window(casting):
    x = torch.ones(2048, device=casting)
    assert ranges_in(lambda: (x * 2 + 1).tolist()) == {"run_window": 1}


def test_a_training_step(casting):
    model, x = mlp(casting), torch.randn(4, 16, device=casting)
    optimizer = torch.optim.SGD(model.parameters(), 0.1, foreach=False)

    def step():
        model(x).sum().backward()
        optimizer.step()

    step()
    found = ranges_in(step)
    assert (found["recast_weights"], found["before_step"], found["after_step"]) == (1, 1, 1)


def test_an_activation_that_two_layers_read_is_cast_once(casting):
    first, second = (torch.nn.Linear(16, 16, device=casting) for _ in range(2))
    x = torch.randn(4, 16, device=casting, requires_grad=True).sin()
    assert ranges_in(lambda: (first(x), second(x)))["cast_activation"] == 1


def test_the_guard_and_fp16s_factors(device):
    dropcast.enable("fp16", device)
    layer, x = torch.nn.Linear(16, 16, device=device), torch.randn(4, 16, device=device)
    found = ranges_in(lambda: layer(x))
    assert (found["guard"], found["scale_operands"]) == (1, 1)
