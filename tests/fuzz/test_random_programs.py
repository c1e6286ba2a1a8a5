"""Short random programs of views, writes, hooks, gradients, side streams and graph replays."""

import contextlib
import warnings

import pytest
import random_programs


@pytest.mark.parametrize(
    ("dtype", "width", "seed", "count"),
    [("bf16", 24, 0, 100), ("bf16", 16, 1000, 100), ("fp16", 16, 2000, 40), ("bf16", 184, 3000, 8)],
)
def test_they_agree_with_fp32(dtype, width, seed, count, device):
    options = {"device": device, "dtype": dtype, "width": width, "seed": seed, "count": count}
    with warnings.catch_warnings():
        assert random_programs.main([f"--{name}={value}" for name, value in options.items()]) == 0


def test_they_fail_with_dropcast_switched_off(monkeypatch):
    monkeypatch.setattr(random_programs.Trial, "casting", lambda _: contextlib.nullcontext())
    with warnings.catch_warnings():
        assert random_programs.main(["--device=cpu", "--count=5"]) == 1
