"""Convolutions run channels-last, and the job cannot tell."""

import copy
import io
import itertools
import random
import threading

import dropcast
import pytest
import torch
import torch.nn.functional as F
from forked import run_forked
from fusion import materialize
from layer_support import features, relaid
from support import (
    BF16,
    ON_CPU,
    assert_agrees,
    both_outputs,
    enabled,
    error,
    gradients,
    needs_torchscript,
    output_of,
)
from torch import nn
from torch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.usefixtures("unguarded")


def is_backed(tensor):
    return dropcast.stored_as(tensor) != tensor.dtype


def through_a_file(y):
    file = io.BytesIO()
    torch.save(y.detach(), file)
    return torch.load(io.BytesIO(file.getvalue()))


def write_through(alias):
    def program(y):
        with torch.no_grad():
            alias(y)[..., :5].zero_()
        return y

    return program


def windows(y, strides):
    return y.as_strided((16, 16, 26, 26, 3, 3), (*strides, *strides[2:]))


USES = {
    "view": lambda y: y.view(16, -1),
    "view after blind operators": lambda y: F.max_pool2d(y.relu() * 2 + y, 2).view(16, 16, -1),
    "view of a slice": lambda y: y[:, :4].view(16, -1),
    "view of a chunk": lambda y: y.chunk(2)[1].view(-1),
    "float": lambda y: y.float(),
    "cpu": lambda y: y.cpu(),
    "fp32 by its rule": lambda y: y.exp(),
    "plus a number": lambda y: y + 3000.0,
    "meets fp32": lambda y: y * torch.ones(16, 1, 1, device=y.device),
    "meets channels-last": lambda y: (
        torch.ones(16, 28, 28, 16, device=y.device).permute(0, 3, 1, 2) + y
    ),
    "sums in place": lambda y: y.add_(y * 1).relu_().add_(y * 1),
    "comparison": lambda y: (y > -100).float(),
    "pooled to a pixel": lambda y: F.interpolate(F.adaptive_avg_pool2d(y, 1), scale_factor=2),
    "one channel": lambda y: F.conv2d(
        y.mean(1, keepdim=True).float(), torch.ones(8, 1, 1, 1, device=y.device)
    ),
    "cat": lambda y: torch.cat([y, y.relu()], 1),
    "clone": lambda y: y.clone(),
    "like": torch.ones_like,
    "plus fp32": lambda y: y.add_(torch.ones(28, device=y.device)),
    "asks for channels-last": lambda y: (
        y.contiguous(memory_format=torch.channels_last).permute(0, 2, 3, 1).view(-1, 16)
    ),
    "write through view": write_through(lambda y: y.view(16, -1)),
    "write through reshape": write_through(lambda y: y.flatten(1)),
    "write through contiguous": write_through(torch.Tensor.contiguous),
    "write through data": write_through(lambda y: y.data.view(16, -1)),
    "write through dlpack": write_through(lambda y: torch.from_dlpack(y.detach()).view(16, -1)),
    "strides that it read": lambda y: windows(y, y.stride()),
    "strides that it knows": lambda y: windows(y, (16 * 784, 784, 28, 1)),
    "file": through_a_file,
    "deepcopy": lambda y: copy.deepcopy(y.detach()),
    "vmap": torch.vmap(lambda each: each.relu().reshape(16, -1)),
    "grad": torch.func.grad(lambda y: y.sin().reshape(16, -1)[:, :900].square().sum()),
    "functionalize": torch.func.functionalize(lambda y: y.reshape(16, -1) * 2),
    "cond": lambda y: torch.ops.higher_order.cond(
        True, lambda a: (a.view(-1) * 2,), lambda a: (a.view(-1) * 3,), (y,)
    )[0],
}


@both_outputs
@pytest.mark.parametrize("name", USES)
def test_the_job_finds_the_layout_that_fp32_gives(name, device, outputs):
    want = USES[name](features(device))
    with enabled(device, outputs=outputs):
        got = USES[name](features(device))
    assert got.stride() == want.stride() and error(got, want) < 0.02
    assert got.dtype == want.dtype or outputs == "lowered"


@pytest.mark.parametrize("channels", [5, 44, 768])
@pytest.mark.parametrize("batch_and_size", [(21, 4, 5), (2, 14, 14), (1, 27, 27)], ids=str)
def test_every_reader_of_a_backing_gets_every_value(channels, batch_and_size, casting):
    batch, *size = batch_and_size
    x = torch.randn(batch, 128, *size, device=casting)
    weight = torch.eye(128, device=casting).repeat(6, 1)[:channels, :, None, None]
    y, want = F.conv2d(x, weight), x.repeat(1, 6, 1, 1)[:, :channels].bfloat16().float()
    assert torch.equal(y + 0, want) and torch.equal(y, want) and is_backed(y)
    assert error(y.sum((0, 2, 3)), want.sum((0, 2, 3))) < 1e-5
    assert torch.equal(materialize(y), want) and not is_backed(y)


@pytest.mark.parametrize("channels", [1, 3, 4, 6, 16, 20, 68, 252])
@pytest.mark.parametrize("side", [45, 46])
def test_changing_the_layout_keeps_every_value(channels, side, casting):
    x = torch.randn(17, channels, side, side, device=casting)
    identity = torch.eye(channels, device=casting).view(channels, channels, 1, 1).requires_grad_()
    before = relaid()
    assert torch.equal(F.conv2d(x, identity), x.bfloat16())
    assert relaid() == before + (channels > 1)


def test_a_resnet_stays_channels_last_throughout(gpu):
    models = pytest.importorskip("torchvision.models")

    def program():
        net = models.resnet18(num_classes=10, zero_init_residual=True).to(gpu)
        output = net(torch.randn(8, 3, 64, 64, device=gpu))
        output.square().sum().backward()
        assert all(p.grad.stride() == p.stride() for p in net.parameters())
        return [output, gradients(net), net.bn1.running_var]

    assert_agrees(program, gpu, torch.float16, tolerance=0.25)
    before = relaid()
    with enabled(gpu):
        program()
    assert relaid() - before == 1  # the images


def small_net(device):
    layers = [nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.Tanh(), nn.Conv2d(8, 8, 3), nn.AvgPool2d(2)]
    return nn.Sequential(*layers).to(device), torch.randn(
        16, 3, 28, 28, device=device, requires_grad=True
    )


def test_gradients_that_the_job_gets_hold_of(device):
    def program():
        net, x = small_net(device)
        y, seen = net[0](x), []
        y.register_hook(lambda gradient: seen.append(gradient.view(16, -1)))
        loss = net[1:](y).square().sum()
        found = torch.autograd.grad(loss, [x, y, net[0].weight, net[3].weight], create_graph=True)
        found[0].view(16, -1).norm(dim=1).sum().backward()
        return [seen[0], *(each.view(-1) for each in found), net[3].weight.grad]

    assert_agrees(program, device)


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoints_input_may_get_its_memory_before_it_recomputes(reentrant, device):
    def program():
        net, x = small_net(device)
        y = net[0](x)
        output = checkpoint(net[1:], y, use_reentrant=reentrant)
        (output.square().sum() + materialize(y).view(-1)[0]).backward()
        return [x.grad, net[3].weight.grad]

    assert_agrees(program, device)


def poolings():
    for size, stride, padding, ceil in itertools.product(
        (2, 3, (5, 2)), (1, 2, 3), (0, 1), (False, True)
    ):
        yield nn.MaxPool2d(size, stride, padding, dilation=1 + stride % 2, ceil_mode=ceil)
        yield nn.AvgPool2d(size, stride, padding, ceil, count_include_pad=stride != 1)
        yield nn.AvgPool2d(size, stride, (0, padding), ceil, divisor_override=3)
    yield from map(nn.AdaptiveAvgPool2d, (1, (5, 7), (1, 9), (13, 1), (20, 31)))


@pytest.mark.parametrize("channels", [5, 1030])
def test_pooling_has_the_same_gradients_in_either_layout(channels, casting):
    x = torch.randn(2, 128, 13, 11, device=casting)
    layer = nn.Conv2d(128, channels, 1, device=casting)
    for pool in poolings():
        changed, plain = layer(x), materialize(layer(x))
        assert is_backed(changed)
        got, want = pool(changed), pool(plain)
        seed = torch.randn(want.shape, device=casting)
        slopes = torch.autograd.grad([got * 1, want * 1], [changed, plain], [seed, seed])
        assert max(error(got, want), error(*slopes)) < 0.01, pool


@pytest.mark.parametrize("kind", [nn.Conv2d, nn.ConvTranspose2d])
def test_a_kernels_helper_threads_leave_the_layout_alone(kind, request, monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)  # ATen's own kernels take views
    request.addfinalizer(lambda: torch.set_num_threads(1))
    torch.set_num_threads(4)

    def program():
        layer, y = kind(16, 8, 3), features("cpu")
        result = layer(y)
        return result, *torch.autograd.grad(result.square().sum(), [y, layer.weight])

    assert_agrees(program, "cpu")


STEPS = [
    lambda y: y.relu_(),
    lambda y: F.silu(y) * y.mean((2, 3), keepdim=True).tanh().add(1),
    lambda y: F.hardswish(y) + F.adaptive_avg_pool2d(y, 1).expand_as(y),
    lambda y: F.avg_pool2d(y, 3, 1, 1, count_include_pad=False),
    lambda y: F.avg_pool2d(y, 2, 2, 1, ceil_mode=True),
    lambda y: F.max_pool2d(y, 3, 1, 1),
    lambda y: F.adaptive_avg_pool2d(y, (9, 7)),
    lambda y: F.batch_norm(y, None, None, training=True),
    lambda y: F.group_norm(y, 2),
    lambda y: F.interpolate(y, (17, 19)),
    lambda y: F.dropout2d(F.elu(y), 0.2),
    lambda y: torch.cat([y, -F.gelu(y)], 1)[:, 4:12],
    lambda y: F.conv2d(y, torch.randn(8, 1, 3, 3, device=y.device) / 3, padding="same", groups=8),
    lambda y: F.conv2d(y, torch.randn(8, 8, 3, 3, device=y.device) / 8, padding=2, dilation=2),
    lambda y: F.conv_transpose2d(y, torch.randn(8, 4, 3, 3, device=y.device) / 6, groups=2),
]


@pytest.mark.parametrize("seed", range(12))
def test_random_networks_compute_the_same_in_either_layout(seed, device):
    def results(changed):
        torch.manual_seed(seed)
        draw = random.Random(seed)
        x = torch.randn(8, 8, 24, 22, device=device, requires_grad=True)
        stages = [nn.Conv2d(8, 8, 1, device=device)(x)]
        for step in draw.choices(STEPS, k=5):
            if not changed:
                materialize(stages[-1])
            stages.append(step(stages[-1] * 1))
        for stage in draw.sample(stages, 2):
            materialize(stage)  # autograd may have saved it
        output = stages[-1]
        return output, *torch.autograd.grad(output, x, torch.randn(output.shape, device=device))

    with enabled(device, torch.float16):
        got, want = results(changed=True), results(changed=False)
    assert error(got[0], want[0]) < 0.005 and error(got[1], want[1]) < 0.05


def test_it_holds_after_dropcast_is_off_and_in_inference_mode(device):
    with dropcast.autocast(BF16, [device]), torch.inference_mode():
        y = nn.Conv2d(3, 8, 3, device=device)(torch.randn(16, 3, 28, 28, device=device))
    assert is_backed(y)
    assert torch.equal(y.relu().view(16, -1), y.view(16, -1).clamp(min=0))


def test_threads_may_look_at_one_tensor_at_once(casting):
    want, y, got = features(casting).view(-1), features(casting), []
    threads = [
        threading.Thread(target=lambda: got.append(materialize(y.view(-1)))) for _ in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(got) == 4 and all(torch.equal(each, want) for each in got)


def test_a_job_that_chose_channels_last_keeps_it(casting):
    layer, x = nn.Conv2d(3, 8, 3, device=casting), torch.randn(16, 3, 28, 28, device=casting)
    layout = {"memory_format": torch.channels_last}
    assert layer(x.to(**layout)).is_contiguous(**layout)
    assert layer.to(**layout)(x).is_contiguous(**layout)


def test_a_view_that_fp32_refuses_is_refused(casting):
    features(casting)
    own = torch.zeros(2, 3, 4, 5, device=casting).to(memory_format=torch.channels_last)
    part = own[0]
    with pytest.raises(RuntimeError, match="view size is not compatible"):
        own.view(2, -1)
    own.add_(1)
    assert part.all() and own.is_contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize(
    "step",
    [torch.relu, torch.relu_, torch.tanh, F.silu, F.hardswish, lambda y: y.clamp_(0, 1)],
)
def test_a_gradient_that_took_its_layout_from_a_saved_result_can_be_viewed(step, casting):
    y, seen = features(casting), []
    y.register_hook(lambda gradient: seen.append(gradient.detach()))
    step(y).flatten(1).square().sum().backward()
    assert seen[0].view(16, -1).shape == seen[0].square().view(16, -1).shape


@needs_torchscript
@torch.no_grad()
def test_the_results_of_torchscript_can_be_viewed(casting):
    @torch.jit.script
    def gate(y):
        return y * (y * 2 + 1).tanh()

    for _ in range(4):  # TorchScript fuses after a few runs
        y = features(casting)
        assert error(gate(y).view(16, -1), (y * (y * 2 + 1).tanh()).flatten(1)) < 0.01


FUSED_ON_CPU = {**ON_CPU, "DROPCAST_FUSION": "always"}
JOB = """import dropcast, torch
layer, x = torch.nn.Conv2d(3, 16, 3), torch.randn(16, 3, 28, 28)
{}
print(dropcast.report()["layout"]["relaid"])"""


@pytest.mark.parametrize(("setting", "changed"), [("auto", "1"), ("keep", "0")])
def test_the_setting(setting, changed):
    job = JOB.format("layer(x)")
    assert output_of(run_forked(["-c", job], DROPCAST_LAYOUT=setting, **FUSED_ON_CPU)) == changed


def test_compiled_code_is_not_compiled_again_for_each_input():
    job = JOB.format("""torch._dynamo.config.error_on_recompile = True
flatten = torch.compile(lambda y: y.relu().view(16, -1), backend="aot_eager")
for _ in range(3):
    assert torch.equal(flatten(y := layer(x)), y.relu().flatten(1))""")
    assert output_of(run_forked(["-c", job], **FUSED_ON_CPU)) == "3"


@pytest.mark.parametrize("training", [False, True])
def test_a_batch_norm_sums_a_contiguous_gradient_in_fp32(training, casting):
    norm = nn.BatchNorm2d(16, device=casting).train(training)
    y = norm(features(casting))
    seed = torch.randn(y.shape, device=casting).bfloat16().float()
    y.backward(seed)
    assert error(norm.bias.grad, seed.double().sum((0, 2, 3))) < 1e-5
