"""Backward passes, checkpoints and optimizer steps, with dropcast on throughout."""

import functools

import dropcast
import pytest
import torch
import torch.nn.functional as F
from support import BF16, FP32, assert_agrees, enabled, error, gradients, is_rounded
from torch import nn
from torch.utils.checkpoint import checkpoint, create_selective_checkpoint_contexts

pytestmark = pytest.mark.usefixtures("unguarded")


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv, self.norm, self.out = nn.Linear(16, 48), nn.LayerNorm(16), nn.Linear(16, 16)

    def forward(self, x):
        q, k, v = self.qkv(self.norm(x)).chunk(3, -1)
        with torch.autocast(x.device.type, enabled=False):
            gate = self.out(q).sigmoid()
        with torch.no_grad():
            teacher = self.out(x)
        attended = (q @ k.mT).softmax(-1) @ v
        return x + self.out(F.dropout(attended * gate, 0.1)).square() + teacher


class Recompute(torch.autograd.Function):
    """Checkpointing as training frameworks write it by hand, with no torch.autocast scope."""

    @staticmethod
    def forward(ctx, block, x):
        ctx.block, ctx.x = block, x
        torch.manual_seed(1)
        return block(x)

    @staticmethod
    def backward(ctx, gradient):
        x = ctx.x.detach().requires_grad_()
        torch.manual_seed(1)
        with torch.enable_grad():
            torch.autograd.backward(ctx.block(x), gradient)
        return None, x.grad


SAVED = [torch.ops.aten.addmm.default, torch.ops.aten._to_copy.default]
CHECKPOINTS = {
    "reentrant": functools.partial(checkpoint, use_reentrant=True),
    "non-reentrant": functools.partial(checkpoint, use_reentrant=False),
    "selective": functools.partial(
        checkpoint,
        use_reentrant=False,
        context_fn=functools.partial(create_selective_checkpoint_contexts, SAVED),
    ),
    "hand-written": Recompute.apply,
}


@pytest.mark.parametrize("way", ["everywhere", "scope", "closure"])
@pytest.mark.parametrize("kind", CHECKPOINTS)
def test_checkpoints_give_bit_equal_gradients(kind, way, device, dtype):
    def gradients_with(call):
        torch.manual_seed(0)
        block, x = Block().to(device), torch.randn(2, 5, 16, device=device, requires_grad=True)

        def closure():
            torch.manual_seed(1)
            with dropcast.autocast(dtype, device) if way == "scope" else torch.enable_grad():
                loss = call(block, x * 2).square().mean()
            loss.backward()

        torch.optim.SGD(block.parameters(), lr=0).step(closure) if way == "closure" else closure()
        # The CPU rounds a bias's gradient to 16 bits, except in the window.
        compared = [p for p in block.parameters() if p.is_cuda or p.dim() > 1]
        return torch.cat([each.grad.flatten() for each in (*compared, x)])

    def plainly(block, x):
        if kind in ("reentrant", "hand-written"):
            return block(x)
        # Under any hooks ATen's nodes run, which round the gradients of weights.
        with torch.autograd.graph.saved_tensors_hooks(lambda t: t, lambda t: t):
            return block(x)

    in_fp32 = gradients_with(plainly) if way != "scope" else None
    if way != "scope":
        dropcast.enable(dtype, device)
    want = gradients_with(plainly)
    got = gradients_with(CHECKPOINTS[kind])
    # A selective checkpoint is a dispatch mode, under which ATen's kernels replace the fused ones.
    # In fp16 they leave other gradients under the smallest normal number.
    on_gpu = 0.01 if kind == "selective" else 0
    on_cpu = 0 if kind != "selective" else 1e-6 if dtype == BF16 else 1e-4
    assert error(got, want) <= (on_gpu if device == "cuda" else on_cpu)
    assert in_fp32 is None or 0 < error(want, in_fp32) < 0.05


def test_a_reentrant_checkpoint_lowers_the_same_bare_products_twice(casting):
    x, seen = torch.randn(2, 16, 16, device=casting, requires_grad=True), []
    layer = nn.Linear(16, 16, device=casting)

    def block(x):
        table, hidden = x.sin() @ x.cos().mT, layer(x)
        scores = hidden.sin() @ hidden.cos().mT
        seen.append((is_rounded(table), is_rounded(scores)))
        return scores + table

    checkpoint(block, x, use_reentrant=True).sum().backward()
    assert seen == [(False, True)] * 2


def test_backward_formulas_are_not_cast(device):
    def input_gradient(backward_scope):
        torch.manual_seed(0)
        x, matrix = torch.randn(2, 160, 160, device=device).requires_grad_()
        loss = torch.linalg.inv(x @ matrix.detach() + 99 * torch.eye(160, device=device)).sum()
        with backward_scope():
            return torch.autograd.grad(loss, x, create_graph=True)[0]

    want = input_gradient(torch.enable_grad)
    assert torch.equal(input_gradient(lambda: enabled(device)), want)
    with torch.autocast(device, enabled=False):  # so that the nesting is above 0 in backward
        assert torch.equal(input_gradient(lambda: dropcast.autocast(BF16, device)), want)


def test_many_uses_of_one_weight_sum_their_gradients_in_fp32(device):
    def program():
        layer, x = nn.Linear(8, 8).to(device), torch.rand(4, 8, device=device)
        torch.stack([layer(x) for _ in range(512)]).sum().backward()
        return [gradients(layer)]

    assert_agrees(program, device, tolerance=0.005)


def test_accumulation_and_double_backward(device):
    def program():
        critic = nn.Sequential(nn.Linear(8, 16), nn.Tanh(), nn.Linear(16, 1)).to(device)
        for _ in range(3):
            x = torch.randn(16, 8, device=device, requires_grad=True)
            (slope,) = torch.autograd.grad(critic(x).sum(), x, create_graph=True)
            assert slope.dtype == FP32
            (slope.norm(dim=1) - 1).square().mean().backward()
        return [critic[0].weight.grad, critic[2].weight.grad]

    assert_agrees(program, device)


def test_double_backward_through_conv_and_batch_norm(device):
    def program():
        net = nn.Sequential(nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.Tanh()).to(device)
        x = torch.randn(4, 2, 6, 6, device=device)
        (slope,) = torch.autograd.grad(net(x).pow(3).sum(), net[0].weight, create_graph=True)
        slope.square().sum().backward()
        return [slope, net[0].weight.grad]

    assert_agrees(program, device, tolerance=0.06)


def test_torch_func_and_forward_mode(device):
    def program():
        net = nn.Sequential(nn.Linear(6, 8), nn.LayerNorm(8), nn.Tanh(), nn.Linear(8, 3)).to(device)
        x, func = torch.randn(4, 6, device=device), torch.func

        def loss(parameters, row):
            return func.functional_call(net, parameters, row).square().sum()

        per_sample = func.vmap(func.grad(loss), (None, 0))(dict(net.named_parameters()), x)
        assert per_sample["0.weight"].dtype == FP32
        with torch.autograd.forward_ad.dual_level():
            dual = net(torch.autograd.forward_ad.make_dual(x, torch.ones_like(x)))
            tangent = torch.autograd.forward_ad.unpack_dual(dual).tangent
        return [
            per_sample["0.weight"],
            tangent,
            func.jacrev(net)(x[0]),
            func.jacfwd(net)(x[0]),
            func.hessian(lambda row: net(row).square().sum())(x[0]),
            torch.autograd.functional.jacobian(net, x, vectorize=True),
        ]

    assert_agrees(program, device, tolerance=0.05)


def test_inference_mode_and_training_share_a_model(casting):
    layer, x = nn.Linear(8, 8).to(casting), torch.randn(2, 8, device=casting)
    with torch.inference_mode():
        first = layer(x)
        assert dropcast.stored_as(nn.Linear(8, 8).to(casting)(x)) == BF16
    second = layer(x.requires_grad_())
    second.sum().backward()
    assert torch.equal(first, second) and x.grad is not None


class Preconditioned(torch.optim.Optimizer):
    def __init__(self, parameters):
        super().__init__(parameters, {})

    @torch.no_grad()
    def step(self, closure=None):
        if closure:
            with torch.enable_grad():
                closure()
        for p in self.param_groups[0]["params"]:
            p -= 0.01 * torch.addmm(p.grad, p, p.grad) + 0.01 * F.linear(p.grad, p) @ p


@pytest.mark.parametrize("with_closure", [False, True])
def test_an_optimizers_own_products_stay_fp32(with_closure, device):
    def stepped():
        torch.manual_seed(0)
        weight, slope = torch.randn(2, 16, 16, device=device)
        optimizer = Preconditioned([weight.requires_grad_()])

        def closure():
            (weight * slope).sum().backward()

        optimizer.step(closure) if with_closure else (closure(), optimizer.step())
        return weight

    want = stepped()
    with enabled(device):
        assert torch.equal(stepped(), want)
        assert is_rounded(F.linear(want, want))


def test_a_closure_is_lowered_like_any_forward_pass(casting):
    layer, x, seen = nn.Linear(8, 8).to(casting), torch.randn(4, 8, device=casting), set()
    optimizer = torch.optim.LBFGS(layer.parameters(), max_iter=3)

    def closure():
        optimizer.zero_grad()
        output = layer(x)
        with torch.no_grad():
            seen.update(map(dropcast.stored_as, [output, layer(x)]))
        loss = output.square().mean()
        loss.backward()
        return loss

    first = optimizer.step(closure)
    assert seen == {BF16} and closure() < first
