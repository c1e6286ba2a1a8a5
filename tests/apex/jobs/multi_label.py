"""BCEWithLogitsLoss with fp32 labels, under FP16_Optimizer and FusedAdam."""

import torch
from apex import amp
from apex.normalization.fused_layer_norm import FusedLayerNorm
from apex.optimizers import FP16_Optimizer, FusedAdam
from common import device, run
from torch import nn


def script(level):
    x = torch.randn(64, 16).to(device)
    labels = (x[:, :6] > 0).float()
    model = nn.Sequential(nn.Linear(16, 32), FusedLayerNorm(32), nn.GELU(), nn.Linear(32, 6))
    model = amp.initialize(model.to(device), opt_level=level)
    optimizer = FusedAdam(model.parameters(), lr=1e-2, bias_correction=False, max_grad_norm=1.0)
    optimizer = FP16_Optimizer(optimizer, dynamic_loss_scale=True)

    def step():
        loss = nn.BCEWithLogitsLoss()(model(x), labels)
        optimizer.backward(loss)
        optimizer.step()
        optimizer.zero_grad()
        return loss.item()

    return step, [model, optimizer]


run(script, steps=15)
