"""Running out of memory, failing calls, and the odd ways in which processes start and end."""

import shutil
import sys
from pathlib import Path

import dropcast
import pytest
import torch
from addresses import storage_of
from support import (
    BF16,
    LAUNCHER,
    ON_CPU,
    ON_GPU,
    enabled,
    error,
    output_of,
    run,
    run_preloaded,
)
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")

SHORT_OF_MEMORY = """
import dropcast, torch
MIB = 2**20
model = torch.nn.Sequential(*(torch.nn.Linear(4096, 4096, bias=False) for _ in range(8))).cuda()
x = torch.randn(2, 4096, device="cuda")

def allow(more):
    torch.cuda.empty_cache()
    total = torch.cuda.get_device_properties().total_memory
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + more) / total)

def cached():
    return dropcast.report()["cache"]["bytes"] // MIB

with torch.no_grad():
    want = model(x)
    allow((256 + 16) * MIB)
    model(x)  # emptying the cache has dropped the copies
    try:
        torch.empty(4096 * MIB, dtype=torch.uint8, device="cuda")
    except torch.OutOfMemoryError:
        print("raised", torch.equal(model(x), want), cached())
    taken = torch.empty(192 * MIB, dtype=torch.uint8, device="cuda")
    print(cached())
    for _ in range(3):
        assert torch.equal(model(x), want)
    del taken
    dropcast.clear_cache()
    allow(48 * MIB)
    for _ in range(3):
        assert torch.equal(model(x), want)
    print(cached() <= 32)
"""


def test_the_cache_is_given_up_before_the_job_runs_out_of_memory(gpu):
    lines = output_of(run_preloaded(SHORT_OF_MEMORY, **ON_GPU)).splitlines()
    assert lines == ["raised True 256", "0", "True"]


TOO_LARGE_TO_STORE = """
import dropcast, torch
column = torch.ones(8192, 1, device="cuda")
table = column * column.T
torch.cuda.empty_cache()
torch.cuda.set_per_process_memory_fraction(2**27 / torch.cuda.get_device_properties().total_memory)
dropcast.disable()
try:
    table.data_ptr()
except torch.OutOfMemoryError:
    print("raised", dropcast.is_enabled())
torch.cuda.set_per_process_memory_fraction(1.0)
print(table.min().item())
"""


def test_what_does_not_fit_raises_where_it_is_read_and_not_in_disable(gpu):
    assert output_of(run_preloaded(TOO_LARGE_TO_STORE, **ON_GPU)).split() == [
        "raised",
        "False",
        "1.0",
    ]


def keys_of_this_thread():
    keys = torch._C._dispatch_tls_local_include_set(), torch._C._dispatch_tls_local_exclude_set()
    return [*map(str, keys), torch.is_grad_enabled()]


class Interrupted(torch.optim.SGD):
    def step(self):
        raise KeyboardInterrupt


def interrupt(*_):
    raise KeyboardInterrupt


def interrupted_backward(layer, x):
    output = layer(x)
    output.register_hook(interrupt)
    output.sum().backward()


FAULTS = {
    "shape": lambda layer, x: layer(x[:, :3]),
    "backward": interrupted_backward,
    "step": lambda layer, _: Interrupted(layer.parameters()).step(),
    "closure": lambda layer, x: torch.optim.LBFGS(layer.parameters()).step(
        lambda: interrupt(layer(x))
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_leaves_the_thread_as_it_was(device, dtype, fault):
    layer, x = nn.Linear(8, 8).to(device), torch.ones(4, 8, device=device)
    with enabled(device, dtype):
        before = keys_of_this_thread()
        with pytest.raises((RuntimeError, KeyboardInterrupt)):
            FAULTS[fault](layer, x)
        assert keys_of_this_thread() == before
        with torch.no_grad():
            assert dropcast.stored_as(layer(x)) == dtype
        layer(x).sum().backward()
    assert torch.equal(layer.bias.grad, torch.full_like(layer.bias, 4))


def convolution_and_linear(device):
    layers = nn.Conv1d(8, 8, 3), nn.Tanh(), nn.Linear(6, 6), nn.Tanh(), nn.Linear(6, 4)
    return nn.Sequential(*layers).to(device)


class FreedBetweenUses:
    """As FSDP treats a layer's weight."""

    def __init__(self, layer):
        self.weight, self.values = layer.weight, layer.weight.detach().clone()
        layer.register_forward_pre_hook(self.restore)
        layer.register_forward_hook(self.free)

    def restore(self, *_):
        storage_of(self.weight).resize_(self.values.nbytes)
        self.weight.data.copy_(self.values)

    def free(self, *_):
        storage_of(self.weight).resize_(0)


def test_weights_that_the_job_frees_leave_no_copy_behind(device, atens_bits):
    model, x = convolution_and_linear(device), torch.randn(4, 8, 8, device=device).requires_grad_()
    (want,) = torch.autograd.grad(model(x).sum(), x)
    freed = [FreedBetweenUses(layer) for layer in model[::2]]
    with enabled(device):
        before = dropcast.report()["cache"]["bytes"]
        model(x)
        with pytest.raises(RuntimeError, match="has been freed"):
            model(x).sum().backward()
        output = model(x).mul_(1)
        never_freed = sum(layer.bias.numel() for layer in model[::2])
        assert dropcast.report()["cache"]["bytes"] - before == never_freed * BF16.itemsize
        for each in freed:
            each.restore()
        output.sum().backward()
    assert error(x.grad, want) < 0.02


# PyTorch's own locks hang a child too. So no thread is in an operator's first call at a fork, and
# the child has a layer of its own and runs no backward pass.
FORKS = """
import dropcast, os, signal, threading, time, torch

@dropcast.autocast(torch.float16, "cpu")
def predict(layer):
    return layer(torch.ones(2, 16))

def train(layer):
    output = predict(layer)
    sum(output.float().sum() for _ in range(30)).backward()
    layer.bias.data.add_(1)

def keep_training(layer):
    while True:
        train(layer)

own, *others = layers = [torch.nn.Linear(16, 16) for _ in range(4)]
for layer in 3 * layers:
    train(layer)
for layer in others:
    threading.Thread(target=keep_training, args=[layer], daemon=True).start()
for _ in range(200):
    time.sleep(0.002)
    if (child := os.fork()) == 0:
        signal.alarm(30)
        before = dropcast.report()["lowered_calls"]
        predict(own).tolist()
        os._exit(int(dropcast.report()["lowered_calls"] == before))
    if status := os.waitpid(child, 0)[1]:
        break
print(status, flush=True)
os._exit(0)
"""


def test_forking_while_other_threads_train():
    assert output_of(run([sys.executable, "-c", FORKS])) == "0"


# They wait, since PyTorch alone does not survive an exit under a running operator.
WAITING_THREADS = """
import dropcast, sys, threading, torch
layer, served = torch.nn.Linear(64, 64).to(sys.argv[1]), threading.Barrier(4)

def serve():
    with dropcast.autocast():
        output = layer(layer(torch.ones(8, 64, device=sys.argv[1])).exp())
        served.wait()
        threading.Event().wait()

for _ in range(3):
    threading.Thread(target=serve, daemon=True).start()
served.wait()
"""


def test_exit_with_live_threads_in_open_scopes(device):
    options = ["--devices", device, "--report", "--check"]
    job = run([*LAUNCHER, "run", *options, "--", sys.executable, "-c", WAITING_THREADS, device])
    output_of(job)
    assert ["aten::linear", "6"] in [line.split()[:2] for line in job.stderr.splitlines()]
    assert "usual rounding" in job.stderr


SPAWNS = """
import sys, torch

def work(_rank, layer, results):
    output = layer(torch.ones(16, device=sys.argv[1]))
    results.put(torch.equal(output, output.bfloat16().float()))

if __name__ == "__main__":
    results = torch.multiprocessing.get_context("spawn").SimpleQueue()
    torch.multiprocessing.spawn(work, (torch.nn.Linear(16, 16).to(sys.argv[1]), results))
    print(results.get())
"""


def test_a_spawned_process_is_cast(device, tmp_path):
    (tmp_path / "job.py").write_text(SPAWNS)
    settings = {"DROPCAST": "bf16", "DROPCAST_DEVICES": device}
    command = [sys.executable, tmp_path / "job.py", device]
    assert output_of(run(command, LD_PRELOAD=dropcast.library_path(), **settings)) == "True"


def test_loading_twice_and_a_second_copy(tmp_path):
    shutil.copytree(Path(dropcast.library_path()).parent, tmp_path / "copy")
    code = """
import dropcast, torch
for path in (dropcast.library_path(), dropcast.library_path(), "copy/libdropcast.so"):
    torch.ops.load_library(path)
layer = torch.nn.Linear(16, 16)
for _ in range(2):
    output = layer(torch.ones(16))
    print(torch.equal(output, output.bfloat16().float()), dropcast.report()["lowered_calls"])
    dropcast.disable()
"""
    assert output_of(run_preloaded(code, tmp_path, **ON_CPU)).split() == ["True", "1", "False", "1"]
