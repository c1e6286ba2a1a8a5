"""Each node that policies/scaling.cpp lists takes an fp32 gradient beside its fp16 tensors."""

import re

import dropcast
import pytest
import torch
import torch.nn.functional as F
from support import FP16, ROOT, error

pytestmark = pytest.mark.usefixtures("unguarded")

LISTED = re.search(
    r"kTrueGradientNodes = (.*?)\}\);", (ROOT / "policies/scaling.cpp").read_text(), re.S
)
NODES = [name for name in re.findall(r'"(\w+)"', LISTED[1]) if not name.startswith("Dropcast")]

# x and y are 4 by 4, and i holds four indices.
FORMULAS = {
    "Abs": "x.abs()",
    "Add": "x + y[0]",
    "Alias": "x[...]",
    "Amax": "x.amax(0)",
    "Amin": "x.amin()",
    "AsStrided": "x.as_strided((3, 3), (1, 2))",
    "Cat": "torch.cat([x, y])",
    "Clamp": "x.clamp(-0.5, 0.5)",
    "Clone": "x.clone()",
    "ConstantPadNd": "F.pad(x, (1, 1))",
    "Cos": "x.cos()",
    "Diagonal": "x.diagonal()",
    "Div": "x / (y.abs() + 1)",
    "Elu": "F.elu(x)",
    "Expand": "x.expand(3, 4, 4)",
    "Flip": "x.flip(0)",
    "Gather": "x.gather(0, i[None])",
    "Gelu": "F.gelu(x)",
    "Hardtanh": "F.hardtanh(x)",
    "IndexSelect": "x.index_select(0, i)",
    "LeakyRelu": "F.leaky_relu(x)",
    "MaskedFill": "x.masked_fill(i > 1, 2)",
    "Maximum": "x.maximum(y)",
    "Mean": "x.mean(0)",
    "Minimum": "x.minimum(y)",
    "Mul": "x * y",
    "NativeDropout": "torch.native_dropout(x, 1e-9, True)[0]",
    "Neg": "-x",
    "Permute": "x.permute(1, 0)",
    "PixelShuffle": "F.pixel_shuffle(x[..., None], 2)",
    "PixelUnshuffle": "F.pixel_unshuffle(x[None], 2)",
    "Relu": "x.relu()",
    "Repeat": "x.repeat(2, 1)",
    "ReshapeAlias": "x[:, :2].reshape(4, 2, 1)",
    "Roll": "x.roll(1, 0)",
    "Rsub": "1 - x",
    "Select": "x[1]",
    "Sigmoid": "x.sigmoid()",
    "Silu": "F.silu(x)",
    "Sin": "x.sin()",
    "Slice": "x[1:]",
    "Sort": "x.sort()[0]",
    "Split": "x.split(2)[0]",
    "SplitWithSizes": "x.split([1, 3])[1]",
    "Sqrt": "(x.abs() + 1).sqrt()",
    "Squeeze": "x[None].squeeze(0)",
    "Stack": "torch.stack([x, y])",
    "Sub": "x - 2 * y",
    "Sum": "x.sum(0)",
    "T": "x.t()",
    "Tanh": "x.tanh()",
    "ToCopy": "x.float().to(x.dtype)",
    "Topk": "x.topk(2)[0]",
    "Transpose": "x.transpose(0, 1)",
    "Tril": "x.tril()",
    "Triu": "x.triu()",
    "Unbind": "x.unbind()[1]",
    "Unfold": "x.unfold(0, 2, 1)",
    "UnsafeSplit": "x.unsafe_split(2)[0]",
    "UnsafeView": "x.t().reshape(16)",
    "Unsqueeze": "x.unsqueeze(0)",
    "UpsampleNearest2D": "F.interpolate(x[None, None], scale_factor=2)",
    "View": "x.view(16)",
    "Where": "torch.where(i > 1, x, y)",
}


@pytest.mark.parametrize("stays_on", [False, True], ids=["switched off", "on"])
@pytest.mark.parametrize("node", NODES)
def test_a_listed_node_keeps_a_tiny_gradient(device, node, stays_on):
    source = torch.randn(2, 4, 4, device=device).half().float().requires_grad_()
    weight, i = torch.eye(4, device=device), torch.tensor([1, 3, 1, 0], device=device)

    def result_of(pair):
        return eval(FORMULAS[node], {"torch": torch, "F": F, "x": pair[0], "y": pair[1], "i": i})

    exact = result_of(source)
    seed = torch.randn(exact.shape, device=device) * 1e-20
    (want,) = torch.autograd.grad(exact, source, seed)
    # Outside a scope, nothing mends what the formula mixes.
    with dropcast.autocast(FP16, device):
        halves = F.linear(source, weight).half()
    result = result_of(halves)
    assert result.dtype == FP16 and re.fullmatch(rf"{node}Backward\d", result.grad_fn.name())
    if stays_on:
        dropcast.enable(FP16, device)
    assert error(torch.autograd.grad(result, source, seed)[0], want) < 0.005
