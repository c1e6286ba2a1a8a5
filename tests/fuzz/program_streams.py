"""Side streams and CUDA graphs for random programs, and their meaning where there are none."""

import contextlib
import functools
import types

import torch

DELAY_CYCLES = 2_000_000


@functools.cache
def stream(index):
    return torch.cuda.Stream()


class Imitated:
    """Runs everything in order. A replay computes again, from and into the same memory."""

    def __init__(self, names):
        self.names, self.replays, self.held = names, [], []

    def aside(self, index):
        return contextlib.nullcontext()

    @torch.no_grad()
    def captured(self, function):
        result = function()
        used = {name: self.names.get(name) for name in function.__code__.co_names}
        fixed = {name: t.data for name, t in used.items() if isinstance(t, torch.Tensor)}
        again, memory = types.FunctionType(function.__code__, self.names | fixed), result.data
        self.replays.append(lambda: memory.copy_(again()))
        return result

    @torch.no_grad()
    def replay(self):
        for each in self.replays:
            each()


class Real(Imitated):
    def hold_tensors(self):
        """A correct program frees no tensor that another stream or a graph still uses."""
        self.held += [t for t in self.names.values() if isinstance(t, torch.Tensor)]

    @contextlib.contextmanager
    def aside(self, index):
        """Runs late on a side stream, while the main one scribbles on all free memory."""
        self.hold_tensors()
        side, width = stream(index), self.names["n"]
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            torch.cuda._sleep(DELAY_CYCLES)
            yield
        sizes = [width * width * 2, width * width * 4] * 8
        scribbles = [torch.full((size,), 99, dtype=torch.uint8, device="cuda") for size in sizes]
        torch.cuda.current_stream().wait_stream(side)
        assert (torch.cat(scribbles) == 99).all(), "the side stream wrote to freed memory"

    @torch.no_grad()
    def captured(self, function):
        graph, side = torch.cuda.CUDAGraph(), stream("capture")
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            square = torch.ones(8, 8, device="cuda")
            torch.conv1d(square.addmm(square, square), square[..., None])  # makes their handles
            graph.capture_begin()
            try:
                result = function()
            finally:
                graph.capture_end()
        torch.cuda.current_stream().wait_stream(side)
        used = (self.names.get(name) for name in function.__code__.co_names)
        self.held += [t.untyped_storage() for t in (result, *used) if isinstance(t, torch.Tensor)]
        self.replays.append(graph.replay)
        graph.replay()
        return result
