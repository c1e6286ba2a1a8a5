"""What dropcast pads, reroutes or sorts keeps its order on other streams and in graphs."""

import pytest
import torch
import torch.nn.functional as F
from fusion import fusing
from support import error
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")


class Block(nn.Module):
    """Takes images of 8 channels."""

    def __init__(self):
        super().__init__()
        self.convolution, self.norm = nn.Conv2d(8, 64, 1), nn.GroupNorm(4, 64)
        self.odd = nn.Linear(64, 1001)
        self.bias = nn.Parameter(torch.randn(256, 256, 2))
        self.register_buffer("neighbours", torch.randint(4096, (9000,)))

    def forward(self, images):
        features = F.silu(self.norm(self.convolution(images)))
        features = F.interpolate(F.avg_pool2d(features, 4), scale_factor=2, mode="bilinear")
        heads = features.view(-1, 2, 32, 256).mT
        mixed = F.scaled_dot_product_attention(heads, heads, heads, self.bias.permute(2, 0, 1))
        rows = mixed.reshape(4096, 64).float()
        rows = rows.index_add(0, self.neighbours.flip(0), rows[self.neighbours] * 0.5)
        return self.odd(rows).mean(0)

    def results(self, images):
        means = self(images)
        return means.detach(), *torch.autograd.grad(means.square().mean(), list(self.parameters()))


def block_and_batches(device):
    block, batches = Block().to(device), torch.randn(3, 16, 8, 32, 32, device=device)
    return block, batches, [block.results(images) for images in batches]


def assert_close(got, want):
    assert all(error(mine, theirs) < 0.05 for mine, theirs in zip(got, want, strict=True))


def test_on_the_default_stream(dtype, device):
    block, batches, wanted = block_and_batches(device)
    with fusing(device, dtype=dtype):
        for images, want in zip(batches, wanted, strict=True):
            assert_close(block.results(images), want)


def test_on_streams_that_take_turns(gpu):
    block, batches, wanted = block_and_batches(gpu)
    images, results = torch.empty_like(batches[0]), []
    streams = torch.cuda.default_stream(), torch.cuda.Stream()
    with fusing(gpu):
        for turn, batch in enumerate(batches):
            streams[turn % 2].wait_stream(streams[1 - turn % 2])
            with torch.cuda.stream(streams[turn % 2]):
                torch.cuda._sleep(20_000_000)
                results.append(block.results(images.copy_(batch)))
        torch.cuda.synchronize()
    for got, want in zip(results, wanted, strict=True):
        assert_close(got, want)


@pytest.mark.parametrize("is_mixed", [False, True], ids=["replays alone", "between eager steps"])
def test_across_replays(is_mixed, gpu):
    block, batches, wanted = block_and_batches(gpu)
    graph, images = torch.cuda.CUDAGraph(), batches[0].clone()
    with fusing(gpu):
        block.results(images)
        with torch.cuda.graph(graph):
            replayed = block.results(images)
        for turn, (batch, want) in enumerate(zip(batches, wanted, strict=True)):
            eager = block.results(images) if is_mixed and turn > 0 else None
            images.copy_(batch)
            graph.replay()
            assert_close(replayed, want)
            if eager:
                assert_close(eager, wanted[turn - 1])
