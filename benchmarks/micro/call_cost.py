"""Times operators that need no cast on tiny tensors, with dropcast off and on.

CPU tensors take the same path through dropcast as CUDA ones, and have no launch to add noise.
Forks of one process take turns on one core, so drift favours none. The state of the heap moves a
time by more than dropcast does, so many teams of forks each scatter theirs in another way.
"""

import multiprocessing
import os
import random
import statistics
import timeit
from multiprocessing.connection import Connection

import torch

CALLS, ROUNDS, TEAMS = 300, 8, 25
STATES = ("not loaded", "switched off again", "on", "on, with rules for elsewhere")
STATEMENTS = {
    "fp32 add": "x + x",
    "fp32 add in place": "x.add_(zero)",
    "fp32 relu": "x.relu()",
    "fp32 sum": "x.sum()",
    "fp32 add, with grad": "w + x",
    "fp32 view": "x.view(-1)",
    "fp32 transpose": "x.t()",
    "16-bit add": "y + y",
    "16-bit relu": "y.relu()",
    "fp32 erf, which is boxed": "x.erf()",
    "fp32 erf, with grad": "w.erf()",
}


def serve(state: str, pipe: Connection) -> None:
    x = torch.ones(2, 4)
    y = x.bfloat16()
    if state != "not loaded":
        import dropcast

        dropcast.enable(torch.bfloat16, "cpu")
        torch.nn.functional.linear(x, torch.ones(4, 4))  # as in a job, a layer has run
        if state == "switched off again":
            dropcast.disable()
        elif state != "on":
            dropcast.set_rules("model.py:10=fp32,module:head=fp32")
    scattered = [torch.empty(random.randrange(1, 200)) for _ in range(500)]
    del scattered[:: random.randrange(2, 9)]
    tensors = {"x": x, "zero": x * 0, "y": y, "w": x.clone().requires_grad_()}
    timers = {name: timeit.Timer(code, globals=tensors) for name, code in STATEMENTS.items()}
    while name := pipe.recv():
        pipe.send(min(timers[name].repeat(2, CALLS)) / CALLS * 1e9)


def time_a_team(times: dict[str, list[list[float]]]) -> None:
    context, pipes = multiprocessing.get_context("fork"), []
    for state in STATES:
        ours, theirs = context.Pipe()
        context.Process(target=serve, args=(state, theirs), daemon=True).start()
        pipes.append(ours)

    def nanoseconds(pipe: Connection, name: str) -> float:
        pipe.send(name)
        return pipe.recv()

    for name, rounds in times.items():
        rounds += [[nanoseconds(pipe, name) for pipe in pipes] for _ in range(ROUNDS)]
    for pipe in pipes:
        pipe.send(None)


def main() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    times = {name: [] for name in STATEMENTS}
    for _ in range(TEAMS):
        time_a_team(times)
    titles = ["Call", "ns, not loaded", *(f"more when {state}" for state in STATES[1:])]
    print(f"| {' | '.join(titles)} |\n" + "|---" * len(titles) + "|")
    for name, rounds in times.items():
        base = statistics.median(each[0] for each in rounds)
        more = (
            statistics.median(each[i] - each[0] for each in rounds) for i in range(1, len(STATES))
        )
        print(f"| {name} | {base:.0f} | {' | '.join(f'{each:+.0f}' for each in more)} |")


if __name__ == "__main__":
    main()
