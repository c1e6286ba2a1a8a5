"""Marks a node with its rung, by having it call a function that tells the guard.

A compiler's cache knows a function by its name, so each is named for its rung and what it calls.
"""

import functools
import re
from typing import Any

from torch import fx

from _dropcast_autoload import own_operators
from _dropcast_autoload.compiled import graphs

Marks = tuple[int, ...]  # each node's number is followed by its rung
_cacheable: set[object] = set()  # the marks whose names mean the same in every process


@functools.cache
def _on_rung(function: graphs.Function, rung: int) -> graphs.Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        former = own_operators.call("set_marked_rung", rung)
        try:
            return function(*args, **kwargs)
        finally:
            own_operators.call("set_marked_rung", former)

    module = function.__module__ or ""
    is_cacheable = module.partition(".")[0] in ("torch", "_operator") or module == graphs.__name__
    owner = module if is_cacheable else f"at_{id(function)}"
    name = re.sub(r"\W", "_", f"{function.__name__}_of_{owner}_on_rung_{rung}")
    call.__name__ = call.__qualname__ = name
    globals()[name] = call  # a graph is pickled with imports of its functions
    if is_cacheable:
        _cacheable.add(call)
    return call


def marked(graph: fx.GraphModule, marks: Marks) -> fx.GraphModule:
    rungs = dict(zip(marks[::2], marks[1::2], strict=True))

    def wrap(number: int, function: graphs.Function) -> graphs.Function | None:
        return _on_rung(function, rungs[number]) if number in rungs else None

    return graphs.copied(graph, wrap)


def cacheable_in(graph: fx.GraphModule) -> list[str]:
    called = (node.target for node in graphs.all_nodes(graph))
    return [f"{__name__}.{each.__name__}" for each in called if each in _cacheable]
