import os

import dropcast
import pytest
import torch
from fusion import set_level, set_usual_level
from rules import EVERY_LAYER_LOWERED, ruled

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def pytest_addoption(parser):
    parser.addoption("--measure", action="store_true", help="also run the docs' slow commands")


def pytest_configure(config):
    torch.set_num_threads(1)  # the tensors are tiny, and pytest runs a process on each core
    if any(name.startswith("DROPCAST") for name in os.environ):
        raise pytest.UsageError("unset the DROPCAST* variables: the tests set their own")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    return request.param


@pytest.fixture(params=[pytest.param("cuda", marks=needs_gpu)])
def gpu(request):
    return request.param


@pytest.fixture(params=[torch.bfloat16, torch.float16], ids=["bf16", "fp16"])
def dtype(request):
    return request.param


@pytest.fixture(autouse=True)
def fresh_state(request):
    on_gpu = "gpu" in request.fixturenames or "cuda" in request.node.name
    set_usual_level("cuda" if on_gpu else "cpu")
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = False  # so that the fp32 references are exact
    yield
    dropcast.disable()


@pytest.fixture
def needs_fp8(request):
    if "cuda" in request.node.name and torch.cuda.get_device_capability() < (8, 9):
        pytest.skip("needs a GPU with FP8")


@pytest.fixture
def atens_bits():
    """For exact comparisons. Generated kernels round as CUDA's do, which the CPU's do not."""
    set_level("on")


@pytest.fixture
def without_onednn(monkeypatch):
    """Its 16-bit kernels differ from one CPU to the next, and some are wrong."""
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)


@pytest.fixture
def casting(device):
    """The device, with dropcast on for it in bf16."""
    dropcast.enable(torch.bfloat16, device)
    return device


@pytest.fixture(scope="module")
def unguarded():
    """Lowers layers however small they are, and keeps the guard's samples out of counts."""
    with ruled(EVERY_LAYER_LOWERED):
        yield


@pytest.fixture
def guarded(unguarded):
    """The default rules, for one test of an unguarded module."""
    dropcast.set_rules(None)
    yield
    dropcast.set_rules(EVERY_LAYER_LOWERED)
