"""A refused dtype gets a second try. Nothing else does."""

import dropcast
import pytest
import torch
from support import BF16, FP32, enabled, error
from torch.utils._python_dispatch import TorchDispatchMode

calls = []


@torch.library.custom_op("dropcast_tests::refuse", mutates_args=())
def refuse(x: torch.Tensor, message: str) -> torch.Tensor:
    calls.append(x.dtype)
    if x.dtype != FP32:
        raise RuntimeError(message)
    return x.clone()


@torch.library.custom_op("dropcast_tests::count_then_refuse", mutates_args=["count"])
def count_then_refuse(count: torch.Tensor, x: torch.Tensor) -> None:
    count.add_(1)
    if x.dtype != FP32:
        raise RuntimeError("no kernel for this dtype")


def test_a_kernel_that_refuses_16_bits_gets_a_second_try():
    with enabled("cpu"):
        x = torch.randn(1, 1, 4, 4, 4, dtype=BF16)
        before = dropcast.report()["retried_calls"]
        got = torch.nn.functional.avg_pool3d(x, 2)
        assert error(got, torch.nn.functional.avg_pool3d(x.float(), 2)) < 1e-6
        assert dropcast.report()["retried_calls"] == before + 1


@pytest.mark.parametrize("message", ["x must be a float tensor", "no kernel for this dtype"])
def test_so_does_a_third_partys(message, casting):
    calls.clear()
    refuse(torch.ones(2, dtype=BF16, device=casting), message)
    assert calls == [BF16, FP32]


@pytest.mark.parametrize(
    "message",
    [
        "checksum mismatch",
        "CUDA error: invalid configuration argument",
        "half kernel launch failed",
    ],
)
def test_any_other_error_reaches_the_job_after_one_call(message, casting):
    calls.clear()
    with pytest.raises(RuntimeError, match=message):
        refuse(torch.ones(2, dtype=BF16, device=casting), message)
    assert calls == [BF16]


def test_so_does_a_refusal_that_may_follow_a_write(casting):
    count = torch.zeros(1, dtype=torch.int64, device=casting)
    with pytest.raises(RuntimeError, match="no kernel"):
        count_then_refuse(count, torch.ones(2, dtype=BF16, device=casting))
    assert count == 1


def test_so_does_one_from_the_jobs_code_inside_an_operator(casting):
    class FailsOnce(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            calls.append(function)
            if len(calls) == 1:
                raise RuntimeError("quota exceeded")
            return function(*args, **(kwargs or {}))

    x = torch.ones(2, dtype=BF16, device=casting)
    calls.clear()
    with pytest.raises(RuntimeError, match="quota"), FailsOnce():
        x.relu()


@pytest.mark.parametrize(
    "write", [lambda x: x.add_(1), lambda x: x.cos_(), lambda x: torch.add(x, 1, out=x)]
)
def test_a_write_that_raises_is_not_repeated(write, casting):
    with torch.inference_mode():
        x = torch.zeros(2, dtype=BF16, device=casting)
    with pytest.raises(RuntimeError, match="inference tensor"):
        write(x)
    assert x.tolist() == [1, 1]
