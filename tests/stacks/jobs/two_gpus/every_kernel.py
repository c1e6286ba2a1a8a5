"""Runs each kind of hand-written kernel on cuda:1: from a new thread, in another context of that
GPU, or during a capture. It prints the faults, the launches on each GPU and the products."""

import ctypes
import sys
from concurrent.futures import ThreadPoolExecutor

import dropcast
import torch
import torch.nn.functional as F
from common import Block, batch, counts, faults
from torch import nn


def work():
    F.cross_entropy(block(tokens).flatten(0, 1), labels).backward()
    block.up(tokens).log_softmax(-1).sum().backward()
    for training in (True, False):
        images.train(training)(
            block.up(tokens).view(8, 4, 8, 512).permute(0, 3, 1, 2)
        ).sum().backward()
    with torch.backends.cudnn.flags(enabled=True):  # which a short sequence never reaches
        lstm(tokens[:4])[0].sum().backward()
    wide(square).sum().backward()


def in_a_new_thread():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(work).result()


def in_another_context():
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    driver.cuCtxCreate_v4(ctypes.byref(context), None, 0, 1)
    with torch.autograd.set_multithreading_enabled(False):
        work()


def in_a_capture():
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.device(1), torch.cuda.stream(torch.cuda.Stream()):
        graph.capture_begin()
        work()
        graph.capture_end()


block, lstm, wide = Block().to(1), nn.LSTM(128, 128).to(1), nn.Linear(4096, 4096).to(1)
images = nn.Sequential(nn.BatchNorm2d(512), nn.MaxPool2d(2)).to(1)
tokens, labels = batch(1), torch.zeros(256, dtype=torch.long).to(1)
square = torch.ones(4096, 4096).to(1)
dropcast.enable(sys.argv[2], outputs="lowered")
globals()[sys.argv[1]]()
torch.ops.dropcast.unscale([tokens] * 9, [tokens] * 9, 2.0)
print(faults(), *counts("launches"), counts("products")[1], dropcast.report()["fused_kernel_calls"])
