"""What all hand-written kernels must do: every kind of derivative, captures and extreme sizes."""

import dropcast
import pytest
import torch
import torch.nn.functional as F
from fusion import materialize
from kernel_support import SHORT_INPUTS, batch_norm, check, layer_norm, rms_norm
from support import (
    both_outputs,
    enabled,
    error,
    stored_short,
)
from torch import nn
from torch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.usefixtures("unguarded")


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
    # fp16 leaves an LSTM to cuDNN in fp32, unless the job has asked for 16 bits.
    takes_bf16 = (name, outputs) == ("lstm", "fp32")
    with enabled(gpu, torch.bfloat16 if takes_bf16 else torch.float16, outputs):
        got = way(function, stored_short(x), [x, *parameters])
    assert max(map(error, got, want)) < (0.06 if takes_bf16 else 0.01)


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
