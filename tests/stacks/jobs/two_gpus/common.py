"""What the jobs on the two pretend GPUs share. Their values mean nothing."""

import ctypes

import torch
import torch.nn.functional as F
from torch import nn

torch.backends.cudnn.enabled = False
MACHINE = ctypes.CDLL("libpretend_machine.so")


def faults():
    """Uses of one GPU's memory, streams or handles on the other."""
    return ctypes.c_int.in_dll(MACHINE, "pretend_faults").value


def counts(name):
    """On each GPU, of `launches`, `generated_launches` or `products`."""
    return list((ctypes.c_int * 2).in_dll(MACHINE, f"pretend_{name}"))


class Block(nn.Module):
    def __init__(self, width=128):
        super().__init__()
        self.norm, self.qkv = nn.LayerNorm(width), nn.Linear(width, 3 * width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x):
        q, k, v = self.qkv(self.norm(x)).unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)
        x = x + ((q @ k.mT * 0.1).softmax(-1) @ v).transpose(1, 2).flatten(2)
        normed = x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6)
        return x + F.dropout(self.down(F.gelu(self.up(normed))), 0.1)


def batch(device):
    return torch.ones(8, 32, 128).to(device)


def train(model, forward):
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(3):
        result = forward()
        result.float().square().mean().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    return result
