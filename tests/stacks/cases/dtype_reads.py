"""Programs that read a layer output's dtype or bytes."""

import ctypes

import torch
import torch.nn.functional as F
from torch import nn

from cases.common import only_on, randn, tanh_mlp, within


class _FloatOnlyKernel(torch.autograd.Function):
    # It stands in for a pybind11 kernel that is compiled for float only.
    @staticmethod
    def forward(ctx, values, weights):
        if values.dtype != torch.float32:
            raise NotImplementedError(f"the kernel is not implemented for {values.dtype}")
        return (values * weights[..., None]).sum(1)


@torch.no_grad()
def case_timestep_cast(device):
    """Diffusion timesteps take the hidden states' dtype before their sinusoidal embedding."""
    torch.manual_seed(31)
    hidden = nn.Linear(16, 32).to(device)(randn(device, 50, 16))
    steps = torch.linspace(999, 20, 50, device=device).to(hidden.dtype)
    angles = steps.float()[:, None] * torch.logspace(0, -4, 64, device=device)
    return {"condition": tanh_mlp(device, 128, 64, 32)(torch.cat([angles.cos(), angles.sin()], 1))}


@torch.no_grad()
def case_forecast_unscale(device):
    """A forecast of a series near 20,000 is unscaled in fp32, then given the head's dtype again."""
    torch.manual_seed(32)
    history = 20_000 + 200 * randn(device, 16, 48)
    level, spread = history.mean(1, keepdim=True), history.std(1, keepdim=True)
    scaled = nn.Linear(48, 12).to(device)((history - level) / spread)
    forecast = (scaled.float() * spread + level).to(scaled.dtype)
    return {"change": forecast - level}


def case_proxies_follow_dtype(device):
    """A metric-learning loss sets its proxies' .data to the embeddings' dtype, then trains them."""
    torch.manual_seed(36)
    net, proxies = tanh_mlp(device, 16, 32, 16), nn.Parameter(randn(device, 8, 16))
    x, labels = randn(device, 64, 16), torch.randint(8, (64,)).to(device)
    start = proxies.detach().clone()
    optimizer = torch.optim.SGD([*net.parameters(), proxies], lr=0.02)
    for _ in range(30):
        optimizer.zero_grad()
        embeddings = net(x)
        proxies.data = proxies.data.to(embeddings.dtype)
        F.cross_entropy(8 * F.normalize(embeddings) @ F.normalize(proxies).T, labels).backward()
        optimizer.step()
    return {"moved": proxies.float() - start}


@torch.no_grad()
def case_pybind_kernel(device):
    """A projection's output goes straight to a deformable-attention style extension."""
    torch.manual_seed(48)
    values = nn.Linear(16, 16).to(device)(randn(device, 8, 4, 16))
    weights = randn(device, 8, 4).softmax(-1)
    return {"out": _FloatOnlyKernel.apply(values, weights)}


@within(1e-6)
def case_seeded_noise(device):
    """A diffusion sampler draws seeded noise in the dtype of the model's output."""
    out = nn.Linear(8, 8).to(device)(randn(device, 4, 8))
    return {
        "noise": torch.randn(out.shape, dtype=out.dtype, generator=torch.Generator().manual_seed(1))
    }


@torch.no_grad()
def case_writes_through_aliases(device):
    """In fp32, .float() and .type_as() give the tensor itself, so writes through them show."""
    layer, x = nn.Linear(8, 8).to(device), randn(device, 4, 8)
    h = layer(x)
    h.float()[0] = 9
    h.type_as(x)[1] = -9
    return {"h": h}


@only_on("cpu")
@torch.no_grad()
def case_raw_pointer(device):
    """Foreign code reads a layer's output, and then writes it, as an array of floats."""
    h = nn.Linear(8, 8)(torch.randn(4, 8)).relu() * 2
    assert h.element_size() == 4
    before, floats = h + 1, (ctypes.c_float * 32).from_address(h.data_ptr())
    read, floats[0] = torch.tensor(floats[:]), 50
    return {"read": read, "before": before, "after": h + 1}
