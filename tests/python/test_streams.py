"""Whatever dropcast caches or replaces, side streams and CUDA graphs cannot tell."""

import pytest
import torch
import torch.nn.functional as F
from support import (
    BF16,
    FP16,
    FP32,
    ON_GPU,
    both_outputs,
    both_ways,
    enabled,
    error,
    gradients,
    lowered,
    output_of,
    run_preloaded,
)
from test_growth import LARGEST, SHAPE, at_the_limit, residual_network
from test_layout import features, is_auto_channels_last
from torch import nn

LONG_WAIT = 50_000_000  # cycles


@pytest.fixture
def on_gpu(gpu):
    with enabled(gpu):
        yield gpu


def scribbles(shape, dtype):
    """They take the memory that the current stream has free."""
    return [torch.full(shape, 7.0, dtype=dtype, device="cuda") for _ in range(64)]


def captured(action):
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        lowered("cuda", 8, 8)  # makes cuBLAS's handle and workspace
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        result = action()
    return graph, result


def test_widening_on_a_side_stream_frees_nothing_that_it_reads(on_gpu):
    side = torch.cuda.Stream()
    for _ in range(3):
        total, term = lowered(on_gpu, 64, 256), torch.randn(64, 256, device=on_gpu)
        want = total + term
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            torch.cuda._sleep(LONG_WAIT)
            total += term
        others = scribbles((64, 256), BF16)
        torch.cuda.current_stream().wait_stream(side)
        assert torch.equal(total, want) and (torch.stack(others) == 7).all()


def test_what_a_side_stream_widened_is_not_reused_while_its_own_stream_reads(on_gpu):
    home, side = torch.cuda.Stream(), torch.cuda.Stream()
    for _ in range(3):
        with torch.cuda.stream(home):
            total, term = lowered(on_gpu, 64, 256), torch.randn(64, 256, device=on_gpu)
            want = total + term
        side.wait_stream(home)
        with torch.cuda.stream(side):
            total += term
        home.wait_stream(side)
        with torch.cuda.stream(home):
            torch.cuda._sleep(LONG_WAIT)
            got = total.clone()
            del total
        with torch.cuda.stream(side):
            scribbles((64, 256), FP32)
        torch.cuda.synchronize()
        assert torch.equal(got, want)


def test_a_residual_sum_outgrows_fp16_on_a_side_stream(gpu):
    side = torch.cuda.Stream()
    with enabled(gpu, FP16):
        for _ in range(3):
            total, term = at_the_limit(gpu), at_the_limit(gpu)
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                torch.cuda._sleep(LONG_WAIT)
                for _ in range(7):
                    total.add_(term).relu_()
            others = scribbles(SHAPE, FP16)
            torch.cuda.current_stream().wait_stream(side)
            assert error(total, torch.full(SHAPE, 8.0 * LARGEST)) < 0.001
            assert (torch.stack(others) == 7).all()


def test_an_assignment_waits_for_the_stream_that_is_still_computing(on_gpu):
    side, module = torch.cuda.Stream(), nn.Module()
    for value in range(3):
        with torch.cuda.stream(side):
            x = lowered(on_gpu, 64, 256)
            torch.cuda._sleep(LONG_WAIT)
            x.fill_(value)
        module.register_buffer("bank", x)
        torch.cuda.current_stream().wait_stream(side)
        assert x.dtype == FP32 and (x == value).all()


@torch.no_grad()
def test_a_stream_that_waited_before_a_restore_waits_for_it_too(on_gpu):
    for scale in (2, 3, 4):
        want, y, side = (
            features(on_gpu).flatten() * scale,
            features(on_gpu) * scale,
            torch.cuda.Stream(),
        )
        side.wait_stream(torch.cuda.current_stream())
        torch.cuda._sleep(LONG_WAIT)
        flat = y.view(-1)
        with torch.cuda.stream(side):
            got = flat.clone()
        torch.cuda.synchronize()
        assert torch.equal(got, want)


@pytest.mark.parametrize("needs_grad", [False, True])
def test_a_graphs_output_feeds_eager_layers(needs_grad, on_gpu):
    norm, x = nn.LayerNorm(256).cuda().requires_grad_(needs_grad), torch.randn(64, 256).cuda()
    heads, (graph, output) = [nn.Linear(256, 8).cuda() for _ in range(3)], captured(lambda: norm(x))
    results = []
    for head in heads:
        x.normal_()
        graph.replay()
        results.append(head(output))
        assert error(results[-1], head(norm(x))) < 0.01


def test_a_graphs_output_is_a_weight(gpu):
    source, x = torch.randn(256, 256, device=gpu), torch.randn(64, 256, device=gpu)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):  # which dropcast does not see
        weight = source * 2
    with enabled(gpu):
        for _ in range(3):
            source.normal_()
            graph.replay()
            assert torch.equal(F.linear(x, weight), F.linear(x, source * 2))


@torch.no_grad()
def test_a_graph_keeps_the_memory_of_its_lowered_inputs_and_outputs(on_gpu):
    x, wide = lowered(on_gpu, 8, 8), torch.zeros(8, 8, device=on_gpu)
    graph, output = captured(lambda: x * 2)
    for value in range(3):
        x.fill_(value).add_(wide)
        graph.replay()
        assert (output.add_(wide) == 2 * value).all()


@torch.no_grad()
def test_replays_keep_a_running_sum(on_gpu):
    total, term = lowered(on_gpu, 8, 8) * 0, lowered(on_gpu, 8, 8) * 0 + 1
    graph, _ = captured(lambda: total.add_(term))
    for _ in range(500):
        graph.replay()
    assert (total == 500).all()


@torch.no_grad()
def test_replays_keep_a_moving_average(on_gpu):
    average, term = lowered(on_gpu, 8, 8) * 0, lowered(on_gpu, 8, 8) * 0 + 1
    graph, _ = captured(lambda: average.mul_(0.999).add_(term, alpha=0.001))
    for _ in range(1000):
        graph.replay()
    assert error(average, torch.full((8, 8), 1 - 0.999**1000)) < 0.001


@torch.no_grad()
def test_replays_scale_a_tensor_past_fp16s_range(gpu):
    with enabled(gpu, FP16):
        x = at_the_limit(gpu)
        graph, _ = captured(lambda: x.mul_(2))
        for _ in range(10):
            graph.replay()
        assert torch.equal(x.cpu(), torch.full(SHAPE, 1024.0 * LARGEST))


@both_outputs
def test_a_residual_sum_outgrows_fp16_in_a_replay(gpu, outputs):
    def program():
        (blocks, loss_of), x = residual_network(gpu), torch.ones(4, 8, 32, 32, device=gpu)
        side, graph, found = torch.cuda.Stream(), torch.cuda.CUDAGraph(), []
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            loss_of(x).backward()
        torch.cuda.current_stream().wait_stream(side)
        blocks.zero_grad()
        with torch.cuda.graph(graph, stream=side):
            (loss := loss_of(x)).backward()
        for size in (1.2e4, 3.0):
            x.fill_(size)
            graph.replay()
            found += [loss.detach().clone(), gradients(blocks)]
        return found

    for want, got in zip(*both_ways(program, gpu, FP16, outputs), strict=True):
        assert error(got, want) < 0.005


@torch.no_grad()
def test_a_tensor_may_be_widened_inside_the_graph_that_made_it(on_gpu):
    x, bias = lowered(on_gpu, 8, 8), torch.full((8,), 1000.0, device=on_gpu)
    graph, output = captured(lambda: (x * 2).add_(bias))
    for value in range(3):
        x.fill_(value / 8)
        graph.replay()
        assert (output == 1000 + value / 4).all()


@torch.no_grad()
def test_each_replay_scales_the_copy_that_it_made(on_gpu):
    x = lowered(on_gpu, 8, 8)
    graph, output = captured(lambda: x.t().reshape(-1).mul_(2))
    for value in range(3):
        x.fill_(value)
        graph.replay()
        assert output.dtype == BF16 and (output == 2 * value).all()


@torch.no_grad()
def test_a_graphs_input_may_be_auto_channels_last(on_gpu):
    y = features(on_gpu)
    assert is_auto_channels_last(y)
    graph, output = captured(lambda: y.view(16, -1) * 2)
    for _ in range(2):
        graph.replay()
        assert torch.equal(output, y.flatten(1) * 2)
        y.normal_()


BENCHMARK_THEN_CAPTURE = """
import torch
from torch import nn
torch.backends.cudnn.benchmark = True
model = nn.Sequential(nn.Conv2d(16, 32, 3), nn.Tanh(), nn.Conv2d(32, 32, 3)).cuda()
x = torch.randn(4, 16, 32, 32, device="cuda")
with torch.no_grad():
    want = model(x).float()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        got = model(x)
graph.replay()
print(bool((got - want).norm() < 0.02 * want.norm()), torch.backends.cudnn.benchmark)
"""


def test_a_model_that_cudnn_has_timed_can_be_captured(gpu):
    assert output_of(run_preloaded(BENCHMARK_THEN_CAPTURE, **ON_GPU)) == "True True"


def test_a_weight_that_cupy_holds_is_not_cached(on_gpu):
    cupy = pytest.importorskip("cupy")
    layer, x = nn.Linear(8, 8, bias=False).cuda(), torch.ones(8, device=on_gpu)
    alias = cupy.asarray(layer.weight.detach())
    for value in range(3):
        alias.fill(value)
        assert (layer(x) == 8 * value).all()
