"""Runs the function that its argument names, and prints the result as JSON."""

import ctypes
import gc
import json
import os
import sys
import threading
import time

import dropcast
import torch
from torch import nn

machine = ctypes.CDLL(None)


def launches():
    return ctypes.c_int.in_dll(machine, "pretend_all_launches").value


def graph_nodes():
    return ctypes.c_size_t.in_dll(machine, "pretend_graph_nodes").value


def counts():
    return dropcast.report()["replay"]


def training():
    model = nn.Sequential(nn.Linear(64, 64), nn.GELU(), nn.Linear(64, 64), nn.LayerNorm(64)).cuda()
    optimizer = torch.optim.AdamW(model.parameters())

    def step(rows=64):
        loss = model(torch.randn(rows, 64, device="cuda")).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.tolist()  # an early read would differ from a read with replay off

    return step


def train():
    step = training()
    for _ in range(12):
        step()
    return counts()


def matched_by_step():
    step, found = training(), []
    for _ in range(8):
        before = counts()["matched_calls"], launches()
        step()
        found.append((counts()["matched_calls"] - before[0]) / (launches() - before[1]))
    return found


def known_kernel():
    """Gives a tensor, and a call that queues one launch on it."""
    x = torch.ones(64, dtype=torch.int32, device="cuda").neg_()
    torch.cuda.synchronize()
    return x, x.neg_


def launched_after(event):
    """How often, of many times, the launch had reached the GPU before the event and after it."""
    _, launch = known_kernel()
    early = late = 0
    for _ in range(20):
        before = launches()
        launch()
        early += launches() > before
        event()
        late += launches() > before
        torch.cuda.synchronize()
    return early, late


def events():
    def other():
        return torch.empty(8, device="cuda")

    def from_a_thread():
        thread = threading.Thread(target=torch.cuda.synchronize)
        thread.start()
        thread.join()

    return {
        "an address is taken": launched_after(lambda: other().data_ptr()),
        "a storage is taken": launched_after(lambda: other().untyped_storage()),
        "raw memory is taken": launched_after(lambda: torch.cuda.caching_allocator_alloc(8)),
        "an event": launched_after(lambda: torch.cuda.Event().record()),
        "a copy to the host": launched_after(lambda: other().cpu()),
        "an unknown function": launched_after(lambda: other().dot(other())),
        "the cache is emptied": launched_after(torch.cuda.empty_cache),
        "another thread waits": launched_after(from_a_thread),
    }


def exposed_memory():
    x, launch = known_kernel()
    x.data_ptr()
    before = launches()
    for _ in range(3):
        launch()
    return launches() - before


def left_alone():
    _, launch = known_kernel()
    for pause in (0, 0.2):  # the thread that launches falls asleep in the second
        time.sleep(pause)
        before = launches()
        launch()
        while launches() == before:  # the test's time limit ends this
            time.sleep(0.001)
    return True


def failing_launch():
    _, launch = known_kernel()
    os.environ["PRETEND_LAUNCHES_FAIL"] = "1"
    launch()
    try:
        torch.cuda.synchronize()
    except RuntimeError as error:
        return str(error)


def emptied():
    train()
    before = graph_nodes()
    torch.cuda.empty_cache()
    return before, graph_nodes()


def changing_lengths():
    step, found = training(), []
    for number in range(600):
        step(64 + number * 7 % 100)
        found.append(graph_nodes())
    return found[399], found[599], counts()


def beside_a_thread_that_waits():
    done = threading.Event()

    def wait():
        while not done.is_set():
            torch.cuda.synchronize()
            ctypes.CDLL("libcuda.so.1").cuCtxSynchronize()

    thread, step = threading.Thread(target=wait), training()
    thread.start()
    for rows in range(300):
        step(64 + rows // 2)
    done.set()
    thread.join()
    return True


def forked():
    train()
    _, launch = known_kernel()
    launch()
    if os.fork() == 0:
        sys.exit(counts()["matched_calls"] + int(torch.zeros(2).sum()))
    return os.wait()[1]


gc.disable()  # its timing would move addresses in the logs that are compared
dropcast.enable(torch.bfloat16, "cuda")
result = globals()[sys.argv[1]]()
assert ctypes.c_int.in_dll(machine, "pretend_faults").value == 0
print(json.dumps(result))
