"""A layer's result can become a model's state, and keeps its aliases there."""

import io

import pytest
import torch
from support import FP32, assert_agrees, enabled, error, lowered
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")


def set_data(module, x):
    module.weight.data = x


ASSIGNMENTS = {
    "data": set_data,
    "set_": lambda module, x: module.requires_grad_(False).weight.set_(x),
    "parameter": lambda module, x: setattr(module, "weight", nn.Parameter(x)),
    "frozen parameter": lambda module, x: setattr(module, "weight", nn.Parameter(x, False)),
    "register_buffer": lambda module, x: module.register_buffer("bank", x),
    "state dict": lambda module, x: module.load_state_dict({"weight": x}, False, assign=True),
}


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_state_from_a_layers_output_is_saved_as_fp32_and_stays_its_alias(name, casting):
    module, x = nn.Linear(8, 8).to(casting), lowered(casting, 8, 8)
    row, values = x[2], x.clone()
    ASSIGNMENTS[name](module, x)
    torch.save(module.state_dict(), file := io.BytesIO())
    saved = torch.load(io.BytesIO(file.getvalue())).values()
    assert {t.dtype for t in saved} == {FP32} and any(torch.equal(t, values) for t in saved)
    x.fill_(1 + 2**-20)
    assert row[0].item() == 1 + 2**-20
    assert any(torch.equal(t, x) for t in module.state_dict().values())


@pytest.mark.parametrize("as_weight", [True, False])
def test_it_learns_from_small_updates_through_data(as_weight, device):
    def program():
        layer, x = nn.Linear(8, 8).to(device), torch.randn(16, 8, device=device)
        start = nn.Linear(8, 8).to(device)(x[:8]).detach()
        if as_weight:
            layer.weight.data = start
        weight = layer.weight if as_weight else start.requires_grad_()
        before = weight.detach().double()
        for _ in range(50):
            weight.grad = None
            layer(x + weight.T[0]).square().mean().backward()
            weight.data.sub_(weight.grad, alpha=1e-3)
        return [weight.double() - before]

    assert_agrees(program, device)


READS = {
    "operator": lambda row: (row + 0)[0],
    "item": lambda row: row[0].item(),
    "list": lambda row: row.tolist()[0],
    "dlpack": lambda row: torch.from_dlpack(row)[0],
    "vmap": lambda row: torch.vmap(torch.clone)(row)[0],
    "storage": lambda row: torch.zeros(0, device=row.device).set_(row.untyped_storage())[0],
}


@pytest.mark.parametrize("name", READS)
def test_a_leaf_keeps_its_views(name, casting):
    code = lowered(casting, 16, 8).requires_grad_()
    row = code.detach()[0]
    with torch.no_grad():
        code.fill_(3 + 2**-20)
    assert READS[name](row) == 3 + 2**-20
    row.zero_()
    assert not code[0].any()


def test_a_running_sum_with_views_has_the_gradients_of_fp32(device):
    def program():
        layer, x = nn.Linear(8, 8).to(device), torch.randn(4, 8, device=device)
        total = layer(x)
        earlier, left, row = total * 2, total[:, :4], total[1]
        for _ in range(100):
            left += layer(x)[:, 4:]
        (row.square().sum() / 1e4 + earlier.sum()).backward()
        return total, row, layer.weight.grad

    assert_agrees(program, device, tolerance=0.02)


def test_memory_that_another_library_holds_is_not_replaced(casting):
    total = lowered(casting, 2, 4)
    alias = torch.from_dlpack(total)
    for _ in range(8):
        total += lowered(casting, 2, 4)
    assert torch.equal(alias, total)


def test_an_exported_input_is_fp32(device):
    decoder = nn.Linear(8, 2).to(device)
    with enabled(device):
        program = torch.export.export(decoder, (lowered(device, 2, 8),))
    assert "bf16" not in str(program)
    x = torch.randn(2, 8, device=device)
    assert error(program.module()(x), decoder(x)) < 1e-6
