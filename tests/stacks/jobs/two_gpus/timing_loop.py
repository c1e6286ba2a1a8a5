"""Prints how many products a loop of five large layers launches, for each use of their results."""

import torch
from common import counts

layer, x = torch.nn.Linear(64, 1024).to(0), torch.ones(2**13, 64).to(0).bfloat16()
uses = [
    lambda y: y,
    torch.relu,
    lambda y: y * 2,
    lambda y: y.relu().cumsum(0),
    lambda y: y.cumsum(0),
]
with torch.no_grad():
    layer(x).relu().cumsum(0)  # which tries cuBLASLt's ReLU first
    for use in uses:
        before = counts("products")[0]
        for _ in range(5):
            use(layer(x))
        torch.cuda.synchronize()
        print(counts("products")[0] - before)
