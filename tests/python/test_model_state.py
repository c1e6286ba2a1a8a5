"""A model's state is fp32 however it was assigned, and widening keeps every alias."""

import io

import pytest
import torch
from support import BF16, FP32, assert_agrees, enabled, error, lowered
from torch import nn
from torch.utils.checkpoint import checkpoint


def set_data(module, x):
    module.weight.data = x


def set_frozen_data(module, x):
    module.requires_grad_(False).weight.data = x


def assign_buffer(module, x):
    module.register_buffer("bank", torch.zeros(1))
    module.bank = x


ASSIGNMENTS = {
    "data": set_data,
    "frozen data": set_frozen_data,
    "set_": lambda module, x: module.requires_grad_(False).weight.set_(x),
    "parameter": lambda module, x: setattr(module, "weight", nn.Parameter(x)),
    "frozen parameter": lambda module, x: setattr(module, "weight", nn.Parameter(x, False)),
    "list": lambda module, x: setattr(module, "more", nn.ParameterList([x])),
    "register_buffer": lambda module, x: module.register_buffer("bank", x),
    "buffer": assign_buffer,
    "dictionary": lambda module, x: module._buffers.update(bank=x),
    "state dict": lambda module, x: module.load_state_dict({"weight": x}, False, assign=True),
    "to": lambda module, x: module.to(x),
}


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_state_from_a_layers_output_is_saved_as_fp32_and_stays_its_alias(name, casting):
    module, x = nn.Linear(8, 8).to(casting), lowered(casting, 8, 8)
    row, values = x[2], x.tolist()
    ASSIGNMENTS[name](module, x)
    torch.save(module.state_dict(), file := io.BytesIO())
    assert {t.dtype for t in torch.load(io.BytesIO(file.getvalue())).values()} == {FP32}
    assert x.tolist() == values
    x.fill_(1 + 2**-20)
    assert row[0].item() == 1 + 2**-20
    assert name == "to" or any(torch.equal(t, x) for t in module.state_dict().values())


def test_a_parameter_is_fp32_before_any_module_holds_it(casting):
    assert nn.Parameter(lowered(casting, 2, 4)).dtype == FP32


def test_the_jobs_own_short_state_stays_so(casting):
    module = nn.Linear(8, 8).to(casting, BF16)
    module.register_buffer("bank", module(torch.ones(2, 8, device=casting)).detach())
    module.weight.data = module.weight.data * 2
    assert {t.dtype for t in module.state_dict().values()} == {BF16}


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
        for _ in range(400):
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


def test_a_checkpoints_input_is_no_parameter(casting):
    x, seen = lowered(casting, 4, 8, requires_grad=True), []

    def block(x):
        seen.append(x.relu().dtype)
        return x.relu()

    checkpoint(block, x, use_reentrant=True).sum().backward()
    assert seen == [BF16, BF16]


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode, torch.enable_grad])
def test_a_tensor_in_its_own_dtype_is_itself(mode, casting):
    h = lowered(casting, 16, 8, requires_grad=True)
    with mode():
        same = h.to(h.dtype)
    h.relu_()
    assert same.requires_grad and torch.equal(same * 2, h * 2) and same.min() == 0


def test_an_exported_input_is_fp32(device):
    decoder = nn.Linear(8, 2).to(device)
    with enabled(device):
        program = torch.export.export(decoder, (lowered(device, 2, 8),))
    assert "bf16" not in str(program)
    x = torch.randn(2, 8, device=device)
    assert error(program.module()(x), decoder(x)) < 1e-6
