"""Operators, autograd Functions and libraries that other people wrote for fp32."""

import dropcast
import pytest
import torch
import torchvision.ops
from support import (
    BF16,
    FP32,
    assert_agrees,
    enabled,
    error,
    gradients,
    lowered,
)
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")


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
    assert error(gain(x, factor.bfloat16()), x * factor) < 0.01
    assert error(gain(x.half(), factor), x * factor) < 0.01


def test_its_writes_reach_a_layers_result(casting):
    x = lowered(casting, 2, 4)
    before = x.clone()
    double_(x)
    assert torch.equal(x, 2 * before)


def test_a_job_that_asks_for_16_bits_gets_them_through(casting):
    x = lowered(casting, 2, 4)
    assert element_size(x) == 4
    assert element_size(x.to(BF16)) == 2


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
    assert dropcast.stored_as(lowered(casting, 2, 4)) == BF16


@pytest.mark.parametrize(("outputs", "seen"), [("fp32", FP32), ("lowered", BF16)])
def test_an_operators_own_autocast_kernel_runs_if_the_job_asks_for_16_bits(device, outputs, seen):
    with torch.library._scoped_library("dropcast_scoped", "DEF") as library:
        library.define("copy(Tensor x) -> Tensor")
        library.impl("copy", torch.clone, "CompositeExplicitAutograd")
        torch.library.register_autocast("dropcast_scoped::copy", device, BF16, lib=library)
        weight = torch.ones(4, device=device, requires_grad=True)
        with enabled(device, outputs=outputs):
            assert torch.ops.dropcast_scoped.copy(weight).dtype == seen
            weight.data.zero_()
            assert not torch.ops.dropcast_scoped.copy(weight).any(), "the weight was stale"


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


def test_an_exact_gaussian_process(device, guarded):
    gpytorch = pytest.importorskip("gpytorch")

    class DeepKernel(gpytorch.models.ExactGP):
        def __init__(self, x, y):
            super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood())
            self.features = nn.Sequential(
                nn.Linear(4, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 2)
            )
            self.kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel())

        def forward(self, x):
            prior = x.new_zeros(len(x)), self.kernel(self.features(x))
            return gpytorch.distributions.MultivariateNormal(*prior)

    def program():
        x, unseen = torch.randn(2, 200, 4).to(device)
        y = x[:, 0].sin() + 0.1 * torch.randn(200).to(device)
        model = DeepKernel(x, y).to(device)
        likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        for _ in range(15):
            optimizer.zero_grad()
            (loss := -likelihood(model(x), y)).backward()
            optimizer.step()
        posterior = model.eval()(unseen)
        return loss, posterior.mean, posterior.variance

    assert_agrees(program, device, tolerance=0.02)


def test_a_seeded_ddpm_sampler_draws_the_same_picture(device):
    diffusers = pytest.importorskip("diffusers")

    def program():
        unet = diffusers.UNet2DModel(
            sample_size=8,
            block_out_channels=(32, 32),
            layers_per_block=1,
            down_block_types=("DownBlock2D", "AttnDownBlock2D"),
            up_block_types=("AttnUpBlock2D", "UpBlock2D"),
        )
        pipeline = diffusers.DDPMPipeline(unet, diffusers.DDPMScheduler()).to(device)
        pipeline.set_progress_bar_config(disable=True)
        seed = torch.Generator().manual_seed(1)
        images = pipeline(2, seed, num_inference_steps=10, output_type="np").images
        return [torch.from_numpy(images) - 0.5]

    assert_agrees(program, device, tolerance=0.02)


def test_a_detectors_boxes_keep_their_digits(device):
    def program():
        backbone = nn.Sequential(nn.Conv2d(3, 16, 32, 32), nn.ReLU())
        backbone.out_channels = 16
        anchors = torchvision.models.detection.anchor_utils.AnchorGenerator(((45,),), ((1.0,),))
        model = torchvision.models.detection.RetinaNet(
            backbone, 1, 64, 2048, anchor_generator=anchors, score_thresh=0, nms_thresh=1
        )
        with torch.no_grad():
            boxes = model.to(device).eval()([torch.rand(3, 64, 2048).to(device)])[0]["boxes"]
        # bf16 has steps of 8 pixels there. Scores tie, so the order is not compared.
        return [(boxes[:, 2] - boxes[:, 0]).sort().values]

    assert_agrees(program, device, tolerance=0.002)
