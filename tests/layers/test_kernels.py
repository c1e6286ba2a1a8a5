"""The fused kernels against float64, at sizes and in layouts that they take or hand over."""

import sys

import dropcast
import pytest
import torch
import torch.nn.functional as F
from fusion import materialize
from layer_support import node_of
from support import (
    BF16,
    FP16,
    FP32,
    FP64,
    ON_GPU,
    both_outputs,
    enabled,
    error,
    run,
    stored_short,
)
from torch import nn
from torch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.usefixtures("unguarded")


def rounding(dtype):
    """A little over the relative error, in norm, of rounding once."""
    return torch.finfo(dtype).eps / 2 if dtype != FP32 else 5e-6


def misaligned(x):
    return torch.cat([x.flatten()[:1], x.flatten()])[1:].view(x.shape)


def strided(x):
    return x.transpose(0, -1).contiguous().transpose(0, -1)


# A scaled fp16 result is floats to the next layer, so fp16 reaches kernels only where it is seen.
SHORT_INPUTS = pytest.mark.parametrize(
    ("dtype", "outputs"), [(BF16, "fp32"), (BF16, "lowered"), (FP16, "lowered")], ids=str
)
ARRANGEMENTS = pytest.mark.parametrize("arrange", [torch.clone, misaligned, strided])


def check(
    function, values, parameters, device, dtype, node, *, prepare=None, roundings=1, outputs=None
):
    """Compares `function(x, *parameters)` and its gradients, for a layer's x, with float64."""
    values = values.to(device, dtype).float().requires_grad_()
    parameters = [each.to(device).requires_grad_() for each in parameters]
    with enabled(device, dtype, outputs):
        x = stored_short(values)
        x = prepare(x) if prepare else x
        stored = dropcast.stored_as(x)
        output = function(x, *parameters)
        formats = [dropcast.stored_as(output), stored, *[FP32] * len(parameters)]
        seed = torch.randn(output.shape, device=device).to(dtype).to(output.dtype)
        got = [output, *torch.autograd.grad(output, [x, *parameters], seed)]
    name = node_of(output)
    assert name == f"Dropcast{node}Backward" if node else not name.startswith("Dropcast")
    exact = [each.detach().double().requires_grad_() for each in (values, *parameters)]
    want = function(*exact)
    want = [want, *torch.autograd.grad(want, exact, seed.double())]
    # A gradient may be rounded as its tensor is stored.
    for index, (a, b, like) in enumerate(zip(got, want, formats, strict=True)):
        assert error(a, b) < roundings * rounding(like), f"result {index}"
    return output


def layer_norm(x, *parameters):
    return F.layer_norm(x, x.shape[-1:], *parameters)


def rms_norm(x, weight=None, _bias=None):
    return F.rms_norm(x, x.shape[-1:], weight, 1e-6)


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


@pytest.mark.parametrize("shape", [(1, 3), (9, 7), (3, 2, 129), (3, 2051), (2, 50257)], ids=str)
@pytest.mark.parametrize("name", ["Softmax", "LogSoftmax"])
@SHORT_INPUTS
def test_softmax_that_is_too_small_or_too_long_for_the_window(name, shape, gpu, dtype, outputs):
    check(getattr(nn, name)(-1), 3 * torch.randn(shape), [], gpu, dtype, name, outputs=outputs)


@ARRANGEMENTS
def test_attention_weights(arrange, gpu):
    scores = torch.randn(2, 1027, 1027) + torch.full((1027, 1027), -torch.inf).triu(1)
    output = check(nn.Softmax(-1), scores, [], gpu, BF16, "Softmax", prepare=arrange, roundings=2)
    assert not output.triu(1).any()


def test_softmax_of_numbers_that_are_not_finite(gpu):
    inf, nan = torch.inf, torch.nan
    x = torch.tensor(
        [[-inf, -inf], [inf, 1], [nan, 1], [-inf, 1], [2.0**120, -(2.0**120)]], device=gpu
    )
    with enabled(gpu):
        got = stored_short(x).softmax(1), stored_short(x).log_softmax(1)
    torch.testing.assert_close(got, (x.softmax(1), x.log_softmax(1)), equal_nan=True)


@SHORT_INPUTS
@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize(
    "shape", [(3, 2), (1100, 13), (6, 50257), (335, 50257), (4100, 4096)], ids=str
)
def test_cross_entropy(shape, reduction, outputs, gpu, dtype):
    targets = torch.randint(shape[1], shape[:1], device=gpu)
    targets[1::3] = -100

    def loss(x):
        return F.cross_entropy(x, targets, reduction=reduction)

    check(
        loss, 2 * torch.randn(shape), [], gpu, dtype, "CrossEntropy", outputs=outputs, roundings=2
    )


@pytest.mark.parametrize(("dtype", "offset"), [(BF16, 100), (FP16, 0)], ids=["guarded", "scaled"])
def test_cross_entropy_of_a_head_that_gives_floats(dtype, offset, gpu, guarded):
    head, x = nn.Linear(32, 50257, device=gpu), torch.randn(335, 32, device=gpu)
    nn.init.constant_(head.bias, offset)
    targets = torch.randint(50257, (335,), device=gpu)
    targets[1::3] = -100
    with enabled(gpu, dtype):
        logits = head(x)
        loss = F.cross_entropy(logits, targets)
        got = loss, *torch.autograd.grad(loss, logits)
    assert node_of(loss) == "DropcastCrossEntropyBackward"
    exact = logits.detach().double().requires_grad_()
    want = F.cross_entropy(exact, targets)
    assert max(map(error, got, (want, *torch.autograd.grad(want, exact)))) < 1e-5


@ARRANGEMENTS
def test_cross_entropy_of_any_memory(arrange, gpu):
    targets = torch.randint(11, (9, 2), device=gpu)[:, 1]
    targets[0] = 3

    def loss(x):
        return F.cross_entropy(x, targets, ignore_index=3)

    check(loss, torch.randn(9, 11), [], gpu, BF16, "CrossEntropy", prepare=arrange)


@pytest.mark.parametrize("option", ["weight", "label_smoothing"])
def test_cross_entropy_with_options_goes_to_aten(option, gpu):
    targets, weight = torch.randint(11, (9,), device=gpu), torch.rand(11, device=gpu)

    def loss(x):
        value = weight.to(FP64 if x.dtype == FP64 else FP32) if option == "weight" else 0.2
        return F.cross_entropy(x, targets, **{option: value})

    check(loss, torch.randn(9, 11), [], gpu, BF16, None)


def test_logits_may_be_written_to_before_and_after_the_loss(gpu):
    values = torch.randn(9, 11, device=gpu).bfloat16().float().requires_grad_()
    targets = torch.randint(11, (9,), device=gpu)

    def gradients(logits):
        scaled = logits.clone()
        losses = F.cross_entropy(scaled.mul_(7.3), targets), F.cross_entropy(logits, targets)
        logits.detach().zero_()
        return torch.autograd.grad(losses[0], scaled)[0], torch.autograd.grad(losses[1], values)[0]

    want = gradients(values.clone())
    with enabled(gpu):
        got = gradients(stored_short(values))
    assert error(got[0], want[0]) < 1e-6 and error(got[1], want[1]) < rounding(BF16)


def test_when_all_targets_are_ignored(gpu):
    x = torch.randn(4, 5, device=gpu, requires_grad=True)
    with enabled(gpu):
        loss = F.cross_entropy(stored_short(x), torch.full((4,), -100, device=gpu))
        loss.backward()
    assert loss.isnan() and not x.grad.any()


def test_a_target_out_of_range_stops_the_job(gpu):
    code = """import torch
logits = torch.nn.Linear(16, 20).cuda()(torch.ones(1, 16).cuda())
print(torch.nn.functional.cross_entropy(logits, torch.tensor([20]).cuda()).item())"""
    process = run([sys.executable, "-c", code], LD_PRELOAD=dropcast.library_path(), **ON_GPU)
    assert process.returncode != 0 and "not a class index" in process.stdout + process.stderr


def channels_last(x):
    formats = {4: torch.channels_last, 5: torch.channels_last_3d}
    return x.contiguous(memory_format=formats.get(x.dim(), torch.contiguous_format))


def convolved(x):
    """The same values, contiguous, and backed channels-last. They must be many."""
    return F.conv2d(x, torch.eye(x.shape[1], device=x.device)[..., None, None])


def batch_norm(x, *parameters):
    return F.batch_norm(x, None, None, *parameters, training=True)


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


@pytest.mark.parametrize(("rows", "width"), [(1, 8), (77, 24), (5001, 264), (40, 5)])
@SHORT_INPUTS
def test_a_linear_layers_parameters_get_unrounded_gradients(rows, width, gpu, dtype, outputs):
    parameters = [torch.randn(shape).to(dtype).float() for shape in ((width, 16), (width,))]
    check(F.linear, torch.randn(rows, 16), parameters, gpu, dtype, "Linear", outputs=outputs)


def losses(device):
    """For each kernel, a function of a lowered 6×16 matrix, and its parameters."""
    weight, bias = (each.clone().requires_grad_() for each in torch.randn(2, 16, device=device))
    matrix = (torch.randn(16, 16, device=device) / 4).requires_grad_()
    lstm, targets = nn.LSTM(16, 8, 2, device=device), torch.arange(6, device=device)

    def recurrent(x):
        # cuDNN has no second derivative to compare with.
        with torch.backends.cudnn.flags(enabled=dropcast.is_enabled()):
            return lstm(x.view(3, 2, 16))[0]

    return {
        "linear": (lambda x: F.linear(x, matrix, bias), [matrix, bias]),
        "layer_norm": (lambda x: layer_norm(x, weight, bias), [weight, bias]),
        "rms_norm": (lambda x: rms_norm(x, weight), [weight]),
        "batch_norm": (lambda x: batch_norm(x, weight, bias), [weight, bias]),
        "max_pool": (lambda x: F.max_pool2d(x.view(1, 3, 4, 8).permute(0, 3, 1, 2), 2, 1), []),
        "softmax": (lambda x: x.softmax(1), []),
        "log_softmax": (lambda x: x.log_softmax(1), []),
        "cross_entropy": (lambda x: F.cross_entropy(x, targets, reduction="none"), []),
        "lstm": (recurrent, list(lstm.parameters())),
    }


def twice(function, x, inputs):
    first = torch.autograd.grad(function(x).float().sin().sum(), inputs, create_graph=True)
    return torch.autograd.grad(sum(each.square().sum() for each in first), inputs)


def batched(function, x, inputs):
    output = function(x).float()
    seeds = torch.arange(3.0 * output.numel(), device=x.device).sin().view(3, *output.shape)
    return torch.autograd.grad(output, inputs, seeds, is_grads_batched=True)


def checkpointed(function, x, inputs):
    output = checkpoint(function, x, use_reentrant=False)
    return torch.autograd.grad(output.float().sin().sum(), inputs)


def offloaded(function, x, inputs):
    with torch.autograd.graph.save_on_cpu():
        output = function(x)
    return torch.autograd.grad(output.float().sin().sum(), inputs)


def retained(function, x, inputs):
    loss = function(x).float().sin().sum()
    torch.autograd.grad(loss, inputs, retain_graph=True)
    return torch.autograd.grad(loss, inputs)


@both_outputs
@pytest.mark.parametrize("way", [twice, batched, checkpointed, offloaded, retained])
@pytest.mark.parametrize("name", list(losses("meta")))
def test_other_ways_to_differentiate(name, way, outputs, gpu):
    function, parameters = losses(gpu)[name]
    x = torch.randn(6, 16, device=gpu, requires_grad=True)
    want = way(function, x, [x, *parameters])
    with enabled(gpu, torch.float16, outputs):
        got = way(function, stored_short(x), [x, *parameters])
    assert max(map(error, got, want)) < 0.01


@pytest.mark.parametrize("name", ["linear", "layer_norm", "rms_norm", "softmax", "cross_entropy"])
def test_empty_batches(name, gpu):
    function, _ = losses(gpu)[name]
    if name == "cross_entropy":
        function = lambda x: F.cross_entropy(x, x.new_empty(0, dtype=torch.long), reduction="none")  # noqa: E731
    x = torch.empty(0, 16, device=gpu, requires_grad=True)
    with enabled(gpu):
        function(stored_short(x)).sum().backward()
    assert x.grad.shape == (0, 16)


def test_a_write_to_a_saved_input_raises_or_leaves_the_gradient_right(gpu):
    values, seed = torch.randn(6, 16, device=gpu, requires_grad=True), torch.randn(6, 16).to(gpu)

    def slope(prepare, write):
        output = layer_norm(x := prepare(stored_short(values)))
        write(x)
        return torch.autograd.grad(output, values, seed)[0]

    with enabled(gpu):
        # No write reaches a backing.
        assert torch.equal(slope(torch.clone, torch.neg_), slope(torch.clone, torch.neg))
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            slope(materialize, torch.neg_)


def test_sums_over_many_rows_are_deterministic(gpu, request):
    net = nn.Sequential(nn.Linear(8, 64), nn.BatchNorm1d(64), nn.LayerNorm(64)).to(gpu)
    x, targets = torch.randn(9000, 8, device=gpu), torch.randint(64, (9000,), device=gpu)

    def gradients():
        loss = F.cross_entropy(stored_short(net(x)), targets)
        return loss, *torch.autograd.grad(loss, list(net.parameters()))

    with enabled(gpu):
        first = gradients()
        request.addfinalizer(lambda: torch.use_deterministic_algorithms(False))
        torch.use_deterministic_algorithms(True)
        assert all(map(torch.equal, first, gradients()))


def test_the_kernels_can_be_captured_in_a_graph(gpu):
    layers = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.Flatten(2)
    net = nn.Sequential(
        *layers, nn.Linear(900, 64), nn.LayerNorm(64), nn.Linear(64, 16), nn.Softmax(-1)
    ).to(gpu)
    x, graph, side = (
        torch.randn(16, 3, 32, 32, device=gpu),
        torch.cuda.CUDAGraph(),
        torch.cuda.Stream(),
    )

    def results():
        output = net(x)
        return output.detach(), *torch.autograd.grad(output.square().sum(), net[3].weight)

    with enabled(gpu):
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            results()
        with torch.cuda.graph(graph, stream=side):
            captured = results()
        x.normal_()
        graph.replay()
        assert max(map(error, captured, results())) < 0.03


@pytest.mark.parametrize("name", ["layer_norm", "batch_norm", "softmax", "cross_entropy", "bias"])
def test_more_than_two_to_the_31_elements(name, gpu):
    """The rows repeat, so a small matrix gives the right values for the last of them."""
    if torch.cuda.mem_get_info()[0] < 40 * 2**30:
        pytest.skip("needs 40 GiB of free GPU memory")
    rows, width, repeats = 32, 1024, 2**16 + 8
    x, layer = torch.randn(rows, 8, device=gpu), nn.Linear(8, width, device=gpu)
    seed = torch.randn(rows, width, device=gpu)

    def last_rows(count):
        y = layer(x.repeat(count, 1))
        output = {
            "layer_norm": lambda: layer_norm(y),
            "batch_norm": lambda: batch_norm(y),
            "softmax": lambda: y.softmax(-1),
            "cross_entropy": lambda: F.cross_entropy(
                y, torch.arange(rows, device=gpu).repeat(count), reduction="none"
            ),
            "bias": lambda: y,
        }[name]()
        seeds = (seed if output.dim() == 2 else seed[:, 0]).to(output.dtype)
        seeds = seeds.repeat(count, *[1] * (output.dim() - 1))
        (gradient,) = torch.autograd.grad(output, layer.bias if name == "bias" else y, seeds)
        return output[-rows:].detach().clone(), gradient / count if name == "bias" else gradient[
            -rows:
        ].clone()

    want = last_rows(1)
    with enabled(gpu, outputs="lowered"):  # no storage of this size is backed
        got = last_rows(repeats)
    torch.cuda.empty_cache()
    assert max(map(error, got, want)) < 0.02
