"""Models and data for the cases that need a GPU."""

import torch
from torch import nn


def gpu_randn(*shape):
    return torch.randn(*shape).cuda()


def gpu_mlp(width=1024):
    layers = [
        nn.Linear(width, width),
        nn.GELU(),
        nn.Linear(width, width),
        nn.LayerNorm(width),
        nn.Tanh(),
    ]
    return nn.Sequential(*layers, nn.Linear(width, width)).cuda()


def gpu_block(width=256):
    return nn.Sequential(
        nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Linear(width, width)
    ).cuda()


def gpu_cnn():
    layers = [nn.Conv2d(16, 32, 3, padding=1, bias=False), nn.BatchNorm2d(32), nn.SiLU()]
    return nn.Sequential(*layers, nn.Conv2d(32, 16, 3, padding=1)).cuda()


def flat_weights(model):
    return torch.cat([p.detach().flatten() for p in model.parameters()]).cpu()
