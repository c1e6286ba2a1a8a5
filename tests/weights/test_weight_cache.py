"""The cache must never be stale, must not recast needlessly, and must not grow without bound."""

import gc
import random

import dropcast
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from addresses import passing_writer, storage_of
from forked import run_forked
from support import BF16, enabled, lowered, output_of
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")


def cache(figure):
    return dropcast.report()["cache"][figure]


def assert_current(layer):
    """A layer applied to the identity shows the weight that it used."""
    weight = layer.weight
    used = F.linear(torch.eye(weight.shape[1], device=weight.device), weight)
    assert torch.equal(used.T, weight.detach().bfloat16())


def optimizer_step(**options):
    def write(layer):
        layer.weight.grad = torch.randn_like(layer.weight)
        torch.optim.Adam([layer.weight], lr=0.1, **options).step()

    return write


def fenced_write(layer):
    with torch.autocast(layer.weight.device.type, enabled=False):
        layer.weight.data.add_(1)


def hidden_write(layer):
    with torch._C._DisableAutocast():  # as in compiled code
        layer.weight.add_(1)


def swap_data(layer):
    layer.weight.data = torch.randn_like(layer.weight)


def free_and_refill(layer):
    storage, size = storage_of(layer.weight), layer.weight.nbytes
    storage.resize_(0)
    storage.resize_(size)
    layer.weight.data.normal_()


WRITES = {
    "in place": lambda layer: layer.weight.mul_(1.5),
    "data": lambda layer: layer.weight.data.add_(1),
    "slice of data": lambda layer: layer.weight.data[1, 2:].normal_(),
    "out": lambda layer: torch.neg(layer.weight.data, out=layer.weight.data),
    "foreach": lambda layer: torch._foreach_add_([layer.weight.data], 1),
    "init": lambda layer: nn.init.orthogonal_(layer.weight.data),
    "state dict": lambda layer: layer.load_state_dict(nn.Linear(8, 8).state_dict()),
    "storage": lambda layer: storage_of(layer.weight).fill_(random.randrange(50, 66)),
    "set": lambda layer: layer.weight.set_(torch.randn_like(layer.weight)),
    "new pointer": lambda layer: passing_writer(layer.weight)(),
    "swap": swap_data,
    "freed and refilled": free_and_refill,
    "fenced": fenced_write,
    "hidden": hidden_write,
    "Adam": optimizer_step(foreach=False),
    "fused Adam": optimizer_step(fused=True),
}


@pytest.mark.parametrize("trainable", [True, False], ids=["trainable", "frozen"])
@pytest.mark.parametrize("name", WRITES)
@torch.no_grad()
def test_every_kind_of_write_is_seen(name, trainable, casting):
    layer = nn.Linear(8, 8).to(casting).requires_grad_(trainable)
    for _ in range(2):
        assert_current(layer)
        WRITES[name](layer)
    assert_current(layer)


@pytest.mark.parametrize("seed", range(5))
@torch.no_grad()
def test_random_histories_are_never_stale(seed, casting):
    random.seed(seed)
    layers = [nn.Linear(8, 8).to(casting) for _ in range(5)]
    for _ in range(300):
        index, dice = random.randrange(5), random.random()
        if dice < 0.55:
            assert_current(layers[index])
        elif dice < 0.9:
            random.choice(list(WRITES.values()))(layers[index])
        elif dice < 0.95:
            layers[index] = nn.Linear(8, 8).to(casting)
        else:
            dropcast.disable()
            layers[index].weight.data.add_(1)
            dropcast.enable(BF16, casting)


def test_raw_writes_after_backward_or_in_a_step_are_seen(casting):
    layer = nn.Linear(8, 8).to(casting)
    write_unseen = passing_writer(layer.weight)

    class RawOptimizer(torch.optim.Optimizer):
        def step(self):
            assert_current(layer)
            write_unseen()

    layer(torch.ones(8, device=casting)).sum().backward()
    write_unseen()
    assert_current(layer)
    RawOptimizer(layer.parameters(), {}).step()
    assert_current(layer)
    write_unseen()
    dropcast.clear_cache()
    assert_current(layer)


def test_writes_between_scopes_are_seen(device):
    layer = nn.Linear(8, 8).to(device)
    for _ in range(2):
        with dropcast.autocast(BF16, device):
            assert_current(layer)
        layer.weight.data.add_(1)


def test_exported_memory_is_not_cached(casting):
    layer = nn.Linear(8, 8).to(casting)
    assert_current(layer)
    alias = torch.from_dlpack(layer.weight.detach())
    for _ in range(2):
        alias.add_(1)
        assert_current(layer)


@pytest.mark.parametrize("export", ["numpy", "from_numpy", "shared"])
def test_memory_that_numpy_or_another_process_can_reach_is_not_cached(export):
    with enabled("cpu"):
        layer = nn.Linear(8, 8)
        assert_current(layer)
        if export == "numpy":
            layer.weight.detach().numpy()
        elif export == "shared":
            layer.share_memory()
        else:
            layer.weight.data = torch.from_numpy(np.ones((8, 8), np.float32))
        write_unseen = passing_writer(layer.weight)
        for _ in range(2):
            assert_current(layer)
            write_unseen()
        assert_current(layer)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_inference_recasts_nothing(mode, casting):
    attention = nn.MultiheadAttention(16, 2).to(casting)  # which slices its weight at each call
    x, memory = torch.randn(2, 4, 1, 16, device=casting)
    with mode():
        attention(x, memory, memory)
        recasts, hits = cache("recasts"), cache("hits")
        for _ in range(3):
            attention(x, memory, memory)[0].relu_()
    assert (cache("recasts") - recasts, cache("hits") - hits) == (0, 3 * 6)


def test_one_miss_refreshes_all_updated_weights_in_a_few_launches(casting):
    net = nn.Sequential(*(nn.Linear(8, 8) for _ in range(100))).to(casting)
    frozen, x = nn.Linear(8, 8).to(casting).requires_grad_(False), lowered(casting, 2, 8)
    net(frozen(x)).sum().backward()
    torch.optim.SGD(net.parameters(), lr=0.1, foreach=False).step()
    before = dropcast.report()
    net[0](x)
    after_one = cache("recasts")
    net(frozen(x))
    assert after_one == cache("recasts") == before["cache"]["recasts"] + 200
    launches = dropcast.report()["cast_kernel_launches"] - before["cast_kernel_launches"]
    assert launches == (3 if casting == "cuda" else 0)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.enable_grad])
def test_a_freed_weight_does_not_end_the_caching_of_other_models(mode, casting):
    freed, old, new = (nn.Linear(8, 8, bias=False).to(casting) for _ in range(3))
    x = torch.ones(8, device=casting)
    with mode():
        freed(old(x))
        storage_of(freed.weight).resize_(0)
        new(old(x))
        recasts, hits = cache("recasts"), cache("hits")
        new(old(x))
    assert (cache("recasts") - recasts, cache("hits") - hits) == (0, 2)


def test_copies_die_with_their_weights(casting):
    gc.collect()
    layer, x = nn.Linear(64, 64, bias=False).to(casting), torch.ones(1, 64, device=casting)
    alias = layer.weight.detach()
    layer(x)
    assert cache("bytes") == 64 * 64 * 2
    del layer
    for _ in range(20):
        F.linear(x, alias * 2)
    assert cache("bytes") == 0


def test_the_byte_limit_holds_and_costs_no_accuracy(device):
    code = f"""
import torch, dropcast
layers = [torch.nn.Linear(512, 512, bias=False).to("{device}") for _ in range(5)]
x = torch.eye(512, device="{device}")[:2]
assert all(torch.equal(f(x).T, f.weight[:, :2].bfloat16()) for f in layers)
print(dropcast.report()["cache"]["bytes"])
"""
    job = run_forked(["-c", code], DROPCAST="bf16", DROPCAST_DEVICES=device, DROPCAST_CACHE="1")
    assert int(output_of(job)) == 2**20


@torch.no_grad()
def test_a_copy_made_on_one_stream_is_awaited_on_another(gpu):
    layer, side = nn.Linear(8, 8).to(gpu), torch.cuda.Stream()
    with enabled(gpu):
        for _ in range(5):
            layer.weight.normal_()
            torch.cuda.synchronize()
            with torch.cuda.stream(side):
                torch.cuda._sleep(20_000_000)
                layer(layer.bias)
            assert_current(layer)


@torch.no_grad()
def test_a_weight_still_being_written_on_another_stream_is_not_refreshed_early(gpu):
    first, second, side = nn.Linear(8, 8).to(gpu), nn.Linear(8, 8).to(gpu), torch.cuda.Stream()
    with enabled(gpu):
        for _ in range(5):
            first.weight.add_(1)
            with torch.cuda.stream(side):
                torch.cuda._sleep(20_000_000)
                second.weight.add_(1)
            assert_current(first)
            torch.cuda.current_stream().wait_stream(side)
            assert_current(second)


@torch.no_grad()
def test_cuda_graphs_read_and_write_the_real_weights(gpu):
    layer, identity = nn.Linear(8, 8, bias=False).to(gpu), torch.eye(8, device=gpu)
    with enabled(gpu):
        assert_current(layer)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            used = layer(identity)
            layer.weight.add_(1)
        for _ in range(3):
            before = layer.weight.bfloat16()
            graph.replay()
            assert torch.equal(used.T, before)
            assert_current(layer)
