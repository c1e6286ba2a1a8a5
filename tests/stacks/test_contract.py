"""A job sees what it would see without dropcast: each program in cases/ is run both ways."""

import functools
import inspect
import tempfile
from pathlib import Path

import pytest
import torch
from cases import (
    contexts,
    dtype_reads,
    fp16_range,
    fp16_training,
    gpu_foreign_kernels,
    gpu_memory,
    gpu_processes,
    gpu_streams,
    invisible,
    outcomes,
    precision,
    stress,
)
from cases.common import PEAK
from forked import run_forked
from fusion import fusing
from support import HAS_TORCHSCRIPT, error, output_of

MODULES = (
    dtype_reads,
    invisible,
    stress,
    gpu_foreign_kernels,
    gpu_streams,
    gpu_memory,
    gpu_processes,
    contexts,
    precision,
    fp16_range,
    fp16_training,
)
TOLERANCE = 0.05
# The device and the level of fusion. At `on`, the window is closed for CPU tensors.
SETTINGS = {"cpu-open": ("cpu", "always"), "cpu-closed": ("cpu", "on"), "cuda": ("cuda", "on")}


def all_runs():
    for module in MODULES:
        cases = {name: case for name, case in vars(module).items() if name.startswith("case_")}
        assert cases
        for name, case in cases.items():
            title = f"{module.__name__.removeprefix('cases.')}.{name.removeprefix('case_')}"
            for setting, (device, level) in SETTINGS.items():
                if getattr(case, "device", device) == device:
                    yield pytest.param(case, device, level, id=f"{title}-{setting}")


def forked_outcome(case, device, **variables):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "outcome")
        job = [outcomes.__file__, case.__module__, case.__name__, device, file]
        output_of(run_forked(job, timeout=120, **variables))
        return outcomes.Outcome(*torch.load(file))


@functools.lru_cache(maxsize=1)
def plain_outcome(case, device):
    if hasattr(case, "needs_process"):
        return forked_outcome(case, device)
    return outcomes.outcome_of(case, device)


def cast_outcome(case, device, level):
    dtype = getattr(inspect.getmodule(case), "DTYPE", "bf16")
    if hasattr(case, "needs_process"):
        settings = {"DROPCAST": dtype, "DROPCAST_DEVICES": device, "DROPCAST_FUSION": level}
        return forked_outcome(case, device, **settings)
    with fusing(device, level, dtype):
        return outcomes.outcome_of(case, device)


@pytest.mark.parametrize(("case", "device", "level"), [*all_runs()])
def test_a_program_gives_what_it_gives_in_plain_pytorch(case, device, level):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    if hasattr(case, "package"):
        pytest.importorskip(case.package)
    if "torch.jit.script" in inspect.getsource(case) and not HAS_TORCHSCRIPT:
        pytest.skip("this torch has no TorchScript")
    plain, cast = plain_outcome(case, device), cast_outcome(case, device, level)
    assert cast.was_casting and not plain.was_casting
    assert plain.tensors and cast.tensors.keys() == plain.tensors.keys()
    for name, want in plain.tensors.items():
        got = cast.tensors[name]
        assert got.dtype == want.dtype, name
        if name == PEAK:
            assert got <= 1.1 * want + 64, name
        else:
            assert error(got, want) <= getattr(case, "tolerance", TOLERANCE), name
