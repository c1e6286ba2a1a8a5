"""A layer that would lose the digits that matter keeps them, and ordinary layers stay lowered."""

import json
import random

import dropcast
import pytest
import torch
import torch.nn.functional as F
from dropcast.output import merging, saved_reports
from forked import run_forked
from rules import ruled
from support import BF16, assert_agrees, enabled, error, gradients, is_rounded, mlp, output_of
from torch import nn
from torch.profiler import ProfilerActivity, profile
from torch.utils.checkpoint import checkpoint

OFFSET = 300


def spread_error(got, want):
    """Relative to how much each row varies."""
    return error(got - want.mean(-1, keepdim=True), want - want.mean(-1, keepdim=True))


def far_from_zero(layer):
    nn.init.constant_(layer.bias, OFFSET)
    return layer


def moves(reason):
    return sum(m["layers"] for m in dropcast.report()["moved_by_guard"] if m["reason"] == reason)


def checks_in(action):
    with profile(activities=[ProfilerActivity.CPU]) as profiled:
        action()
    return sum(event.name == "dropcast::guard" for event in profiled.events())


NARROW = {
    "few inputs": (lambda: nn.Linear(15, 64), (8, 15)),
    "few outputs": (lambda: nn.Linear(64, 15), (8, 64)),
    "few channels out": (lambda: nn.Conv2d(32, 3, 3), (2, 32, 8, 8)),
    "few channels in": (lambda: nn.Conv1d(3, 32, 1), (2, 3, 8)),
    "transposed": (lambda: nn.ConvTranspose2d(32, 3, 3), (2, 32, 8, 8)),
    "a recurrent cell": (lambda: nn.GRUCell(32, 32), (8, 32)),
}


@pytest.mark.parametrize("name", NARROW)
def test_narrow_layers_and_cells_stay_fp32(device, name):
    make, shape = NARROW[name]
    layer, x = make().to(device), torch.randn(shape, device=device)
    want = layer(x)
    with enabled(device):
        assert error(layer(x), want) < 1e-6
        with ruled("linear=lower,conv1d=lower,conv2d=lower,conv_transpose2d=lower,gru_cell=lower"):
            assert is_rounded(layer(x))


def test_an_images_first_convolution_is_lowered(casting):
    assert is_rounded(nn.Conv2d(3, 16, 3).to(casting)(torch.randn(2, 3, 8, 8, device=casting)))


def test_random_ordinary_layers_stay_lowered(casting):
    choose = random.Random(0)
    for _ in range(40):
        inputs, outputs, rows = (choose.randint(least, 96) for least in (16, 16, 1))
        x = torch.randn(rows, inputs, device=casting) * 10 ** choose.uniform(-0.5, 6)
        assert is_rounded(nn.Linear(inputs, outputs).to(casting)(x)), (inputs, outputs, rows)


def test_random_offsets_never_cost_a_result_its_variation(device, dtype):
    choose = random.Random(0)
    for _ in range(40):
        layer, x = nn.Linear(32, 32).to(device), torch.randn(32, 32, device=device)
        with torch.no_grad():
            for part in choose.sample([x, layer.weight, layer.bias], choose.randint(1, 2)):
                part += 10 ** choose.uniform(-1, 1.5)
        want = layer(x)
        with enabled(device, dtype):
            assert spread_error(layer(x), want) < 0.02


def test_a_large_bias_takes_only_the_first_rung(device):
    layer, x = far_from_zero(nn.Linear(32, 32)).to(device), torch.randn(8, 32, device=device)
    want, before = layer(x), moves("rounding")
    with enabled(device):
        assert 1e-4 < spread_error(layer(x), want) < 0.01
    assert moves("rounding") == before + 1


def test_a_large_product_whose_operands_need_digits_takes_two_terms(device):
    layer, x = nn.Linear(2048, 2048, bias=False).to(device), torch.randn(768, 2048, device=device)
    layer.weight.data += 1
    x += 1
    want = layer(x)
    with enabled(device), torch.no_grad():
        assert spread_error(layer(x), want) < 0.01
    assert "two-term operands" in [move["to"] for move in dropcast.report()["moved_by_guard"]]


@pytest.mark.parametrize("rows", [(), (40,), (3, 500)])
@pytest.mark.parametrize("offset", [0, OFFSET])
def test_a_bilinear_layer_moves_only_if_it_must(device, rows, offset):
    layer, (x, y) = nn.Bilinear(24, 24, 32).to(device), torch.randn(2, *rows, 24, device=device)
    nn.init.constant_(layer.bias, offset)
    want = layer(x, y)
    with enabled(device):
        got = layer(x, y)
    assert spread_error(got, want) < 0.01 and is_rounded(got) == (offset == 0)


@pytest.mark.parametrize("shape", [(40, 20), (700, 20), (2, 20, 40, 40)])
@pytest.mark.parametrize("offset", [0, OFFSET])
def test_a_prelu_moves_only_if_it_must(device, shape, offset):
    layer, x = nn.PReLU(20).to(device), torch.randn(shape, device=device) + offset
    want = layer(x)
    with enabled(device):
        got = layer(x)
    assert spread_error(got, want) < 0.01 and is_rounded(got) == (offset == 0)


def test_a_convolution_moves_too(device):
    layer, x = far_from_zero(nn.Conv2d(16, 16, 3)).to(device), torch.randn(2, 16, 8, 8).to(device)
    want = layer(x)
    with enabled(device):
        assert error(layer(x) - OFFSET, want - OFFSET) < 0.001


def test_only_that_layer_moves_and_for_good(casting):
    moved, other = (nn.Linear(32, 32).to(casting) for _ in range(2))
    x = torch.randn(8, 32, device=casting)
    rounded = [is_rounded(layer(x)) for layer in (far_from_zero(moved), other)]
    nn.init.zeros_(moved.bias)
    assert rounded == [False, True] and not is_rounded(moved(x))


def test_a_layer_that_drifts_moves_at_a_later_check(casting):
    layer, x = nn.Linear(32, 32).to(casting), torch.randn(8, 32, device=casting)
    assert all(is_rounded(layer(x)) for _ in range(5))
    layer.bias.data += OFFSET  # as a fused optimizer writes, with no new version
    assert [is_rounded(layer(x)) for _ in range(6, 18)] == [True] * 10 + [False] * 2


def test_steady_steps_are_not_checked(device, dtype):
    model, x = mlp(device), torch.randn(8, 16, device=device)
    with enabled(device, dtype):
        checks = [checks_in(lambda: model(x).sum().backward()) for _ in range(8)]
    assert checks == [2, 2, 0, 2, 0, 0, 0, 0]


@pytest.mark.parametrize("way", ["eager", "compiled"])
def test_training_steps_with_an_optimizer_are_not_checked_either(device, way):
    torch.compiler.reset()
    model, x = mlp(device), torch.randn(8, 16, device=device)
    forward = model if way == "eager" else torch.compile(model, backend="aot_eager")
    optimizer = torch.optim.SGD(model.parameters(), 1e-3)

    def step():
        optimizer.zero_grad()
        forward(x).sum().backward()
        optimizer.step()

    with enabled(device):
        step()
        assert [checks_in(step) for _ in range(7)] == [2, 0, 2, 0, 0, 0, 0]


@pytest.mark.parametrize("way", ["eager", "compiled"])
@torch.no_grad()
def test_weights_that_are_loaded_after_a_warm_up_are_checked(device, way):
    torch.compiler.reset()
    layer, trained = nn.Linear(32, 32).to(device), far_from_zero(nn.Linear(32, 32)).to(device)
    forward = layer if way == "eager" else torch.compile(layer, backend="aot_eager")
    x = torch.randn(8, 32, device=device)
    want = trained(x)
    with enabled(device):
        for _ in range(8):
            assert is_rounded(forward(x))
        layer.load_state_dict(trained.state_dict())
        assert spread_error(forward(x), want) < 0.01


@torch.no_grad()
def test_checks_grow_rare_where_each_call_has_new_weights(casting):
    layer, x = nn.Linear(32, 32).to(casting), torch.randn(8, 32, device=casting)

    def calls(count):
        for _ in range(count):
            layer.weight.neg_()
            layer(x)

    calls(20)
    assert checks_in(lambda: calls(40)) == 0


def test_a_check_draws_no_random_numbers(device, dtype):
    rnn, x = nn.GRU(16, 16, 2, dropout=0.5).to(device), torch.randn(4, 16, 16, device=device)
    with enabled(device, dtype):
        results = []
        for _ in range(5):
            torch.manual_seed(0)
            attended = F.scaled_dot_product_attention(*[x[None]] * 3, dropout_p=0.5)
            rnn(x)
            results.append([attended, torch.rand(4, device=device)])
    torch.testing.assert_close(results[0], results[-1], rtol=0, atol=0)


@pytest.mark.parametrize("rule", ["linear=lower", "class:Linear=lower", "test_guard.py=lower"])
def test_a_rule_goes_before_the_guard(casting, rule):
    with ruled(rule):
        layer = far_from_zero(nn.Linear(32, 32)).to(casting)
        assert is_rounded(layer(torch.randn(8, 32, device=casting)))


def test_a_job_that_asks_for_16_bits_gets_them(device):
    layer, x = far_from_zero(nn.Linear(32, 8)).to(device), torch.randn(8, 32, device=device)
    with enabled(device, outputs="lowered"):
        assert layer(x).dtype == BF16


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_layer_that_moves_inside_a_checkpoint_is_recomputed_so(device, reentrant):
    def program():
        layers = far_from_zero(nn.Linear(32, 32)), nn.LayerNorm(32), nn.Linear(32, 32)
        model, x = nn.Sequential(*layers).to(device), torch.randn(8, 32, device=device)
        checkpoint(model, x.requires_grad_(), use_reentrant=reentrant).sin().sum().backward()
        return x.grad, gradients(model)

    assert_agrees(program, device, tolerance=0.02)


def test_a_move_waits_for_a_checkpoint_that_has_yet_to_recompute(device):
    layer, x = nn.Linear(32, 32).to(device), torch.randn(32, 32, device=device).requires_grad_()
    with enabled(device):
        first = checkpoint(lambda x: layer(x).sin(), x, use_reentrant=False)
        layer(x + 300)
        (recomputed,) = torch.autograd.grad(first.sum(), x)
        assert not is_rounded(layer(x))
        with ruled("linear=lower"):
            assert error(recomputed, *torch.autograd.grad(layer(x).sin().sum(), x)) < 1e-6


def test_slow_state_in_a_recurrent_layer_still_moves(device):
    rnn, x = nn.GRU(32, 32).to(device), torch.randn(1, 4, 32, device=device)
    rnn.bias_hh_l0.data[32:64] = 7  # the update gate keeps all but a thousandth

    @torch.no_grad()
    def change():
        state = torch.ones(1, 4, 32, device=device)
        for _ in range(20):
            state = rnn(x, state)[1]
        return state - 1

    want = change()
    with enabled(device):
        assert error(change(), want) < 0.01


@torch.no_grad()
def test_an_lstm_whose_state_has_settled_stays_lowered(gpu):
    lstm, x, state = nn.LSTM(32, 32).to(gpu), torch.randn(1, 16, 32, device=gpu), None
    with enabled(gpu):
        for _ in range(70):
            output, state = lstm(x, state)
        assert is_rounded(output)


SELECTIONS = {
    "topk": lambda y: y.sigmoid().topk(8).indices.sort().values,
    "after a softmax": lambda y: y.view(4, 128, 64).softmax(-1).topk(2).indices.sort().values,
    "argmax": lambda y: y.argmax(-1),
    "argmin in place": lambda y: y.mul_(2).argmin(-1),
    "sort": lambda y: y.sort(-1, descending=True).indices[:, 0],
}


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("name", SELECTIONS)
def test_a_router_chooses_as_in_fp32_from_its_first_call(device, name, mode):
    router, before = nn.Linear(64, 64).to(device), moves("near ties")
    batches = torch.randn(3, 512, 64, device=device)
    want = [SELECTIONS[name](router(x)) for x in batches]
    with enabled(device), mode():
        got = [SELECTIONS[name](router(x)) for x in batches]
    assert all(map(torch.equal, got, want)) and moves("near ties") == before + 1


def test_all_tensors_of_a_trail_agree_with_the_choice(casting):
    logits = nn.Linear(64, 64).to(casting)(torch.randn(512, 64, device=casting))
    scores = logits.sigmoid()
    values, indices = scores.topk(8)
    assert not is_rounded(logits)
    assert torch.equal(scores.gather(1, indices), values)
    torch.testing.assert_close(logits.sigmoid(), scores)


def test_a_result_that_the_job_has_read_keeps_its_values(casting):
    router, x = nn.Linear(64, 64).to(casting), torch.randn(512, 64, device=casting)
    logits = router(x)
    first = logits[0, 0].item()
    logits.topk(8)
    assert logits[0, 0].item() == first and not is_rounded(router(x))


def test_a_choice_with_clear_winners_moves_nothing(casting):
    head = nn.Linear(64, 64).to(casting)
    head.weight.data += 5 * torch.eye(64, device=casting)
    x = torch.eye(64, device=casting).repeat(8, 1)
    head(x).argmax(-1)
    assert is_rounded(head(x))


@pytest.mark.parametrize("reentrant", [None, False, True])
def test_a_router_gets_fp32s_gradients(device, reentrant):
    def run():
        torch.manual_seed(0)
        router, x = nn.Linear(64, 64).to(device), torch.randn(512, 64).to(device).requires_grad_()

        def route(x):
            return router(x).softmax(-1).topk(4).values.sum(-1)

        chosen = route(x) if reentrant is None else checkpoint(route, x, use_reentrant=reentrant)
        chosen.sum().backward()
        return x.grad

    want = run()
    with enabled(device):
        assert error(run(), want) < 0.01


def test_a_capture_is_not_checked(gpu):
    layer, x = nn.Linear(32, 32).to(gpu), torch.randn(8, 32, device=gpu)
    want = layer(x)
    with enabled(gpu), torch.no_grad():
        layer(x)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            result = layer(x)  # a second call is due for a check, whose wait would end the capture
        graph.replay()
        assert is_rounded(result) and error(result, want) < 0.01


def test_a_router_on_a_side_stream(gpu):
    router, x, side = nn.Linear(64, 64).to(gpu), torch.randn(512, 64).to(gpu), torch.cuda.Stream()
    want = SELECTIONS["topk"](router(x))
    side.wait_stream(torch.cuda.current_stream())
    with enabled(gpu), torch.cuda.stream(side):
        assert torch.equal(SELECTIONS["topk"](router(x)), want)


JOB = """import torch
layers = [torch.nn.Linear(32, 32, device="{device}") for _ in range(3)]
for layer in layers:
    torch.nn.init.constant_(layer.bias, 300)
    result = layer(torch.randn(8, 32, device="{device}"))
print(torch.equal(result, result.bfloat16().float()))
"""


def test_the_report_names_the_layers_and_a_rule_that_lowers_them(device, tmp_path):
    (tmp_path / "job.py").write_text(JOB.format(device=device))
    settings = {"DROPCAST": "bf16", "DROPCAST_DEVICES": device, "DROPCAST_REPORT": "r.json"}
    assert output_of(run_forked(["job.py"], tmp_path, **settings)) == "False"
    report = json.loads((tmp_path / "r.json").read_text())
    (move,) = report["moved_by_guard"]
    found = [move[key] for key in ("operator", "line", "layers", "to", "reason")]
    assert found == ["aten::linear", 5, 3, "an fp32 result", "rounding"] and move["share"] > 0.1
    assert saved_reports.layout(merging.merged([report, report])).count("job.py:5 moved") == 1

    overruled = run_forked(["job.py"], tmp_path, DROPCAST_RULES=move["rule"], **settings)
    assert output_of(overruled) == "True"


PHASES = {
    "Fourier features": lambda y: (100 * y).cos(),
    "in place": lambda y: y.mul(100).sin_(),
    "summed pitch": lambda y: (y.abs().mul(30).cumsum(0) % 1 * 6.283).sin(),
}


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
@pytest.mark.parametrize("name", PHASES)
def test_a_large_phase_is_right_from_the_first_call(device, name, mode):
    layer, before = nn.Linear(64, 64).to(device), moves("a large phase")
    batches = torch.randn(3, 32, 64, device=device)
    want = [PHASES[name](layer(x)) for x in batches]
    with enabled(device), mode():
        got = [PHASES[name](layer(x)) for x in batches]
    assert max(map(error, got, want)) < 0.01 and moves("a large phase") == before + 1


def test_a_small_phase_and_the_jobs_own_measure_of_the_error_move_nothing(casting):
    layer, x = nn.Linear(64, 64).to(casting), torch.randn(32, 64, device=casting)
    want = F.linear(x.double(), layer.weight.double(), layer.bias.double())
    for _ in range(3):
        y = layer(x)
        assert (y.sin() - want.sin()).abs().max() > 1e-4 and is_rounded(y)


@pytest.mark.parametrize("shape", [(4, 32), (2, 3, 300)])
@torch.no_grad()
def test_a_layer_that_is_nearly_the_identity_lets_its_state_move(device, shape):
    width = shape[-1]
    step, first = nn.Linear(width, width, bias=False).to(device), torch.randn(shape, device=device)
    step.weight.copy_(torch.eye(width, device=device) + 0.003 * step.weight)

    def change():
        state = first
        for _ in range(20):
            state = step(state)
        return state - first

    want = change()
    with enabled(device):
        assert error(change(), want) < 0.01


@pytest.mark.parametrize("need_weights", [False, True])
@torch.no_grad()
def test_the_layers_inside_atens_attention_module_are_guarded(device, need_weights):
    attention = nn.MultiheadAttention(64, 2, batch_first=True).to(device).eval()
    attention.in_proj_bias[:128] = 12
    x = torch.randn(2, 64, 64, device=device)
    want = attention(x, x, x, need_weights=need_weights)[0]
    with enabled(device):
        assert error(attention(x, x, x, need_weights=need_weights)[0], want) < 0.04


@torch.no_grad()
def test_written_out_scores_are_guarded_at_any_length(device):
    generator = random.Random(0)
    for tokens in [16, 32, 64, 128, *(generator.randint(16, 300) for _ in range(12))]:
        layer = nn.Linear(32, 64).to(device)
        nn.init.constant_(layer.bias, 12)
        with enabled(device):
            heads = layer(torch.randn(2, tokens, 32, device=device)).view(2, tokens, 2, 32)
            heads = heads.transpose(1, 2)
            scores = heads @ heads.roll(1, 0).mT
        assert spread_error(scores, heads @ heads.roll(1, 0).mT) < 0.01, tokens
