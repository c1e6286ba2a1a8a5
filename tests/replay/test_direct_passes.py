"""A backward pass that runs in our loop gives the engine's bits, errors and order."""

import contextlib
import random
import sys

import dropcast
import pytest
import torch
import torch.nn.functional as F
from support import output_of, run
from torch.utils.checkpoint import checkpoint


@pytest.fixture(autouse=True)
def casting(device, unguarded):
    dropcast.enable(torch.bfloat16, device)


@contextlib.contextmanager
def direct_passes(count):
    before = dropcast.report()["replay"]["direct_passes"]
    yield
    assert dropcast.report()["replay"]["direct_passes"] - before == count


def written_through_a_view(x, y, _):
    x = x.clone()
    x[:, :16].mul_(y[:, 16:])
    return x


FORMS = [
    lambda x, y, _: x + y,
    lambda x, y, _: x * y.sum(0),
    lambda x, y, _: torch.cat([x.chunk(2, 1)[1], y.split(16, 1)[0]], 1),
    lambda x, _, weight: F.linear(x, weight),
    lambda x, _, weight: F.layer_norm(x, [32], weight[0]),
    lambda x, y, _: F.dropout(x.tanh()) - y.detach(),
    lambda x, y, _: (x.double() + y.bfloat16()).float(),
    lambda x, y, _: x.sort(1)[0] + y.max(1, keepdim=True)[0],
    lambda x, y, weight: checkpoint(
        lambda a: F.linear(a.sin(), weight) * y, x, use_reentrant=False
    ),
    written_through_a_view,
]


def gradients_of(seed, device):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    leaves = [torch.randn(32, 32, device=device).div(4).requires_grad_() for _ in range(4)]
    values = leaves[:2]
    for _ in range(rng.randrange(1, 25)):
        values.append(rng.choice(FORMS)(*rng.choices(values, k=2), rng.choice(leaves[2:])))
    roots = rng.choices(values, k=rng.randrange(1, 4))
    seeds = [torch.randn_like(each) for each in roots]
    torch.autograd.backward(roots, seeds, retain_graph=True)
    torch.autograd.backward(roots, seeds)
    return [each.grad for each in leaves], seeds


@pytest.mark.parametrize("seed", range(40))
def test_random_graphs(seed, device):
    with direct_passes(0), torch.autograd.set_multithreading_enabled(False):
        want = gradients_of(seed, device)
    with direct_passes(2):
        got = gradients_of(seed, device)
    torch.testing.assert_close(got, want, rtol=0, atol=0, check_stride=True)


def test_errors_are_the_engines(device):
    x = torch.ones(4, device=device, requires_grad=True)
    used, written = x.exp().sum(), x.exp()
    used.backward()
    loss = written.sum()
    written.add_(1)
    with direct_passes(2):
        with pytest.raises(RuntimeError, match="a second time"):
            used.backward()
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
    assert torch.equal(x.grad, x.exp())


def test_a_leaf_takes_its_gradient_over_and_saved_tensors_are_freed(device):
    x, factor = torch.ones(4, device=device, requires_grad=True), torch.ones(4, device=device)
    loss = (x * factor).sum()
    holders = factor._use_count()
    with direct_passes(1):
        loss.backward()
    assert factor._use_count() == holders - 1 and x.grad._base is None


def test_a_hook_that_a_recomputation_adds_is_called(device):
    x, calls = torch.ones(4, device=device, requires_grad=True), []
    y = x * 2

    def block(z):
        if torch._C._current_graph_task_id() >= 0:
            y.register_hook(lambda gradient: gradient * 10)
            torch.autograd.Variable._execution_engine.queue_callback(lambda: calls.append(x.grad))
        return z.square()

    with direct_passes(1):
        checkpoint(block, y, use_reentrant=False).sum().backward()
    assert [each.tolist() for each in calls] == [[80] * 4]


class Asking(torch.autograd.Function):
    forward = staticmethod(lambda _, x: x.clone())

    @staticmethod
    def backward(context, gradient):
        assert torch._C._current_autograd_node() is context
        return gradient


OBSERVED = {
    "a Function": lambda x, y: Asking.apply(y).sum().backward(),
    "a tensor's hook": lambda x, y: (y.register_hook(lambda _: None), y.sum().backward()),
    "a node's hook": lambda x, y: (y.grad_fn.register_hook(lambda *_: None), y.sum().backward()),
    "a leaf's hook": lambda x, y: (
        x.register_post_accumulate_grad_hook(lambda _: None),
        y.sum().backward(),
    ),
    "a kept gradient": lambda x, y: (y.retain_grad(), y.sum().backward()),
    "chosen inputs": lambda x, y: y.sum().backward(inputs=[x]),
}


@pytest.mark.parametrize("name", OBSERVED)
def test_what_may_ask_the_engine_is_left_to_it(name, device):
    x = torch.ones(4, device=device, requires_grad=True)
    with direct_passes(0):
        OBSERVED[name](x, x * 2)
    assert x.grad.tolist() == [2] * 4


def test_each_node_has_the_mode_of_the_scope_that_built_it(device):
    def gradient():
        x = torch.linspace(1, 2, 1024, device=device).view(32, 32).requires_grad_()
        with dropcast.autocast(torch.bfloat16, device):
            y = F.linear(x.sin(), x.detach())
        with dropcast.autocast(torch.bfloat16, device, outputs="lowered"):
            z = F.linear(y.cos(), x.detach())
        z.sum().backward()
        assert not torch.is_autocast_enabled(device)
        return x.grad

    with direct_passes(0), torch.autograd.set_multithreading_enabled(False):
        want = gradient()
    with direct_passes(1):
        assert torch.equal(gradient(), want)


def test_streams_and_graphs(gpu):
    dropcast.enable(torch.bfloat16, gpu)
    x, side, graph = (
        torch.ones(4, device=gpu, requires_grad=True),
        torch.cuda.Stream(),
        torch.cuda.CUDAGraph(),
    )
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        with direct_passes(1):
            x.square().sum().backward()
        elsewhere = x.square()
    torch.cuda.current_stream().wait_stream(side)
    with direct_passes(0):
        elsewhere.sum().backward()
    del elsewhere
    with direct_passes(1), torch.cuda.graph(graph):
        x.square().sum().backward()
    graph.replay()
    assert x.grad.tolist() == [6] * 4


UNDER_DDP = """
import os, sys, torch, torch.distributed as dist, dropcast
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook
device = sys.argv[1]
dropcast.enable("bf16", device)
backend = "nccl" if device == "cuda" else "gloo"
dist.init_process_group(backend, rank=0, world_size=1, store=dist.HashStore())
layers = torch.nn.Sequential(*(torch.nn.Linear(512, 512) for _ in range(4))).to(device)
model, waiting = torch.nn.parallel.DistributedDataParallel(layers, bucket_cap_mb=1), []
def send(state, bucket):
    waiting.append(sum(each.weight.grad is None for each in layers))
    return allreduce_hook(state, bucket)
model.register_comm_hook(None, send)
for _ in range(3):
    model.zero_grad(), waiting.clear()
    model(torch.ones(32, 512, device=device)).sum().backward()
print(waiting, dropcast.report()["replay"]["direct_passes"], flush=True)
os._exit(0)
"""


def test_ddp_sends_its_buckets_while_the_pass_runs(device):
    local = {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}
    job = run([sys.executable, "-c", UNDER_DDP, device], **local)
    assert output_of(job).endswith("[3, 2, 1, 0] 3")
