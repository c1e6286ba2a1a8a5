"""Whatever dropcast caches or replaces, side streams and CUDA graphs cannot tell."""

import dropcast
import pytest
import torch
import torch.nn.functional as F
from fusion import counting, fusing, materialize
from layer_support import features, residual_network
from support import (
    BF16,
    FP16,
    FP32,
    ON_GPU,
    both_ways,
    enabled,
    error,
    gradients,
    lowered,
    output_of,
    run_preloaded,
)
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")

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
        F.linear(*torch.ones(2, 8, 8, device="cuda"))  # makes cuBLAS's handle and workspace
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        result = action()
    return graph, result


def test_a_write_on_a_side_stream_frees_no_backing_that_it_reads(on_gpu):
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


def test_what_a_side_stream_wrote_to_is_not_reused_while_its_own_stream_reads(on_gpu):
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


def test_a_side_stream_fuses_and_keeps_its_order(on_gpu):
    side, x = torch.cuda.Stream(), torch.zeros(64, 256, device=on_gpu)
    for value in range(3):
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side), counting("launches") as launches:
            torch.cuda._sleep(LONG_WAIT)
            y = (x.fill_(value) * 2 + 1).abs().neg()
        torch.cuda.current_stream().wait_stream(side)
        assert launches() == 1 and (y == -2 * value - 1).all()


READS = {
    "operator": lambda y: y * 1,
    "ATen": lambda y: y.flip(0).flip(0),
    "memory": lambda y: materialize(y).clone(),
    "layer": lambda y: F.linear(y, torch.eye(y.shape[-1], device=y.device)),
}


@pytest.mark.parametrize("read", READS)
@pytest.mark.parametrize("first", ["own", "side"])
@torch.no_grad()
def test_a_backed_tensor_outlives_an_event_and_is_read_on_two_streams(first, read, on_gpu):
    own, side = torch.cuda.current_stream(), torch.cuda.Stream()
    late, early = (own, side) if first == "own" else (side, own)
    for _ in range(3):
        x = torch.randn(16, 8, 32, 32, device=on_gpu)
        y, got = F.conv2d(x, torch.eye(8, device=on_gpu)[..., None, None]), []
        side.wait_event(own.record_event())
        assert dropcast.stored_as(y) == BF16
        # The stream that asks first is the last to get there.
        for stream in (late, early):
            with torch.cuda.stream(stream):
                torch.cuda._sleep(LONG_WAIT if stream == late else 0)
                got.append(materialize(READS[read](y)))
                scribbles(y.shape, BF16)
        torch.cuda.synchronize()
        assert all(torch.equal(each, x.bfloat16()) for each in got)


@torch.no_grad()
def test_a_graph_fuses_dropout_and_draws_atens_masks_in_each_replay(gpu):
    x = torch.randn(64, 256, device=gpu)

    def block():
        first = F.dropout(x * 2, 0.3)
        return first, torch.rand_like(x), F.dropout(first + 1, 0.5) * 2

    def replays(level):
        with fusing(gpu, level):
            block()[-1].cpu()
            with counting("operators") as recorded:
                graph, results = captured(block)
                assert (recorded() >= 5) == (level == "on")
            torch.manual_seed(1)
            found = []
            for _ in range(3):
                graph.replay()
                found.append([each.cpu() for each in (*results, F.dropout(x))])
            return found

    want, got = replays("off"), replays("on")
    torch.testing.assert_close(got, want, rtol=0, atol=0)
    assert not torch.equal(got[0][0], got[1][0])


@torch.no_grad()
def test_memory_comes_from_the_pool_in_force_at_the_tensors_line(on_gpu):
    layer, x = nn.Linear(256, 256, device=on_gpu), torch.randn(64, 256, device=on_gpu)
    pool, before = torch.cuda.MemPool(), [layer(x), x.sin()]
    with torch.cuda.use_mem_pool(pool):
        inside = [layer(x), x.sin()]
        addresses = [each.data_ptr() for each in before]
    addresses += [each.data_ptr() for each in inside]
    spans = [(each["address"], each["total_size"]) for each in pool.snapshot()]
    in_pool = [any(0 <= each - start < size for start, size in spans) for each in addresses]
    assert in_pool == [False, False, True, True] and all(map(torch.equal, inside, before))
    del inside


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
def test_a_graph_keeps_the_memory_of_its_backed_inputs_and_outputs(on_gpu):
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


def test_a_residual_sum_outgrows_fp16_in_a_replay(gpu):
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

    for want, got in zip(*both_ways(program, gpu, FP16), strict=True):
        assert error(got, want) < 0.005


@torch.no_grad()
def test_a_graph_may_write_to_a_layers_result(on_gpu):
    x, bias = lowered(on_gpu, 8, 8), torch.full((8,), 1000.0, device=on_gpu)
    graph, output = captured(lambda: F.linear(x, 2 * torch.eye(8, device=on_gpu)).add_(bias))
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
        assert (output == 2 * value).all()


@torch.no_grad()
def test_a_graphs_input_may_be_backed_channels_last(on_gpu):
    y = features(on_gpu)
    assert dropcast.stored_as(y) == BF16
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
    want = model(x)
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
