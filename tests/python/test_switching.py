"""On, off, scopes, fences and threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import dropcast
import pytest
import torch
import torch.nn.functional as F
from support import BF16, FP16, FP32, enabled, error, gradients, lowered
from torch import nn


def layer_dtype(device):
    ones = torch.ones(4, 4, device=device)
    return F.linear(ones, ones).dtype


def in_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def test_enable_and_disable_mirror_the_native_flag(device, dtype):
    native_default = torch.get_autocast_dtype(device)
    with enabled(device, dtype):
        assert dropcast.is_enabled() and torch.is_autocast_enabled(device)
        assert torch.get_autocast_dtype(device) == layer_dtype(device) == dtype
    assert not dropcast.is_enabled() and not torch._C._is_any_autocast_enabled()
    assert (layer_dtype(device), torch.get_autocast_dtype(device)) == (FP32, native_default)
    with pytest.raises(RuntimeError, match="dtype"):
        torch.ones(2, 2, device=device) @ torch.ones(2, 2, device=device).half()


@pytest.mark.parametrize("was_on", [True, False])
def test_the_native_cache_is_off_for_make_graphed_callables_and_then_restored(was_on):
    with torch.autocast("cpu", enabled=False, cache_enabled=was_on):
        with dropcast.autocast(BF16, "cuda"):
            assert torch.is_autocast_enabled() and not torch.is_autocast_cache_enabled()
        assert torch.is_autocast_cache_enabled() == was_on
    with enabled("cuda"):
        assert not torch.is_autocast_cache_enabled()
    assert torch.is_autocast_cache_enabled()


def test_other_devices_keep_their_native_behaviour():
    with enabled("cuda"):
        assert layer_dtype("cpu") == FP32
        with torch.autocast("cpu", FP16):
            assert layer_dtype("cpu") == FP16


def test_scopes_nest_decorate_and_survive_exceptions(device):
    scope = dropcast.autocast(FP16, devices=[device])
    with scope:
        with dropcast.autocast(BF16, torch.device(device)), dropcast.autocast(enabled=False):
            assert layer_dtype(device) == FP32
            assert scope(layer_dtype)(device) == FP16
        with pytest.raises(ZeroDivisionError), dropcast.autocast(BF16, device):
            _ = 1 / 0
        assert layer_dtype(device) == FP16
    assert layer_dtype(device) == FP32 and not torch.is_autocast_enabled(device)


def test_bad_arguments_name_the_valid_ones():
    with pytest.raises(ValueError, match=r"torch\.bfloat16 or torch\.float16"):
        dropcast.autocast(FP32)
    with pytest.raises(ValueError, match="cuda, cpu"):
        dropcast.enable(devices=["gpu"])
    assert not dropcast.is_enabled()


def test_the_jobs_own_scopes_pick_the_dtype_or_fence(casting):
    layer, x = nn.Linear(4, 4).to(casting), lowered(casting, 4, 4)
    with torch.autocast(casting, FP16):
        assert layer(x).dtype == FP16
    with torch.autocast(casting, enabled=False):
        assert layer(x).dtype == (x * x).dtype == FP32
        assert x.half().exp().dtype == FP16
        assert x.tensor_split(2)[0].data_ptr() == x.data_ptr()
        with torch.autocast(casting):
            assert layer(x).dtype == BF16
    assert layer(x).dtype == BF16


def test_threads_follow_whether_they_are_older_or_newer(device):
    with ThreadPoolExecutor(1) as older:
        assert older.submit(layer_dtype, device).result() == FP32
        for dtype in (BF16, FP16):
            dropcast.enable(dtype, device)
            assert older.submit(layer_dtype, device).result() == dtype
            assert in_new_thread(lambda: layer_dtype(device)) == dtype
        dropcast.disable()
        assert older.submit(layer_dtype, device).result() == FP32
        assert not older.submit(torch.is_autocast_enabled, device).result()


def test_a_threads_very_first_operator_is_cast(casting):
    ones = torch.ones(4, 4, device=casting)
    assert in_new_thread(lambda: F.linear(ones, ones)).dtype == BF16


@pytest.mark.parametrize("guard", [torch.inference_mode, torch.no_grad, "autocast", "fence"])
def test_a_guard_that_opens_a_thread_does_not_switch_it_off(guard, casting):
    def work():
        scope = (
            torch.autocast(casting, enabled=guard != "fence") if isinstance(guard, str) else guard()
        )
        with scope:
            inside = layer_dtype(casting)
        return inside, layer_dtype(casting)

    assert in_new_thread(work) == (FP32 if guard == "fence" else BF16, BF16)


def test_disabling_inside_a_native_scope_leaves_nothing_on(casting):
    with torch.autocast(casting, FP16):
        dropcast.disable()
    assert layer_dtype(casting) == FP32 and not torch.is_autocast_enabled(casting)


def test_a_scope_belongs_to_its_thread_and_to_workers_that_ask(device):
    def replica():
        with torch.autocast(device):
            return layer_dtype(device), lowered(device, 2, 2).cpu().dtype

    with dropcast.autocast(BF16, device):
        assert in_new_thread(lambda: layer_dtype(device)) == FP32
        assert in_new_thread(replica) == (BF16, FP32)


class Pair(nn.Module):
    def __init__(self, seen):
        super().__init__()
        self.pool, self.pair, self.seen = nn.Linear(16, 16), nn.Bilinear(16, 16, 4), seen
        self.gru = nn.GRU(16, 16, batch_first=True)

    def forward(self, x):
        pooled = self.pool(self.gru(x)[0][:, -1]).tanh()
        self.seen.add((pooled.dtype, threading.current_thread() is threading.main_thread()))
        return self.pair(pooled, pooled)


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


def test_toggling_while_other_threads_run(device):
    layer, x, stop = nn.Linear(8, 8).to(device), torch.randn(4, 8, device=device), threading.Event()
    want = layer(x)

    def work():
        worst = 0
        while not stop.is_set():
            worst = max(worst, error(layer(x), want))
        return worst, layer(x).dtype, torch.is_autocast_enabled(device)

    with ThreadPoolExecutor(3) as pool:
        workers = [pool.submit(work) for _ in range(3)]
        try:
            for _ in range(300):
                with enabled(device):
                    layer(x)
        finally:
            stop.set()
    for worker in workers:
        worst, final_dtype, native_flag = worker.result()
        assert worst < 0.02 and final_dtype == FP32 and not native_flag
