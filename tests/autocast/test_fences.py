"""PyTorch's autocast flags are the plain job's, and a disabled scope keeps a stretch in fp32."""

import contextlib
import threading

import dropcast
import pytest
import torch
import torch.nn.functional as F
from fusion import set_level
from precision import layer_precision, precision_of, run_a_layer
from support import BF16, FP16, FP32, enabled, error, gradients
from torch import nn
from torch.nn.parallel import parallel_apply
from torch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.usefixtures("unguarded")

both_checkpoints = pytest.mark.parametrize("reentrant", [False, True])


def fence(device):
    return torch.autocast(device, enabled=False)


def flags():
    by_device = [
        (torch.is_autocast_enabled(x), torch.get_autocast_dtype(x)) for x in ("cpu", "cuda")
    ]
    return by_device, torch.is_autocast_cache_enabled()


@pytest.mark.parametrize(
    "switch", [enabled, lambda device, dtype: dropcast.autocast(dtype, device)]
)
def test_pytorchs_flags_are_the_plain_jobs(device, dtype, switch):
    def program():
        seen = [flags()]
        with torch.autocast(device, FP16):
            seen.append(flags())
        with fence(device):
            seen.append(flags()[0])  # the cache's flag holds the fence
        y = run_a_layer(device).requires_grad_()
        y.register_hook(lambda _: seen.append(flags()))
        y.sum().backward()
        (thread := threading.Thread(target=lambda: seen.append(flags()))).start()
        thread.join()
        return [*seen, flags()]

    want = program()
    with switch(device, dtype):
        assert program() == want and layer_precision(device) == dtype
    assert program() == want


@pytest.mark.parametrize("level", ["always", "off"])
def test_fences_nest_and_end_with_an_exception(device, dtype, level):
    with enabled(device, dtype):
        set_level(level)
        with fence(device):
            with fence(device):
                assert layer_precision(device) == FP32
            with torch.autocast(device, FP16):
                assert run_a_layer(device).dtype == FP16
            assert layer_precision(device) == FP32
        with pytest.raises(ZeroDivisionError), fence(device):
            _ = 1 / 0
        assert fence(device)(layer_precision)(device) == FP32
        assert layer_precision(device) == dtype


def test_a_fence_holds_for_work_that_is_read_after_it(casting):
    layer, x = nn.Linear(64, 64).to(casting), torch.randn(64, 64, device=casting)
    before = layer(x)
    with fence(casting):
        inside = layer(x)
        assert precision_of(before) == BF16
    assert error(inside, F.linear(x.double(), layer.weight.double(), layer.bias.double())) < 1e-6


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
def test_a_scope_for_another_device_is_no_fence(casting):
    with fence("cuda" if casting == "cpu" else "cpu"):
        assert layer_precision(casting) == BF16


def test_a_fence_belongs_to_its_thread(casting):
    seen = []
    with fence(casting):
        (thread := threading.Thread(target=lambda: seen.append(layer_precision(casting)))).start()
        thread.join()
    assert seen == [BF16]


class Pair(nn.Module):
    """Its second layer may stand behind a fence. It notes how each one ran."""

    def __init__(self, is_fenced):
        super().__init__()
        self.body, self.head = nn.Linear(16, 16, bias=False), nn.Linear(16, 16, bias=False)
        self.is_fenced, self.seen = is_fenced, []

    def forward(self, x):
        hidden = self.body(x)
        with fence(x.device.type) if self.is_fenced else contextlib.nullcontext():
            result = self.head(hidden.tanh())
        self.seen.append((precision_of(hidden), precision_of(result)))
        return result.sin()


@both_checkpoints
@pytest.mark.parametrize("place", ["none", "inside", "around", "around the backward pass"])
def test_a_checkpoint_recomputes_as_it_first_ran(device, dtype, reentrant, place):
    model, x = Pair(place == "inside").to(device), torch.randn(8, 16, device=device)

    def step(call):
        model.zero_grad()
        with fence(device) if place == "around" else contextlib.nullcontext():
            loss = call(x.requires_grad_()).sum()
        with fence(device) if place == "around the backward pass" else contextlib.nullcontext():
            loss.backward()
        return gradients(model)

    with enabled(device, dtype):
        want = step(model)
        got = step(lambda x: checkpoint(model, x, use_reentrant=reentrant))
        assert layer_precision(device) == dtype
    precisions = {"inside": (dtype, FP32), "around": (FP32, FP32)}.get(place, (dtype, dtype))
    assert model.seen == [precisions] * 3
    assert error(got, want) < (1e-6 if place == "around" else 0.01)


def scripted_pair(device):
    """The script compiler wants a scope's device as a constant."""

    def on_cpu(x: torch.Tensor, weight: torch.Tensor):
        before = F.linear(x, x)
        with torch.autocast("cpu", enabled=False):
            inside = F.linear(x, weight)
        return before, inside, F.linear(x, x.t())

    def on_cuda(x: torch.Tensor, weight: torch.Tensor):
        before = F.linear(x, x)
        with torch.autocast("cuda", enabled=False):
            inside = F.linear(x, weight)
        return before, inside, F.linear(x, x.t())

    # The newest torch has no public name for it.
    return torch.jit._script.script(on_cpu if device == "cpu" else on_cuda)


def test_a_fence_in_torchscript_holds_and_ends_with_an_exception(casting):
    function, x = scripted_pair(casting), torch.randn(8, 8, device=casting)
    want = flags()
    for _ in range(4):  # the executor profiles its first calls, and then optimises
        assert [*map(precision_of, function(x, x))] == [BF16, FP32, BF16]
        with pytest.raises(RuntimeError, match="shapes"):
            function(x, x[:, :3])
        assert (layer_precision(casting), flags()) == (BF16, want)
    with fence(casting):
        assert [*map(precision_of, function(x, x))] == [FP32] * 3
        assert layer_precision(casting) == FP32


def test_a_script_that_ran_before_dropcast_was_on_keeps_its_fence(device):
    function, x = scripted_pair(device), torch.randn(8, 8, device=device)
    function(x, x)
    with enabled(device):
        assert [*map(precision_of, function(x, x))] == [BF16, FP32, BF16]


def test_a_fence_leaves_the_autocast_cache_as_it_was(casting):
    with dropcast.autocast(enabled=False), fence(casting):
        pass
    assert torch.is_autocast_cache_enabled()


def test_compiled_code_meets_a_fence_though_the_autocast_cache_is_off(casting):
    torch.compiler.reset()
    compiled = torch.compile(lambda x: F.linear(x, x), backend="aot_eager")
    x = torch.randn(8, 8, device=casting)
    torch.set_autocast_cache_enabled(False)
    try:
        assert precision_of(compiled(x)) == BF16
        with fence(casting):
            assert precision_of(compiled(x)) == FP32
    finally:
        torch.set_autocast_cache_enabled(True)


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
def test_fences_in_and_around_compiled_code(casting, backend):
    def three_layers(x):
        before = F.linear(x, x)
        with torch.autocast(casting, enabled=False):
            inside = F.linear(x, x)
        return before, inside, F.linear(x, x.t())

    torch.compiler.reset()
    compiled = torch.compile(three_layers, backend=backend, fullgraph=True)
    x = torch.randn(8, 8, device=casting, requires_grad=True)
    for _ in range(2):
        assert [*map(precision_of, compiled(x))] == [BF16, FP32, BF16]
        with fence(casting):
            assert [*map(precision_of, compiled(x))] == [FP32] * 3
    (got,) = torch.autograd.grad(compiled(x)[1].sum(), x)
    assert error(got, 2 * x.double().sum(0).expand(8, 8)) < 1e-6
    assert layer_precision(casting) == BF16


def test_a_fence_lasts_across_a_graph_break(casting):
    @torch.compile(backend="aot_eager")
    def broken(x):
        with torch.autocast(casting, enabled=False):
            first = F.linear(x, x)
            torch._dynamo.graph_break()
            second = F.linear(x, x)
        return first, second, F.linear(x, x)

    torch.compiler.reset()
    for x in torch.randn(2, 8, 8, device=casting):
        assert [*map(precision_of, broken(x))] == [FP32, FP32, BF16]
    assert layer_precision(casting) == BF16


@pytest.mark.parametrize(("cast_inputs", "precision"), [(FP32, FP32), (None, BF16)])
def test_custom_fwd_is_a_fence_if_it_asks_for_fp32(casting, cast_inputs, precision):
    class Square(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type=casting, cast_inputs=cast_inputs)
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return F.linear(x, x)

        @staticmethod
        @torch.amp.custom_bwd(device_type=casting)
        def backward(ctx, gradient):
            return F.linear(gradient + gradient.t(), ctx.saved_tensors[0].t())

    x, seed = torch.randn(2, 8, 8, device=casting)
    y = Square.apply(x.requires_grad_())
    (got,) = torch.autograd.grad(y, x, seed)
    assert (y.dtype, precision_of(y), layer_precision(casting)) == (FP32, precision, BF16)
    want = (seed + seed.t()).double() @ x.double()
    assert error(got, want) < (1e-6 if precision == FP32 else 0.01)


@pytest.fixture
def workers_may_run(device, monkeypatch):
    """parallel_apply refuses the CPU, but needs only a device's name and two contexts."""
    if device == "cpu":
        accelerator = torch.accelerator
        monkeypatch.setattr(accelerator, "is_available", lambda: True)
        monkeypatch.setattr(accelerator, "current_accelerator", lambda: torch.device("cpu"))
        for name in ("current_stream", "device_index"):
            monkeypatch.setattr(accelerator, name, lambda _: contextlib.nullcontext())


@pytest.mark.parametrize("count", [1, 2])  # a single replica runs in the caller's thread
@pytest.mark.parametrize("switch", [enabled, lambda device: dropcast.autocast(BF16, device)])
def test_data_parallel_workers_keep_the_state_they_found(device, workers_may_run, switch, count):
    def precisions(is_fenced):
        models = [Pair(is_fenced).to(device) for _ in range(count)]
        inputs = [*torch.randn(count, 8, 16, device=device)]
        results = parallel_apply(models, inputs, devices=[0] * count)
        assert {each.dtype for each in results} == {FP32}
        return {seen for model in models for seen in model.seen}

    with switch(device):
        assert precisions(is_fenced=True) == {(BF16, FP32)}
        with fence(device):
            assert precisions(is_fenced=False) == {(FP32, FP32)}
        assert precisions(is_fenced=False) == {(BF16, BF16)}


def test_no_device_seems_to_have_autocast_on(casting):
    """PyTorch's higher-order operators would enter it again for each."""
    devices = torch._C._autocast_supported_devices()
    assert casting in devices and not any(map(torch.is_autocast_enabled, devices))
