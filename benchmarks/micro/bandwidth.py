"""Compares each memory-bound kernel with the card's copy bandwidth.

A rate is the bytes that the work has to read and write, over the time that the profiler records
for its kernels. The L2 cache is filled with other data before each repeat.
"""

import re
import statistics
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import dropcast
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.profiler import ProfilerActivity, profile

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from workloads import suite

REPEATS = 9
SUMS = ("sum_columns", "finish_columns")


@dataclass
class Case:
    name: str
    action: Callable[[], object]
    kernels: tuple[str, ...]  # patterns in their names; all but the first are optional
    moved: int


def seconds_in_kernels(case: Case, other_data: Tensor) -> float:
    """The sum of each kernel's median time."""
    case.action()
    with profile(activities=[ProfilerActivity.CUDA], acc_events=True) as recording:
        for _ in range(REPEATS):
            other_data.max()
            case.action()
        torch.cuda.synchronize()
    events = recording.events()
    times = [[e.device_time for e in events if re.search(each, e.name)] for each in case.kernels]
    # The profiler may lose a launch. More than one a repeat would make the median meaningless.
    if not 0 < len(times[0]) <= REPEATS:
        raise LookupError(
            f"{case.name}: {case.kernels[0]!r} matches {len(times[0])} launches, not {REPEATS}"
        )
    return sum(statistics.median(each) for each in times if each) / 1e6


def lowered(*shape: int) -> Tensor:
    weight = torch.randn(shape[-1], 8, device="cuda", requires_grad=True)
    return F.linear(torch.randn(*shape[:-1], 8, device="cuda"), weight)


def both_passes(
    name: str,
    forward: Callable[[], Tensor],
    inputs: list[Tensor],
    kernel: str,
    bytes_per_element: tuple[int, int],
) -> Iterator[Case]:
    size, output = inputs[0].numel(), forward()
    seed = torch.randn(output.shape, dtype=output.dtype, device="cuda")
    backward = partial(torch.autograd.grad, output, inputs, seed, retain_graph=True)
    yield Case(name, forward, (kernel, "total_losses"), bytes_per_element[0] * size)
    yield Case(f"{name}, backward", backward, (kernel, SUMS[1]), bytes_per_element[1] * size)


def casts() -> Iterator[Case]:
    # The matrices alone, since they fit in one launch.
    model = suite.build("gpt2_train", "cuda").model
    layers = [
        (each.new_zeros(1, each.size(1)), each) for each in model.parameters() if each.dim() > 1
    ]

    @torch.no_grad()
    def refresh() -> None:
        dropcast.clear_cache()
        for row, weight in layers:
            F.linear(row, weight)

    refresh()
    # The instance with the large table casts the weights. Each 2 bytes written are 4 read.
    moved = 3 * dropcast.report()["cache"]["bytes"]
    yield Case("Cast of GPT-2's weights", refresh, (r"cast_tiles<.*, \d\d+,",), moved)
    # With fusion off, a layer's result is widened at once.
    layer = dropcast.autocast(torch.bfloat16, ["cuda"], outputs="fp32")(F.linear)
    weight = torch.randn(50304, 8, device="cuda", requires_grad=True)
    widen = partial(layer, lowered(8192, 8), weight)
    yield Case("Widening, 8192×50304", widen, ("cast_tiles",), 6 * 8192 * 50304)
    gradients = [torch.randn(50304, 768, device="cuda")]
    unscale = partial(torch.ops.dropcast.unscale, gradients, gradients, 2.0**16)
    yield Case("Unscaling, 50304×768", unscale, ("Unscale",), 2 * gradients[0].nbytes)


def batch_norms(channels: int, side: int) -> Iterator[Case]:
    x = nn.Conv2d(8, channels, 1, device="cuda")(torch.randn(256, 8, side, side, device="cuda"))
    norm = nn.BatchNorm2d(channels, device="cuda")
    name, size = f"Batch norm, 256×{channels}×{side}×{side}", x.numel()
    forward, output = partial(norm, x), norm(x)
    backward = partial(torch.autograd.grad, output, x, output * 2, retain_graph=True)
    yield Case(f"{name}: statistics", forward, SUMS, 2 * size)
    yield Case(f"{name}: parameter gradients", backward, SUMS, 4 * size)
    yield Case(f"{name}: input gradient", backward, ("map_columns",), 6 * size)


def row_norms() -> Iterator[Case]:
    # The result is fp32, and has a 16-bit copy for the next layer.
    for name, norm, x, moved in (
        ("Layer norm of fp32, 25216×768", nn.LayerNorm, lowered(25216, 768).float(), (10, 12)),
        ("Layer norm of bf16, 128×197×768", nn.LayerNorm, lowered(128, 197, 768), (8, 8)),
        ("RMS norm of bf16, 4×4096×2048", nn.RMSNorm, lowered(4, 4096, 2048), (8, 8)),
    ):
        layer = norm(x.shape[-1], device="cuda")
        inputs = [x, *layer.parameters()]
        yield from both_passes(name, partial(layer, x), inputs, "normalize_rows", moved)


def bias_gradients() -> Iterator[Case]:
    layer = nn.Linear(8, 3072, device="cuda")
    output = layer(torch.randn(25216, 8, device="cuda"))
    backward = partial(torch.autograd.grad, output, layer.bias, output * 2, retain_graph=True)
    yield Case("Bias gradient, 25216×3072", backward, SUMS, output.nbytes)


def softmaxes() -> Iterator[Case]:
    x = lowered(8, 12, 1024, 1024)
    yield from both_passes(
        "Softmax, 8×12×1024×1024", partial(x.softmax, -1), [x], "softmax_rows", (6, 10)
    )
    x = lowered(8192, 50304)
    yield from both_passes(
        "Log-softmax, 8192×50304", partial(x.log_softmax, -1), [x], "softmax_rows", (6, 10)
    )
    for name, logits in (
        ("Cross-entropy, 8192×50304", x),
        ("Cross-entropy, 8960×10000", lowered(8960, 10000)),
    ):
        targets = torch.randint(logits.shape[1], logits.shape[:1], device="cuda")
        loss = partial(F.cross_entropy, logits, targets)
        yield from both_passes(name, loss, [logits], "cross_entropy_rows", (4, 4))


def generated() -> Iterator[Case]:
    def case(name: str, work: Callable[[], Tensor], bytes_of_each: int) -> Case:
        # Unlike data_ptr(), this has the result computed and keeps later calls fused.
        def compute() -> int:
            return torch._C._storage_address(work())

        return Case(f"Generated: {name}", compute, kernel, bytes_of_each * count)

    def normed() -> Tensor:
        total = wide + short
        return (total * torch.rsqrt(total.square().mean(-1, keepdim=True) + 1e-6)).bfloat16()

    def rotated() -> Tensor:
        heads = short.view(16, 1024, 32, 128).transpose(1, 2)
        turned = torch.cat([-heads[..., 64:], heads[..., :64]], -1)
        return (heads * angles + turned * angles).bfloat16()

    kernel, count = ("dropcast_generated",), 16384 * 4096
    wide, other_wide = (torch.randn(16384, 4096, device="cuda") for _ in range(2))
    short, other_short = (torch.randn_like(wide, dtype=torch.bfloat16) for _ in range(2))
    angles = torch.randn(1024, 128, device="cuda")
    yield case("fp32 product and sum", lambda: wide * other_wide + 1, 12)
    yield case("cast to bf16", wide.bfloat16, 6)
    yield case("cast to fp32", short.float, 6)
    yield case("gated SiLU, bf16", lambda: F.silu(short) * other_short, 6)
    yield case("GELU, bf16", lambda: F.gelu(short), 4)
    yield case("residual sum and RMS norm", normed, 8)
    yield case("dropout and residual sum", lambda: F.dropout(short, 0.1) + wide, 10)
    yield case("rotary embedding", rotated, 4)
    odd, offsets = torch.randn(count // 197, 197, device="cuda"), torch.randn(197, device="cuda")
    yield case("fp32 sum with a row of 197", lambda: odd + offsets, 8)
    yield case("transpose, fp32", lambda: wide.t().contiguous(), 8)
    yield case("transpose, bf16", lambda: short.t().contiguous(), 4)
    to_last = {"dtype": torch.bfloat16, "memory_format": torch.channels_last}
    yield case(
        "cast to channels-last, 128 channels", lambda: wide.view(128, 128, 64, 64).to(**to_last), 6
    )
    yield case(
        "cast to channels-last, 4 channels", lambda: wide.view(256, 4, 256, 256).to(**to_last), 6
    )


def measure() -> dict[str, float]:
    """TB/s, first for a copy."""
    source = torch.randn(2**28, device="cuda")
    copy = Case("Device-to-device copy, 1 GiB", source.clone, ("Memcpy DtoD",), 2 * source.nbytes)
    # The window would take the place of the first kernels, and batch norm's need it.
    by_hand = [("off", cases) for cases in (casts(), row_norms(), bias_gradients(), softmaxes())]
    by_hand += [("on", batch_norms(64, 112)), ("on", batch_norms(256, 56))]
    groups = [
        ("off", [copy]),
        *by_hand,
        ("on", generated()),
    ]
    rates = {}
    with dropcast.autocast(torch.bfloat16, ["cuda"], outputs="lowered"):
        for fusion, cases in groups:
            torch.ops.dropcast.set_fusion(fusion)
            for case in cases:
                rates[case.name] = case.moved / seconds_in_kernels(case, source[: 2**26]) / 1e12
    return rates


def describe(rates: dict[str, float]) -> str:
    copy = next(iter(rates.values()))
    rows = (f"| {name} | {rate:.2f} | {rate / copy:.0%} |" for name, rate in rates.items())
    return "\n".join(["| Work | TB/s | Share of a copy |", "|---|---|---|", *rows])


if __name__ == "__main__":
    print(describe(measure()))
