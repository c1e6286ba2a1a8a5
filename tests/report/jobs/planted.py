"""A training job with one fault, on the line that names it. Usage: planted.py DEVICE FAULT"""

import json
import sys

import torch
from torch import nn

device, fault = sys.argv[1:]
torch.manual_seed(0)
first, other, head = (nn.Linear(64, 64).to(device) for _ in range(3))
difference = nn.Linear(64, 64, bias=False).to(device)
with torch.no_grad():
    difference.weight.copy_(torch.eye(64) - torch.eye(64).roll(1, 0))
    other.weight.copy_(first.weight + 0.001 * torch.randn_like(first.weight))
    other.bias.copy_(first.bias)


def faulty(x, step):
    if fault == "overflow":
        return first(x) * 1000 * 1000 / 1000 / 1000  # overflow
    if fault == "cancelling_layer":
        return difference(x + 1000)  # cancelling_layer
    if fault == "cancelling_later":
        a = first(x)
        b = other(x)
        return 100 * (a - b)  # cancelling_later
    hidden = first(x).tanh()
    if fault == "zero_divisor":
        return hidden / (hidden * (step != 7))  # zero_divisor
    if fault != "none":  # an Inf on purpose, which must not hide the fault
        hidden = hidden * (1 + x.relu().log().clamp(-1, 0) / 100)
    if fault == "own_nan":
        return (hidden + 2 - (step == 7) * 2).log()  # own_nan
    if fault == "backward_nan":
        return hidden.relu().float().mul(step != 7).sqrt() + hidden * 0  # backward_nan
    if fault == "bad_data":
        return first(x.new_full(x.shape, float("nan")) if step == 7 else x)  # bad_data
    mask = torch.ones(64, 64, device=device, dtype=torch.bool).triu(1)
    weights = (hidden @ hidden.T).masked_fill(mask, float("-inf")).softmax(1)
    return nn.functional.dropout(weights @ hidden) + (0 * hidden).norm(dim=1, keepdim=True)


optimizer, losses = torch.optim.SGD(head.parameters(), 0.01), []
for step in range(12):
    x = torch.randn(64, 64, device=device)
    features = faulty(x, step)
    output = head(features)
    loss = (output - x).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    losses.append(loss.item())
print(
    json.dumps(
        {
            "losses": losses,
            "features": features[0].tolist(),
            "next": torch.rand(1, device=device).item(),
        }
    )
)
