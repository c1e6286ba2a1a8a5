"""A read of the loss waits for less than the stream, and the job cannot tell."""

import ctypes
import json
import sys
from pathlib import Path

import dropcast
import pytest
import torch
import two_gpus
from support import output_of, run

LONG = 50_000_000  # cycles, for which the GPU lags behind the host


@pytest.mark.skipif(not two_gpus.CAN_BE_BUILT, reason=two_gpus.NEEDS)
def test_which_reads_are_early_and_when_the_wait_is_made(tmp_path):
    command = [sys.executable, Path(__file__).parent / "jobs/early_reads.py"]
    job = run(command, timeout=120, PRETEND_LOG=str(tmp_path / "log"), **two_gpus.variables())
    early, late, settled, owed = json.loads(output_of(job))
    assert all(early.values()) and all(settled.values()), (early, settled)
    assert not any(late.values()) and not any(owed.values()), (late, owed)


def early_reads():
    return dropcast.report()["replay"]["early_reads"]


@pytest.fixture
def lagging(gpu):
    """Gives a function for a loss of 3, whose backward pass the GPU is slow to get past."""
    dropcast.enable(torch.bfloat16, gpu)
    weight = torch.ones(2**16, device=gpu, requires_grad=True)

    def step():
        loss = (weight * 3).mean()
        loss.backward()
        torch.cuda._sleep(LONG)
        return loss

    for _ in range(3):
        step().item()
    torch.cuda.synchronize()
    return step


def test_the_value_is_right_on_any_stream(lagging):
    for stream in (torch.cuda.current_stream(), torch.cuda.Stream()):
        before = early_reads()
        with torch.cuda.stream(stream):
            assert [lagging().item() for _ in range(3)] == [3] * 3
        assert early_reads() > before


def test_a_late_write_is_seen(lagging):
    def add(x):
        x.add_(1)

    compiled = torch.compile(add, backend="aot_eager")
    for write in (add, lambda x: torch._foreach_add_([x], 1), compiled, compiled):
        loss = lagging()
        write(loss.data)
        assert loss.item() == 4
    assert (lagging() + 1).item() == 4


def test_the_read_still_waits_for_copies_and_events(lagging, gpu):
    pinned, x = torch.zeros(4).pin_memory(), torch.ones(4, device=gpu)
    loss = lagging()
    pinned.copy_(x, non_blocking=True)
    assert loss.item() == 3 and pinned.sum() == 4

    loss = lagging()
    x.copy_(pinned.fill_(2), non_blocking=True)
    loss.item()
    pinned.fill_(5)
    assert x.sum() == 8

    loss, event = lagging(), torch.cuda.Event()
    event.record()
    assert loss.item() == 3 and event.query()


def read_by_address(x):
    driver, seen, stream = ctypes.CDLL("libcuda.so.1"), ctypes.c_float(), ctypes.c_void_p()
    address = ctypes.c_uint64(x.data_ptr())
    driver.cuStreamCreate(ctypes.byref(stream), 1)
    driver.cuMemcpyDtoHAsync_v2(ctypes.byref(seen), address, ctypes.c_size_t(4), stream)
    driver.cuStreamSynchronize(stream)
    return seen.value


def read_on_side_stream(x):
    with torch.cuda.stream(torch.cuda.Stream()):
        return x.max().item()


def read_by_graph(x):
    graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    with torch.cuda.stream(side):
        graph.capture_begin()
        copy = x.clone()
        graph.capture_end()
        graph.replay()
        return copy[0].item()


def ask(_):
    return 7 * torch.cuda.current_stream().query()


@pytest.mark.parametrize("look", [read_by_address, read_on_side_stream, read_by_graph, ask])
def test_the_job_may_rely_on_the_read_as_a_wait(look, lagging, gpu):
    x, before = torch.zeros(4, device=gpu), early_reads()
    loss = lagging()
    x.fill_(7)
    loss.item()
    assert look(x) == 7 and early_reads() == before + 1


def test_the_debug_mode_for_waits_sees_it(lagging):
    loss = lagging()
    torch.cuda.set_sync_debug_mode("error")
    try:
        with pytest.raises(RuntimeError, match="synchronizing"):
            loss.item()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert torch.cuda.current_stream() == torch.cuda.default_stream()
