"""A layer whose values or gradient do not fit fp16 moves to fp32, and leaves nothing spoilt."""

import functools
import json
import math

import dropcast
import pytest
import torch
import torch.nn.functional as F
from dropcast import stored_as
from dropcast.output import merging, saved_reports
from forked import run_forked
from fp16_support import PAST_THE_FIRST_CALLS, agrees, data, with_weight
from fusion import counting, fusing
from support import (
    FP16,
    FP32,
    assert_agrees,
    both_outputs,
    both_ways,
    enabled,
    error,
    gradients,
    is_rounded,
    output_of,
)
from torch import nn
from torch.utils._pytree import tree_leaves
from torch.utils.checkpoint import checkpoint


def settle(device):
    if device == "cuda":
        torch.cuda.synchronize()


def scores(device):
    project = with_weight(nn.Linear(16, 16), 1 / 16).to(device)
    return lambda x: (lambda h: h @ h.mT.clone())(project(x))


def scores_with_a_bias(device):
    project = with_weight(nn.Linear(16, 16), 1 / 16).to(device)
    bias = torch.ones(16, 16, device=device)
    return lambda x: (lambda h: torch.baddbmm(bias, h, h.mT.clone()))(project(x))


# Each takes 4 by 16 by 16 values, and overflows if they are of the given size.
LAYERS = {
    "input": (lambda device: with_weight(nn.Linear(16, 8), 1e-3).to(device), 1e6),
    "result": (lambda device: with_weight(nn.Linear(16, 8), 1).to(device), 1e4),
    "convolution": (lambda device: with_weight(nn.Conv1d(16, 8, 3), 1).to(device), 1e4),
    "scores": (scores, 300),
    "scores with a bias": (scores_with_a_bias, 300),
    "recurrent": (lambda device: lambda x, rnn=nn.GRU(16, 8).to(device): rnn(x)[0], 1e6),  # noqa: B008
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_first_call_runs_again(device, name):
    make, size = LAYERS[name]

    def program():
        ordinary = nn.Linear(16, 16).to(device)(data(device))
        return ordinary, make(device)(data(device, size))

    agrees(program, device, 0.002)


@both_outputs
@pytest.mark.parametrize("name", LAYERS)
def test_a_later_call_stays_finite_and_the_next_is_right(device, name, outputs):
    make, size = LAYERS[name]
    layer, large, results = make(device), data(device, size), []
    want = layer(large)
    with enabled(device, FP16, outputs):
        for x in [data(device)] * PAST_THE_FIRST_CALLS + [large] * 2:
            results.append(layer(x))
            settle(device)
        assert stored_as(results[-1]) == FP32
    assert results[-2].isfinite().all() and error(results[-1], want) < 0.002


FAINT = {"input": (1e-8, 1), "weight": (1, 1e-8), "result": (1e-4, 1e-3)}


@both_outputs
@pytest.mark.parametrize("cause", FAINT)
@pytest.mark.parametrize(
    "kind",
    [nn.Linear, functools.partial(nn.Conv1d, kernel_size=3), nn.RNN],
    ids=["linear", "convolution", "recurrent"],
)
def test_a_layer_whose_values_are_too_small_runs_in_fp32(device, kind, cause, outputs):
    of_input, of_weights = FAINT[cause]

    def program():
        before, layer = nn.Linear(16, 16).to(device), kind(16, 8, bias=False).to(device)
        for each in layer.parameters():
            each.data *= of_weights
        y = tree_leaves(layer(before(data(device)).float() * of_input))[0]
        y.backward(torch.ones_like(y))
        return y, gradients(layer), gradients(before)

    for want, got in zip(*both_ways(program, device, FP16, outputs), strict=True):
        assert error(got, want) < 0.005


def test_a_layer_that_begins_as_zeros_stays_fp16(device):
    adapter, after = with_weight(nn.Linear(16, 16, bias=False), 0), nn.Linear(16, 16, bias=False)
    model = nn.Sequential(adapter, after).to(device)
    optimizer = torch.optim.Adam(model.parameters(), 1e-6)
    with enabled(device, FP16):
        for _ in range(PAST_THE_FIRST_CALLS):
            hidden = adapter(data(device))
            assert stored_as(hidden) == FP16
            y = after(hidden)
            assert stored_as(y) == FP16
            y.sum().backward()
            optimizer.step()


@both_outputs
@pytest.mark.parametrize("cause", ["input", "result", "weight", "the job's own"])
@pytest.mark.parametrize("rectifies", [False, True])
def test_a_product_that_waits_for_its_relu_is_guarded(device, cause, rectifies, outputs):
    layer = with_weight(nn.Linear(16, 8), 1e-3 if cause == "input" else 1).to(device)
    size = {"input": 1e6, "result": 1e4, "weight": 1, "the job's own": math.inf}[cause]

    def call(size):
        y = layer(data(device, size))
        dtype = stored_as(y)
        y = y.relu() if rectifies else y
        return dtype, y.isfinite().unique().tolist()

    with fusing(device, dtype=FP16, outputs=outputs), torch.no_grad():
        for _ in range(PAST_THE_FIRST_CALLS):
            call(1)
        layer.weight.mul_(1e5 if cause == "weight" else 1)
        first, second = call(size), call(size)
    is_ours = cause != "the job's own"
    assert first == (FP16, [is_ours]) and second == (FP32 if is_ours else FP16, [is_ours])


@both_outputs
@pytest.mark.parametrize("size", [1e6, math.inf])
def test_a_padded_layer_is_guarded_through_its_padded_input(device, size, outputs):
    layer, results = with_weight(nn.Linear(61, 200), 1e-3).to(device), []
    with fusing(device, dtype=FP16, outputs=outputs), torch.no_grad():
        for factor in [1] * PAST_THE_FIRST_CALLS + [size, size]:
            x = torch.full((400, 61), factor, dtype=FP32, device=device)
            with counting("launches") as launches:
                y = layer(x)
                results.append((launches(), stored_as(y), bool(y.isfinite().all())))
    with fusing(device, outputs=outputs), torch.no_grad(), counting("launches") as in_bf16:
        layer(x)
        assert results[-3][0] == in_bf16()
    is_ours = size != math.inf
    assert [each[1:] for each in results[-2:]] == [
        (FP16, is_ours),
        (FP32 if is_ours else FP16, is_ours),
    ]


@both_outputs
@pytest.mark.parametrize("size", [1e4, 1e6])
def test_a_spike_leaves_nothing_that_is_not_finite(device, size, outputs):
    first = with_weight(nn.Conv1d(16, 8, 3), 1)
    model = nn.Sequential(first, nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(14, 2)).to(device)
    optimizer = torch.optim.Adam(model.parameters())
    with enabled(device, FP16, outputs):
        for factor in [1] * PAST_THE_FIRST_CALLS + [size, 1]:
            optimizer.zero_grad()
            model(data(device, factor)).square().mean().backward()
            optimizer.step()
    moments = [value for state in optimizer.state.values() for value in state.values()]
    assert all(each.isfinite().all() for each in [*model.state_dict().values(), *moments])
    assert optimizer.state[first.weight]["step"] == PAST_THE_FIRST_CALLS + 2


@pytest.mark.parametrize("checkpointed", [False, True])
@pytest.mark.parametrize("kind", [nn.BatchNorm2d, nn.InstanceNorm2d])
def test_a_frozen_norm_may_pass_fp16s_range(device, kind, checkpointed):
    def program():
        norm = kind(16, affine=True, track_running_stats=True).eval()
        norm.running_var.zero_()
        model = nn.Sequential(nn.Conv2d(4, 16, 3), norm, nn.Tanhshrink(), nn.Conv2d(16, 8, 3))
        model.to(device)
        for _ in range(PAST_THE_FIRST_CALLS):
            x = data(device, 300)[None]
            y = checkpoint(model, x, use_reentrant=False) if checkpointed else model(x)
            (y.square().mean() * 1e-9).backward()
        return y.view(-1), gradients(model)

    assert_agrees(program, device, FP16, 0.005)


@pytest.mark.parametrize("learns", [False, True])
def test_a_frozen_norms_late_spike_is_exact_and_the_next_layer_stays_finite(device, learns):
    def program():
        norm = nn.BatchNorm2d(16).eval()
        norm.running_var.zero_()  # so that it makes its input 316 times as large
        first, last = with_weight(nn.Conv2d(8, 16, 1), 1 / 8), nn.Conv2d(16, 8, 1)
        model = nn.Sequential(first, norm, nn.ReLU(inplace=True), last).to(device)
        x, found = torch.rand(4, 8, 32, 32, device=device) + 1, []
        for size in [1] * PAST_THE_FIRST_CALLS + [300, 300]:
            with torch.set_grad_enabled(learns):
                hidden = model[:3](x * size)
            y = last(hidden)
            (y.square().mean() * 1e-9).backward()
            assert gradients(model if learns else last).isfinite().all()
            found.append(hidden.view(-1))
        return *found[-2:], y

    assert_agrees(program, device, FP16, 0.005)


@both_outputs
def test_only_that_layer_moves(device, outputs):
    moved, other = (with_weight(nn.Linear(16, 8), 1).to(device) for _ in range(2))
    with enabled(device, FP16, outputs):
        turns = [(moved, 1e4), (other, 1), (moved, 1)]
        dtypes = [stored_as(layer(data(device, size))) for layer, size in turns]
    assert dtypes == [FP32, FP16, FP32]


@both_outputs
@pytest.mark.parametrize("fault", [math.inf, math.nan])
@pytest.mark.parametrize("place", ["input", "bias"])
def test_the_jobs_own_fault_is_left_as_it_is(device, fault, place, outputs):
    layer, x = nn.Linear(16, 8).to(device), data(device)
    (x[0, 0] if place == "input" else layer.bias.data)[0] = fault
    want = layer(x)
    with enabled(device, FP16, outputs):
        for _ in range(PAST_THE_FIRST_CALLS):
            got = layer(x)
            settle(device)
            assert stored_as(got) == FP16
            assert torch.equal(got.isinf(), want.isinf()) and torch.equal(got.isnan(), want.isnan())


@both_outputs
def test_a_mask_of_infinities_is_no_overflow(device, outputs):
    with enabled(device, FP16, outputs):
        h = nn.Linear(16, 16).to(device)(data(device))
        mask = torch.full((16, 16), -math.inf, device=device, dtype=FP16).triu(1)
        for _ in range(PAST_THE_FIRST_CALLS):
            masked = torch.baddbmm(mask, h, h.mT.clone())
            assert is_rounded(masked, FP16) and torch.equal(masked[0].isinf(), mask.isinf())
            assert is_rounded(F.scaled_dot_product_attention(h, h, h, mask), FP16)


@both_outputs
@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("calls_before", [0, PAST_THE_FIRST_CALLS])
def test_a_checkpoint_recomputes_across_the_move(device, reentrant, calls_before, outputs):
    layer = with_weight(nn.Linear(16, 8), 1).to(device)
    model = nn.Sequential(layer, nn.Softsign(), nn.Linear(8, 8).to(device))
    with enabled(device, FP16, outputs):
        for _ in range(calls_before):
            model(data(device))
        losses = []
        for size in (1, 1e4, 1e4):
            x = data(device, size).requires_grad_()
            losses.append(checkpoint(model, x, use_reentrant=reentrant).float().sum())
            settle(device)
        sum(losses).backward()
    assert gradients(model).isfinite().all()


@both_outputs
def test_a_layer_that_overflows_between_two_calls_in_a_checkpoint(device, outputs):
    layer, dtypes = with_weight(nn.Linear(16, 16), 1).to(device), []

    def repeated(x):
        for _ in range(6):
            x = layer(x)
            settle(device)
        return x

    with enabled(device, FP16, outputs):
        for _ in range(2):
            result = checkpoint(repeated, data(device), use_reentrant=False)
            dtypes.append(stored_as(result))
            result.float().mean().backward()
    assert dtypes == [FP16, FP32] and gradients(layer).isfinite().all()


def test_a_trial_uses_up_no_random_numbers(device):
    h = data(device)[None]
    with enabled(device, FP16):
        results = []
        for _ in range(PAST_THE_FIRST_CALLS):
            torch.manual_seed(0)
            results.append(F.scaled_dot_product_attention(h, h, h, dropout_p=0.5))
        assert stored_as(results[0]) == FP16
    assert torch.equal(results[0], results[-1])


@both_outputs
def test_a_replay_clips_and_is_reported(gpu, outputs):
    weights, x = with_weight(nn.Linear(16, 8), 1).to(gpu), data(gpu)
    # The report lists each line once, so each case has a file of its own.
    layer = eval(compile("lambda x: weights(x)", f"{outputs}.py", "eval"), {"weights": weights})
    with enabled(gpu, FP16, outputs), torch.no_grad():
        layer(x)
        before, graph = len(dropcast.report()["overflows"]), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            result = layer(x)
        x *= 1e4
        graph.replay()
        assert (result == 16376).all()
        assert len(dropcast.report()["overflows"]) == before + 1


@both_outputs
def test_a_side_stream(gpu, outputs):
    layer, side = with_weight(nn.Linear(16, 8), 1).to(gpu), torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with enabled(gpu, FP16, outputs), torch.cuda.stream(side):
        results = [layer(data(gpu, size)) for size in [1] * PAST_THE_FIRST_CALLS + [1e4]]
        assert (results[-1] == 16376).all()
        assert stored_as(layer(data(gpu))) == FP32


JOB = """import sys, torch
layers = [torch.nn.Linear(4, 4, device="{device}") for _ in range(3)]
for size in [1] * int(sys.argv[1]) + [1e6]:
    for layer in layers:
        result = layer(torch.full((4,), size, device="{device}", dtype=torch.float32))
other = torch.nn.Linear(1, 1, device="{device}")(result[:1] * 0)
print(*(torch.equal(each, each.half().float()) for each in (result, other)))
"""


@pytest.mark.parametrize("calls_before", [0, PAST_THE_FIRST_CALLS])
def test_one_line_and_the_report_give_a_rule_that_works(device, tmp_path, calls_before):
    (tmp_path / "job.py").write_text(JOB.format(device=device))
    settings = {"DROPCAST": "fp16", "DROPCAST_DEVICES": device, "DROPCAST_REPORT": "r.json"}
    job = run_forked(["job.py", calls_before], tmp_path, **settings)
    output_of(job)
    assert job.stderr.count("overflowed fp16") == 1 and "job.py:5=fp32" in job.stderr
    assert ("clipped" in job.stderr) == (calls_before > 0)
    report = json.loads((tmp_path / "r.json").read_text())
    (found,) = report["overflows"]
    assert (found["operator"], found["line"]) == ("aten::linear", 5)
    assert saved_reports.layout(merging.merged([report, report])).count(found["rule"]) == 1

    ruled = run_forked(["job.py", calls_before], tmp_path, DROPCAST_RULES=found["rule"], **settings)
    assert output_of(ruled) == "False True" and "overflowed" not in ruled.stderr


@pytest.mark.parametrize("checkpointed", [False, True])
@pytest.mark.parametrize("padding", [1, 60])
def test_normalised_padding_does_not_drown_the_other_rows(device, padding, checkpointed):
    dtypes = []

    def program():
        first, second = (nn.Linear(16, 16, bias=False, device=device) for _ in range(2))
        second.register_forward_hook(lambda _layer, _x, y: dtypes.append(stored_as(y)))
        x, seed = torch.randn(4, 16, device=device), torch.randn(4 + padding, 16, device=device)

        def keys(h):
            return F.normalize(second(F.pad(h, (0, 0, 0, padding))))

        steps = []
        for _ in range(PAST_THE_FIRST_CALLS):
            h = first(x)
            y = checkpoint(keys, h, use_reentrant=False) if checkpointed else keys(h)
            steps += torch.autograd.grad(y, [first.weight, second.weight], seed)
        assert stored_as(first(x)) == (FP16 if dropcast.is_enabled() else FP32)
        return steps

    assert_agrees(program, device, FP16, tolerance=0.01)
    assert FP16 in dtypes and dtypes[-1] == FP32


def test_rows_that_count_for_little_may_underflow(device):
    layer, x = nn.Linear(16, 16, device=device), torch.randn(64, 16, device=device)
    seed = torch.randn(64, 16, device=device) * 1e-12
    seed[0] = 1  # as from a classifier that is sure of all but one
    with enabled(device, FP16):
        layer(x).float().backward(seed)
        assert stored_as(layer(x)) == FP16
