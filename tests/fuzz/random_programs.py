"""Runs short random programs in fp32 and under dropcast, and prints those that differ, shrunk.

A value may differ by a few times what rounding does to it. That is measured for each program, by
running it in fp32 with coarser numbers: first around its products only, then in every result.
On CUDA, some statements run on side streams, and some are captured as graphs and replayed.
"""

import argparse
import contextlib
import functools
import random
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dropcast
import torch

# Only pytest puts the helpers on the path, and this file is also run by hand.
sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))

from fusion import set_level
from program_streams import Imitated, Real
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

Program = list[str]
Tensors = dict[str, torch.Tensor]
Outcome = tuple[Tensors, dict[str, object]]  # values, and facts that must be equal
DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}
PRODUCTS = re.compile("mm$|matmul|linear|einsum|conv|attention")
PRELUDE = """import copy, pickle, torch, torch.nn.functional as F
torch.manual_seed({seed}); n = {width}; seen = []
def rand(*shape, by=1): return (torch.randn(shape) / by).to("{device}")
def hook(t, function): t.grad_fn, t.register_hook(function)  # a stale view would crash PyTorch
w, b, k = map(torch.nn.Parameter, (rand(n, n, by=n**0.5), rand(n), rand(n, n, 3, 3, by=n)))
x, r, s, m = rand(n, n), rand(n, n), rand(), rand(n, n) > 0
i = torch.randperm(n).to("{device}"); opt = torch.optim.SGD([w, b, k], lr=0.1)"""
# A, B and C stand for tensors that exist, N for a new name, and K for a number.
LAYERS = """F.linear(A, w, b) | F.linear(A, w) | A @ w | w.t() @ A | torch.addmm(B, A, w)
F.linear(A, B) | torch.einsum('ij,kj->ik', A, w) | F.conv1d(A, k[..., 0], b, padding=1)
F.conv2d(A.reshape(1, n, 2, -1), k, b, padding=1).reshape(n, n)
F.scaled_dot_product_attention(A[None], B[None], C[None])[0]"""
VIEWS = """A.t() | A[1] | A[:, 2] | A[::2] | A[:, :1] | A[1, 2] | A.view(-1).view_as(A) | A[None][0]
A.reshape(-1) | A.diagonal() | A.expand(n, n) | A.chunk(2)[1] | A.unbind()[0] | A.contiguous()
A.detach() | A.data | A.clone() | A.detach().requires_grad_() | A.float() | A.type_as(B) | A.to(B)
copy.deepcopy(A.detach()) | copy.copy(A.detach()) | pickle.loads(pickle.dumps(A.detach()))"""
MATHS = """A + B | A - B | A * B | A / (B.abs() + 1) | A * K | K - A | A + s | s * A | -A | A**2
A.relu() | A.tanh() | A.sigmoid() | F.gelu(A) | F.silu(A) | A.sin() | A.clamp(-1, K) | A**3
A.tanh().exp() | (A * A + 1).rsqrt() | torch.addcmul(A, B, C) | torch.lerp(A, B, 0.3) | A + i
A.sum() | A.sum(0) | A.mean(-1, keepdim=True) | A.amax(0) | A.var(0) | A.cumsum(0) | A.norm()
A.softmax(-1) | A.log_softmax(0) | F.layer_norm(A, (n,), b, b) | F.rms_norm(A, (n,), b)
F.batch_norm(A, None, None, b, b, True) | F.cross_entropy(A, i) | F.mse_loss(A, B) | A[i] | A * m
torch.where(m, A, B) | torch.where(A > B, A, K) | A.masked_fill(m, -1e9).softmax(-1) | A.tril()
torch.maximum(A, B) | torch.cat([A, B])[1 : n + 1] | torch.stack([A, B]).mean(0) | A + B + C + A
torch.zeros_like(A) | A.new_zeros(n, n) | torch.full_like(A, K) | A.new_ones(())
torch._foreach_add([A, B], [C, A])[1] | torch._foreach_mul([A, B], K)[0] | A.index_add(0, i, B)
torch._foreach_norm([A, B])[0] | A.roll(1, 0) | A.double().float() | A * B.sum().item() / n**2"""
WRITES = """A += B | A -= B | A *= K | A.mul_(B) | A.add_(s) | A.relu_() | A.sigmoid_() | A.zero_()
A.copy_(B) | A.fill_(K) | A.fill_(s) | A.clamp_(min=-0.5) | A.masked_fill_(m, K) | A.lerp_(B, 0.3)
A[1] = B[2] | A[:, ::2] = K | A[m] = K | A[m] = B[m] | A[i] = B | A[2:4] += B[:2] | A.t_()
A.t()[0].mul_(K) | A.data.mul_(K) | A.detach().add_(B.detach()) | A.data = B.detach().clone()
A.addcmul_(B, C) | A.addmm_(-B, w) | A.index_add_(0, i, B) | A.index_copy_(0, i, B) | A = A + B
torch.add(A, B, out=C) | torch.mm(-A, w, out=B) | torch.sum(-A, 0, out=B[0]) | torch.sin(A, out=B)
torch.cat([A[:2], B[2:]], out=C) | torch._foreach_add_([A, B], [C, r]) | torch._foreach_zero_([A])
torch._foreach_mul_([A, B], K) | A += B; A += C; A += B; A += C | w.data.mul_(K) | w[0].add_(K)"""
GRADIENTS = """(A * r).mean().backward() | (A * r).mean().backward(retain_graph=True) | opt.step()
(A.square().mean() * 1e-5).backward(retain_graph=True) | A.backward(r / n, retain_graph=True)
N, = torch.autograd.grad((A * r).mean(), B, retain_graph=True) | opt.zero_grad(False)
N, = torch.autograd.grad(A.square().mean(), w, create_graph=True); N.square().mean().backward()
hook(A, lambda g: g * K) | hook(A, lambda g: seen.append(g.clone()))
hook(A, lambda g: g + r / n) | A.retain_grad() | A.detach_()"""
GRAPH_WRITES = """A.add_(B) | A.mul_(K) | A.copy_(B) | A.lerp_(B, 0.3) | A.index_add_(0, i, B)
A.relu_() | w.mul_(K) | b.add_(s) | A.addmm_(-B, w)"""
FAMILIES = [LAYERS, VIEWS, MATHS, WRITES, GRADIENTS, GRAPH_WRITES, "gpu.replay()"]
SHARES = [3, 3, 4, 5, 3, 0.5, 1.5]
SAVING_COPIES = torch.autograd.graph.saved_tensors_hooks(torch.clone, lambda saved: saved)
MODES = [""] * 8 + ["with torch.no_grad(): "] * 3 + ["with torch.inference_mode(): "]
ASIDE = [""] * 6 + ["with gpu.aside(0): ", "with gpu.aside(1): "]
compiled = functools.lru_cache(1000)(lambda source: compile(source, "<program>", "exec"))


def draw_statement(choices: random.Random, texts: str) -> str:
    text = choices.choice(re.split(r" \| |\n", texts))
    if texts is GRAPH_WRITES:
        return f"gpu.captured(lambda: {text})"
    if texts in (LAYERS, MATHS) and ".item()" not in text and choices.random() < 0.15:
        return f"N = gpu.captured(lambda: {text})"
    text = f"N = {text}" if texts in (LAYERS, VIEWS, MATHS) else text
    # These free memory that the side stream would still be reading.
    aside = "" if texts is GRADIENTS or ".data =" in text else choices.choice(ASIDE)
    mode = choices.choice(MODES)
    return (
        f"{aside[:-2]}, {mode.removeprefix('with ')}" if aside and mode else aside + mode
    ) + text


def started(prelude: str, streams: type[Imitated] = Imitated) -> dict[str, Any]:
    exec(compiled(prelude), names := {})
    names["gpu"] = streams(names)
    return names


class Rounding(TorchDispatchMode):
    def __init__(self, dtype: torch.dtype, seed: int, everywhere: bool) -> None:
        super().__init__()
        self.spacing, self.everywhere = torch.finfo(dtype).eps, everywhere
        self.shift = 1 + random.Random(seed).random()

    def rounded(self, tensor: torch.Tensor) -> torch.Tensor:
        """To twice the dtype's spacing, on a grid that the seed shifts."""
        if not tensor.is_floating_point():
            return tensor
        fraction, exponent = torch.frexp(tensor * self.shift)
        return (fraction / self.spacing).round() * self.spacing * exponent.exp2() / self.shift

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if is_product := PRODUCTS.search(op.overloadpacket.__name__):
            args = tree_map_only(torch.Tensor, self.rounded, args)
        result = op(*args, **kwargs or {})
        if (is_product or self.everywhere) and not op.is_view:
            for each in tree_leaves(args[0] if result is None else result):
                if isinstance(each, torch.Tensor) and each.is_floating_point():
                    with contextlib.suppress(RuntimeError):  # an expanded tensor takes no write
                        each.data.copy_(self.rounded(each))
        return result


class Trial:
    def __init__(self, seed: int, options: argparse.Namespace) -> None:
        self.seed, self.options, self.dtype = seed, options, DTYPES[options.dtype]
        self.prelude = PRELUDE.format(seed=seed, width=options.width, device=options.device)
        # Programs are vetted on the CPU: on CUDA, a bad index would end the process.
        self.cpu_prelude = PRELUDE.format(seed=seed, width=options.width, device="cpu")

    def generate(self) -> Program:
        choices, program, names = random.Random(self.seed), list[str](), ["x"]
        state = started(self.cpu_prelude)
        for _ in range(choices.randint(4, 24)):
            texts = choices.choices(FAMILIES, SHARES)[0] if program else LAYERS
            text = draw_statement(choices, texts)
            words = {letter: choices.choice(names + names[-2:]) for letter in "ABC"}
            words |= {"N": f"t{len(names)}", "K": choices.choice(["0.5", "2", "-1.3", "0.01"])}
            line = "".join(words.get(piece, piece) for piece in re.split(r"\b([ABCNK])\b", text))
            used = [words[letter] for letter in set(re.findall(r"\b[ABC]\b", text))]
            overlap = len({state[name].untyped_storage().data_ptr() for name in used}) < len(used)
            # A write that overlaps its source has no defined result.
            if overlap and texts in (WRITES, GRAPH_WRITES):
                continue
            try:
                exec(compiled(line), state)
            except Exception:  # and half of the line may have run
                state = started(self.cpu_prelude)
                for each in program:
                    exec(compiled(each), state)
            else:
                program.append(line)
                names += [words["N"]] if re.search(r"\bN\b", text) else []
        return program

    def run(self, program: Program, mode: Any, streams: type[Imitated] = Imitated) -> Outcome:
        """Reads nothing before the end, so that work which is put off stays put off."""
        names = started(self.prelude, streams)
        with mode:
            for line in program:
                exec(compiled(line), names)
            found = {name: t for name, t in names.items() if isinstance(t, torch.Tensor)}
            grads = {f"{n}.grad": t.grad for n, t in found.items() if t.grad is not None}
            grads |= {f"seen[{index}]": grad for index, grad in enumerate(names["seen"])}
            values = {name: t.detach().double().cpu() for name, t in (found | grads).items()}
            facts: dict[str, object] = {"gradients": sorted(grads)}
            memory: dict[int, str] = {}
            for name, t in found.items():
                facts[f"shape of {name}"] = tuple(t.shape)
                facts[f"dtype of {name}"] = t.dtype
                facts[f"strides of {name}"] = t.squeeze().stride()
                facts[f"requires_grad of {name}"] = t.requires_grad
                facts[f"alias of {name}"] = memory.setdefault(t.untyped_storage().data_ptr(), name)
        return values, facts

    def reference(self, program: Program, mode: Any = None) -> Outcome | None:
        """None for a program that fails in fp32, or nears the end of fp16's range."""
        with contextlib.suppress(Exception):
            if mode is None and self.options.device != "cpu":
                exec(compiled("\n".join(program)), started(self.cpu_prelude))
            result = self.run(program, mode or contextlib.nullcontext())
            return result if all(t.abs().max() < 1000 for t in result[0].values()) else None
        return None

    @contextlib.contextmanager
    def casting(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if self.seed % 2:
                stack.enter_context(dropcast.autocast(self.dtype, self.options.device))
            else:
                dropcast.enable(self.dtype, self.options.device)
                stack.callback(dropcast.disable)
            yield

    def fault(self, program: Program) -> str | None:
        if not (reference := self.reference(program)):
            return None
        try:
            streams = Real if self.options.device == "cuda" else Imitated
            values, facts = self.run(program, self.casting(), streams)
        except Exception as error:
            return f"crash: {type(error).__name__}: {str(error).splitlines()[0][:160]}"
        for key, wanted in reference[1].items():
            if facts.get(key) != wanted:
                return f"{key.split()[0]}: {key} is {facts.get(key)}, not {wanted}"
        return self.excess(program, reference[0], values)

    def excess(self, program: Program, wanted: Tensors, got: Tensors) -> str | None:
        eps = torch.finfo(self.dtype).eps
        over = {n: (got[n] - t).abs() - 2 * eps * t.abs() - 2e-7 for n, t in wanted.items()}
        for attempt in range(48):
            if not (over := {name: t for name, t in over.items() if not (t <= 0).all()}):
                return None
            # A write through `.data` can spoil a saved tensor in fp32, and spare its 16-bit copy.
            mode = Rounding(self.dtype, attempt, attempt > 4) if attempt != 4 else SAVING_COPIES
            if not (noisy := self.reference(program, mode)) or noisy[0].keys() != wanted.keys():
                return None  # the program cannot be judged
            for name, excess in over.items():
                noise = (noisy[0][name] - wanted[name]).abs()
                over[name] = excess.masked_fill(excess <= 4 * (noise + noise.mean()), 0)
        for name, excess in over.items():
            at = excess.nan_to_num(torch.inf).argmax()
            if not excess.take(at) <= 0:
                kind = "value" if name.isalnum() else "gradient"
                return f"{kind}: {name} holds {got[name].take(at):g}, not {wanted[name].take(at):g}"
        return None

    def shrink(self, program: Program, fault: str) -> tuple[Program, str]:
        for smaller in simpler_than(program):
            if (found := self.fault(smaller)) and found.split(":")[0] == fault.split(":")[0]:
                return self.shrink(smaller, found)
        return program, fault


def simpler_than(program: Program) -> Iterator[Program]:
    for index, line in reversed(list(enumerate(program))):
        before, after = program[:index], program[index + 1 :]
        yield before + after
        made, *used = re.findall(r"\b(?:t\d+|x)\b", line) or [""]
        for name in dict.fromkeys(used if f"{made} = " in line else []):
            yield before + [re.sub(rf"\b{made}\b", name, each) for each in after]
        if line.startswith("with "):
            yield [*before, line.partition(": ")[2], *after]


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--dtype", choices=DTYPES, default="bf16")
    parser.add_argument("--seed", type=int, default=0, help="of the first program; then counts up")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--width", type=int, default=16, help="of the matrices; even, from 16")
    parser.add_argument("--fusion", default="always", help="as DROPCAST_FUSION")
    options = parser.parse_args(arguments)
    set_level(options.fusion)
    warnings.simplefilter("ignore")
    warnings.filterwarnings("error", "An output with one or more elements was resized")
    torch.backends.cudnn.allow_tf32 = False
    kinds: Counter[str] = Counter()
    with_lowering = 0
    for seed in range(options.seed, options.seed + options.count):
        trial, before = Trial(seed, options), dropcast.report()["lowered_calls"]
        if fault := trial.fault(program := trial.generate()):
            program, fault = trial.shrink(program, fault)
            print(*([] if kinds else [trial.prelude]), f"\n# seed {seed}: {fault}", sep="\n")
            print(*program, sep="\n", flush=True)
            kinds[fault.split(":")[0]] += 1
        with_lowering += dropcast.report()["lowered_calls"] > before
    print(f"\n# {kinds.total()} of {options.count} programs failed", *kinds.most_common())
    # fp32 agrees with itself, so a run in which little was lowered shows nothing.
    print(f"# {with_lowering} had a call that was lowered")
    return 1 if kinds or 2 * with_lowering < options.count else 0


if __name__ == "__main__":
    sys.exit(main())
