"""Prints whether dropcast still knows of a graph's capture once another capture has ended."""

import sys

import dropcast
import torch
from common import batch


def is_window_open():
    """While any graph is being captured, it is closed on the streams outside it."""
    with torch.cuda.stream(torch.cuda.default_stream()):
        before = dropcast.report()["fusion"]["operators"]
        (x * 2).sin()
        return dropcast.report()["fusion"]["operators"] > before


x, choice = batch(0).repeat(64, 1, 1), torch.ones((), dtype=torch.bool).to(0)
graph, unseen, other_stream = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph(), torch.cuda.Stream()
if sys.argv[1] == "unseen":
    with torch.cuda.stream(other_stream):
        unseen.capture_begin(capture_error_mode="relaxed")
dropcast.enable("bf16")
with torch.cuda.stream(torch.cuda.Stream()):
    graph.capture_begin(capture_error_mode="relaxed")
    if sys.argv[1] == "unseen":
        with torch.cuda.stream(other_stream):
            unseen.capture_end()
    else:  # as torch.cond does
        graph.begin_capture_to_if_node(choice)
        graph.end_capture_to_conditional_node()
    print(is_window_open())
    graph.capture_end()
print(is_window_open())
