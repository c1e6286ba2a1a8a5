"""Runs random chains of fusible operators, layers, views and writes with and without the window.

The numbers are small whole ones and halves, so every result is exact and must agree to the bit.
So must strides, and whether a statement raises.
"""

import argparse
import math
import random
import sys
from pathlib import Path

import torch
import torch.nn.functional as F

# Only pytest puts the helpers on the path, and this file is also run by hand.
sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))

from fusion import fusing

SHAPES = [(4, 6, 8), (2, 3, 4, 8), (24, 8), (192,), (6, 1, 32), (3, 5, 7)]
DTYPES = [torch.float32, torch.float32, torch.bfloat16, torch.float16]


class Chain:
    """Each run with one seed makes the same choices, as long as its shapes are the same."""

    def __init__(self, seed, device, scale):
        self.choose, self.device, self.scale = random.Random(seed), device, scale
        self.numbers = torch.Generator().manual_seed(seed)
        self.dtype = self.choose.choice(DTYPES)
        first, *rest = self.choose.choice(SHAPES)
        self.pool = [self.fresh((first * scale, *rest))]
        self.facts = []

    def fresh(self, shape):
        values = torch.randint(-3, 4, shape, generator=self.numbers)
        return values.to(self.device).to(self.dtype)

    def pick(self):
        return self.choose.choice(self.pool[-4:] if self.choose.random() < 0.7 else self.pool)

    def partner(self, x):
        def fits(y):
            sizes = zip(reversed(y.shape), reversed(x.shape), strict=False)
            return y.dim() <= x.dim() and all(a in (1, b) for a, b in sizes)

        if self.choose.random() < 0.75:
            return self.choose.choice([y for y in self.pool if fits(y)])
        return self.fresh([size if self.choose.random() < 0.7 else 1 for size in x.shape])

    def dim(self, x):
        return self.choose.randrange(max(x.dim(), 1))

    def part(self, x, dim):
        start = self.choose.randrange(x.shape[dim])
        return x.narrow(dim, start, self.choose.randint(1, x.shape[dim] - start))

    def reshaped(self, x):
        left, shape = x.numel(), []
        for _ in range(self.choose.randrange(4)):
            shape.append(self.choose.choice([n for n in range(1, 33) if left % n == 0]))
            left //= shape[-1]
        return x.reshape(left, *shape)

    def joined(self, x):
        dim = self.dim(x)
        pieces = [self.part(x, dim) * 1, -self.part(x, dim), self.part(x, dim)]
        return torch.cat(self.choose.choices(pieces, k=self.choose.choice([2, 3, 6])), dim)

    def stacked(self, x):
        pieces = self.choose.choices([x, -x, x.float()], k=self.choose.choice([2, 2, 5]))
        return torch.stack(pieces, self.choose.randint(0, x.dim()))

    def rotated(self, x):
        dim = self.dim(x)
        first, second = x.tensor_split([self.choose.randint(0, x.shape[dim])], dim)
        return torch.cat([-second, first], dim)

    def padded(self, x):
        dim, before, after = self.dim(x), self.choose.randrange(3), self.choose.randrange(3)
        sizes = list(x.shape)
        if self.choose.random() < 0.3:
            sizes.insert(dim, before + 1 + after)
            return torch.ops.aten.select_backward(x, sizes, dim, before)
        sizes[dim] += before + after
        return torch.ops.aten.slice_backward(x, sizes, dim, before, before + x.shape[dim], 1)

    def summed(self, x):
        dims = range(-self.choose.randint(1, 2), 0)
        if self.choose.random() < 0.6:
            dims = {self.dim(x) for _ in range(self.choose.randint(1, 3))}
        terms = x.clamp(-1, 1).round()
        return terms.sum(list(dims), keepdim=self.choose.random() < 0.7).clamp(-8, 8)

    def indices(self, end, shape, lowest=0):
        return torch.randint(lowest, end, shape, generator=self.numbers).to(self.device)

    def picked(self, x):
        dim, count = self.dim(x), self.choose.choice([1, 3, 8])
        rows = x.shape[dim]
        return self.choose.choice(
            [
                lambda: x.index_select(dim, self.indices(rows, [rows])),
                lambda: x.gather(dim, self.indices(rows, x.shape)),
                lambda: x[(slice(None),) * dim + (self.indices(rows, [count, 2], -rows),)],
            ]
        )()

    def scattered(self, x):
        target = self.fresh((self.choose.choice([1, 2, 9]), *x.shape[1:])).float()
        indices, terms = self.indices(len(target), [len(x)]), x.float() * 2
        return target.index_add_(0, indices, terms, alpha=self.choose.choice([1, -2])).clamp(-8, 8)

    def listed(self, x):
        copies = [
            each.clone(memory_format=torch.contiguous_format)
            for each in (x, *(self.pick() for _ in range(9)))
        ]
        if self.choose.random() < 0.5:
            self.facts.append([each.flatten()[0].item() for each in copies])
        halves = torch._foreach_mul(copies, 0.5)
        torch._foreach_add_(copies, halves, alpha=-4)
        torch._foreach_clamp_min_(copies, -2)
        self.pool += [*halves[1:3], *copies[1:]]
        return copies[0]

    def convolved(self, x):
        """Its values, backed channels-last. Only a large input is laid out so."""
        images = x.float().reshape(-1, *(1, 1, 1, *x.shape)[-3:])[:, :64]
        step = math.isqrt(2**15 // images.numel()) + 1
        large = images.repeat_interleave(step, 2).repeat_interleave(step, 3)
        identity = torch.eye(images.shape[1], device=self.device)[..., None, None]
        return F.conv2d(large, identity, stride=step)

    def statement(self, x):
        choose = self.choose
        return choose.choice(
            [
                lambda: (x + self.partner(x)).clamp(-8, 8),
                lambda: (self.partner(x) * x).round().clamp(-8, 8),
                lambda: torch.maximum(x, self.partner(x)),
                lambda: torch.where(self.partner(x) > 0, x, self.partner(x)),
                lambda: x.masked_fill(self.partner(x) < 0, 2),
                lambda: 1 - x,
                lambda: -x,
                lambda: x.relu(),
                lambda: x.to(choose.choice(DTYPES)),
                lambda: x.clone(),
                lambda: x.contiguous(),
                lambda: x.detach(),
                lambda: x.transpose(self.dim(x), self.dim(x)),
                lambda: x.permute(choose.sample(range(x.dim()), x.dim())),
                lambda: x.unsqueeze(self.dim(x)),
                lambda: x.select(self.dim(x), 0),
                lambda: x[..., ::2],
                lambda: x.unsqueeze(-1).expand(*x.shape, 2) + 1,
                lambda: self.part(x, self.dim(x)),
                lambda: self.reshaped(x),
                lambda: self.reshaped(x),
                lambda: self.joined(x),
                lambda: self.stacked(x),
                lambda: self.rotated(x),
                lambda: self.padded(x),
                lambda: self.summed(x),
                lambda: (x - self.summed(x)).clamp(-8, 8),
                lambda: self.picked(x),
                lambda: self.picked(x),
                lambda: self.scattered(x),
                lambda: F.pad(x, [self.choose.randint(-1, 2) for _ in range(4)], value=2),
                lambda: self.listed(x),
                lambda: F.prelu(x.float(), torch.ones(1, device=self.device)),
                lambda: self.convolved(x),
                lambda: self.convolved(x),
                lambda: x.neg_(),
                lambda: x.add_(self.partner(x) * 1).clamp_(-8, 8),
                lambda: x.copy_(self.partner(x) + 1),
                lambda: torch._foreach_neg_([x]) and x,
                lambda: torch._foreach_maximum_([x], [self.rotated(x)]) and x,
                lambda: torch._foreach_copy_([x], [self.reshaped(x).reshape(x.shape) + 1]) and x,
                lambda: x.fill_(1),
                lambda: torch._foreach_zero_([x]),
                lambda: x.flip(0),
                lambda: self.facts.append(x.flatten()[-1].item()),
            ]
        )()

    def run(self, length):
        for _ in range(length):
            try:
                result = self.statement(self.pick())
            except (RuntimeError, IndexError, TypeError) as error:
                assert "dropcast" not in str(error)
                self.facts.append(type(error))
                continue
            if isinstance(result, torch.Tensor) and 0 < result.numel() < 3000 * self.scale:
                self.pool.append(result)
                self.facts.append((result.shape, result.stride(), result.dtype))
            del result
            if len(self.pool) > 1 and self.choose.random() < 0.5:
                del self.pool[self.choose.randrange(len(self.pool) - 1)]
        self.choose.shuffle(self.pool)
        return self.facts + [
            each.tolist() if self.scale == 1 else digest(each) for each in self.pool
        ]


def digest(tensor):
    values = tensor.cpu().double().flatten()
    return values.dot(torch.arange(len(values)).double() % 1009).item()


def agrees(seed, device, scale=1, length=40):
    outcomes = []
    for level in ("off", "always"):
        with fusing(device, level):
            outcomes.append(Chain(seed, device, scale).run(length))
    return outcomes[0] == outcomes[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--seed", type=int, default=0, help="of the first chain; then counts up")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--scale", type=int, default=1, help="of the first dimension")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.count)
    failed = [seed for seed in seeds if not agrees(seed, options.device, options.scale)]
    print(f"# {len(failed)} of {len(seeds)} chains failed", *failed[:20])
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
