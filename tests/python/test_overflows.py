"""An fp16 overflow changes the scale, and nothing of the job's."""

import copy
import json
import math
import sys
import warnings

import dropcast
import pytest
import torch
from forked import run_forked
from support import FP16, LAUNCHER, ROOT, enabled, error, mlp, needs_kernels, output_of, run
from torch import nn
from torch.utils.checkpoint import checkpoint


def scaling():
    return dropcast.report()["loss_scale"]


def backward(model, factor=1.0):
    x = torch.randn(32, 16, device=model[0].weight.device)
    loss = model(x).square().mean() * factor
    loss.backward()
    return loss


def train(model, optimizer, factors):
    for factor in factors:
        optimizer.zero_grad()
        backward(model, factor)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0, error_if_nonfinite=True)
        optimizer.step()


def snapshot(model, optimizer):
    return copy.deepcopy((model.state_dict(), optimizer.state_dict()["state"]))


def assert_same(got, want):
    torch.testing.assert_close(got, want, rtol=0, atol=0)


class Careless(torch.optim.Optimizer):
    """It takes for granted that every parameter has a gradient."""

    def __init__(self, parameters):
        super().__init__(parameters, {})

    def step(self, closure=None):
        for each in self.param_groups[0]["params"]:
            velocity = self.state[each].setdefault("velocity", torch.zeros_like(each))
            velocity.mul_(0.9).add_(each.grad.data)
            each.data.mul_(0.99).sub_(0.01 * velocity)


OPTIMIZERS = {
    "adam": torch.optim.Adam,
    "fused adamw": lambda p: torch.optim.AdamW(p, fused=True),
    "sgd": lambda p: torch.optim.SGD(p, 0.01, momentum=0.9, weight_decay=0.1),
    "the job's own": Careless,
}


@pytest.mark.parametrize("factor", [1e6, math.inf])
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_an_overflow_skips_one_step(device, name, factor):
    model = mlp(device)
    optimizer = OPTIMIZERS[name](model.parameters())
    with enabled(device, FP16):
        train(model, optimizer, [1, 1, 1])
        before, earlier = snapshot(model, optimizer), scaling()
        assert earlier["scale"] == 2**16
        train(model, optimizer, [factor])
        assert_same(snapshot(model, optimizer), before)
        assert scaling()["scale"] == 2**15
        train(model, optimizer, [1])
    assert scaling()["skipped_steps"] == earlier["skipped_steps"] + 1
    assert scaling()["trials"] == earlier["trials"]
    assert 0 < error(model[0].weight, before[0]["0.weight"]) < 0.1


def test_an_overflow_in_the_first_step(device):
    model = mlp(device)
    optimizer = torch.optim.Adam(model.parameters())
    before = snapshot(model, optimizer)
    with enabled(device, FP16):
        train(model, optimizer, [math.nan])
    assert_same(snapshot(model, optimizer), before)


@pytest.mark.parametrize("checkpointed", [False, True])
def test_a_new_model_does_not_inherit_a_low_scale(device, checkpointed):
    first, second = mlp(device), mlp(device)
    optimizer = torch.optim.SGD(second.parameters(), 0.0)
    with enabled(device, FP16):
        train(first, torch.optim.SGD(first.parameters(), 0.0), [1e3])
        assert scaling()["scale"] < 2**16
        x = torch.randn(32, 16, device=device)
        output = checkpoint(second, x, use_reentrant=False) if checkpointed else second(x)
        (output.square().mean() * 2**-20).backward()
        optimizer.step()
        assert scaling()["scale"] == 2**16


def test_a_pass_through_a_frozen_model_does_not_reset_the_scale(device):
    model, frozen = mlp(device), mlp(device).requires_grad_(False)
    optimizer, moved = torch.optim.SGD(model.parameters(), 1e-9), []
    with enabled(device, FP16):
        for factor in [1.0] + 14 * [1e3]:
            optimizer.zero_grad()
            backward(model, factor)
            frozen(torch.randn(32, 16, device=device, requires_grad=True)).mean().backward()
            skipped = scaling()["skipped_steps"]
            optimizer.step()
            moved.append(scaling()["skipped_steps"] == skipped)
    assert not moved[1] and moved[-1]


def test_one_overflow_in_an_accumulation_skips_every_optimizer(device):
    model = mlp(device)
    optimizers = [torch.optim.Adam(model[i].parameters()) for i in (0, 2)]
    weights = []
    with enabled(device, FP16):
        for factors in ([1, 1, 1], [1, 1e6, 1], [1, 1, 1]):
            model.zero_grad()
            for factor in factors:
                backward(model, factor)
            for optimizer in optimizers:
                optimizer.step()
            weights.append([model[i].weight.detach().clone() for i in (0, 2)])
    assert_same(weights[1], weights[0])
    assert not any(map(torch.equal, weights[2], weights[1]))


@pytest.mark.parametrize("make", [torch.optim.AdamW, torch.optim.LBFGS])
def test_an_overflow_in_a_closure(device, make):
    model = mlp(device)
    optimizer, weights = make(model.parameters(), lr=0.01), []

    def closure():
        optimizer.zero_grad()
        return backward(model, factor)

    with enabled(device, FP16):
        for factor in (1, 1, math.inf, 1):  # noqa: B007
            optimizer.step(closure)
            weights.append(model[0].weight.detach().clone())
    assert_same(weights[2], weights[1])
    assert weights[3].isfinite().all() and not torch.equal(weights[3], weights[2])


def test_an_optimizer_that_steps_during_the_backward_pass(device):
    model = mlp(device)
    optimizers = {each: torch.optim.Adam([each]) for each in model.parameters()}

    def step(parameter):
        optimizers[parameter].step()
        parameter.grad = None

    for each in model.parameters():
        each.register_post_accumulate_grad_hook(step)
    weights = []
    with enabled(device, FP16):
        for factor in (1, 1, 1e8, 1):
            backward(model, factor)
            weights.append(model[0].weight.detach().clone())
    assert_same(weights[2], weights[1])
    assert not torch.equal(weights[3], weights[2])


def test_without_an_optimizer_the_gradients_are_zero(device):
    model = mlp(device)
    with enabled(device, FP16):
        hidden = model[0](torch.randn(4, 16, device=device))
        hidden.register_hook(lambda gradient: gradient * math.inf)
        model[1:](hidden).mean().backward()
    assert not any(each.grad.any() for each in model.parameters())


def test_a_job_with_a_grad_scaler_is_left_to_it(device):
    model = mlp(device)
    optimizer, scaler = torch.optim.Adam(model.parameters()), torch.amp.GradScaler(device)
    with enabled(device, FP16):
        before = scaling()
        scaler.scale(model(torch.ones(4, 16, device=device)).sum() * 1e6).backward()
        scaler.step(optimizer)
        scaler.update()
    assert scaler.get_scale() == 2**15
    assert scaling() == before


def test_a_hand_written_scaler_finds_its_own_scale(device):
    model, scale = mlp(device), 2.0**32
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    before = model[0].weight.detach().clone()
    with enabled(device, FP16):
        for _ in range(40):
            optimizer.zero_grad()
            backward(model, scale)
            if all(each.grad.div_(scale).isfinite().all() for each in model.parameters()):
                optimizer.step()
            else:
                scale /= 2
    assert scale < 2**26
    assert 0 < error(model[0].weight, before) < 0.1


@needs_kernels
def test_a_step_takes_one_launch_and_one_wait(gpu, capfd):
    model = mlp(gpu)
    optimizer = torch.optim.Adam(model.parameters())
    with enabled(gpu, FP16):
        for _ in range(2):
            before = scaling()["kernel_launches"]
            capfd.readouterr()
            torch.cuda.set_sync_debug_mode("warn")
            try:
                with warnings.catch_warnings(record=True) as caught:
                    warnings.simplefilter("always")
                    for _ in range(3):
                        backward(model)
                    optimizer.step()
            finally:
                torch.cuda.set_sync_debug_mode("default")
    assert scaling()["kernel_launches"] == before + 3
    # Under torch.ops, as at the start of a step, PyTorch prints its warnings itself.
    told = capfd.readouterr().err + "".join(str(each.message) for each in caught)
    assert told.count("called a synchronizing") == 1


def in_fp16(code, **settings):
    return run_forked(["-c", code], DROPCAST="fp16", DROPCAST_DEVICES="cpu", **settings)


CLEAN_JOB = """
import torch, dropcast
layer = torch.nn.Linear(2, 2)
optimizer = torch.optim.SGD(layer.parameters(), 0.0)
for step in range(2000):
    (layer(torch.ones(2)).sum() * 1e-6).backward()
    optimizer.step()
    if step >= 1998:
        print(dropcast.report()["loss_scale"]["scale"])
"""


def test_the_scale_doubles_after_2000_clean_steps():
    assert output_of(in_fp16(CLEAN_JOB)).split() == [str(2**16), str(2**17)]


NAN_JOB = """
import torch, dropcast
layer = torch.nn.Linear(4, 4)
optimizer, before = torch.optim.SGD(layer.parameters(), 0.1), layer.weight.detach().clone()
for step in range(20):
    optimizer.zero_grad()
    (layer(torch.ones(4)).sum() * (float("nan") if step else 0.0)).backward()
    optimizer.step()
print(torch.equal(layer.weight, before), dropcast.report()["loss_scale"]["scale"])
"""


@pytest.mark.parametrize(
    ("setting", "printed", "told"),
    [
        ("dynamic", "True 1", "lowest loss scale"),
        ("128", "True 128", "DROPCAST_LOSS_SCALE=128"),
        ("off", "False None", ""),
    ],
)
def test_a_nan_of_the_jobs_own(setting, printed, told):
    job = in_fp16(NAN_JOB, DROPCAST_LOSS_SCALE=setting)
    assert output_of(job) == printed
    assert told in job.stderr
    assert job.stderr.count("the job's own") == (1 if told else 0)


def test_ranks_skip_together(device, tmp_path):
    command = [*LAUNCHER, "run", "--dtype", "fp16", "--devices", device, "--", sys.executable]
    job = run([*command, ROOT / "tests/python/jobs/ranks_with_overflow.py", device, tmp_path])
    for way, result in json.loads(output_of(job)).items():
        assert result["moved"] == [True, True, False, True], way
        assert result["replicas_equal"] and result["first_error"] < 0.01, way
