"""Times operators that need no cast on tiny tensors: before dropcast is loaded, off, and on.

CPU tensors take the same path through dropcast as CUDA ones, and have no launch to add noise.
"""

import math
import timeit

import torch

CALLS, ROUNDS, REPEATS = 1000, 12, 8
STATEMENTS = {
    "fp32 add": "x + x",
    "fp32 add in place": "x.add_(zero)",
    "fp32 relu": "x.relu()",
    "fp32 sum": "x.sum()",
    "fp32 view": "x.view(-1)",
    "fp32 transpose": "x.t()",
    "16-bit add": "y + y",
    "16-bit relu": "y.relu()",
    "fp32 erf (no unboxed kernel)": "x.erf()",
}


def lower_the_best(best: dict[str, float]) -> None:
    x = torch.ones(2, 4)
    y = torch.nn.functional.linear(x, torch.ones(4, 4))
    tensors = {"x": x, "zero": x * 0, "y": y if y.itemsize == 2 else y.bfloat16()}
    for name, statement in STATEMENTS.items():
        seconds = min(timeit.repeat(statement, number=CALLS, repeat=REPEATS, globals=tensors))
        best[name] = min(best.get(name, math.inf), seconds / CALLS * 1e9)


def main() -> None:
    unloaded, off, on = {}, {}, {}
    for _ in range(ROUNDS):
        lower_the_best(unloaded)
    import dropcast

    for _ in range(ROUNDS):
        dropcast.enable(torch.bfloat16, "cpu")
        lower_the_best(on)
        dropcast.disable()
        lower_the_best(off)
    print("| Call | ns, not loaded | more when off | more when on |\n|---|---|---|---|")
    for name, base in unloaded.items():
        print(f"| {name} | {base:.0f} | {off[name] - base:+.0f} | {on[name] - base:+.0f} |")


if __name__ == "__main__":
    main()
