"""A tensor's product with its own transpose has one gradient, unless the job looks at two."""

import pytest
import torch
from support import BF16, FP16, enabled, error
from torch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.usefixtures("unguarded")

# Each has the shape of a tensor, how it is transposed, and the product.
PRODUCTS = {
    "bmm": ((512, 16, 128), lambda x: x.transpose(1, 2), torch.bmm),
    "mm": ((64, 2**14), torch.t, torch.mm),
    "matmul": ((8, 64, 16, 128), lambda x: x.permute(0, 1, 3, 2), torch.matmul),
    "transpose first": ((2**14, 64), lambda x: x.mT, lambda x, t: t @ x),
    "square": ((1024, 1024), lambda x: x.T, torch.matmul),
}
products = pytest.mark.parametrize("name", PRODUCTS)


def gram(name, device):
    shape, transpose, multiply = PRODUCTS[name]
    x = torch.randn(shape, device=device, requires_grad=True)
    view = transpose(x)
    y = multiply(x, view)
    return x, view, y, torch.randn_like(y)


def agrees(program, device, dtype=BF16):
    torch.manual_seed(0)
    want = program()
    torch.manual_seed(0)
    with enabled(device, dtype):
        got = program()
    assert max(error(mine, theirs) for mine, theirs in zip(got, want, strict=True)) < 1e-5


@products
@pytest.mark.parametrize("dtype", [BF16, FP16], ids=str)
def test_one_product_gives_the_gradient(name, dtype, device):
    def program():
        x, _, y, seed = gram(name, device)
        y.backward(seed)
        return y, x.grad

    agrees(program, device, dtype)
    with enabled(device, dtype):
        _, _, y, seed = gram(name, device)
        given = []
        y.grad_fn.register_hook(lambda results, _: given.extend(results))
        y.backward(seed)
    assert sum(each is None for each in given) == 1


@products
@pytest.mark.parametrize("how", ["hook", "node's hook", "retain_grad", "grad", "inputs"])
def test_the_transposes_own_gradient_can_be_seen(name, how, device):
    def program():
        (x, view, y, seed), seen = gram(name, device), []
        if how == "grad":
            return torch.autograd.grad(y, [x, view], seed)
        if how == "hook":
            view.register_hook(lambda gradient: gradient * 3)
        if how == "node's hook":
            view.grad_fn.register_hook(lambda results, _: seen.extend(results))
        if how == "retain_grad":
            view.retain_grad()
        y.backward(seed, inputs=[x, view] if how == "inputs" else None)
        return x.grad, *seen, *([view.grad] if view.retains_grad else [])

    agrees(program, device)


@pytest.mark.parametrize("name", ["bmm", "transpose first"])
def test_a_second_derivative(name, device):
    def program():
        x, _, y, seed = gram(name, device)
        (slope,) = torch.autograd.grad(y, x, seed, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), x)

    agrees(program, device)


LOOKALIKES = {
    "detached": lambda x: x @ x.detach().mT,
    "not transposed": lambda x: x @ x.transpose(1, 1),
    "other dimensions": lambda x: x @ x.transpose(0, 2),
    "checkpoint": lambda x: checkpoint(torch.matmul, x, x.mT, use_reentrant=False),
}


@pytest.mark.parametrize("name", LOOKALIKES)
def test_products_that_only_look_like_one(name, device):
    def program():
        x = torch.randn(128, 128, 128, device=device, requires_grad=True)
        y = LOOKALIKES[name](x)
        return torch.autograd.grad(y, x, torch.randn_like(y))

    agrees(program, device)


def test_mistakes_raise_as_in_fp32(device):
    with enabled(device):
        x, view, y, seed = gram("bmm", device)
        with pytest.raises(RuntimeError, match="matrix"):
            torch.mm(x, view)
        x.detach().add_(1)
        with pytest.raises(RuntimeError, match="inplace"):
            y.backward(seed)
