"""Programs whose values leave fp16's range: late, in part, or inside compiled code."""

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

from cases.common import in_own_process, join_one_rank, only_on, randn

DTYPE = "fp16"


def _linear(device, n_in=32, n_out=32, **options):
    return nn.Linear(n_in, n_out, **options).to(device)


def _mlp(device, n_in=32, n_hidden=32, n_out=32):
    return nn.Sequential(nn.Linear(n_in, n_hidden), nn.ReLU(), nn.Linear(n_hidden, n_out)).to(
        device
    )


def _grads(*models):
    return torch.cat([p.grad.flatten() for model in models for p in model.parameters()])


def _incomes(device):
    """A table with a column that nobody normalised."""
    table = torch.randn(64, 32)
    table[:, 0] = 200_000 * torch.rand(64)
    return table.to(device)


def _warm(layer, x):
    for _ in range(5):
        layer(x)


@torch.no_grad()
def case_late_large_input(device):
    """A table's sixth batch is the first with an income over 65,504."""
    net = _mlp(device)
    _warm(net, randn(device, 64, 32))
    return {"out": net(_incomes(device))}


@torch.no_grad()
def case_late_large_result(device):
    """A price model's sixth batch is the first with prices over 65,504."""
    head = _linear(device)
    nn.init.constant_(head.weight, 2000)
    _warm(head, 0.3 * torch.rand(64, 32).to(device))
    return {"prices": head(1 + torch.rand(64, 32).to(device))}


@torch.no_grad()
def case_late_small_input(device):
    """A sensor's first batches are in volts, and a later one holds only nanovolts."""
    layer = _linear(device, bias=False)
    _warm(layer, randn(device, 64, 32))
    return {"out": layer(1e-8 * randn(device, 64, 32))}


def _near_12000(device):
    layer = _linear(device)
    nn.init.constant_(layer.bias, 12_000)
    return layer(randn(device, 4, 16, 32))


@torch.no_grad()
def case_alias_made_before_a_write(device):
    """A result is tripled in place, and an earlier view of it is tripled again."""
    h = _near_12000(device)
    rows = h.view(64, 32)
    h *= 3
    return {"out": rows * 3}


@torch.no_grad()
def case_alias_made_before_a_write_is_pooled(device):
    """A result is tripled in place, and an earlier view of it is tripled and pooled."""
    h = _near_12000(device)
    images = h.view(4, 1, 16, 32)
    h *= 3
    return {"out": F.max_pool2d(images * 3, 2)}


@torch.no_grad()
def case_norm_with_a_large_gain(device):
    """A layer norm's gain restores the data's scale of 30,000."""
    norm = nn.LayerNorm(32).to(device)
    nn.init.constant_(norm.weight, 30_000)
    return {"out": norm(_linear(device)(randn(device, 4, 16, 32)))}


def case_small_tangent(device):
    """A Jacobian-vector product with a tangent of 1e-8, such as a small gradient."""
    x = randn(device, 64, 32)
    return {"tangent": torch.func.jvp(_mlp(device), (x,), (1e-8 * randn(device, 64, 32),))[1]}


@torch.no_grad()
def case_compiled_layer_overflows(device):
    """The income table goes through a compiled model."""
    return {"out": torch.compile(_mlp(device), backend="aot_eager")(_incomes(device))}


@in_own_process
@torch.no_grad()
def case_dtensor_layer_overflows(device):
    """The income table goes through a tensor-parallel layer, on one rank."""
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.tensor.parallel import ColwiseParallel, parallelize_module

    layer, x = _linear(device), _incomes(device)
    join_one_rank(device)
    return {
        "out": parallelize_module(layer, init_device_mesh(device, (1,)), ColwiseParallel())(x) + 0
    }


@only_on("cuda")
@torch.no_grad()
def case_graph_replays(device):
    """A model is captured on zeros, as is usual, and replayed on the income table."""
    net, x, graph = _mlp(device), torch.zeros(64, 32, device=device), torch.cuda.CUDAGraph()
    _warm(net, x)
    with torch.cuda.graph(graph):
        out = net(x)
    x.copy_(_incomes(device))
    for _ in range(5):
        graph.replay()
    return {"out": out}


def case_recurrent_gradient_grows(device):
    """An RNN's gradient grows a million times over 64 steps, and the job clips it."""
    rnn = nn.RNN(32, 32, bias=False)
    with torch.no_grad():
        rnn.weight_hh_l0.copy_(1.25 * torch.eye(32))
    rnn, x = rnn.to(device), torch.zeros(64, 4, 32)
    x[-1] = torch.randn(4, 32)  # padded on the left
    x = x.to(device).requires_grad_()
    rnn(x)[0][-1].sum().backward()
    nn.utils.clip_grad_norm_(x, 1.0)
    return {"grad": x.grad}


def case_gradient_grows_in_compiled_code(device):
    """A compiled model ends in a division by a temperature of 1e-6."""
    net = _mlp(device)
    torch.compile(lambda x: (net(x).float() / 1e-6).sum(), backend="aot_eager")(
        randn(device, 64, 32)
    ).backward()
    return {"grads": _grads(net)}


@torch.no_grad()
def case_sentinel_filled_in_place(device):
    """Scores are masked in place with -1e9, and the job later counts those over -1e8."""
    scores = _linear(device)(randn(device, 64, 32))
    scores.masked_fill_(torch.arange(32, device=device) >= 8, -1e9)
    return {"valid": (scores > -1e8).sum(1)}


def case_scaler_left_on(device):
    """A job runs in fp32 with its GradScaler left on, where no step is ever skipped."""
    net, x, scaler = _mlp(device), randn(device, 64, 32), torch.amp.GradScaler(device)
    optimizer, before = torch.optim.SGD(net.parameters(), 1e-5), net[2].weight.detach().clone()
    for _ in range(10):
        optimizer.zero_grad()
        scaler.scale(net(x).square().sum()).backward()
        scaler.step(optimizer)
        scaler.update()
    return {"moved": net[2].weight - before}


def case_scores_overflow_in_a_checkpoint(device):
    """Attention scores pass 65,504 inside a checkpoint, of either kind."""
    q, k, results = _linear(device, 64, 64), _linear(device, 64, 64), {}
    x = (100 * randn(device, 4, 64, 64)).requires_grad_()
    for reentrant in (True, True, False, False):
        x.grad = None
        checkpoint(
            lambda x: (q(x) @ k(x).mT / 1e5).softmax(-1) @ x, x, use_reentrant=reentrant
        ).square().sum().backward()
        results[f"reentrant_{reentrant}"] = x.grad
    return dict(**results)
