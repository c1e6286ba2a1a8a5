"""Compares the cast kernel, as it refreshes GPT-2's weights, with the card's copy bandwidth.

Both rates count bytes read plus bytes written, over the kernel time that the profiler records.
"""

import statistics
from collections.abc import Callable

import dropcast
import torch
import workloads
from torch.profiler import ProfilerActivity, profile

REPEATS = 15


def device_seconds(action: Callable[[], object], kernel_name: str) -> tuple[float, int]:
    """The median time that `action` spends in matching kernels, and how many it launches."""
    samples = []
    for _ in range(REPEATS):
        with profile(activities=[ProfilerActivity.CUDA], acc_events=True) as recording:
            action()
            torch.cuda.synchronize()
        kernels = [event for event in recording.events() if kernel_name in event.name]
        samples.append(sum(event.device_time for event in kernels) / 1e6)
    return statistics.median(samples), len(kernels)


@torch.no_grad()
def measure() -> dict[str, float] | None:
    """None if the build has no CUDA kernel."""
    model = workloads.build("gpt2_train", "cuda").model.eval()
    token = torch.zeros(1, 1, dtype=torch.long, device="cuda")

    def refresh() -> None:
        dropcast.clear_cache()
        model(token)

    dropcast.enable(torch.bfloat16, "cuda")
    model(token)
    moved = 3 * dropcast.report()["cache"]["bytes"]  # each 2 bytes written are 4 read
    # The instance with the large table casts the weights; the small one casts activations.
    cast_time, launches = device_seconds(refresh, ", 128>")
    source = torch.randn(2**28, device="cuda")
    output = model.lm_head(source[: 4096 * 768].view(4096, 768))
    widen_time, _ = device_seconds(output.float, "cast_tiles")
    dropcast.disable()
    if not launches:
        return None

    target = torch.empty_like(source)
    copy_time, _ = device_seconds(lambda: target.copy_(source), "Memcpy DtoD")
    return {
        "cast_tb_per_s": moved / cast_time / 1e12,
        "widen_tb_per_s": 3 * output.nbytes / widen_time / 1e12,
        "copy_tb_per_s": 2 * source.nbytes / copy_time / 1e12,
        "launches": launches,
    }


def describe(figures: dict[str, float] | None) -> str:
    if figures is None:
        return "Cast kernel: not in this build (no nvcc), so weights were cast through ATen."
    cast, copy = figures["cast_tb_per_s"], figures["copy_tb_per_s"]
    return (
        f"Cast kernel on GPT-2's weights: {cast:.2f} TB/s in {figures['launches']} launch(es), "
        f"{cast / copy:.0%} of the card's copy bandwidth ({copy:.2f} TB/s). "
        f"Widening its logits: {figures['widen_tb_per_s']:.2f} TB/s."
    )


if __name__ == "__main__":
    print(describe(measure()))
