"""The kernels of max pooling against ATen's."""

import pytest
import torch
import torch.nn.functional as F
from kernel_support import (
    channels_last,
    check,
    convolved,
)
from support import (
    BF16,
    enabled,
    stored_short,
)
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")


POOLS = [
    {"kernel_size": 2},
    {"kernel_size": 3, "stride": 2, "padding": 1},
    {"kernel_size": 3, "stride": 2, "ceil_mode": True},
    {"kernel_size": (5, 2), "stride": (1, 3), "padding": (2, 1), "ceil_mode": True},
]


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("options", POOLS, ids=str)
def test_max_pool_picks_as_aten_does_among_ties_and_nans(options, create_graph, gpu, dtype):
    values = torch.randn(3, 24, 14, 11, device=gpu).round()
    values[0, :, :6, :6], values[1, :, 3:5, 4] = -torch.inf, torch.nan

    def results(x):
        pooled = F.max_pool2d(x, **options)
        seed = torch.arange(pooled.numel(), device=gpu).view(pooled.shape) % 7 - 3.0
        (slope,) = torch.autograd.grad(pooled, x, seed.to(pooled.dtype), create_graph=create_graph)
        return pooled, slope

    want = results(values.requires_grad_())
    with enabled(gpu, dtype, "lowered"):
        got = results(channels_last(stored_short(values)))
    assert got[0].grad_fn.name() == "DropcastMaxPoolBackward"
    torch.testing.assert_close(got, want, rtol=0, atol=0, equal_nan=True, check_dtype=False)


@pytest.mark.parametrize("options", [*POOLS, {"kernel_size": 2, "dilation": 2}], ids=str)
def test_max_pool_of_a_convolutions_result(options, gpu):
    pool, values = nn.MaxPool2d(**options), torch.randn(9, 24, 14, 11)
    node = None if "dilation" in options else "MaxPool"
    assert check(pool, values, [], gpu, BF16, node, prepare=convolved).is_contiguous()
