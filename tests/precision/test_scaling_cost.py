"""What fp16's scaling adds to a step."""

import pytest
import torch
from fp16_support import batch, loss_of
from fusion import counting, fusing
from support import (
    FP16,
    FP32,
    enabled,
    gradients,
    mlp,
)
from torch import nn


def test_each_residual_block_costs_the_same_launches(device, without_onednn):
    block = pytest.importorskip("torchvision.models.resnet").Bottleneck

    def launches_in_backward(blocks):
        model = nn.Sequential(nn.Conv2d(32, 32, 1), nn.ReLU())
        model.extend(block(32, 8) for _ in range(blocks)).to(device)
        for _ in range(4):
            loss = model(torch.randn(16, 32, 32, 32, device=device)).mean()
            with counting("launches") as launches:
                loss.backward()
        return launches()

    with fusing(device, dtype=FP16):
        one, two, five = map(launches_in_backward, (1, 2, 5))
    assert five - two == 3 * (two - one) > 0


def test_a_steady_step_waits_for_nothing(gpu):
    model = nn.Sequential(nn.Conv1d(32, 32, 1), mlp(gpu)).to(gpu)
    optimizer, x = torch.optim.Adam(model.parameters()), batch(gpu)
    with enabled(gpu, FP16):
        try:
            for step in range(6):
                torch.cuda.set_sync_debug_mode("error" if step > 3 else "default")
                loss_of(model(x), 1).backward()
                optimizer.step()
        finally:
            torch.cuda.set_sync_debug_mode("default")
    assert gradients(model).isfinite().all()


def test_casts_and_group_norms_need_no_factor(device):
    first, norm, last = nn.Conv1d(16, 16, 1), nn.GroupNorm(2, 16), nn.Conv1d(16, 16, 1)
    nn.ModuleList([first, norm, last]).to(device)
    with fusing(device, dtype=FP16):
        hidden = first(torch.randn(4, 16, 16, device=device))
        hidden = norm(hidden).to(hidden.dtype).to(FP32)
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
            last(hidden).mean().backward()
    assert [each.name for each in profile.events()].count("dropcast::scale_gradients") == 2
