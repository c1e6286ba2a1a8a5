"""The kernels of layer, RMS and batch norm against float64."""

import dropcast
import pytest
import torch
import torch.nn.functional as F
from fusion import materialize
from kernel_support import (
    ARRANGEMENTS,
    SHORT_INPUTS,
    batch_norm,
    channels_last,
    check,
    convolved,
    layer_norm,
    rms_norm,
    rounding,
)
from support import (
    BF16,
    FP32,
    FP64,
    enabled,
    error,
    stored_short,
)
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")


@pytest.mark.parametrize("wide", [False, True], ids=["short", "wide"])
@pytest.mark.parametrize("shape", [(1, 8), (7, 3, 264), (1367, 768), (5, 5120)], ids=str)
@pytest.mark.parametrize(("norm", "count"), [(layer_norm, 2), (rms_norm, 1)])
def test_row_norms(norm, count, shape, wide, gpu, dtype):
    node = "LayerNorm" if norm is layer_norm else "RmsNorm"
    parameters, prepare = list(torch.randn(count, shape[-1])), materialize if wide else None
    output = check(norm, torch.randn(shape) + 3, parameters, gpu, dtype, node, prepare=prepare)
    assert output.dtype == FP32


@ARRANGEMENTS
def test_row_norm_of_any_memory_and_without_parameters(arrange, gpu):
    check(layer_norm, torch.randn(9, 40), [], gpu, BF16, "LayerNorm", prepare=arrange)


@pytest.mark.parametrize("rows", [3, 2200])
@pytest.mark.parametrize("wide", [False, True], ids=["short", "wide"])
def test_row_norm_with_batch_and_sequence_swapped(wide, rows, gpu):
    def swapped(x):
        return (materialize(x) if wide else x).transpose(0, 1).contiguous().transpose(0, 1)

    def norm(x, *parameters):
        return layer_norm(x, *parameters).transpose(0, 1)

    values, parameters = torch.randn(5, rows, 384), list(torch.randn(2, 384))
    check(norm, values, parameters, gpu, BF16, None, prepare=swapped)


def test_row_norm_over_two_dimensions(gpu):
    def norm(x, *parameters):
        return F.layer_norm(x, (4, 6), *parameters)

    check(norm, torch.randn(5, 4, 6), list(torch.randn(2, 4, 6)), gpu, BF16, "LayerNorm")


@pytest.mark.parametrize("width", [13, 5128])
def test_other_widths_go_to_aten(width, gpu):
    check(layer_norm, torch.randn(3, width), list(torch.randn(2, width)), gpu, BF16, None)


def test_a_norm_makes_the_next_layers_cast(gpu):
    norm, layer = nn.LayerNorm(64, device=gpu), nn.Linear(64, 64, device=gpu)
    x = torch.randn(5, 64, device=gpu)
    with enabled(gpu):
        want = layer(norm(x).clone())
        before = dropcast.report()["cast_kernel_launches"]
        assert torch.equal(layer(norm(x)), want)
        assert dropcast.report()["cast_kernel_launches"] == before


@pytest.mark.parametrize(
    "shape", [(5, 8), (3, 24, 5, 7), (2, 16, 3, 4, 5), (5, 64, 33, 31), (301, 1048)], ids=str
)
@SHORT_INPUTS
def test_batch_norm(shape, gpu, dtype, outputs):
    parameters = list(torch.randn(2, shape[1]))
    x = torch.randn(shape) + 20
    options = {"prepare": channels_last, "roundings": 2, "outputs": outputs}
    check(batch_norm, x, parameters, gpu, dtype, "BatchNorm", **options)


def test_batch_norm_of_a_convolutions_result(gpu):
    x, parameters = torch.randn(5, 64, 33, 31) + 20, list(torch.randn(2, 64))
    output = check(
        batch_norm, x, parameters, gpu, BF16, "BatchNorm", prepare=convolved, roundings=2
    )
    assert output.is_contiguous()


@pytest.mark.parametrize(("channels", "arrange"), [(12, channels_last), (8, torch.clone)])
def test_other_batch_norms_go_to_aten(channels, arrange, gpu):
    check(batch_norm, torch.randn(4, channels, 5, 5), [], gpu, BF16, None, prepare=arrange)


@pytest.mark.parametrize("affine", [False, True])
def test_running_statistics(affine, gpu):
    x = (torch.randn(3, 16, 2, 2, device=gpu) * 2 + 5).to(BF16).float()
    norm, exact = (nn.BatchNorm2d(16, affine=affine).to(gpu, each) for each in (FP32, FP64))
    for training in (True, True, False):
        with enabled(gpu), torch.no_grad():
            short = channels_last(stored_short(x))
            before = dropcast.report()["fused_kernel_calls"]
            got = norm.train(training)(short)
        assert error(got, exact.train(training)(x.double())) < rounding(FP32)
        assert dropcast.report()["fused_kernel_calls"] == before + 1
    assert error(norm.running_mean, exact.running_mean) < 1e-6
    assert error(norm.running_var, exact.running_var) < 1e-6
