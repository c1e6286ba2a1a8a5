"""Inside an inference job under `compare` or `tune`: its model's outputs beside those of fp32."""

import dataclasses
import itertools
import math
import multiprocessing
import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import torch
from torch.utils._pytree import tree_leaves

_MOST_TENSORS = 8
_WIDE_ROW = 16
_FIRST_ELEMENTS, _LEAST_ELEMENTS = 2**22, 2**16  # kept of a tensor; each call keeps half as many
_INPUT_ELEMENTS = 1024
_SAME_INPUT = 0.05  # an earlier model's rounding may have moved it so far


def is_readable(weight: torch.Tensor) -> bool:
    is_plain = type(weight) in (torch.Tensor, torch.nn.Parameter) and weight.layout == torch.strided
    return bool(
        is_plain
        and weight.is_floating_point()
        and not weight.is_meta
        and weight.untyped_storage().nbytes()  # FSDP frees its weights between uses
    )


def _tensors_in(tree: object) -> dict[str, torch.Tensor]:
    """By their places in it."""
    tree = vars(tree) if dataclasses.is_dataclass(tree) and hasattr(tree, "__dict__") else tree
    parts = tree.items() if isinstance(tree, Mapping) else [("", tree)]
    leaves = {f"{key} {i}": x for key, part in parts for i, x in enumerate(tree_leaves(part))}
    return {
        place: each.detach()
        for place, each in leaves.items()
        if type(each) is torch.Tensor and each.layout == torch.strided
        if each.numel() and not each.is_nested and not each.is_meta
    }


class _Sample(NamedTuple):
    place: str
    stride: int  # between its rows; a power of two, so that any two samples have rows in common
    rows: torch.Tensor


def _sample_of(place: str, tensor: torch.Tensor, elements: int) -> _Sample:
    rows = tensor.reshape(-1, tensor.shape[-1] if tensor.dim() else 1)
    stride = 1 << (math.ceil(rows.numel() / elements) - 1).bit_length()
    return _Sample(place, stride, rows[::stride].to("cpu", torch.float64, copy=True))


def _errors(place: str, got: torch.Tensor, want: torch.Tensor) -> tuple[float, float]:
    """Relative and absolute. An offset, as logits have, would hide errors, so spreads are used."""
    is_known = want.isfinite()
    gap, want = (got - want).where(is_known, 0), want.where(is_known, 0)
    if not gap.isfinite().all():
        return math.inf, math.inf
    if want.shape[1] < _WIDE_ROW:
        pairs = [(gap, want), (gap, want - want.mean())]
    else:
        pairs = [tuple(each - each.mean(1, keepdim=True) for each in (gap, want))]
        pairs += [] if "logits" in place else [(gap, want)]  # softmax ignores a row's offset
    shares = [float(wrong.norm() / size.norm()) for wrong, size in pairs if size.any()]
    return max(shares, default=float(gap.norm())), float(gap.square().mean().sqrt())


class Inputs(NamedTuple):
    """What tells a call from others. It is taken first, since the call may change its inputs."""

    # Its number on the main thread. Other threads and processes take their work in any order.
    turn: int | None
    integers: list[int]  # once a sampler has drawn another token, its calls are not the same ones
    floats: list[torch.Tensor]  # samples, of some of the model's weights too


class _Call(NamedTuple):
    inputs: Inputs
    shapes: list[tuple[int, ...]]
    samples: list[_Sample]

    def distance_from(self, first: "_Call") -> float:
        """Of the inputs, and infinite if it is not the same call."""
        own, other = self.inputs, first.inputs
        if (own.integers, self.shapes) != (other.integers, first.shapes):
            return math.inf
        if own.turn is not None or other.turn is not None:
            return 0 if own.turn == other.turn else math.inf
        if [x.shape for x in own.floats] != [x.shape for x in other.floats]:
            return math.inf
        pairs = zip(own.floats, other.floats, strict=True)
        gap = max((float((x - y).norm()) / (float(y.norm()) or 1) for x, y in pairs), default=0)
        return gap if gap <= _SAME_INPUT else math.inf

    def errors_beside(self, first: "_Call") -> tuple[float, float]:
        """The worst output's."""
        errors = []
        for got, want in zip(self.samples, first.samples, strict=True):
            stride = max(got.stride, want.stride)
            rows = (each.rows[:: stride // each.stride] for each in (got, want))
            errors.append(_errors(got.place, *rows))
        relative, absolute = zip(*errors, strict=True)
        return max(relative), max(absolute)


class Recorder:
    """Keeps samples of the calls' outputs, and compares them only after the timed part."""

    def __init__(self, folder: Path, is_first_run: bool) -> None:
        self._folder, self._is_first_run = folder, is_first_run
        self._calls: list[_Call] = []
        self._turns, self._seen = itertools.count(), 0

    def wants_more(self, steps: int | None) -> bool:
        """Threads reach the last step in any order, so the first run keeps later calls too."""
        return self._is_first_run and steps is not None and self._seen < 2 * steps

    def inputs_of(self, model: torch.nn.Module, arguments: object) -> Inputs:
        self._seen += 1
        is_main = threading.current_thread() is threading.main_thread()
        turn = next(self._turns) if is_main and not multiprocessing.parent_process() else None
        # Several models may get the same inputs.
        weights = [*filter(is_readable, model.parameters())] if turn is None else []
        integers, floats, ends = [], [], [x.detach() for x in weights[:1] + weights[-1:]]
        for each in map(torch.flatten, _tensors_in((arguments, ends)).values()):
            if each.dtype in (torch.int32, torch.int64):
                integers.append(
                    int((each * torch.arange(1, len(each) + 1, device=each.device)).sum())
                )
            elif not each.is_complex() and not each.is_quantized:
                some = each[:: math.ceil(each.numel() / _INPUT_ELEMENTS)]
                floats.append(some.to("cpu", torch.float64).nan_to_num(0, 0, 0))
        return Inputs(turn, integers, floats)

    def add(self, inputs: Inputs, outputs: object) -> None:
        elements = max(_LEAST_ELEMENTS, _FIRST_ELEMENTS >> len(self._calls))
        floats = [(place, x) for place, x in _tensors_in(outputs).items() if x.is_floating_point()]
        if floats := floats[:_MOST_TENSORS]:
            samples = [_sample_of(place, each, elements) for place, each in floats]
            self._calls.append(_Call(inputs, [tuple(x.shape) for _, x in floats], samples))

    def finish(self) -> list[tuple[float, float]]:
        """The errors of each call that the first run made too."""
        calls, self._calls = self._calls, []
        if self._is_first_run and calls:
            draft = self._folder / f"draft-{os.getpid()}"
            torch.save(calls, draft)
            draft.rename(self._folder / f"outputs-{os.getpid()}")
        if self._is_first_run or not calls:
            return [(0, 0)] * len(calls)
        files = self._folder.glob("outputs-*")
        firsts = [each for file in files for each in torch.load(file, weights_only=False)]
        errors = []
        for call in calls:
            distances = [call.distance_from(each) for each in firsts]
            if (least := min(distances, default=math.inf)) < math.inf:
                # A model with a state, or one that takes text, has had these inputs before.
                twins = (x for x, each in zip(firsts, distances, strict=True) if each == least)
                errors.append(min(map(call.errors_beside, twins)))
        return errors
