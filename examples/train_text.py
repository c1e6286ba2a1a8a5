"""Trains a character-level language model, a GPT or an LSTM, on Python's own reference manual.

This is an ordinary fp32 script that knows nothing about dropcast. Its last line is JSON.
"""

import argparse
import json
import math
import resource
import time
from pydoc_data.topics import topics

import torch
import torch.nn.functional as F
from torch import nn

VOCABULARY = 128


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.heads = max(1, width // 64)
        self.attention_norm, self.mlp_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x):
        qkv = self.qkv(self.attention_norm(x)).unflatten(-1, (3, self.heads, -1))
        attended = F.scaled_dot_product_attention(*qkv.permute(2, 0, 3, 1, 4), is_causal=True)
        x = x + self.merge(attended.transpose(1, 2).flatten(2))
        return x + self.mlp(self.mlp_norm(x))


class Gpt(nn.Module):
    def __init__(self, width, layers, length):
        super().__init__()
        self.tokens, self.positions = nn.Embedding(VOCABULARY, width), nn.Embedding(length, width)
        self.blocks = nn.Sequential(*(Block(width) for _ in range(layers)), nn.LayerNorm(width))
        self.head = nn.Linear(width, VOCABULARY)

    def forward(self, ids):
        return self.head(self.blocks(self.tokens(ids) + self.positions.weight))


class Lstm(nn.Module):
    def __init__(self, width, layers, length):
        super().__init__()
        self.tokens = nn.Embedding(VOCABULARY, width)
        self.lstm = nn.LSTM(width, width, min(layers, 2), batch_first=True)
        self.head = nn.Linear(width, VOCABULARY)

    def forward(self, ids):
        return self.head(self.lstm(self.tokens(ids))[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=["gpt", "lstm"], default="gpt")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--steps", type=int, default=300)
    options = parser.parse_args()
    on_gpu = options.device != "cpu"
    width, layers, length, batch, rate = (512, 6, 256, 64, 5e-4) if on_gpu else (32, 1, 32, 8, 5e-3)

    manual = "".join(topics.values()).encode("ascii", "replace")
    text = torch.tensor(list(manual), device=options.device)
    torch.manual_seed(0)
    model = (Gpt if options.model == "gpt" else Lstm)(width, layers, length).to(options.device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=rate)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / 20, math.cos(step / options.steps * math.pi / 2))
    )

    def loss_on_a_batch():
        starts = torch.randint(len(text) - length, (batch, 1), device=options.device)
        window = text[starts + torch.arange(length + 1, device=options.device)]
        return F.cross_entropy(model(window[:, :-1]).flatten(0, 1), window[:, 1:].flatten())

    def clock():
        if on_gpu:
            torch.cuda.synchronize(options.device)
        return time.perf_counter()

    start, half = clock(), options.steps // 2
    for step in range(options.steps):
        if step == half:
            middle = clock()
        loss = loss_on_a_batch()
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        if step % 50 == 0 or step == options.steps - 1:
            print(f"step {step}: loss {loss.item():.4f}", flush=True)
    end = clock()

    with torch.no_grad():
        final_loss = sum(loss_on_a_batch().item() for _ in range(20)) / 20
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    peak = torch.cuda.max_memory_allocated() if on_gpu else resident
    times = {"seconds": end - start, "step_ms": 1000 * (end - middle) / (options.steps - half)}
    print(
        json.dumps(
            {"device": options.device, **times, "peak_mib": peak / 2**20, "loss": final_loss}
        )
    )


if __name__ == "__main__":
    main()
