"""On, off, scopes and threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import dropcast
import pytest
import torch
import torch.nn.functional as F
from precision import layer_precision, precision_of, run_a_layer
from support import BF16, FP16, FP32, both_outputs, enabled, error, gradients, lowered
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")


def in_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


@both_outputs
def test_only_lowered_outputs_set_the_native_flag_and_disabling_ends_all(device, dtype, outputs):
    native_default, is_lowered = torch.get_autocast_dtype(device), outputs == "lowered"
    with enabled(device, dtype, outputs):
        assert dropcast.is_enabled() and torch.is_autocast_enabled(device) == is_lowered
        assert torch.get_autocast_dtype(device) == (dtype if is_lowered else native_default)
        assert run_a_layer(device).dtype == (dtype if is_lowered else FP32)
        assert layer_precision(device) == dtype
    assert not dropcast.is_enabled() and not torch._C._is_any_autocast_enabled()
    assert (layer_precision(device), torch.get_autocast_dtype(device)) == (FP32, native_default)
    with pytest.raises(RuntimeError, match="dtype"):
        torch.ones(2, 2, device=device) @ torch.ones(2, 2, device=device).half()


def test_other_devices_keep_their_native_behaviour():
    with enabled("cuda"):
        assert layer_precision("cpu") == FP32
        with torch.autocast("cpu", FP16):
            assert layer_precision("cpu") == FP16


def test_scopes_nest_decorate_and_survive_exceptions(device):
    scope = dropcast.autocast(FP16, devices=[device])
    with scope:
        with dropcast.autocast(BF16, torch.device(device)), dropcast.autocast(enabled=False):
            assert layer_precision(device) == FP32
            assert scope(layer_precision)(device) == FP16
        with pytest.raises(ZeroDivisionError), dropcast.autocast(BF16, device):
            _ = 1 / 0
        assert layer_precision(device) == FP16
    assert layer_precision(device) == FP32 and not torch.is_autocast_enabled(device)


def test_bad_arguments_name_the_valid_ones():
    with pytest.raises(ValueError, match=r"torch\.bfloat16 or torch\.float16"):
        dropcast.autocast(FP32)
    with pytest.raises(ValueError, match="cuda, cpu"):
        dropcast.enable(devices=["gpu"])
    assert not dropcast.is_enabled()


def test_the_jobs_own_scopes_pick_the_dtype_and_show_it(casting):
    layer, x = nn.Linear(4, 4).to(casting), lowered(casting, 4, 4)
    with torch.autocast(casting, FP16):
        assert layer(x).dtype == FP16
    with torch.autocast(casting, enabled=False):
        assert layer(x).dtype == (x * x).dtype == FP32
        assert x.half().exp().dtype == FP16
        assert x.tensor_split(2)[0].data_ptr() == x.data_ptr()
        with torch.autocast(casting):
            assert layer(x).dtype == torch.get_autocast_dtype(casting)
    assert (layer(x).dtype, precision_of(layer(x))) == (FP32, BF16)


def test_threads_follow_whether_they_are_older_or_newer(device):
    with ThreadPoolExecutor(1) as older:
        assert older.submit(layer_precision, device).result() == FP32
        for dtype in (BF16, FP16):
            dropcast.enable(dtype, device)
            assert older.submit(layer_precision, device).result() == dtype
            assert in_new_thread(lambda: layer_precision(device)) == dtype
        dropcast.disable()
        assert older.submit(layer_precision, device).result() == FP32
        assert not older.submit(torch.is_autocast_enabled, device).result()


def test_a_threads_very_first_operator_is_cast(casting):
    x = torch.randn(4, 4, device=casting)
    assert precision_of(in_new_thread(lambda: F.linear(x, x))) == BF16


@pytest.mark.parametrize("guard", [torch.inference_mode, torch.no_grad, "autocast", "fence"])
def test_a_guard_that_opens_a_thread_does_not_switch_it_off(guard, casting):
    def work():
        scope = (
            torch.autocast(casting, BF16, guard != "fence") if isinstance(guard, str) else guard()
        )
        with scope:
            inside = layer_precision(casting)
        return inside, layer_precision(casting)

    assert in_new_thread(work) == (FP32 if guard == "fence" else BF16, BF16)


def test_disabling_inside_a_native_scope_leaves_nothing_on(casting):
    with torch.autocast(casting, FP16):
        dropcast.disable()
    assert layer_precision(casting) == FP32 and not torch.is_autocast_enabled(casting)


def test_a_scope_belongs_to_its_thread_and_to_workers_that_ask(device):
    def replica():
        with torch.autocast(device, BF16):
            y = run_a_layer(device)
            return y.dtype, y.lerp(y.float(), 0.5).dtype  # which PyTorch alone refuses

    with dropcast.autocast(BF16, device):
        assert in_new_thread(lambda: layer_precision(device)) == FP32
        assert in_new_thread(replica) == (BF16, FP32)


class Pair(nn.Module):
    def __init__(self, seen):
        super().__init__()
        self.pool, self.pair, self.seen = (
            nn.Linear(16, 16, bias=False),
            nn.Bilinear(16, 16, 4),
            seen,
        )
        self.gru = nn.GRU(16, 16, batch_first=True)

    def forward(self, x):
        pooled = self.pool(self.gru(x)[0][:, -1])
        precision = precision_of(pooled * 1024)  # a scaled result may lie below fp16's range
        self.seen.add((precision, threading.current_thread() is threading.main_thread()))
        return self.pair(pooled.tanh(), pooled.tanh())


@pytest.mark.parametrize(
    "switch", [enabled, lambda device, dtype: dropcast.autocast(dtype, device)]
)
def test_data_parallel_workers_cast_as_the_main_thread_does(switch, gpu, dtype):
    seen = set()
    model, x = Pair(seen).to(gpu), torch.randn(8, 3, 16, device=gpu)
    want = model(x)
    want_gradients = torch.autograd.grad(want.sum(), list(model.parameters()))
    seen.clear()
    with switch(gpu, dtype):
        got = nn.DataParallel(model, device_ids=[0, 0])(x)
        got.sum().backward()
    assert seen == {(dtype, False)}
    assert error(got, want) < 0.02
    assert error(gradients(model), torch.cat([g.flatten() for g in want_gradients])) < 0.02


@both_outputs
def test_toggling_while_other_threads_run(device, outputs):
    layer, x, stop = nn.Linear(8, 8).to(device), torch.randn(4, 8, device=device), threading.Event()
    want = layer(x)

    def work():
        worst = 0
        while not stop.is_set():
            worst = max(worst, error(layer(x), want))
        return worst, layer_precision(device), torch.is_autocast_enabled(device)

    with ThreadPoolExecutor(3) as pool:
        workers = [pool.submit(work) for _ in range(3)]
        try:
            for _ in range(300):
                with enabled(device, outputs=outputs):
                    layer(x)
        finally:
            stop.set()
    for worker in workers:
        worst, final_dtype, native_flag = worker.result()
        assert worst < 0.02 and final_dtype == FP32 and not native_flag
