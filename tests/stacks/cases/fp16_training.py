"""Programs that are finite in fp32, and whose training meets the ends of fp16's range."""

import math

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn

from cases.common import in_own_process, join_one_rank, only_on, randn, tanh_mlp

DTYPE = "fp16"


def _flat(*models):
    return torch.cat([p.detach().flatten() for model in models for p in model.parameters()])


def _grads(*models):
    return torch.cat([p.grad.flatten() for model in models for p in model.parameters()])


def _loss(model, device, size=1.0):
    return F.mse_loss(model(randn(device, 16, 32)), randn(device, 16, 32)) * size


def _train(model, optimizer, device, steps=3, size=1.0):
    for _ in range(steps):
        optimizer.zero_grad()
        _loss(model, device, size).backward()
        optimizer.step()


def _trained(device, lr=0.05):
    model = tanh_mlp(device)
    optimizer = torch.optim.SGD(model.parameters(), lr)
    _train(model, optimizer, device)
    optimizer.zero_grad()
    return model, optimizer


def _captured(action):
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            action()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        action()
    return graph


def case_mutual_information(device):
    """A registration loss sums a soft joint histogram over 131,072 voxels."""
    torch.manual_seed(38)
    voxels, bins = 2**17, 12
    fixed = (torch.rand(1, 1, voxels) * (torch.rand(1, 1, voxels) < 0.2)).to(device)
    tone = nn.Conv1d(1, 1, 1, bias=False).to(device)
    nn.init.constant_(tone.weight, 0.8)
    centres = torch.linspace(0, 1, bins, device=device)
    a, b = ((-2 * ((v.mT - centres) * (bins - 1)) ** 2).softmax(-1) for v in (tone(fixed), fixed))
    joint = torch.bmm(a.mT, b) / voxels
    apart = a.mean(1)[:, :, None] * b.mean(1)[:, None, :]
    return {"information": (joint * ((joint + 1e-7) / (apart + 1e-7)).log()).sum()}


def case_pinn_boundary_layer(device):
    """Second derivatives of a network: a gentle one, and one that passes 65,504 beside a wall."""
    torch.manual_seed(42)
    results = {}
    for name, steepness in (("gentle", 2.0), ("steep", 1500.0)):
        first, rest = nn.Linear(1, 32).to(device), tanh_mlp(device, 32, 32, 1)
        with torch.no_grad():
            first.weight *= steepness
        y = (torch.rand(128, 1) * 2 / steepness).to(device).requires_grad_()
        hidden = first(y).tanh()
        u = rest(hidden)
        (slope,) = torch.autograd.grad(u.sum(), y, create_graph=True)
        (results[name],) = torch.autograd.grad(slope.sum(), y)
    return dict(**results)


def case_unscaled_column(device):
    """A table has an income column that nobody normalised."""
    model = nn.Sequential(nn.Linear(4, 32), nn.LayerNorm(32), nn.Linear(32, 1)).to(device)
    optimizer, x, before = (
        torch.optim.SGD(model.parameters(), 0.01),
        randn(device, 64, 4),
        _flat(model),
    )
    x[:, 0] = 9e4 + 1e4 * x[:, 0]
    for _ in range(20):
        optimizer.zero_grad()
        (model(x) - 1).square().mean().backward()
        optimizer.step()
    return {"moved": _flat(model) - before}


def case_saliency_after_training(device):
    """One logit is differentiated after training, with no step to follow."""
    model, _ = _trained(device)
    model(randn(device, 1, 32))[0, 3].backward()
    return {"grads": _grads(model)}


def case_discarded_pass(device):
    """A large diagnostic pass is discarded, and an ordinary step follows."""
    model, optimizer = _trained(device)
    _loss(model, device, 1000).backward()
    before = _flat(model)
    _train(model, optimizer, device, 1)
    return {"moved": _flat(model) - before}


def case_mended_gradients(device):
    """One parameter's gradient is NaN at every step, and the job mends it."""
    model, extra = tanh_mlp(device), nn.Parameter(torch.zeros(3, device=device))
    optimizer, before = torch.optim.SGD([*model.parameters(), extra], 0.05), _flat(model)
    for _ in range(30):
        optimizer.zero_grad()
        (_loss(model, device) + extra.square().sum().sqrt()).backward()
        extra.grad.nan_to_num_(0)
        optimizer.step()
    return {"moved": _flat(model) - before}


def case_own_nan_shows(device):
    """The job's own NaN must reach its own guard."""
    model, _ = _trained(device)
    _loss(model, device, math.nan).backward()
    return {"is_nan": nn.utils.clip_grad_norm_(model.parameters(), 1.0).isnan()}


def case_two_models_far_apart(device):
    """One model's loss is large and another's is tiny."""
    large, small = tanh_mlp(device), tanh_mlp(device)
    first, second = (torch.optim.SGD(model.parameters(), 1e-6) for model in (large, small))
    for _ in range(40):
        _train(large, first, device, 1, 1e4)
        _train(small, second, device, 1, 1e-7)
    return {"large": _grads(large), "small": _grads(small)}


def case_scaler_elsewhere(device):
    """One model has a GradScaler of its own. Another has none, and tiny gradients."""
    scaled, other = tanh_mlp(device), tanh_mlp(device)
    torch.amp.GradScaler(device, 128).scale(_loss(scaled, device)).backward()
    _loss(other, device, 1e-7).backward()
    return {"grads": _grads(other)}


def case_own_optimizer(device):
    """An optimizer normalises its gradients and rebinds .data. One batch is large."""

    class Normalised(torch.optim.Optimizer):
        def step(self):
            for p in self.param_groups[0]["params"]:
                p.data = p.data - 0.01 * p.grad / p.grad.norm()

    model = tanh_mlp(device)
    optimizer, before = Normalised(model.parameters(), {}), _flat(model)
    for size in (1, 1, 1, 1000, 1):
        _train(model, optimizer, device, 1, size)
    return {"moved": _flat(model) - before}


def case_function_with_create_graph(device):
    """A Function's backward holds a product, and runs with create_graph on tiny gradients."""

    class Product(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, weight):
            ctx.save_for_backward(weight)
            return F.linear(x, weight)

        @staticmethod
        def backward(ctx, grad):
            return grad @ ctx.saved_tensors[0], None

    weight, x = nn.Parameter(randn(device, 16, 16)), randn(device, 4, 16).requires_grad_()
    loss = Product.apply(nn.Linear(16, 16).to(device)(x), weight).float().sum() * 2.0**-27
    return {"grad": torch.autograd.grad(loss, x, create_graph=True)[0]}


def case_func_grad(device):
    """torch.func differentiates a tiny loss."""
    model, x = tanh_mlp(device), randn(device, 16, 32)

    def loss(weights):
        return torch.func.functional_call(model, weights, x).square().mean() * 1e-7

    return {"grad": torch.func.grad(loss)(dict(model.named_parameters()))["0.weight"]}


@in_own_process
def case_flat_buffer_all_reduce(device):
    """Gradients are reduced in a flat buffer that the optimizer owns. One batch is large."""
    join_one_rank(device)
    model = tanh_mlp(device)
    flat, before = nn.Parameter(_flat(model)), _flat(model)
    optimizer = torch.optim.SGD([flat], 1e-4)
    for size in (1, 1, 1, 1000, 1, 1):
        model.zero_grad()
        _loss(model, device, size).backward()
        flat.grad = _grads(model)
        dist.all_reduce(flat.grad)
        optimizer.step()
        nn.utils.vector_to_parameters(flat.detach().clone(), model.parameters())
    return {"moved": flat - before}


@only_on("cuda")
def case_captured_training_step(device):
    """A whole step with tiny gradients is captured in a CUDA graph."""
    model, x = tanh_mlp(device, 64, 64, 64), randn(device, 64, 64)
    optimizer = torch.optim.SGD(model.parameters(), 1e6)

    def step():
        optimizer.zero_grad()
        (model(x).square().mean() * 1e-7).backward()
        optimizer.step()

    graph = _captured(step)
    before = _flat(model)
    for _ in range(5):
        graph.replay()
    return {"moved": _flat(model) - before}
