"""A layer's result meets NumPy, copies, hooks, TorchScript, export and collectives."""

import copy
import io
import itertools
import pickle
import sys

import pytest
import torch
from support import (
    FP32,
    both_outputs,
    enabled,
    error,
    is_rounded,
    lowered,
    needs_torchscript,
    output_of,
    run,
    stored_short,
)
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")


def test_numpy_and_copies_get_fp32(device, dtype):
    ways = [
        lambda x: torch.from_numpy(x.numpy(force=True)),
        lambda x: torch.tensor(x.tolist()),
        lambda x: x.view(torch.int32).clone().view(FP32),
        lambda x: pickle.loads(pickle.dumps(x)),
        copy.deepcopy,
        torch.from_dlpack,
    ]
    values = torch.randn(4, 8).to(dtype).float()
    with enabled(device, dtype):
        for way, derive in itertools.product(ways, [lambda x: x, lambda x: x.relu().T[1:]]):
            got = way(derive(stored_short(values.to(device))))
            torch.testing.assert_close(got.cpu(), derive(values), rtol=0, atol=0)


def test_a_loaders_worker_collates_a_layers_results():
    with enabled("cpu"):
        features = lowered("cpu", 8, 4)
        batches = torch.utils.data.DataLoader(features, batch_size=4, num_workers=1)
        assert torch.equal(torch.cat(list(batches)), features)


def test_hooks_see_fp32(casting):
    layer, x = nn.Linear(8, 8).to(casting), torch.randn(2, 8, device=casting, requires_grad=True)
    hidden, seen = x * 2, []
    output = layer(hidden)
    for tensor in (x, hidden, output, layer.weight, layer.bias):
        tensor.register_hook(lambda gradient: seen.append(gradient.dtype))
    layer(output).sum().backward()
    assert seen == [FP32] * 5


@both_outputs
def test_a_hook_on_a_layers_result_may_return_fp32(device, outputs):
    layer, x = nn.Linear(8, 4).to(device), torch.ones(2, 8, device=device)
    kept = torch.tensor([1.0, 0, 1, 0], device=device)
    with enabled(device, outputs=outputs):
        output = layer(x)
        output.register_hook(lambda gradient: gradient * kept)
        output.sum().backward()
    assert torch.equal(layer.bias.grad, 2 * kept)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(8, 16), nn.Linear(16, 4)

    def forward(self, x):
        hidden = self.first(x)
        return self.second(hidden.softmax(1).to(hidden.dtype))


@needs_torchscript
def test_a_trace_has_no_casts_and_runs_without_dropcast(device):
    net, x, archive = Net().to(device), torch.randn(3, 8, device=device), io.BytesIO()
    with enabled(device):
        torch.jit.save(torch.jit.trace(net, x, check_trace=False), archive)
    archive.seek(0)
    assert torch.equal(torch.jit.load(archive)(x), net(x))


@needs_torchscript
def test_a_trace_passes_its_own_check(casting, recwarn):
    torch.jit.trace(Net().to(casting), torch.randn(3, 8, device=casting))
    assert not [w for w in recwarn if w.category is torch.jit.TracerWarning]


@pytest.mark.parametrize("strict", [False, True])
def test_an_export_has_no_casts_and_runs_either_way(strict, device):
    net, x = Net().to(device), torch.randn(3, 8, device=device)
    want = net(x)
    with enabled(device):
        program = torch.export.export(net, (x,), strict=strict)
        decomposed = program.run_decompositions()
        assert error(program.module()(x), want) < 0.02
    for each in (program, decomposed):
        assert "bf16" not in str(each) and "bfloat16" not in str(each)
        assert error(each.module()(x), want) < 1e-6


@needs_torchscript
def test_a_scripted_model_follows_the_same_rules(casting):
    net, x = Net().to(casting), torch.randn(3, 8, device=casting)
    scripted = torch.jit.script(net)
    for _ in range(4):  # TorchScript optimises after a few runs
        assert error(scripted(x), net(x)) < 0.01
        assert scripted(x).dtype == FP32 and is_rounded(scripted(x))


@needs_torchscript
def test_scripted_code_may_use_what_torchscripts_autocast_forbids(device):
    def loss(x, weight):
        return nn.functional.binary_cross_entropy(nn.functional.linear(x, weight).sigmoid(), x)

    x, weight = torch.rand(2, 8, 8, device=device)
    scripted, want = torch.jit.script(loss), loss(x, weight.requires_grad_())
    with enabled(device):
        for _ in range(4):
            assert 0 < error(scripted(x, weight), want) < 0.01
    assert torch._C._jit_set_autocast_mode(True), "the pass was not switched on again"


def test_compiled_code_is_lowered_and_reaches_numpy(casting):
    net, x = Net().to(casting), torch.randn(3, 8, device=casting)

    def checkpointed(x):  # which torch.compile turns into a higher-order operator
        return torch.utils.checkpoint.checkpoint(net, x, use_reentrant=False)

    torch.compiler.reset()
    output = torch.compile(checkpointed, backend="aot_eager", fullgraph=True)(x)
    output.sum().backward()
    assert output.dtype == FP32 and is_rounded(output)
    assert error(torch.from_numpy(output.detach().cpu().numpy()), net(x)) < 0.01


COLLECTIVES = """
import sys, torch, torch.distributed as dist, dropcast
store, device = sys.argv[1:]
dropcast.enable("bf16", device)
dist.init_process_group("gloo", init_method="file://" + store, rank=0, world_size=1)
dropcast.set_rules("linear=lower")
layer, x = torch.nn.Linear(8, 8).to(device).requires_grad_(False), torch.ones(2, 8, device=device)
gathered = [torch.zeros(2, 8, device=device)]
dist.all_gather(gathered, layer(x))
total = layer(x)
dist.all_reduce(total)
assert torch.equal(gathered[0], layer(x)) and torch.equal(total, layer(x))
dist.scatter(layer.weight, [torch.zeros_like(layer.weight)])
assert torch.equal(layer(x)[0], layer.bias.bfloat16())
print(total.dtype)
dist.destroy_process_group()
"""


def test_collectives_see_fp32_and_their_writes_reach_the_cache(device, tmp_path):
    command = [sys.executable, "-c", COLLECTIVES, tmp_path / "store", device]
    assert output_of(run(command, GLOO_SOCKET_IFNAME="lo")) == "torch.float32"
