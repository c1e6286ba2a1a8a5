"""Work that is put off must not show: in memory, timings, a forked child or a green context."""

import multiprocessing

import dropcast
import pytest
import torch
from fusion import counting, fusing, is_held
from support import FP32, enabled, error
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")


@pytest.mark.parametrize("in_closure", [False, True])
def test_small_results_do_not_hold_their_inputs_without_limit(device, in_closure):
    x, inputs, means = torch.randn(768, 256, device=device), [], []

    def collect():
        for _ in range(160):
            inputs.append(x.cumsum(0))
            means.append(inputs[-1].mean(1))

    with fusing(device), counting("operators") as recorded:
        torch.optim.SGD([nn.Parameter(x)]).step(collect) if in_closure else collect()
        assert recorded() >= 160 and sum(map(is_held, inputs)) < 30
        assert error(torch.stack(means), x.cumsum(0).mean(1).expand(160, -1)) < 1e-5


def test_a_dropped_product_runs_before_its_input_is_written(device):
    layer, x = nn.Linear(64, 64, device=device), torch.randn(64, 64, device=device).bfloat16()
    with fusing(device), torch.no_grad():
        layer(x)
        assert is_held(x)
        x.normal_()
        assert not is_held(x)


def test_a_forked_child_leaves_its_parents_work_alone(gpu):
    layer, x, weight = nn.Linear(256, 256).cuda(), torch.randn(512, 256).cuda(), torch.ones(8)
    optimizer = torch.optim.SGD([weight := nn.Parameter(weight)], 1)

    def fit():
        weight.grad = torch.ones(8)
        optimizer.step()  # at whose end the window reviews what is pending
        assert not weight.any()

    with fusing(gpu), torch.no_grad():
        want = (layer(x) * x + x.flip(0)).cpu()
        features, _ = layer(x) * x + x.flip(0), layer(x).shape
        (child := multiprocessing.get_context("fork").Process(target=fit)).start()
        child.join(20)
        child.kill()
        assert child.exitcode == 0 and torch.equal(features.cpu(), want)


def test_empty_cache_frees_the_weights_copies(gpu):
    layer, x = nn.Linear(1024, 1024).cuda(), torch.randn(8, 1024).cuda()
    with enabled(gpu), torch.no_grad():
        want = layer(x).cpu()
        before = torch.cuda.memory_allocated()
        torch.cuda.empty_cache()
        assert before - torch.cuda.memory_allocated() >= layer.weight.nbytes / 2
        assert torch.equal(layer(x).cpu(), want)


def test_work_in_a_green_context_follows_that_contexts_stream(gpu):
    layer, inputs = nn.Linear(1024, 1024).cuda(), torch.randn(4, 1024, 1024).cuda()

    def run(x, delay=0):
        torch.cuda._sleep(delay)
        return (layer(x.cumsum(0)).tanh() * 2 + 1).cumsum(1)

    with enabled(gpu), torch.no_grad():
        want = run(inputs[3]).cpu()
        green = torch.cuda.green_contexts.GreenContext.create(num_sms=32, device_id=0)
        green.set_context()
        try:
            run(inputs[1]).cpu()  # every kernel is loaded, so no load can wait for the GPU
            got = [run(x, 200_000_000) for x in inputs[2:]][-1].cpu()
        finally:
            green.pop_context()
    assert error(got, want) < 0.01
    CONTEXTS.append(green)


CONTEXTS = []  # the allocator keeps memory that was made in them


@pytest.mark.parametrize("outputs", ["lowered", "fp32"])
def test_stored_as_tells_where_the_bytes_are_and_changes_nothing(device, outputs, dtype):
    layer, x = nn.Linear(64, 64, device=device), torch.randn(64, 64, device=device)
    assert dropcast.stored_as(x) == FP32
    with enabled(device, dtype, outputs):
        y = layer(x)
        with counting("windows") as windows:
            told = [dropcast.stored_as(each) for each in (y, y[1], y, x, x.to("meta"))]
            assert (told, windows()) == ([dtype] * 3 + [FP32] * 2, 0)
        y.data_ptr()
        assert dropcast.stored_as(y) == y.dtype
