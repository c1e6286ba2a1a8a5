"""Writes that pass no kernel of dropcast's: by an early address, or from a thread that is off."""

import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import dropcast
import pytest
import torch
from support import BF16, ROOT, enabled, output_of, run, run_preloaded
from torch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.usefixtures("unguarded")

IMPORT = "import dropcast"
JOB = """
{first}
import torch
from torch.utils.dlpack import from_dlpack, to_dlpack
{second}
device = "{device}"
taken, untouched = (torch.nn.Linear(64, 64, bias=False, device=device) for _ in range(2))
x = torch.ones(4096, device=device)
class Array:
    __cuda_array_interface__ = property(lambda self: self.source.__cuda_array_interface__)
def alias_of(tensor):
    if {as_array}:
        (array := Array()).source = tensor.detach()
        return torch.as_tensor(array)
    return from_dlpack(to_dlpack(tensor.detach()))
weight, same_x = alias_of(taken.weight), alias_of(x)
import dropcast
later = torch.nn.Linear(64, 64, bias=False, device=device)
dropcast.enable("bf16", device)
identity = torch.eye(64, device=device)
for value in (1, 2, 3):
    doubled = x * 2
    weight.fill_(value), same_x.fill_(value + 1)
    assert taken(identity).eq(value).all() and doubled.eq(2 * value).all()
for layer in (untouched, later):
    layer(identity)
    before = dropcast.report()["cache"]["hits"]
    layer(identity)
    print(dropcast.report()["cache"]["hits"] - before)
"""


@pytest.mark.parametrize(
    ("first", "second", "as_array", "hits"),
    [
        (IMPORT, "", False, ["1", "1"]),
        ("", IMPORT, False, ["1", "1"]),
        ("", IMPORT, True, ["1", "1"]),
        ("", "", False, ["0", "1"]),
    ],
    ids=["before torch", "after torch", "CUDA's array interface", "after the model"],
)
def test_an_alias_from_before_dropcast_was_on_writes_to_a_weight(
    first, second, as_array, hits, device
):
    if as_array and device == "cpu":
        pytest.skip("only a GPU's tensors have that interface")
    job = JOB.format(first=first, second=second, device=device, as_array=as_array)
    process = run([sys.executable, "-c", job], DROPCAST_FUSION="always")
    assert output_of(process).split() == hits


def test_a_preloaded_library_sees_an_address_before_the_first_layer(device):
    job = f"""
import ctypes, torch
layer = torch.nn.Linear(8, 8, bias=False).to("{device}").requires_grad_(False)
address, x = layer.weight.data_ptr(), torch.eye(8, device="{device}")
layer(x).sum().item()
if x.is_cuda:
    ctypes.CDLL("libcuda.so.1").cuMemsetD8_v2(ctypes.c_uint64(address), 0, ctypes.c_size_t(256))
else:
    ctypes.memset(address, 0, 256)
print(layer(x).abs().sum().item())
"""
    settings = {"DROPCAST": "bf16", "DROPCAST_DEVICES": device}
    process = run_preloaded(job, ROOT, TORCH_DEVICE_BACKEND_AUTOLOAD="0", **settings)
    assert output_of(process) == "0.0"


def test_importing_reads_no_setting():
    job = """
import os, torch, dropcast
os.environ["DROPCAST_CACHE"] = "off"
dropcast.enable("bf16", "cpu")
layer = torch.nn.Linear(16, 16)
layer(layer(torch.ones(2, 16)))
print(dropcast.report()["cache"]["hits"], dropcast.report()["lowered_calls"])
"""
    assert output_of(run([sys.executable, "-c", job])) == "0 2"


@pytest.fixture
def worker():
    """A thread from before any scope, which therefore follows none."""
    with ThreadPoolExecutor(1) as pool:
        with dropcast.autocast(BF16, devices=["cpu"]):
            pass
        pool.submit(lambda: torch.ones(1) + 1).result()
        yield lambda action, *arguments: pool.submit(action, *arguments).result()


def test_a_thread_that_is_off_writes_during_a_scope(device, worker):
    layer = torch.nn.Linear(8, 8, bias=False, device=device)
    other = torch.nn.Linear(8, 8, bias=False, device=device)
    identity = torch.eye(8, device=device)
    with dropcast.autocast(BF16, devices=[device]):
        assert not worker(dropcast.is_enabled)
        for value in (1.0, 2.0, 3.0):
            worker(layer.weight.data.fill_, value)
            assert layer(identity).eq(value).all()
            worker(torch._foreach_zero_, [layer.weight.data])
            assert layer(identity).eq(0).all()
        other(identity)
        before = dropcast.report()["cache"]["hits"]
        worker(torch.ones(8, device=device).sum)
        other(identity)
        assert dropcast.report()["cache"]["hits"] == before + 1


def test_a_thread_that_is_off_writes_to_an_activation_between_two_layers(device, worker):
    first, second = (torch.nn.Linear(8, 8, bias=False, device=device) for _ in range(2))
    with dropcast.autocast(BF16, devices=[device]):
        x = torch.ones(4, 8, device=device)
        first(x).sum().item()
        worker(x.data.zero_)
        assert second(x).eq(0).all()


def test_a_thread_that_torch_autocast_keeps_off_writes_to_a_weight(device):
    layer = torch.nn.Linear(8, 8, bias=False, device=device)
    identity, turn = torch.eye(8, device=device), Barrier(2, timeout=60)

    def write():
        with torch.autocast(device):
            turn.wait(), turn.wait()
            layer.weight.data.fill_(2)

    with ThreadPoolExecutor(1) as pool:
        written = pool.submit(write)
        turn.wait()
        with enabled(device):
            layer(identity).sum().item()
            turn.wait(), written.result()
            assert layer(identity).eq(2).all()


def test_a_checkpoint_recomputes_with_what_was_written_after_its_scope(device):
    layer = torch.nn.Linear(8, 8, bias=False, device=device)
    x = torch.ones(1, 8, device=device, requires_grad=True)
    with dropcast.autocast(BF16, devices=[device]):
        loss = checkpoint(layer, x, use_reentrant=True).sum()
    layer.weight.data.fill_(2)
    loss.backward()
    assert x.grad.eq(16).all()
