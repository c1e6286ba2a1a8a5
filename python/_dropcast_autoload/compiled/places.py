"""Tells the backend where each node of a graph came from, for the report and for rules."""

import re
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import fx

from _dropcast_autoload import module_rules, module_tree, own_operators
from _dropcast_autoload.compiled import graphs

_FRAME = re.compile(r'^ *File "(.*)", line (\d+), in (.*)$', re.MULTILINE)
_FRAMEWORKS = (f"{Path(torch.__file__).parent}/", f"{Path(module_rules.__file__).parent}/")


class _Frame(NamedTuple):
    path: str
    line: int
    function: str


def _traced_frames(node: fx.Node) -> list[_Frame]:
    """The innermost comes first."""
    found = reversed(_FRAME.findall(node.stack_trace or ""))
    return [_Frame(path, int(line), function) for path, line, function in found]


def _running_frames() -> list[_Frame]:
    found = traceback.walk_stack(None)
    return [_Frame(each.f_code.co_filename, line or 0, each.f_code.co_name) for each, line in found]


def _is_lowered_by_line(frames: list[_Frame]) -> bool | None:
    """The innermost frame with a rule decides."""
    verdicts = (own_operators.call("lowers_line", each.path, each.line) for each in frames)
    return next((each for each in verdicts if each is not None), None)


def _is_in_lowered_module(frames: list[_Frame]) -> bool:
    return any(each.function == module_rules.overriding_guard.__name__ for each in frames)


def describe_nodes(model: int, graph: fx.GraphModule, weights: dict[int, Any]) -> None:
    """`weights` has the model's weights, by their places among the graph's inputs."""
    inputs: Sequence[fx.Node] = graph.graph.find_nodes(op="placeholder")
    by_example = {id(graphs.example_of(inputs[place])): each for place, each in weights.items()}
    owners = module_tree.names_of_owners()
    callers = _running_frames()
    is_caller_lowered = _is_lowered_by_line(callers)
    for number, node in enumerate(graphs.layer_nodes(graph)):
        examples = graphs.inputs_of(node)
        bases = (id(each if id(each) in by_example else each._base) for each in examples)
        own = [by_example[each] for each in bases if each in by_example]
        module = next((owners[id(each)] for each in own if id(each) in owners), "")
        frames = _traced_frames(node)
        jobs = (each for each in frames if not each.path.startswith(_FRAMEWORKS))
        path, line, _ = next(jobs, _Frame("", 0, ""))
        is_lowered = _is_lowered_by_line(frames)
        is_ruled = bool(is_caller_lowered if is_lowered is None else is_lowered)
        is_ruled = is_ruled or _is_in_lowered_module(frames + callers)
        own_operators.call("add_compiled_node", model, number, own, path, line, module, is_ruled)
