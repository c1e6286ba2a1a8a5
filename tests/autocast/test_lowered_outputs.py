"""With `outputs="lowered"` or its own torch.autocast, a job sees what torch.autocast gives."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import dropcast
import pytest
import torch
import torch.nn.functional as F
from forked import run_forked
from fusion import launches_of, materialize
from support import BF16, FP16, FP32, ON_CPU, enabled, error, mlp, output_of
from torch import nn
from torch.utils._pytree import tree_leaves
from torch.utils.checkpoint import checkpoint


@contextlib.contextmanager
def own_autocast(device, dtype=BF16):
    with enabled(device), torch.autocast(device, dtype):
        yield


def lowered_outputs(device, dtype=BF16):
    return enabled(device, dtype, "lowered")


@pytest.fixture(params=[lowered_outputs, own_autocast])
def asking(request):
    return request.param


def image(h):
    return h.view(2, 4, 4, 8)


def labels(h):
    return torch.arange(16, device=h.device)


# `h` is a layer's result and `x` is fp32 data, both of 16 by 16.
CALLS = {
    "products of data": "x @ x, x @ x.T, x[:, :3] @ x[:3], torch.addmm(x, x, x)",
    "other products": "x[None].bmm(h[None]), torch.einsum('ij,jk->ik', x, h)",
    "vector products": "h @ h[0], h.mv(h[0]), h[0].dot(h[1]), torch.linalg.vecdot(h, h)",
    "fixed filter": "F.conv2d(image(x), x[:4, :9].reshape(4, 1, 3, 3), groups=4)",
    "attention": "F.scaled_dot_product_attention(image(h), image(x), image(h))",
    "pointwise": "h + h + h + h + h, h * 1000, h + 3000.0, h + x, h * x[0, 0], h * labels(h), -h",
    "activations": "h.relu(), F.gelu(h), h.sigmoid(), h.tanh(), F.softplus(h), F.logsigmoid(h)",
    "steep": "h.exp(), h.abs().log1p(), h**2, h.square(), (h.abs() + 1).rsqrt(), h.sinc()",
    "reductions": "h.sum(0), h.mean(0), h.var(0), h.norm(), h.cumsum(0), h.amax(0), h.logsumexp(0)",
    "softmax": "h.softmax(1), h.log_softmax(1)",
    "norms": "F.layer_norm(h, [16]), F.group_norm(image(h), 2), F.rms_norm(h, [16])",
    "norm with weights": "F.layer_norm(h, [16], x[0], x[1])",
    "batch norm": "F.batch_norm(h, None, None, x[0], x[1], True)",
    "losses": "F.mse_loss(h, x), F.cross_entropy(h, labels(h)), F.l1_loss(h, h * 2)",
    "pools": "F.max_pool2d(image(h), 2), F.avg_pool2d(image(h), 2)",
    "resampling": "[F.interpolate(image(h), 16, mode=m) for m in ('nearest', 'bilinear')]",
    "selections": "h[labels(h)], torch.cat([h, h]), torch.cat([h, x]), torch.where(h > 0, h, 0.1)",
    "templates": "torch.zeros_like(h), h.new_ones(2), x.to(h), x.type_as(h), h.cpu()",
    "writes": "h.clone().add_(x), h.clone().exp_(), x.clone().mul_(h)",
}


@pytest.mark.parametrize("name", CALLS)
def test_the_dtypes_and_strides_are_autocasts(name, asking, device, dtype):
    layer, x = nn.Linear(16, 16).to(device), torch.randn(16, 16, device=device)

    def results():
        h = layer(x)
        return tree_leaves([h, eval(CALLS[name], globals() | {"h": h, "x": x})])

    with torch.autocast(device, dtype):
        want = results()
    with asking(device, dtype):
        got = results()
    assert [(t.dtype, t.stride()) for t in got] == [(t.dtype, t.stride()) for t in want]
    assert max(map(error, got, want)) < 0.02


MIXED = {
    "lerp": lambda h, x: torch.lerp(h, x, 0.3),
    "rows written": lambda h, x: x.clone().index_copy_(0, labels(h), h),
    "rows added": lambda h, x: x.clone().index_add_(0, labels(h), h),
    "masked write": lambda h, x: h.clone().masked_scatter_(x > 0, x),
    "product in place": lambda h, x: x.clone().addmm_(h, x),
    "product with out": lambda h, x: torch.mm(h, x, out=torch.empty_like(x)),
    "complex": lambda h, x: torch.view_as_real(torch.complex(h, x)),
    "double": lambda h, x: h @ x.double(),
}


@pytest.mark.parametrize("name", MIXED)
def test_mixed_dtypes_that_autocast_refuses_do_not_raise(name, asking, device):
    layer, x = nn.Linear(16, 16).to(device).requires_grad_(False), torch.randn(16, 16).to(device)
    with torch.autocast(device, BF16), pytest.raises(RuntimeError):
        MIXED[name](layer(x), x)
    with asking(device):
        h = layer(x)
        got = MIXED[name](h, x)
    assert h.dtype == BF16
    assert error(got, MIXED[name](h.double(), x.double())) < 0.01


def test_pointwise_work_is_still_fused(asking, device):
    layer, x = nn.Linear(64, 64).to(device), torch.randn(4096, 64, device=device)
    with asking(device):
        h = materialize(layer(x))
        assert h.dtype == BF16
        assert launches_of(lambda: F.gelu(h * 2 + h).tanh() + x) == 1


def test_convolutions_still_run_channels_last_unseen(asking, device):
    layers = nn.Conv2d(16, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(), nn.Conv2d(16, 16, 1)
    model, seen = nn.Sequential(*layers).to(device), []
    x = torch.randn(8, 16, 32, 32, device=device, requires_grad=True)

    def step(scope):
        with scope:
            output = model(x)
        return output, *torch.autograd.grad(output.float().square().sum(), [x, layers[0].weight])

    want = step(torch.autocast(device, BF16))
    for layer in layers:
        layer.register_forward_hook(lambda _layer, _x, y: seen.append(y))
    before = dropcast.report()["layout"]["relaid"]
    got = step(asking(device))
    assert dropcast.report()["layout"]["relaid"] > before
    assert [(each.dtype, each.is_contiguous()) for each in seen] == [(BF16, True)] * 4
    assert [(t.dtype, t.stride()) for t in got] == [(t.dtype, t.stride()) for t in want]
    assert max(map(error, got, want)) < 0.05


def test_pytorchs_flag_is_on_only_where_the_job_has_asked(asking, device):
    layer, x = nn.Linear(8, 8).to(device), torch.ones(8, device=device)
    with enabled(device):
        assert not torch.is_autocast_enabled(device)
    with asking(device, FP16):
        assert torch.is_autocast_enabled(device) and torch.get_autocast_dtype(device) == FP16
        with torch.autocast(device, enabled=False):
            assert dropcast.stored_as(layer(x.half())) == FP32
    assert not torch.is_autocast_enabled(device)


def test_the_setting_holds_for_the_process_or_for_a_scope(device):
    layer, x = nn.Linear(8, 8).to(device), torch.ones(8, device=device)
    with dropcast.autocast(BF16, device, outputs="lowered"):
        assert layer(x).dtype == BF16
        with dropcast.autocast(FP16, device):
            assert layer(x).dtype == FP16
        with dropcast.autocast(FP16, device, outputs=torch.float32):
            assert layer(x).dtype == FP32
    dropcast.enable(BF16, device, outputs="lowered")
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(layer, x).result().dtype == BF16
    dropcast.enable(BF16, device)
    assert layer(x).dtype == FP32
    with pytest.raises(ValueError, match=r"Valid values: (lowered, fp32|fp32, lowered)"):
        dropcast.enable(outputs="fp64")


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("scope", ["fp32", "lowered", "autocast"])
def test_a_checkpoint_recomputes_as_its_scope_ran(device, scope, reentrant):
    model, seen = mlp(device), []
    model[0].register_forward_hook(lambda _layer, _x, y: seen.append(y.dtype))
    x = torch.randn(4, 16, device=device, requires_grad=True)
    if is_own := scope == "autocast":
        dropcast.enable(BF16, device)
    with torch.autocast(device, BF16) if is_own else dropcast.autocast(BF16, device, outputs=scope):
        loss = checkpoint(model, x, use_reentrant=reentrant).sum()
    loss.backward()
    assert seen == [FP32 if scope == "fp32" else BF16] * 2


def test_compiled_code_follows_enable(device):
    compiled, dtypes = torch.compile(mlp(device), backend="aot_eager"), []
    for outputs in ("lowered", "fp32"):
        dropcast.enable(BF16, device, outputs)
        dtypes.append(compiled(torch.ones(4, 16, device=device)).dtype)
    assert dtypes == [BF16, FP32]


def test_compiled_code_follows_the_first_enable_after_the_settings():
    code = """import torch, dropcast
layer, x = torch.compile(torch.nn.Linear(8, 8), backend="aot_eager"), torch.ones(4, 8)
print(layer(x).dtype)
dropcast.disable()
dropcast.enable(outputs="fp32")
print(layer(x).dtype)"""
    job = run_forked(["-c", code], DROPCAST_OUTPUTS="lowered", **ON_CPU)
    assert output_of(job).split() == [str(BF16), str(FP32)]
