"""Prints which reads are early, and what makes the job wait for the rest afterwards."""

import ctypes
import json
import os
import threading
from pathlib import Path

import dropcast
import torch

dropcast.enable(torch.bfloat16, "cuda")
weight = torch.ones(64, 64, device="cuda", requires_grad=True)
pinned, side = torch.zeros(4).pin_memory(), torch.cuda.Stream()
exposed, other = torch.ones(4, device="cuda"), torch.ones(4, device="cuda")
exposed.data_ptr()
norm = torch.nn.BatchNorm1d(1).cuda()


def is_early(between, read=lambda loss: loss):
    loss = (weight @ weight).square().mean()
    (loss / 2).backward()
    between(loss)
    before = dropcast.report()["replay"]["early_reads"]
    read(loss).item()
    return dropcast.report()["replay"]["early_reads"] > before


def on_side_stream():
    with torch.cuda.stream(side):
        other.neg()


def in_a_thread(function):
    thread = threading.Thread(target=function)
    thread.start()
    thread.join()


def write_unseen(loss):
    with torch._C._DisableAutocast():
        loss.data.add_(1)


def settles(afterwards):
    def waits():
        ctypes.CDLL(None).fflush(None)
        return Path(os.environ["PRETEND_LOG"]).read_text().count("wait for the host's event")

    assert is_early(lambda _: None)
    before = waits()
    afterwards()
    return waits() > before


is_early(lambda _: None)
early = {
    "nothing": is_early(lambda _: None),
    "an update": is_early(lambda _: torch.optim.Adam([weight]).step()),
    "an earlier read": is_early(lambda loss: loss.item()),
    "an alias": is_early(lambda _: None, torch.Tensor.detach),
}
late = {
    "a write": is_early(lambda loss: loss.data.add_(1)),
    "an unseen write": is_early(write_unseen),
    "a new scalar": is_early(lambda _: None, lambda loss: loss * 2),
    "a part of a tensor": is_early(lambda _: None, lambda _: other[0]),
    "a statistic": is_early(lambda _: norm(other[:, None]), lambda _: norm.running_mean),
    "a copy to the host": is_early(lambda _: pinned.copy_(other, non_blocking=True)),
    "a copy from the host": is_early(lambda _: other.copy_(pinned, non_blocking=True)),
    "a thread's copy": is_early(
        lambda _: in_a_thread(lambda: pinned.copy_(other, non_blocking=True))
    ),
    "an event": is_early(lambda _: torch.cuda.Event().record()),
    "exposed memory": is_early(lambda _: exposed.add_(1)),
    "an address": is_early(lambda _: other.neg().data_ptr()),
}
settled = {
    "a question": settles(torch.cuda.current_stream().query),
    "another stream": settles(on_side_stream),
    "another GPU": settles(lambda: torch.ones(4, device="cuda:1")),
    "an address": settles(lambda: other.neg().data_ptr()),
}
owed = {
    "more work": settles(other.neg),
    "a copy": settles(lambda: other.copy_(pinned, non_blocking=True)),
}
print(json.dumps([early, late, settled, owed]))
