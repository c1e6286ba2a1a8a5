"""`outputs="fp32"`, in which a job sees only float32, and how the default mode leads to it."""

import ctypes
import json
import warnings
from concurrent.futures import ThreadPoolExecutor

import dropcast
import pytest
import random_programs
import torch
import torch.nn.functional as F
from dropcast import saved_reports
from forked import run_forked
from support import BF16, FP16, FP32, ON_CPU, both_ways, error, mlp, output_of, run_preloaded
from torch import nn
from torch.utils.checkpoint import checkpoint


def assert_agrees(program, device, tolerance=0.02, dtype=BF16):
    want, got = both_ways(program, device, dtype, outputs="fp32")
    for index, (ours, theirs) in enumerate(zip(got, want, strict=True)):
        assert ours.dtype == theirs.dtype and error(ours, theirs) < tolerance, f"result {index}"


def test_it_holds_for_the_process_or_for_a_scope(device):
    layer, x = nn.Linear(8, 8).to(device), torch.ones(8, device=device)
    with dropcast.autocast(BF16, device, outputs=torch.float32):
        assert layer(x).dtype == FP32
        with dropcast.autocast(FP16, device):
            assert layer(x).dtype == FP32
        with dropcast.autocast(FP16, device, outputs="lowered"):
            assert layer(x).dtype == FP16
    dropcast.enable(BF16, device, outputs="fp32")
    assert ThreadPoolExecutor(1).submit(layer, x).result().dtype == FP32
    dropcast.enable(BF16, device)
    assert layer(x).dtype == BF16
    with pytest.raises(ValueError, match="Valid values: lowered, fp32"):
        dropcast.enable(outputs="fp64")


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_recomputes_as_its_scope_ran(device, reentrant):
    model, seen = mlp(device), []
    model[0].register_forward_hook(lambda _layer, _x, y: seen.append(y.dtype))
    x = torch.randn(4, 16, device=device, requires_grad=True)
    with dropcast.autocast(BF16, device, outputs="fp32"):
        loss = checkpoint(model, x, use_reentrant=reentrant).sum()
    loss.backward()
    assert seen == [FP32, FP32]


def test_compiled_code_follows_enable(device):
    compiled, dtypes = torch.compile(mlp(device), backend="aot_eager"), []
    for outputs in ("lowered", "fp32"):
        dropcast.enable(BF16, device, outputs)
        dtypes.append(compiled(torch.ones(4, 16, device=device)).dtype)
    assert dtypes == [BF16, FP32]


@pytest.mark.parametrize("between", ["", "dropcast.disable()"])
def test_compiled_code_follows_the_first_enable_after_the_settings(between):
    code = f"""import torch, dropcast
layer, x = torch.compile(torch.nn.Linear(8, 8), backend="aot_eager"), torch.ones(4, 8)
print(layer(x).dtype)
{between}
dropcast.enable(outputs="fp32")
print(layer(x).dtype)"""
    job = run_forked(["-c", code], DROPCAST="bf16", DROPCAST_DEVICES="cpu")
    assert output_of(job).split() == [str(BF16), str(FP32)]


LAYERS = {
    "unbatched": lambda x, k, b: F.conv1d(x, k, b, padding=1),
    "batched": lambda x, k, b: F.conv1d(x[None], k, b, padding=1),
    "einsum": lambda x, k, _: torch.einsum("ij,kj->ki", x, k[..., 0]),
}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_hook_and_a_write_meet_a_view_where_fp32_has_one(device, layer):
    def program():
        x, noise = torch.randn(2, 16, 16, device=device)
        k, b = (nn.Parameter(torch.randn(*shape, device=device)) for shape in ((16, 16, 3), (16,)))
        result = LAYERS[layer](x, k, b)
        result.register_hook(lambda gradient: gradient + noise[0])
        result.masked_fill_(noise[1] > 0, -1.3)
        (result * noise[2]).sum().backward()
        return result, k.grad

    assert_agrees(program, device)


def test_a_job_that_follows_the_dtype_rounds_nothing(device):
    def program():
        hidden = nn.Linear(16, 32).to(device)(torch.randn(50, 16).to(device)).detach()
        steps = torch.linspace(999, 20, 50, device=device).to(hidden.dtype)
        noise = torch.randn(8, dtype=hidden.dtype, generator=torch.Generator().manual_seed(1))
        hidden.float()[0] = 9
        hidden.type_as(steps)[1] = -9
        return steps.sin(), noise, hidden

    assert_agrees(program, device)


def test_a_raw_pointer_reads_and_writes_floats():
    def program():
        hidden = nn.Linear(8, 8)(torch.randn(4, 8)).detach().relu() * 2
        before, floats = hidden + 1, (ctypes.c_float * 32).from_address(hidden.data_ptr())
        read, floats[0] = torch.tensor(floats[:]), 50
        return read, before, hidden + 1

    assert_agrees(program, "cpu")


def test_random_programs_need_no_statement_left_out(device):
    dropcast.set_rules("outputs=fp32")
    try:
        with warnings.catch_warnings():
            assert random_programs.main([f"--device={device}", "--skip=", "--count=100"]) == 0
    finally:
        dropcast.set_rules(None)


def test_an_exact_gaussian_process(device):
    gpytorch = pytest.importorskip("gpytorch")

    class DeepKernel(gpytorch.models.ExactGP):
        def __init__(self, x, y):
            super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood())
            self.features = nn.Sequential(nn.Linear(4, 32), nn.Tanh(), nn.Linear(32, 2))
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

    assert_agrees(program, device)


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

    assert_agrees(program, device)


def test_a_detectors_boxes_keep_their_digits(device):
    torchvision = pytest.importorskip("torchvision")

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


NARROWS = """
import torch
x = torch.nn.Linear(8, 8).to("{device}")(torch.ones(8, device="{device}"))
level = torch.linspace(20_000, 20_400, 8, device="{device}")
level.bfloat16()
level.to(x.dtype)
torch.zeros(8, dtype=x.dtype, device="{device}")[:] = level / 3 - 6600
torch.ones(8, device="{device}").to(x.dtype), x.float().to(x.dtype), level.to(x)
"""


def test_the_check_names_the_lines_that_round_to_a_dtype_that_was_read(device, tmp_path):
    settings = {"DROPCAST_DEVICES": device, "DROPCAST_CHECK": "1", "DROPCAST_REPORT": "r.json"}
    job = run_forked(["-c", NARROWS.format(device=device)], tmp_path, DROPCAST="bf16", **settings)
    output_of(job)
    report = json.loads((tmp_path / "r.json").read_text())
    forecast, copy = report["check"]["narrowings"]
    assert (forecast["line"], copy["line"]) == (6, 7)
    assert forecast["error"] < 0.004 and forecast["spread_error"] > 0.1
    assert "<string>:6" in job.stderr and "of 7 digits" in job.stderr
    for text in (job.stderr, saved_reports.layout(saved_reports.merged([report]))):
        assert "--outputs fp32" in text


@pytest.mark.parametrize(
    ("message", "is_advised"),
    [("\\\"kernel\\\" not implemented for 'BFloat16'", True), ("no such file", False)],
    ids=["refusal", "other"],
)
def test_an_extensions_refusal_leads_to_it(message, is_advised):
    code = f'import torch; torch.nn.Linear(2, 2)(torch.ones(2)); raise RuntimeError("{message}")'
    job = run_preloaded(code, **ON_CPU)
    assert job.returncode == 1 and ("--outputs fp32" in job.stderr) == is_advised
