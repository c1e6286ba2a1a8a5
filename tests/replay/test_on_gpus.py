"""Replay with real kernels and libraries. A first call is never replayed, so it is the truth."""

import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor

import dropcast
import pytest
import torch
import torch.nn.functional as F
from torch.autograd import DeviceType
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.profiler import ProfilerActivity, profile


@pytest.fixture(autouse=True)
def casting(gpu, unguarded):
    dropcast.enable(torch.bfloat16, gpu)


def queued():
    torch.cuda.synchronize()
    counts = dropcast.report()["replay"]
    return counts["matched_calls"] + counts["unmatched_calls"]


def attend(x, scale):
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        return F.scaled_dot_product_attention(x, x.flip(1), x, scale=scale)


def fenced(function):
    def in_fp32(*arguments):
        with torch.autocast("cuda", enabled=False):
            return function(*arguments)

    return in_fp32


LIBRARY_CALLS = {
    "linear": (F.linear, [(200, 512), (384, 512), (384,)]),
    "deep linear": (F.linear, [(64, 16384), (64, 16384)]),
    "batched": (torch.bmm, [(6, 72, 64), (6, 64, 40)]),
    "fp32": (fenced(torch.mm), [(100, 70), (70, 50)]),
    "fp32 with a bias": (fenced(F.linear), [(100, 70), (50, 70), (50,)]),
    "vector": (fenced(torch.mv), [(300, 70), (70,)]),
    "convolution": (lambda x, w: F.conv2d(x, w, padding=1), [(8, 64, 20, 20), (64, 64, 3, 3)]),
    "strided": (lambda x, w: F.conv2d(x, w, stride=2), [(8, 32, 21, 21), (96, 32, 3, 3)]),
    "fp32 convolution": (fenced(F.conv2d), [(4, 3, 30, 30), (16, 3, 5, 5)]),
    "attention": (lambda x: attend(x.bfloat16(), 0.1), [(2, 4, 256, 64)]),
}


@pytest.mark.parametrize("name", LIBRARY_CALLS)
def test_a_library_call_is_right_at_new_addresses(name, gpu, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    function, shapes = LIBRARY_CALLS[name]
    operands = [torch.randn(shape, device=gpu) for shape in shapes]

    def step():
        copies = [each.clone().requires_grad_() for each in operands]
        result = function(*copies)
        gradients = torch.autograd.grad(result.square().sum(), copies)
        torch.cuda.synchronize()
        # Attention's gradient adds in no fixed order.
        return [result, *(gradients if name != "attention" else ()), *copies]

    kept = [step() for _ in range(6)]
    before = queued()
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        step()
    launches = sum(each.device_type == DeviceType.CUDA for each in profiler.events())
    # ATen gives a layer with a bias to cuBLASLt, by a call that is not recorded.
    assert launches > 0 and (launches > queued() - before) == (name == "fp32 with a bias")
    assert all(all(map(torch.equal, kept[0], each)) for each in kept)


def test_a_librarys_numbers_are_not_frozen(gpu):
    x, a = torch.randn(2, 4, 128, 64, device=gpu).bfloat16(), torch.randn(3, 40, 40, device=gpu)
    for scale in [0.1] * 4 + [0.2, 0.3, 0.1]:
        want = (x.float() @ x.float().flip(1).mT * scale).softmax(-1) @ x.float()
        assert (attend(x, scale) - want).norm() < 0.02 * want.norm()
        got = fenced(lambda scale=scale: torch.baddbmm(a, a, a, alpha=scale))()
        torch.testing.assert_close(got.cpu(), a.cpu() + scale * a.cpu() @ a.cpu())


def test_copies_and_memsets_of_any_size_and_place(gpu):
    source = torch.randint(1, 256, (70000,), dtype=torch.uint8)
    on_gpu, before = source.to(gpu), queued()
    for size in (1, 3, 15, 16, 17, 4099, 65536):
        for start, other in ((0, 0), (1, 0), (4, 8), (16, 32), (3, 3)):
            got, want = torch.full_like(on_gpu, 7), torch.full_like(source, 7)
            got[start : start + size].copy_(on_gpu[other : other + size])
            want[start : start + size].copy_(source[other : other + size])
            assert torch.equal(got.cpu(), want)
    assert queued() - before >= 35
    many = torch.ones(2**22, dtype=torch.int32, device=gpu)  # its sum clears some counters
    assert [int(many.sum()) for _ in range(5)] == [2**22] * 5


def test_foreign_code_that_keeps_an_address_sees_each_write(gpu):
    x, seen = torch.zeros(1, dtype=torch.int32, device=gpu), ctypes.c_int()
    address, read = ctypes.c_uint64(x.data_ptr()), ctypes.CDLL("libcuda.so.1").cuMemcpyDtoH_v2
    one = torch.ones_like(x)
    for count in range(1, 30):
        x.add_(one.neg().neg())
        assert read(ctypes.byref(seen), address, ctypes.c_size_t(4)) == 0 and seen.value == count


def wait_in_the_driver():
    assert ctypes.CDLL("libcuda.so.1").cuCtxSynchronize() == 0


def wait_as_a_runtime_does():
    def found_by(look_up, name):
        found = ctypes.c_void_p()
        assert look_up(name, ctypes.byref(found), 12040, ctypes.c_uint64(0), None) == 0
        return ctypes.CFUNCTYPE(ctypes.c_int)(found.value)

    look_up = found_by(ctypes.CDLL("libcuda.so.1").cuGetProcAddress_v2, b"cuGetProcAddress")
    assert found_by(look_up, b"cuCtxSynchronize")() == 0


@pytest.mark.parametrize(
    "way", [torch.cuda.synchronize, wait_in_the_driver, wait_as_a_runtime_does]
)
def test_a_thread_may_wait_for_the_gpu_while_calls_are_recorded(way, gpu):
    width = 64 + 8 * len(way.__name__)  # so that each test's calls are new
    done, weight = threading.Event(), torch.randn(64, width, device=gpu)

    def wait():
        torch.cuda.synchronize()  # the thread now has a context
        while not done.wait(1e-4):
            way()

    with ThreadPoolExecutor() as pool:
        waiter = pool.submit(wait)
        for rows in range(16, 400):
            x = torch.randn(rows, width, device=gpu)
            first, *later = (F.linear(x, weight).cpu() for _ in range(3))
            if not all(torch.equal(first, each) for each in later):
                break
        done.set()
    assert waiter.exception() is None and rows == 399


def test_threads_share_the_queue(gpu):
    totals = {}

    def count(number):
        with torch.cuda.stream(torch.cuda.Stream() if number % 2 else None):
            x = torch.zeros(64, dtype=torch.int64, device=gpu)
            for _ in range(500):
                x = (x + number).neg().neg()
            totals[number] = int(x[0])

    threads = [threading.Thread(target=count, args=(number,)) for number in range(1, 5)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert totals == {number: 500 * number for number in range(1, 5)}


def test_a_launch_that_cuda_refuses_raises_at_its_line(gpu):
    def pad(planes):  # each plane takes a row of the grid, which has 65,535
        images = torch.ones(1, planes, 2, 2, device=gpu)
        return F.fractional_max_pool2d(images, 1, output_size=1)

    for _ in range(3):
        pad(4)
    with pytest.raises(RuntimeError, match="invalid"):
        pad(70000)
    assert pad(4).sum() == 4


@pytest.mark.parametrize("with_operators", [False, True])
def test_the_profiler_shows_the_kernels(with_operators, gpu):
    def step():
        x = torch.arange(64, device=gpu)
        for _ in range(10):
            x = x.neg()
        return x.cpu()

    for _ in range(4):
        step()
    activities = [ProfilerActivity.CUDA, *[ProfilerActivity.CPU] * with_operators]
    with profile(activities=activities) as profiler:
        step()
    assert sum("neg_kernel" in event.name for event in profiler.events()) == 10
    if with_operators:
        assert all(each.kernels for each in profiler.events() if each.name == "aten::neg")
