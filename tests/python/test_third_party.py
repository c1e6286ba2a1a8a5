"""Operators and autograd Functions that other people wrote for fp32."""

import pytest
import torch
import torchvision.ops
from forked import run_forked
from support import BF16, FP32, assert_agrees, error, gradients, lowered, output_of
from torch import nn


@torch.library.custom_op("dropcast_tests::gain", mutates_args=())
def gain(x: torch.Tensor, factor: torch.Tensor) -> torch.Tensor:
    if {x.dtype, factor.dtype} != {FP32}:
        raise TypeError("gain needs float32")
    return x * factor


@torch.library.custom_op("dropcast_tests::double_", mutates_args=["x"])
def double_(x: torch.Tensor) -> None:
    assert x.dtype == FP32
    x.mul_(2)


@torch.library.custom_op("dropcast_tests::element_size", mutates_args=())
def element_size(x: torch.Tensor) -> torch.Tensor:
    return torch.tensor(x.element_size())


def test_an_fp32_only_operator_gets_fp32(casting):
    x, factor = lowered(casting, 2, 4), torch.randn(4, device=casting)
    assert torch.equal(gain(x, factor), x * factor)
    assert error(gain(x, factor.to(x.dtype)), x * factor) < 0.01
    assert error(gain(x.half(), factor), x * factor) < 0.01


def test_its_writes_reach_the_lowered_tensor(casting):
    x = lowered(casting, 2, 4)
    before = x.clone()
    double_(x)
    assert x.dtype == BF16 and torch.equal(x, 2 * before)


def test_a_job_that_asks_for_16_bits_gets_them_through(casting):
    x = lowered(casting, 2, 4)
    assert element_size(x) == 4
    assert element_size(x.to(BF16)) == 2


def test_it_gets_fp32_in_a_backward_pass_too(casting):
    x, sizes = lowered(casting, 2, 4, requires_grad=True), []
    x.register_hook(lambda _: sizes.append(element_size(x.detach())))
    x.sum().backward()
    assert sizes == [4]


def test_ctrl_c_in_an_operator_is_not_taken_for_a_dtype_error(casting):
    calls = []
    with torch.library._scoped_library("dropcast_scoped", "DEF") as library:

        def interrupted(x):
            calls.append(x)
            raise KeyboardInterrupt

        library.define("interrupted(Tensor x) -> Tensor")
        library.impl("interrupted", interrupted, "CompositeExplicitAutograd")
        with pytest.raises(KeyboardInterrupt):
            torch.ops.dropcast_scoped.interrupted(lowered(casting, 2, 4))
    assert len(calls) == 1
    assert lowered(casting, 2, 4).dtype == BF16


def test_an_operator_with_its_own_autocast_kernel_gets_it_and_no_stale_weight(casting):
    with torch.library._scoped_library("dropcast_scoped", "DEF") as library:
        library.define("copy(Tensor x) -> Tensor")
        library.impl("copy", torch.clone, "CompositeExplicitAutograd")
        torch.library.register_autocast("dropcast_scoped::copy", casting, BF16, lib=library)
        weight = torch.ones(4, device=casting, requires_grad=True)
        assert torch.ops.dropcast_scoped.copy(weight).dtype == BF16
        weight.data.zero_()
        assert not torch.ops.dropcast_scoped.copy(weight).any()


def test_torchvision_operators(device):
    def program():
        conv, ops = nn.Conv2d(3, 18, 3, padding=1).to(device), torchvision.ops
        features = conv(torch.randn(1, 3, 12, 12, device=device))
        boxes = torch.tensor([[0.0, 1, 1, 8, 8], [0, 1, 1, 8, 9], [0, 9, 9, 11, 11]], device=device)
        kernel = torch.randn(2, 18, 3, 3, device=device)
        results = [
            ops.roi_align(features, boxes, 3),
            ops.roi_pool(features, boxes, 3),
            ops.ps_roi_align(features, boxes, 3),
            ops.deform_conv2d(features, features / 4, kernel, padding=1),
        ]
        results[0].square().sum().backward()
        scores = features[0, 0, 0, :3] * 0 + torch.tensor([3, 2, 1], device=device).to(features)
        return [*results, ops.nms(boxes[:, 1:], scores, 0.5), gradients(conv)]

    assert_agrees(program, device)


class HandWrittenLayer(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight):
        output = torch.nn.functional.linear(x, weight).clamp_(min=-9)
        ctx.save_for_backward(x, weight)
        return output

    @staticmethod
    def backward(ctx, gradient):
        x, weight = ctx.saved_tensors
        weight_gradient = torch.zeros_like(weight).addmm_(gradient.T, x)
        return gradient @ weight, weight_gradient


class DecoratedLayer(HandWrittenLayer):
    @staticmethod
    def forward(ctx, x, weight):
        wrap = torch.amp.custom_fwd(device_type=x.device.type)
        return wrap(HandWrittenLayer.forward)(ctx, x, weight)

    @staticmethod
    def backward(ctx, gradient):
        wrap = torch.amp.custom_bwd(device_type=gradient.device.type)
        return wrap(HandWrittenLayer.backward)(ctx, gradient)


@pytest.mark.parametrize("function", [HandWrittenLayer, DecoratedLayer])
def test_custom_functions(function, device):
    def program():
        x = torch.randn(6, 8, device=device, requires_grad=True)
        weight = torch.randn(4, 8, device=device, requires_grad=True)
        function.apply(x, weight).square().sum().backward()
        return x.grad, weight.grad

    assert_agrees(program, device)


def test_fp32_outputs_for_extensions_that_read_raw_pointers(device):
    code = f"""
import torch
layer, x = torch.nn.Linear(8, 8).to("{device}"), torch.randn(4, 8, device="{device}")
y, (h, c) = layer(x), torch.nn.LSTM(8, 8).to("{device}")(x)[1]
print(y.dtype, h.dtype, c.dtype, torch.equal(y, y.bfloat16().float()))
"""
    job = run_forked(
        ["-c", code], DROPCAST="bf16", DROPCAST_DEVICES=device, DROPCAST_OUTPUTS="fp32"
    )
    assert output_of(job) == "torch.float32 torch.float32 torch.float32 True"
