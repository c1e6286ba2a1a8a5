"""The guard keeps the same digits under torch.compile as without it, and does so unseen."""

import copy
import ctypes
import gc
import json
import sys
import weakref

import dropcast
import pytest
import torch
import torch.nn.functional as F
from rules import ruled
from support import enabled, error, gradients, is_rounded, mlp, output_of
from support import run as run_process
from torch import nn
from torch._dynamo.backends.debugging import aot_eager
from torch.nn.attention.flex_attention import flex_attention
from torch.profiler import ProfilerActivity, profile
from torch.utils.checkpoint import checkpoint

OFFSET = 300


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


class Backend:
    """aot_eager, which keeps the code of each graph that it gets."""

    def __init__(self):
        self.graphs = []

    def __call__(self, graph, examples):
        self.graphs.append(graph.code)
        return aot_eager(graph, examples)


def compiled(function, backend="aot_eager", **options):
    return torch.compile(function, backend=backend, **{"fullgraph": True} | options)


def head(device, offset=OFFSET):
    layer = nn.Linear(32, 32).to(device)
    layer.bias.data += offset
    return layer


def rows(device, *shape):
    return torch.randn(*shape or [8], 32, device=device)


def assert_keeps_digits(got, want):
    """bf16 would leave an error of about 1."""
    assert error(got - OFFSET, want - OFFSET) < 0.01


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_head_takes_the_first_rung_in_one_compile(device, dynamic):
    layer, backend = head(device), Backend()
    run = compiled(layer, backend, dynamic=dynamic)
    for size in (5, 7, 9) if dynamic else (5, 5, 5):
        x = rows(device, 3, size).requires_grad_()
        want = layer(x)
        seed = torch.randn_like(want)
        wanted = torch.autograd.grad(want, [x, *layer.parameters()], seed)
        with enabled(device):
            got = run(x)
            found = torch.autograd.grad(got, [x, *layer.parameters()], seed)
        assert 1e-4 < error(got - OFFSET, want - OFFSET) < 0.01  # the operands are still rounded
        assert all(1e-4 < each < 0.01 for each in map(error, found, wanted))
    assert len(backend.graphs) == 1


def test_inductor_keeps_two_terms_apart_and_its_cache_keeps_marks_apart(
    device, tmp_path, monkeypatch
):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("torch._inductor.config.cpp.vec_isa_ok", False)  # spares a slow probe
    plain, far = (nn.Linear(2048, 2048, bias=False).to(device) for _ in range(2))
    far.weight.data += 1
    x = torch.randn(768, 2048, device=device) + 1
    want = far(x)
    centre = want.mean(-1, keepdim=True)
    hits = torch._dynamo.utils.counters["aot_autograd"]
    before = hits["autograd_cache_hit"]
    with enabled(device), torch.inference_mode():
        for layer in (plain, far, far):
            torch.compiler.reset()
            got = compiled(layer, "inductor")(x)
            assert is_rounded(got) == (layer is plain)
    assert error(got - centre, want - centre) < 0.01 and hits["autograd_cache_hit"] == before + 1
    assert "two-term operands" in [move["to"] for move in dropcast.report()["moved_by_guard"]]


def test_an_ordinary_model_keeps_its_graph(device):
    model, x, backend = mlp(device), torch.randn(8, 16, device=device), Backend()
    compiled(model, backend)(x)
    torch.compiler.reset()
    with enabled(device):
        run, before = compiled(model, backend), dropcast.report()["cache"]
        assert all(is_rounded(run(x)) for _ in range(4))
        assert dropcast.report()["cache"] == before
    assert backend.graphs == backend.graphs[:1] * 2


def choose(scores):
    return scores.sigmoid().topk(8).indices.sort().values


def break_and_choose(scores):
    torch._dynamo.graph_break()
    return choose(scores)


ROUTES = {
    "whole": lambda router: compiled(lambda x: choose(router(x))),
    "only the layer": lambda router: lambda x, run=compiled(router): choose(run(x)),  # noqa: B008
    "only the choice": lambda router: lambda x, run=compiled(choose): run(router(x)),  # noqa: B008
    "two graphs": lambda router: compiled(lambda x: break_and_choose(router(x)), fullgraph=False),
}


@pytest.mark.parametrize("name", ROUTES)
def test_a_router_chooses_as_in_fp32_from_its_first_call(device, name):
    router, batches = nn.Linear(64, 64).to(device), torch.randn(3, 512, 64, device=device)
    want = [choose(router(x)) for x in batches]
    with enabled(device):
        got = list(map(ROUTES[name](router), batches))
    assert all(map(torch.equal, got, want))


def test_a_phase_a_convolution_and_a_product_with_no_parameter(device):
    layer, convolution = head(device, 0), nn.Conv1d(32, 32, 1).to(device)
    convolution.bias.data += OFFSET
    far = head(device, 12)

    def program(x):
        scores = (keys := far(x)) @ keys.roll(1, 0).mT
        return (100 * layer(x)).cos(), convolution(x) - OFFSET, scores, keys

    x = rows(device, 2, 32)
    want = program(x)
    with enabled(device), torch.no_grad():
        *got, scores, keys = compiled(program)(x)
    assert max(map(error, got, want)) < 0.01 and error(scores, keys @ keys.roll(1, 0).mT) < 1e-5


@pytest.mark.parametrize("dynamic", [False, True])
def test_modules_that_share_a_graph_have_their_own_rungs(device, dynamic):
    layers, backend = [head(device, offset) for offset in (0, OFFSET, 0, OFFSET)], Backend()
    run = compiled(lambda layer, x: layer(x), backend, dynamic=dynamic)
    for size in (8, 9, 10) if dynamic else (8, 8, 8):
        x = rows(device, size)
        with enabled(device):
            results = [run(layer, x) for layer in layers]
            results[1].sum().backward()
        assert list(map(is_rounded, results)) == [True, False, True, False]
        assert_keeps_digits(results[3], layers[3](x))
    assert len(backend.graphs) == 2


def test_a_later_graph_serves_only_the_sizes_that_its_backend_assumed(casting):
    def backend(graph, examples):
        """Its second graph is for one size."""
        if not graphs:
            graphs.append(graph)
            return aot_eager(graph, examples)
        size = int(next(each for each in examples if isinstance(each, torch.SymInt)))
        run = aot_eager(graph, examples)
        return lambda *args: [run(*args)[0][:size]]

    graphs, plain, far = [], head(casting, 0), head(casting)
    run = compiled(lambda layer, x: layer(x), backend, dynamic=True)
    run(plain, rows(casting, 8))
    for size in (8, 9):
        result = run(far, rows(casting, size))
        assert len(result) == size and not is_rounded(result)


def test_a_layer_that_drifts_moves_at_a_later_check(casting):
    layer, x = head(casting, 0), rows(casting)
    run = compiled(layer)
    assert all(is_rounded(run(x)) for _ in range(5))
    layer.bias.data += OFFSET
    assert [is_rounded(run(x)) for _ in range(6, 18)] == [True] * 10 + [False] * 2


def test_steady_steps_are_not_checked_though_each_feeds_the_next(casting):
    step, state, checks = compiled(head(casting, 0)), rows(casting), []
    for _ in range(8):
        with profile(activities=[ProfilerActivity.CPU]) as profiled, torch.no_grad():
            state = step(state)
        checks.append(sum(event.name == "dropcast::guard" for event in profiled.events()))
    assert checks == [1, 1, 0, 1, 0, 0, 0, 0]


@torch.no_grad()
def test_a_choice_does_not_bring_back_results_that_a_replay_has_overwritten():
    def replaying(graph, examples):
        def replay(*args):
            (result,) = function(*args)
            ctypes.memmove(memory.data_ptr(), result.data_ptr(), memory.nbytes)
            return [memory]

        function = aot_eager(graph, examples)
        return replay

    router, batches = nn.Linear(64, 64), torch.randn(3, 512, 64)
    want, memory = router(batches), torch.empty(512, 64)
    with enabled("cpu"):
        route = compiled(router, replaying)
        for x in batches:
            scores = route(x)
        scores.topk(8)
    assert error(scores, want[-1]) < 0.01


@torch.no_grad()
def test_inductors_cuda_graphs(gpu):
    router, batches = nn.Linear(64, 64).to(gpu), torch.randn(6, 512, 64, device=gpu)
    want = [choose(router(x)) for x in batches]
    with enabled(gpu):
        route = compiled(router, "inductor", mode="reduce-overhead")
        got = [choose(route(x)) for x in batches]
    assert all(map(torch.equal, got, want))


@torch.no_grad()
def test_a_capture_keeps_the_marks_of_its_warm_up(gpu):
    router, x, backend = nn.Linear(64, 64).to(gpu), torch.randn(512, 64, device=gpu), Backend()
    want = router(x)
    with enabled(gpu):
        route = compiled(router, backend)
        choose(route(x))
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            scores = route(x)
        graph.replay()
    assert len(backend.graphs) == 1 and error(scores, want) < 0.01


def test_a_rung_from_eager_calls_holds(casting):
    early, late, x = head(casting), head(casting, 0), rows(casting)
    run = compiled(lambda x: (early(x), late(x)))
    early(x)
    early.bias.data -= OFFSET
    assert [[*map(is_rounded, run(x))] for _ in range(2)] == [[False, True]] * 2
    late.bias.data += OFFSET
    late(x)
    late.bias.data -= OFFSET
    assert not is_rounded(run(x)[1])


@pytest.mark.parametrize("where", ["inside", "outside", "reentrant"])
def test_checkpoints(device, where):
    first, second, x = head(device, 0), head(device), rows(device).requires_grad_()

    def block(layer, x):
        return (layer(x) - layer.bias.detach()).sin()

    def saved(function):
        return lambda layer, x: checkpoint(function, layer, x, use_reentrant=where == "reentrant")

    def step(run):
        second.zero_grad()
        (result := run(second, run(first, x))).sum().backward()
        return result, gradients(second)

    want = step(block)
    with enabled(device):
        run = compiled(saved(block)) if where == "inside" else saved(compiled(block))
        assert (
            max(error(*pair) for _ in range(2) for pair in zip(step(run), want, strict=True)) < 0.02
        )


def test_marks_wait_for_a_checkpoint_that_has_yet_to_recompute(casting):
    layer, x = head(casting, 0), rows(casting, 32).requires_grad_()
    run = compiled(lambda x: layer(x).sin())
    want = torch.autograd.grad(run(x).sum(), x)
    first = checkpoint(run, x, use_reentrant=False)
    checkpoint(run, x + OFFSET, use_reentrant=False)
    assert torch.equal(*torch.autograd.grad(first.sum(), x), *want)


def test_the_job_cannot_tell_that_its_graph_is_checked(device):
    def program():
        torch.manual_seed(0)
        torch.compiler.reset()
        norm, layer = nn.BatchNorm1d(32).to(device), head(device)
        cache, hidden, x = torch.zeros(2, 8, 32, device=device), rows(device), rows(device)

        def step(x):
            cache[0].add_(x)
            hidden.data.mul_(2)
            torch.vmap(torch.Tensor.add_)(cache[1], x)
            return layer(F.dropout(norm(x)) + cache[0])

        run = compiled(step)
        results = torch.stack([run(x) for _ in range(2)])
        state = [cache, hidden, *norm.buffers(), torch.rand(4, device=device)]
        return results, state, [each._version for each in state]

    want, *untouched = program()
    with enabled(device):
        got, *state = program()
    assert_keeps_digits(got, want)
    torch.testing.assert_close(state, untouched)


calls = []


@torch.library.custom_op("compiled_guard::counted", mutates_args=())
def counted(x: torch.Tensor) -> torch.Tensor:
    calls.append(None)
    return x.clone()


counted.register_fake(torch.empty_like)


def test_a_custom_operator_runs_once_and_the_layers_after_it_are_guarded(device):
    layer, x = head(device), rows(device)

    def program(x):
        with torch.autocast(device, enabled=False):
            x = counted(x)
        return layer(x)

    calls.clear()
    with enabled(device):
        run = compiled(program)
        results = [run(x) for _ in range(3)]
        assert is_rounded(head(device, 0)(x))  # no scope has been left open
    assert len(calls) == 3
    assert_keeps_digits(torch.stack(results), layer(x).expand(3, -1, -1))


@pytest.mark.parametrize(("tokens", "is_checked"), [(128, True), (32768, False)])
@torch.no_grad()
def test_flex_attention_runs_uncompiled_only_if_its_scores_are_few(casting, tokens, is_checked):
    def only_notes(graph, examples):
        graphs.append(graph.code)
        return lambda *args: [x]

    graphs, layer, x = [], head(casting), rows(casting, 1, 1, tokens)
    compiled(lambda x: layer(flex_attention(x, x, x)), only_notes)(x)
    assert ("on_rung" in graphs[0]) == is_checked


def test_a_closure_of_an_optimizer_is_guarded(device):
    layer, x, results = head(device), rows(device), []
    want, run = layer(x), compiled(layer)
    with enabled(device):
        torch.optim.SGD(layer.parameters(), 0).step(lambda: results.append(run(x)))
    assert_keeps_digits(results[0], want)


@pytest.mark.parametrize(
    "rule", ["linear=lower", "class:Linear=lower", "module:0=lower", "test_compiled_guard.py=lower"]
)
def test_a_rule_goes_before_the_guard(casting, rule):
    with ruled(rule):
        assert is_rounded(compiled(nn.Sequential(head(casting)))(rows(casting)))


def test_export_gets_no_marks(casting):
    layer, x = head(casting), rows(casting)
    compiled(layer)(x)
    program = torch.export.export(layer, (x,), strict=True)
    called = [node.target for node in program.graph.nodes if node.op == "call_function"]
    assert called == [torch.ops.aten.linear.default]


def test_a_compiled_function_keeps_no_model_alive(casting):
    run, layer = compiled(lambda layer, x: layer(x)), head(casting)
    run(layer, rows(casting))
    run(copy.deepcopy(layer), rows(casting))
    weight = weakref.ref(layer.weight)
    del layer
    gc.collect()
    assert weight() is None


JOB = """import torch
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.head = torch.nn.Linear(32, 32, device="{device}")
        torch.nn.init.constant_(self.head.bias, 300)
    def forward(self, x):
        return self.head(x)
result = torch.compile(Model(), backend="aot_eager")(torch.randn(8, 32, device="{device}"))
print(torch.equal(result, result.bfloat16().float()))
"""


def test_the_report_names_the_layer_of_a_job_that_imports_dynamo_late(device, tmp_path):
    (tmp_path / "job.py").write_text(JOB.format(device=device))
    settings = {"DROPCAST": "bf16", "DROPCAST_DEVICES": device, "DROPCAST_REPORT": "r.json"}
    assert output_of(run_process([sys.executable, "job.py"], tmp_path, **settings)) == "False"
    (move,) = json.loads((tmp_path / "r.json").read_text())["moved_by_guard"]
    found = [move[key] for key in ("operator", "line", "layers", "to", "rule")]
    assert found == ["aten::linear", 8, 1, "an fp32 result", "module:head=lower"]
