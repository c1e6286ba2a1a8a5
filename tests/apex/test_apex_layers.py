"""What apex's scripts import beside amp."""

import copy
import io
import math
import types

import pytest
import torch
from dropcast import amp
from dropcast.amp import fp16_utils, normalization, parallel
from dropcast.amp.optimizers import FP16_Optimizer, FusedAdam, FusedLAMB, FusedSGD
from support import FP16, FP32, error, mlp
from torch import nn


def trained(device, make, steps=4):
    torch.manual_seed(0)
    model = mlp(device)
    optimizer = make(model.parameters())
    for _ in range(steps):
        optimizer.zero_grad()
        model(torch.randn(8, 16, device=device)).square().sum().backward()
        optimizer.step()
    return model[0].weight


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (FusedAdam, torch.optim.AdamW),
        (lambda p, **more: FusedAdam(p, adam_w_mode=False, **more), torch.optim.Adam),
        (
            lambda p, **more: FusedSGD(p, momentum=0.9, **more),
            lambda p, **more: torch.optim.SGD(p, momentum=0.9, **more),
        ),
        (lambda p, **more: FusedSGD(p, wd_after_momentum=True, **more), torch.optim.SGD),
    ],
)
def test_fused_optimizers_are_pytorchs(device, ours, theirs):
    got, want = (
        trained(device, lambda p, make=make: make(p, lr=1e-2, weight_decay=0.5))
        for make in (ours, theirs)
    )
    assert error(got, want) < 1e-5


def test_adam_without_bias_correction_on_a_half_weight(device):
    weight = torch.zeros(1, device=device, dtype=FP16, requires_grad=True)
    optimizer = FusedAdam([weight], lr=0.01, bias_correction=False)
    weight.grad = torch.full_like(weight, 1e-3)
    optimizer.step()
    assert weight.item() == pytest.approx(-0.01 * 0.1 / math.sqrt(0.001), rel=2e-3)
    other = FusedAdam([weight])
    other.load_state_dict(optimizer.state_dict())
    assert other.param_groups[0]["step"] == 1
    assert other.state[weight]["exp_avg_sq"].item() == pytest.approx(1e-9, rel=2e-3)


def stepped_once(device, make, gradient):
    weight = torch.tensor([3.0, 4.0], device=device, requires_grad=True)
    optimizer = make([weight])
    weight.grad = torch.tensor(gradient, device=device)
    optimizer.step()
    return (weight - torch.tensor([3.0, 4.0], device=device)).tolist(), optimizer


def test_lamb_steps_by_a_share_of_the_weights_norm(device):
    # Adam's first direction is the sign, and decay adds (0.3, 0.4) to it.
    moved, optimizer = stepped_once(
        device, lambda p: FusedLAMB(p, 0.1, weight_decay=0.1), [6.0, -8.0]
    )
    size = math.hypot(1.3, 0.6)
    assert moved == pytest.approx([-0.5 * 1.3 / size, 0.5 * 0.6 / size], rel=1e-4)
    (state,) = optimizer.state.values()
    assert state["exp_avg"].tolist() == pytest.approx([0.06, -0.08])  # clipped to a norm of 1


def test_lamb_without_decay_or_clipping_is_adam(device):
    got = trained(device, lambda p: FusedLAMB(p, 0.01, weight_decay=0, max_grad_norm=0))
    assert error(got, trained(device, lambda p: torch.optim.Adam(p, 0.01, eps=1e-6))) < 1e-5


@pytest.mark.parametrize(
    ("rate", "clip", "factor"),
    [(0.5, True, 0.1 / 11), (0.001, True, 0.001), (0.5, False, 0.05 / 11)],
)
def test_larc_has_a_local_rate(device, rate, clip, factor):
    def make(parameters):
        return parallel.LARC(torch.optim.SGD(parameters, rate, weight_decay=0.2), clip=clip)

    moved, optimizer = stepped_once(device, make, [6.0, -8.0])
    assert moved == pytest.approx([-6.6 * factor, 7.2 * factor], rel=1e-3)
    assert optimizer.param_groups[0]["weight_decay"] == 0.2


@pytest.mark.parametrize("make", [FusedLAMB, lambda p, lr: parallel.LARC(FusedSGD(p, lr, 0.9))])
@pytest.mark.parametrize("level", ["O1", "O2", "O3"])
def test_layerwise_optimizers_under_amp(device, make, level):
    def change(level):
        torch.manual_seed(0)
        model, x = mlp(device), torch.randn(8, 16, device=device)
        before = model[0].weight.detach().clone()
        _, optimizer = amp.initialize(model, make(model.parameters(), 0.05), opt_level=level)
        for _ in range(4):
            optimizer.zero_grad()
            with amp.scale_loss(model(x).square().mean(), optimizer) as scaled:
                scaled.backward()
            optimizer.step()
            optimizer.load_state_dict(optimizer.state_dict())
        return model[0].weight.detach().float() - before

    assert error(change(level), change("O0")) < 0.05


def test_the_rms_norm(device):
    x = torch.randn(4, 8, device=device) / 100
    want = x / (x.square().mean(1, keepdim=True) + 1e-5).sqrt()
    assert error(normalization.FusedRMSNorm(8).to(device)(x), want) < 1e-5


def half_job(device):
    torch.manual_seed(0)
    model = fp16_utils.network_to_half(mlp(device))
    optimizer = FusedAdam(model.parameters())
    return model, FP16_Optimizer(optimizer, dynamic_loss_scale=True, verbose=False)


def step(model, optimizer, factor=0.1):
    optimizer.zero_grad()
    x = torch.ones(16, device=model[1][0].weight.device)
    optimizer.backward(model(x).square().mean() * factor)
    norm = optimizer.clip_master_grads(1.0)
    optimizer.step()
    return norm


def test_fp16_optimizer_skips_an_overflow(device):
    model, optimizer = half_job(device)
    assert step(model, optimizer) > 0 and not optimizer.overflow
    before = model[1][0].weight.detach().clone()
    assert step(model, optimizer, 1e9) == -1 and optimizer.overflow
    assert torch.equal(model[1][0].weight, before) and optimizer.loss_scale == 2**15


def as_general_form(saved):
    return saved | {"loss_scaler": fp16_utils.DynamicLossScaler(init_scale=2**10)}


def as_fused_form(saved):
    inner, masters = saved["optimizer_state_dict"], saved["fp32_from_fp16"][0]
    group = dict(inner["param_groups"][0], params=[0])
    moments = {
        name: torch.cat([each[name].flatten() for each in inner["state"].values()])
        for name in ("exp_avg", "exp_avg_sq")
    }
    return {
        "dynamic_loss_scale": True,
        "cur_scale": 2**10,
        "optimizer_state_dict": {
            "state": {0: {"step": group.pop("step"), **moments}},
            "param_groups": [group],
        },
        "fp32_groups_flat": [torch.cat([each.flatten() for each in masters])],
    }


@pytest.mark.parametrize("as_apex_saved_it", [as_general_form, as_fused_form])
@pytest.mark.usefixtures("atens_bits")
def test_apexs_checkpoints_load(device, as_apex_saved_it):
    model, optimizer = half_job(device)
    for _ in range(3):
        step(model, optimizer)
    file = io.BytesIO()
    torch.save((model.state_dict(), as_apex_saved_it(optimizer.state_dict())), file)
    file.seek(0)
    weights, saved = torch.load(file, weights_only=False)
    other_model, other = half_job(device)
    other.load_state_dict(saved)
    other_model.load_state_dict(weights)
    assert other.loss_scale == 2**10
    optimizer.loss_scale = 2**10
    step(model, optimizer)
    step(other_model, other)
    torch.testing.assert_close(
        other.param_groups[0]["params"], optimizer.param_groups[0]["params"], rtol=0, atol=0
    )


@pytest.mark.parametrize("flat", [False, True])
def test_master_weights_by_hand(device, flat):
    network = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Linear(4, 1)).to(device)
    x, wide = torch.randn(8, 4, device=device), copy.deepcopy(network)
    wide(x).square().mean().backward()
    torch.optim.SGD(wide.parameters(), 0.5).step()

    model = fp16_utils.network_to_half(network)
    assert (network[0].weight.dtype, network[1].weight.dtype) == (FP16, FP32)
    parameters, masters = fp16_utils.prep_param_lists(model, flat)
    model(x).square().mean().backward()
    fp16_utils.model_grads_to_master_grads(parameters, masters, flat)
    torch.optim.SGD(masters, 0.5).step()
    fp16_utils.master_params_to_model_params(parameters, masters, flat)
    assert error(network[0].weight, wide[0].weight) < 0.01


def test_sync_batch_norm_in_one_process(device):
    plain = nn.Sequential(nn.BatchNorm1d(3)).to(device)
    converted = parallel.convert_syncbn_model(copy.deepcopy(plain), channel_last=True)
    assert isinstance(converted[0], parallel.SyncBatchNorm)
    x = torch.randn(4, 3, 5, device=device)
    assert error(converted(x.mT).mT, plain(x)) < 1e-5


def test_to_python_float():
    assert fp16_utils.to_python_float(torch.tensor(1.5)) == 1.5
    assert fp16_utils.to_python_float(types.SimpleNamespace(item=lambda: 2)) == 2
