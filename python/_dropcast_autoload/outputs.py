"""Inside an inference job under `compare` or `tune`: its model's outputs beside those of fp32."""

import dataclasses
import math
from collections.abc import Mapping
from pathlib import Path

import torch
from torch.utils._pytree import tree_leaves

_MOST_TENSORS = 8
_WIDE_ROW = 16
_FIRST_ELEMENTS, _LEAST_ELEMENTS = 2**22, 2**16  # kept of a tensor; each call keeps half as many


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


def _some_rows(tensor: torch.Tensor, elements: int) -> torch.Tensor:
    rows = tensor.reshape(-1, tensor.shape[-1] if tensor.dim() else 1)
    return rows[:: math.ceil(rows.numel() / elements)].to("cpu", torch.float64, copy=True)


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


def errors_of(
    folder: Path, number: int, inputs: object, outputs: object, is_first_run: bool
) -> tuple[float, float] | None:
    """The worst output's errors. None if there is nothing that the first run had too."""
    elements = max(_LEAST_ELEMENTS, _FIRST_ELEMENTS >> number)
    floats = {name: each for name, each in _tensors_in(outputs).items() if each.is_floating_point()}
    places = list(floats)[:_MOST_TENSORS]
    results = [_some_rows(floats[place], elements) for place in places]
    # Once a sampler has drawn another token, its calls are not the same ones.
    integers = [x for x in _tensors_in(inputs).values() if x.dtype in (torch.int32, torch.int64)]
    call = [int(each.sum()) for each in integers], [tuple(each.shape) for each in results]
    path = folder / f"outputs{number}"
    if is_first_run:
        torch.save((call, results), path)
    if not results or not path.exists():
        return None
    first_call, first_results = torch.load(path)
    if call != first_call:
        return None
    relative, absolute = zip(*map(_errors, places, results, first_results), strict=True)
    return max(relative), max(absolute)
