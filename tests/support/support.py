import contextlib
import ctypes
import os
import random
import subprocess
import sys
from pathlib import Path

import dropcast
import pytest
import torch
import torch.nn.functional as F

ROOT = Path(__file__).resolve().parents[2]
BF16, FP16, FP32, FP64 = torch.bfloat16, torch.float16, torch.float32, torch.float64
FLOATS = (FP16, BF16, FP32, FP64)
TINY = 2.0**-20  # as a factor of a loss, it leaves gradients that fp16 cannot hold
ON_CPU = {"DROPCAST": "bf16", "DROPCAST_DEVICES": "cpu"}
ON_GPU = {"DROPCAST": "bf16"}
LAUNCHER = [sys.executable, "-m", "dropcast"]
HAS_TORCHSCRIPT = hasattr(torch.jit, "script")
needs_torchscript = pytest.mark.skipif(not HAS_TORCHSCRIPT, reason="this torch has no TorchScript")
both_outputs = pytest.mark.parametrize("outputs", ["lowered", "fp32"])


@contextlib.contextmanager
def enabled(device, dtype=BF16, outputs=None):
    """On in every thread, as under the launcher."""
    dropcast.enable(dtype, device, outputs)
    try:
        yield
    finally:
        dropcast.disable()


def lowered(device, *shape, requires_grad=False):
    """Random values that have come out of a layer."""
    x = torch.randn(*shape, device=device, requires_grad=requires_grad)
    result = F.linear(x, torch.eye(shape[-1], device=device))
    assert dropcast.stored_as(result) in (BF16, FP16)
    return result


def is_rounded(tensor, dtype=BF16):
    """Whether 16 bits hold all of its values. Unlike `stored_as`, this needs no window."""
    values = tensor.detach()
    return torch.equal(values, values.to(dtype).to(values.dtype))


def stored_short(values):
    """The same values, rounded by a layer."""
    slope = torch.ones(1, device=values.device)
    return F.prelu(values, slope)


def raw_writer(tensor):
    """Changes the tensor with no operator and no new version, through its present address."""
    address, size = tensor.data_ptr(), tensor.nbytes

    def write():
        if not tensor.is_cuda:
            return ctypes.memset(address, random.randrange(50, 66), size)
        torch.cuda.synchronize()
        fill = ctypes.CDLL("libcuda.so.1").cuMemsetD8_v2
        assert fill(ctypes.c_uint64(address), random.randrange(50, 66), ctypes.c_size_t(size)) == 0
        return torch.cuda.synchronize()

    return write


def mlp(device):
    layers = torch.nn.Linear(16, 64), torch.nn.Tanh(), torch.nn.Linear(64, 16)
    return torch.nn.Sequential(*layers).to(device)


def error(got, want):
    got, want = (t.detach().to_dense().double().cpu() for t in (got, want))
    assert got.shape == want.shape
    return float((got - want).norm() / want.norm().clamp(min=1e-300))


def both_ways(program, device, dtype=BF16, outputs=None):
    """The results of `program()` in plain PyTorch and under dropcast, from the same seed."""
    torch.manual_seed(0)
    want = program()
    torch.manual_seed(0)
    before = dropcast.report()["lowered_calls"]
    with enabled(device, dtype, outputs):
        got = program()
    assert dropcast.report()["lowered_calls"] > before, "nothing was lowered"
    return want, got


def assert_agrees(program, device, dtype=BF16, tolerance=0.03):
    """`program()` returns tensors, which must be close to those of plain PyTorch."""
    for index, (want, got) in enumerate(zip(*both_ways(program, device, dtype), strict=True)):
        assert error(got, want) < tolerance, f"result {index}"


def gradients(*modules):
    return torch.cat([p.grad.flatten() for module in modules for p in module.parameters()])


def run(command, cwd=None, timeout=300, **variables):
    environment = {**os.environ, "OMP_NUM_THREADS": "1", **variables}
    return subprocess.run(
        list(map(str, command)),
        env=environment,
        cwd=cwd,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
    )


def run_preloaded(code, cwd=None, **variables):
    # A sanitizer's runtime must stay first.
    preload = [*os.environ.get("LD_PRELOAD", "").split(), str(dropcast.library_path())]
    return run([sys.executable, "-c", code], cwd, LD_PRELOAD=" ".join(preload), **variables)


def compile_library(folder, name, source):
    (folder / "source.c").write_text(source)
    output_of(run(["cc", "-shared", "-fPIC", "source.c", "-o", name], folder))


def output_of(process):
    assert process.returncode == 0, process.stdout[-2000:] + process.stderr[-3000:]
    return process.stdout.strip()
