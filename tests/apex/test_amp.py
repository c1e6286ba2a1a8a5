"""dropcast.amp's levels, loss scaling and checkpoints."""

import copy
import math
import pickle
import types
import warnings

import dropcast
import pytest
import torch
from dropcast import amp
from support import FP16, FP32, FP64, TINY, error, mlp
from torch import nn

LEVELS = ["O0", "O1", "O2", "O3"]


def setup(device, level, make=torch.optim.Adam, **options):
    model = mlp(device)
    return amp.initialize(model, make(model.parameters()), opt_level=level, verbosity=0, **options)


def backward(model, optimizer, factor=0.1, **options):
    loss = model(torch.ones(4, 16, device=model[0].weight.device)).square().mean() * factor
    with amp.scale_loss(loss, optimizer, **options) as scaled:
        scaled.backward()
    return loss


def step(model, optimizer, factor=0.1):
    optimizer.zero_grad()
    backward(model, optimizer, factor)
    optimizer.step()


def master_gradients(optimizer):
    return torch.cat([each.grad.flatten() for each in amp.master_params(optimizer)])


@pytest.mark.parametrize(
    ("level", "layer", "weight", "norm", "master", "scale"),
    [
        ("O0", FP32, FP32, FP32, FP32, 1),
        ("O1", FP16, FP32, FP32, FP32, 2**16),
        ("O2", FP16, FP16, FP32, FP32, 2**16),
        ("O3", FP16, FP16, FP16, FP16, 1),
    ],
)
def test_what_each_level_means(device, level, layer, weight, norm, master, scale):
    model, seen = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4)).to(device), []
    model[0].register_forward_hook(lambda _m, _i, output: seen.append(output.dtype))
    model, optimizer = amp.initialize(model, torch.optim.SGD(model.parameters()), opt_level=level)
    output = model(torch.randn(8, 4, device=device))
    assert (seen[0], model[0].weight.dtype, model[1].weight.dtype) == (layer, weight, norm)
    assert next(amp.master_params(optimizer)).dtype == master
    assert level == "O1" or output.dtype == FP32
    assert {each.dtype for each in model.state_dict().values()} == {FP32, torch.int64}
    assert amp.state_dict() == {"loss_scaler0": {"loss_scale": scale, "unskipped": 0}}


@pytest.mark.parametrize("level", LEVELS)
def test_no_level_raises_on_mixed_dtypes(device, level):
    gru = amp.initialize(nn.GRU(4, 4).to(device), opt_level=level)
    for dtype in (FP16, FP32, FP64):
        x = torch.ones(2, 3, 4, device=device, dtype=dtype)
        output = gru.forward(x)[0]
        assert (output @ torch.ones(4, 2, device=device, dtype=FP16)).isfinite().all()


def test_things_come_back_as_they_were_given():
    models = [nn.Linear(2, 2), nn.Linear(2, 2)]
    optimizers = [torch.optim.SGD(each.parameters()) for each in models]
    assert amp.initialize(models[0]) is models[0]
    assert amp.initialize(models) is models
    assert amp.initialize(models, optimizers[0]) == (models, optimizers[0])
    assert amp.initialize(models[1], optimizers[1:]) == (models[1], optimizers[1:])


def test_options_may_be_strings():
    model = nn.Sequential(nn.BatchNorm1d(2))
    amp.initialize(model, opt_level="O3", keep_batchnorm_fp32="True", loss_scale="128.0")
    assert model[0].weight.dtype == FP32
    assert amp._amp_state.loss_scalers[0].loss_scale() == 128
    amp.initialize(model, opt_level="O3", keep_batchnorm_fp32="False", loss_scale="dynamic")
    assert model[0].weight.dtype == FP16
    assert amp.state_dict()["loss_scaler0"]["loss_scale"] == 2**16


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opt_level": "02"}, '"O2", with the letter O and not a zero'),
        ({"opt_level": "O9"}, '"O0", "O1", "O2" or "O3"'),
        ({"loss_scale": "big"}, "loss_scale='big'"),
        ({"loss_scale": 0}, "positive number"),
        ({"keep_batchnorm_fp32": "maybe"}, "True or False"),
        ({"cast_model_outputs": "half"}, "floating dtype"),
        ({"num_losses": 0}, "num_losses"),
        ({"min_loss_scale": 8, "max_loss_scale": 4}, "at most"),
    ],
)
def test_a_bad_option_changes_nothing(options, message):
    model = nn.Linear(2, 2)
    with pytest.raises(RuntimeError, match=message):
        amp.initialize(model, **{"opt_level": "O2", **options})
    assert model.weight.dtype == FP32 and not dropcast.is_enabled()


def test_disabled_means_fp32_even_under_the_launcher(casting):
    model, optimizer = setup(casting, "O2", enabled=False)
    loss = model(torch.ones(16, device=casting))[0]
    with amp.scale_loss(loss, optimizer) as scaled:
        assert scaled is loss and loss.dtype == FP32


@pytest.mark.parametrize("level", ["O1", "O2"])
@pytest.mark.parametrize("delayed", [False, True])
def test_accumulated_gradients_are_true_and_scaled_once(device, level, delayed):
    model, optimizer = setup(device, "O0")
    for _ in range(3):
        backward(model, optimizer, TINY)
    want = master_gradients(optimizer)
    torch.manual_seed(0)
    model, optimizer = setup(device, level)
    for index in range(3):
        backward(model, optimizer, TINY, delay_unscale=delayed and index < 2)
    assert error(master_gradients(optimizer), want) < 0.01


@pytest.mark.parametrize("level", ["O1", "O2", "O3"])
def test_an_overflow_skips_one_step(device, level):
    model, optimizer = setup(device, level, loss_scale="dynamic")
    step(model, optimizer)
    before = copy.deepcopy((model.state_dict(), optimizer.state_dict()["state"]))
    step(model, optimizer, 1e9)
    torch.testing.assert_close(
        (model.state_dict(), optimizer.state_dict()["state"]), before, rtol=0, atol=0
    )
    assert amp.state_dict() == {"loss_scaler0": {"loss_scale": 2**15, "unskipped": 0}}
    step(model, optimizer)
    assert 0 < error(model[0].weight, before[0]["0.weight"]) < 0.1


def test_scales_stay_within_their_bounds_and_each_loss_has_its_own(capsys):
    model, optimizer = setup("cpu", "O1", num_losses=2, min_loss_scale=64, max_loss_scale=256)
    old_checkpoint = {"loss_scale": 128.0, "unskipped": 1999}
    amp.load_state_dict({"loss_scaler0": old_checkpoint, "loss_scaler1": old_checkpoint})
    for _ in range(3):
        backward(model, optimizer, loss_id=0)
        backward(model, optimizer, math.nan, loss_id=1)
    assert amp.state_dict() == {
        "loss_scaler0": {"loss_scale": 256, "unskipped": 2},
        "loss_scaler1": {"loss_scale": 64, "unskipped": 0},
    }
    assert capsys.readouterr().err.count("the job's own") == 1
    with pytest.raises(RuntimeError, match="num_losses"):
        backward(model, optimizer, loss_id=2)
    with pytest.raises(RuntimeError, match="'model' is not a loss scaler"):
        amp.load_state_dict({"model": {}})


def test_master_weights_collect_updates_that_half_would_drop(device):
    layer = nn.Linear(1, 1, bias=False).to(device)
    nn.init.ones_(layer.weight)
    optimizer = torch.optim.SGD(layer.parameters(), 1e-4)
    amp.initialize(layer, optimizer, opt_level="O2", loss_scale=128)
    for _ in range(20):
        layer.zero_grad()
        with amp.scale_loss(layer(torch.ones(1, device=device)).sum(), optimizer) as scaled:
            scaled.backward()
        optimizer.step()
    assert layer.weight.item() == pytest.approx(0.998, abs=3e-4)


def test_masters_follow_loaded_weights_added_groups_and_plain_backward(device):
    model = mlp(device)
    optimizer = torch.optim.SGD(model[0].parameters(), 1e-2)
    amp.initialize(model, optimizer, opt_level="O2")
    step(model, optimizer)
    loaded = mlp(device).state_dict()
    model.load_state_dict(loaded)
    optimizer.add_param_group({"params": model[2].parameters()})
    optimizer.zero_grad()
    model(torch.ones(16, device=device)).sum().backward()
    optimizer.step()
    assert all(each.dtype == FP32 for each in amp.master_params(optimizer))
    for name in ("0.weight", "2.weight"):
        assert 1e-3 < error(model.state_dict()[name], loaded[name]) < 0.3


@pytest.mark.parametrize("level", LEVELS)
def test_closures_and_schedulers(device, level):
    model = mlp(device)
    optimizer = torch.optim.Adam(model.parameters())
    schedulers = [torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9)]
    amp.initialize(model, optimizer, opt_level=level, verbosity=0)
    schedulers.append(torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9))

    def closure():
        optimizer.zero_grad()
        return backward(model, optimizer, factor)

    losses = []
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for factor in (0.1, math.inf, 0.1, 0.1):
            losses.append(optimizer.step(closure).item() if level != "O0" or factor < 1 else 0)
            for scheduler in schedulers:
                scheduler.step()
    assert losses[3] < losses[2] < losses[0]


def test_a_half_model_can_be_copied_and_pickled(device):
    model = amp.initialize(mlp(device), opt_level="O2")
    for other in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        other[2].requires_grad_(False).weight.zero_()
        output = other(torch.ones(16, device=device))
        assert output.dtype == FP32 and torch.equal(output, other[2].bias.float())


def test_rules_for_the_jobs_functions(device):
    def dtypes(*tensors, more=()):
        return {each.dtype for each in (*tensors, *more)}

    library = types.SimpleNamespace(half=dtypes, wide=dtypes, widest=dtypes)
    amp.register_half_function(library, "half")
    amp.register_float_function(library, "wide")
    amp.register_promote_function(library, "widest")
    with pytest.raises(ValueError, match="no function named 'other'"):
        amp.register_half_function(library, "other")
    x = torch.ones(16, device=device)
    assert library.half(x) == {FP32}

    model = amp.initialize(mlp(device))
    assert library.half(x, more=[x, x.long()]) == {FP16, torch.int64}
    assert library.wide(x.half()) == library.widest(x.half(), x) == {FP32}
    assert library.widest(x.half(), x.half()) == {FP16}
    assert amp.float_function(model)(x).dtype == FP32
    with amp.disable_casts():
        assert model(x).dtype == FP32 and library.half(x) == {FP32}
    assert model(x).dtype == FP16


def test_the_handle_of_the_older_interface(monkeypatch, device):
    monkeypatch.setenv("DROPCAST_DEVICES", device)
    model, handle = mlp(device), amp.init(loss_scale=8)
    optimizer = handle.wrap_optimizer(torch.optim.SGD(model.parameters()), num_loss=2)
    for scale_loss in (optimizer.scale_loss, lambda loss: handle.scale_loss(loss, optimizer)):
        output = model(torch.ones(16, device=device))
        with scale_loss(output.sum()) as scaled:
            assert output.dtype == FP16 and scaled == 8 * output.sum()
            scaled.backward()
    assert (model[2].bias.grad == 2).all()
