"""The window runs an optimizer's list operators in one pass."""

import copy

import pytest
import torch
from fusion import assert_unseen, counting, outcome
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")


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
