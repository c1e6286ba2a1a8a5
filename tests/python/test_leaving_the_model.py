"""Where a job could tell that a tensor is stored short, it gets fp32."""

import copy
import io
import sys

import numpy as np
import pytest
import torch
from support import BF16, FP16, FP32, enabled, error, lowered, output_of, run
from torch import nn


def test_numpy_and_the_cpu_get_fp32(device, dtype):
    with enabled(device, dtype):
        x = lowered(device, 4, 8)
        derived = [x, x.T[1:], x.relu().reshape(-1), torch.cat([x, x]).clone(), x.max(1).values]
        for tensor in derived:
            assert tensor.dtype == dtype
            assert tensor.cpu().dtype == tensor.to("cpu").dtype == FP32
            assert tensor.numpy(force=True).dtype == np.float32
            assert tensor.tolist() == tensor.float().tolist() == tensor.numpy(force=True).tolist()


@pytest.mark.parametrize("own", [FP16, BF16])
def test_the_jobs_own_short_tensors_are_left_alone(own, casting):
    for x in (torch.randn(4, device=casting).to(own), lowered(casting, 2, 4)[0].to(own)):
        for _ in range(8):
            x += torch.ones_like(x)
        assert {t.dtype for t in (x, x.cpu(), x.new_zeros(2), torch.zeros_like(x), 0 + x)} == {own}
        assert x.view(torch.int16).shape == x.shape


def test_an_own_tensor_stays_own_beside_a_lowered_one(casting):
    own = torch.zeros(2, 4, dtype=BF16, device=casting)
    x = lowered(casting, 2, 4)
    own.add_(x).copy_(x)
    assert torch.broadcast_tensors(x, own)[1].cpu().dtype == own.cpu().dtype == BF16


def test_buffers_made_like_a_lowered_tensor_are_fp32(casting):
    x = lowered(casting, 4, 8)
    made = [torch.zeros_like(x), torch.randn_like(x), x.new_zeros(3), x.new_full((3,), 1e-3)]
    assert {buffer.dtype for buffer in made} == {FP32}
    assert torch.arange(5000, device=casting).type_as(x)[-1] == 4999
    assert torch.zeros_like(x, dtype=BF16).dtype == BF16


def test_a_deep_copy_is_lowered_too(casting):
    x = lowered(casting, 4, 8)
    duplicate = copy.deepcopy(x)
    assert torch.equal(duplicate, x) and duplicate.cpu().dtype == FP32


def test_the_bits_of_a_lowered_tensor_are_fp32s(casting):
    x = lowered(casting, 4, 8)
    assert torch.equal(x.view(torch.int32), x.float().view(torch.int32))


def test_hooks_on_fp32_tensors_see_fp32(casting):
    layer, x = nn.Linear(8, 8).to(casting), torch.randn(2, 8, device=casting, requires_grad=True)
    hidden, seen = x * 2, []
    for tensor in (x, hidden, layer.weight, layer.bias):
        tensor.register_hook(lambda gradient: seen.append(gradient.dtype))
    layer(hidden).sum().backward()
    assert seen == [FP32] * 4


def test_a_hook_on_a_lowered_tensor_may_return_fp32(casting):
    layer, x = nn.Linear(8, 4).to(casting), torch.ones(2, 8, device=casting)
    output = layer(x).relu() + layer(x)
    output.register_hook(lambda gradient: gradient * torch.tensor([1.0, 0, 1, 0], device=casting))
    output.sum().backward()
    assert (layer.bias.grad != 0).tolist() == [True, False, True, False]


needs_torchscript = pytest.mark.skipif(
    not hasattr(torch.jit, "script"), reason="this torch has no TorchScript"
)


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
        assert scripted(x).cpu().dtype == FP32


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
    assert output.dtype == BF16
    assert error(torch.from_numpy(output.detach().cpu().numpy()), net(x)) < 0.01


COLLECTIVES = """
import sys, torch, torch.distributed as dist, dropcast
store, device = sys.argv[1:]
dropcast.enable("bf16", device)
dist.init_process_group("gloo", init_method="file://" + store, rank=0, world_size=1)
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
