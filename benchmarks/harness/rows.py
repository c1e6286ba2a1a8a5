"""The parts of a run, their rows, and the processes that each row needs."""

from functools import partial
from pathlib import Path

import loops.measure
import workloads.measure
from loops import stacks, ten
from workloads import held_out, suite

from harness.modes import MODES
from harness.schedule import Team
from harness.summary import NO_GUARD, NO_REPLAY
from harness.workers import Worker

PARTS = {
    "loops": [*ten.LOOPS, *ten.EXTRA],
    "workloads": list(suite.WORKLOADS),
    "held-out": list(held_out.WORKLOADS),
    "stacks": stacks.NAMES,
}
WITHOUT = {"loops": (NO_REPLAY, NO_GUARD), "workloads": (NO_GUARD,), "held-out": ()}
IN_NO_MEAN = list(ten.EXTRA)
# Generous guesses at the GiB that a row takes in its largest mode. They decide only how many rows
# warm up at once.
GIB = {
    2: "dcgan td3_update gpt2_generate molecules molecules_never_twice embedding_server "
    "decoder_train bert_infer",
    4: "cifar_resnet lstm_train resnet_infer qwen_generate recommender_train",
    8: "roberta_finetune detection bert_train diffusion_train video_resnet_train resnet encoder",
    12: "pythia_accumulate translation efficientnet_train gnn_train",
    17: "llama_infer convnext_train lora_train nerf_train mixtral_train gpt2_train "
    "whisper_train segformer_train",
}
LARGEST_GIB = 23
COMPILED_SHARE = 0.7  # a compiled row never runs in fp32


def gib_of(row: str) -> float:
    model = row.partition("/")[0]
    return next((gib for gib, names in GIB.items() if model in names.split()), LARGEST_GIB)


def eager_workers(part: str, row: str, other: Path | None) -> list[Worker]:
    if part == "stacks":
        ours = partial(stacks.measure, row, "dropcast")
        measures = {"autocast": partial(stacks.measure, row, "autocast"), "dropcast": ours}
    else:
        eager = loops.measure.eager if part == "loops" else workloads.measure.eager
        ours = partial(eager, row, ("dropcast",))
        measures = {"eager": partial(eager, row, (*MODES, *WITHOUT[part]))}
    workers = [Worker(label, measure, gib_of(row)) for label, measure in measures.items()]
    return workers + ([Worker("other", ours, gib_of(row), other)] if other else [])


def compiled_worker(part: str, row: str) -> Worker:
    measure = loops.measure.compiled if part == "loops" else workloads.measure.compiled
    return Worker("compiled", partial(measure, row), COMPILED_SHARE * gib_of(row))


def teams_for(
    part: str, rows: list[str], with_compiled: bool, other: Path | None, seconds: float
) -> list[Team]:
    """Compiling is the slowest, so it starts first. Then small rows fill in between large ones."""
    rows = sorted(rows, key=gib_of, reverse=True)
    compiled = [Team(row, [compiled_worker(part, row)], 2 * seconds) for row in rows]
    eager = [Team(row, eager_workers(part, row, other), seconds) for row in rows]
    return (compiled if with_compiled else []) + eager
