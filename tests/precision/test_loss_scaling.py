"""fp16 jobs see true gradients, however small or large."""

import math

import dropcast
import pytest
import torch
from forked import run_forked
from fp16_support import agrees, batch, loss_of, sizes
from fusion import set_level
from support import (
    FP16,
    FP32,
    TINY,
    both_ways,
    enabled,
    error,
    gradients,
    mlp,
    output_of,
)
from torch import nn
from torch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.usefixtures("unguarded")


@sizes
def test_the_first_pass_gives_true_gradients(device, size):
    def program():
        model = mlp(device)
        loss_of(model(batch(device)), size).backward()
        return [each.grad for each in model.parameters()]

    agrees(program, device)


@sizes
def test_a_transformer_layer_does_without_the_window(device, size):
    def program():
        layer = nn.TransformerEncoderLayer(16, 2, 32, 0, "gelu", device=device)
        (layer(batch(device)) * batch(device) * size).sum().backward()
        return layer.linear1.weight.grad, layer.self_attn.in_proj_weight.grad

    set_level("off")
    agrees(program, device)


@pytest.mark.parametrize("kind", ["convolution", "norms", "attention", "sparse embedding"])
def test_other_layers_keep_tiny_gradients(device, kind):
    def program():
        x = torch.randn(4, 8, 16, device=device)
        if kind == "convolution":
            model = nn.Sequential(nn.Conv2d(8, 8, 3), nn.Tanh(), nn.Conv2d(8, 8, 3)).to(device)
            output = model(torch.randn(8, 8, 24, 24, device=device))
        elif kind == "norms":
            norms = nn.GroupNorm(2, 16), nn.InstanceNorm2d(16, affine=True)
            layers = [(nn.Conv2d(16, 16, 1, bias=False), norm, nn.Tanh()) for norm in norms]
            model = nn.Sequential(*layers[0], *layers[1]).to(device)
            output = model(torch.randn(8, 16, 48, 48, device=device))
        elif kind == "attention":
            model = nn.MultiheadAttention(16, 2).to(device)
            output = model(x, x, x)[0]
        else:
            model = nn.Sequential(nn.Embedding(9, 16, sparse=True), mlp("cpu")).to(device)
            output = model(torch.arange(6, device=device))
        (output.square().sum() * TINY).backward()
        return [torch.cat([each.grad.to_dense().flatten() for each in model.parameters()])]

    agrees(program, device)


def test_a_recurrent_layer_that_the_job_wants_in_fp16_keeps_tiny_gradients(device):
    def program():
        model = nn.LSTM(16, 16, 2).to(device)
        (model(torch.randn(4, 8, 16, device=device))[0].float().square().sum() * TINY).backward()
        return gradients(model)

    want, got = both_ways(program, device, FP16, "lowered")
    assert error(got, want) < 0.01


@sizes
def test_training_with_accumulation_clipping_and_two_optimizers(device, size):
    def program():
        model, norms = mlp(device), []
        optimizers = [torch.optim.SGD(model[i].parameters(), 0.1 / size) for i in (0, 2)]
        for step in range(5):
            model.zero_grad(set_to_none=step % 2 == 0)
            for _ in range(3):
                loss_of(model(batch(device)), size).backward()
            norms.append(nn.utils.get_total_norm([each.grad for each in model.parameters()]))
            nn.utils.clip_grad_value_(model.parameters(), 0.05 * size)
            for optimizer in optimizers:
                optimizer.step()
        return torch.stack(norms), model[0].weight, model[2].weight

    agrees(program, device)


@sizes
def test_a_hand_written_update(device, size):
    def program():
        model = mlp(device)
        before = model[0].weight.detach().clone()
        for _ in range(4):
            loss_of(model(batch(device)), size).backward()
            for each in model.parameters():
                each.data -= 0.1 / size * each.grad
                each.grad = None
        return [model[0].weight - before]

    agrees(program, device)


def test_a_half_model_keeps_half_gradients(device):
    model, x = mlp(device), batch(device, 4096)
    want = torch.autograd.grad(loss_of(model(x), 0.01), model[0].weight)[0]
    with enabled(device, FP16):
        loss_of(model.half()(x), 0.01).backward()
    assert model[0].weight.grad.dtype == FP16
    assert error(model[0].weight.grad, want) < 0.01


@sizes
@pytest.mark.parametrize("checkpointed", [False, True])
def test_a_graph_from_a_scope_that_has_closed(device, size, checkpointed):
    model, x = mlp(device), batch(device)
    want = torch.autograd.grad(loss_of(model(x), size), model[0].weight)[0]
    with dropcast.autocast(FP16, device):
        output = checkpoint(model, x, use_reentrant=False) if checkpointed else model(x)
    loss_of(output.float(), size).backward()
    assert error(model[0].weight.grad, want) < 0.01


def test_anomaly_mode_does_not_trip_on_the_scale(device):
    def program():
        model = mlp(device)
        with torch.autograd.set_detect_anomaly(True):
            loss_of(model(batch(device)), 100).backward()
            assert torch.is_anomaly_enabled()
        return [gradients(model)]

    agrees(program, device)


@sizes
def test_function_transforms(device, size):
    def program():
        model, x = mlp(device), batch(device, 4)

        def output(rows):
            return model(rows).float() * size

        def loss(row):
            return loss_of(model(row), size)

        return (
            torch.func.vmap(torch.func.grad(loss))(x),
            torch.func.jacrev(output)(x),
            torch.func.hessian(loss)(x[0]),
            torch.autograd.functional.jacobian(output, x, vectorize=True),
            torch.autograd.functional.jvp(output, x, x)[1],
        )

    agrees(program, device)


@sizes
@pytest.mark.parametrize("has_loss", [False, True])
def test_compiled_code(device, size, has_loss):
    def program():
        torch.compiler.reset()
        first, model = nn.Linear(16, 16).to(device), mlp(device)
        compiled = torch.compile(
            lambda x: loss_of(model(x), size) if has_loss else model(x), backend="aot_eager"
        )
        result = compiled(first(batch(device)))
        (result if has_loss else loss_of(result, size)).backward()
        return gradients(model), gradients(first)

    agrees(program, device)


def test_a_captured_step_scales_each_replay_afresh(gpu):
    def program():
        model, x, size = mlp(gpu), batch(gpu), torch.ones((), device=gpu)
        optimizer = torch.optim.Adam(model.parameters(), 1e-4, capturable=True)

        def step():
            optimizer.zero_grad()
            loss_of(model(x), size).backward()
            optimizer.step()

        side, graph, found = torch.cuda.Stream(), torch.cuda.CUDAGraph(), []
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            step()
        torch.cuda.current_stream().wait_stream(side)
        with torch.cuda.graph(graph):
            step()
        for factor in (1e-12, 1e12):
            size.fill_(factor)
            graph.replay()
            found.append(gradients(model))
        return found

    agrees(program, gpu)


@pytest.mark.parametrize("fault", [math.nan, math.inf])
def test_the_jobs_own_fault_reaches_just_what_it_does_in_fp32(device, fault):
    def program():
        model, x = mlp(device), batch(device).requires_grad_()
        seed = torch.full((32, 16), TINY, device=device)
        seed[3, 5] = fault
        model(x).backward(seed)
        return x.grad, model[2].weight.grad, model[2].bias.grad

    for want, got in zip(*both_ways(program, device, FP16), strict=True):
        assert torch.equal(got.isfinite(), want.isfinite()) and not want.isfinite().all()
        assert error(got[want.isfinite()], want[want.isfinite()]) < 0.01


def test_a_job_that_mends_its_nan_takes_its_steps(device):
    def program():
        model, root = mlp(device), nn.Parameter(torch.zeros(1, device=device))
        optimizer, before = torch.optim.SGD([*model.parameters(), root], 0.1), model[0].weight + 0
        for _ in range(5):
            optimizer.zero_grad()
            (loss_of(model(batch(device)), 1) + root.square().sqrt()).backward()
            root.grad.nan_to_num_(0)
            optimizer.step()
        return [model[0].weight - before]

    agrees(program, device)


def test_a_grad_scaler_sees_its_overflows_and_leaves_other_models_alone(device):
    scaled, other, x = mlp(device), mlp(device), batch(device)
    (want,) = torch.autograd.grad(loss_of(other(x), 1e-9), other[0].weight)
    optimizer, scaler = torch.optim.Adam(scaled.parameters()), torch.amp.GradScaler(device)
    with enabled(device, FP16, "lowered"):
        scaler.scale(scaled(x).float().sum() * 1e6).backward()
        scaler.step(optimizer)
        scaler.update()
        loss_of(other(x).float(), 1e-9).backward()
    assert scaler.get_scale() == 2**15 and not optimizer.state
    assert error(other[0].weight.grad, want) < 0.01


def test_a_pass_long_after_its_scope(device):
    model, x = mlp(device), batch(device)
    (want,) = torch.autograd.grad(loss_of(model(x), 1e-9), model[0].weight)
    outputs = []
    for _ in range(1100):
        with dropcast.autocast(FP16, device):
            outputs.append(model(x))
    loss_of(outputs[0].float(), 1e-9).backward()
    assert error(model[0].weight.grad, want) < 0.01


SETTING_JOB = """
import torch, dropcast
layer = torch.nn.Conv1d(16, 16, 1, bias=False)
(layer(torch.ones(16, 1)).float().sum() * 2.0**-30).backward()
print(float(layer.weight.grad[0, 0]) * 2**30, *dropcast.report()["loss_scale"].values())
"""


@pytest.mark.parametrize(
    ("setting", "printed"),
    [("dynamic", f"1.0 {2**33}"), ("1024", "1.0 1024"), ("2", "0.0 2"), ("off", "0.0 None")],
)
def test_the_setting_limits_the_factor(setting, printed):
    job = run_forked(
        ["-c", SETTING_JOB], DROPCAST="fp16", DROPCAST_DEVICES="cpu", DROPCAST_LOSS_SCALE=setting
    )
    assert output_of(job) == f"{printed} 0"


@pytest.mark.parametrize("state", ["off again", "bf16"])
def test_only_fp16_is_scaled(device, state):
    dropcast.enable(FP16, device)
    dropcast.enable("off" if state == "off again" else state, device)
    model = mlp(device)
    with torch.autocast(device, FP16):
        loss_of(model(batch(device)), 2.0**-30).backward()
    assert model[0].weight.grad.dtype == FP32
    assert not model[0].weight.grad.any()
