"""Keeps each module's names, as `named_modules()` of its outermost owners gives them.

They are worked out while models are built and changed, so that calling a module costs nothing.
"""

from __future__ import annotations

import functools
import gc
import re
import sys
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

# What DDP, torch.compile, FSDP and checkpoint wrappers put into names.
_WRAPPERS = {"module", "_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module"}
_MOST_NAMES = 1000  # shared modules that nest have ever more
_UNFIT_FOR_C = re.compile("[\0\ud800-\udfff]")
# These change `_modules` with no hook, or come soon after a job has done so itself.
_LOOK_AFTER = {
    nn.Module: ("__setstate__", "_apply", "train"),
    nn.ModuleList: ("insert", "__delitem__"),
    nn.Sequential: ("insert", "__delitem__"),
}

NAMES: dict[int, str] = {}  # by id, for reports; the backend reads it
_nodes: dict[int, _Node] = {}
_listeners: list[Callable[[nn.Module, list[str]], None]] = []


def _without_wrappers(name: str) -> str:
    return ".".join(part for part in name.split(".") if part not in _WRAPPERS)


class _Node:
    def __init__(self, module: nn.Module) -> None:
        self.key, self.module = id(module), weakref.ref(module, self._end)
        self.is_callable = not isinstance(module, nn.ModuleList | nn.ModuleDict)
        self.owners: list[tuple[_Node, str]] = []
        self.children: dict[str, _Node] = {}
        self.names = [""]

    # By the time that a model ends at exit, this module's globals may have been cleared.
    def _end(self, _module: object, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if is_finalizing():
            return
        del _nodes[self.key]
        NAMES.pop(self.key, None)
        for name in list(self.children):
            self.set_child(name, None)

    def _lies_in(self, other: _Node) -> bool:
        return self is other or any(owner._lies_in(other) for owner, _ in self.owners)

    def set_child(self, name: str, module: nn.Module | None) -> None:
        child = None if module is None else _node_of(module)
        if child is self.children.get(name):
            return
        if former := self.children.pop(name, None):
            former.owners.remove((self, name))
            former.rename()
        if child and not self._lies_in(child):
            self.children[name] = child
            child.owners.append((self, name))
            child.rename()

    def rename(self) -> None:
        paths = [
            (owner, f"{each}.{name}".removeprefix("."))
            for owner, name in list(self.owners)
            for each in owner.names
        ]
        # A wrapper leaves a model its own names. So does a list that only gathers models.
        if any(_without_wrappers(name) and (o.owners or o.is_callable) for o, name in paths):
            names = [name for _, name in paths if _without_wrappers(name)]
        else:
            names = [*(name for _, name in paths), ""]
        self.names = list(dict.fromkeys(names))[:_MOST_NAMES]
        self.announce()
        for child in list(self.children.values()):
            child.rename()

    def announce(self) -> None:
        if (module := self.module()) is None:
            return
        names = [*map(_without_wrappers, self.names), *self.names]
        NAMES[self.key] = _UNFIT_FOR_C.sub("?", names[0])
        for listener in _listeners:
            listener(module, names)


def _node_of(module: nn.Module) -> _Node:
    if (node := _nodes.get(id(module))) is None:
        node = _nodes[id(module)] = _Node(module)
        node.announce()
    return node


def _is_followed(module: nn.Module) -> bool:
    """DataParallel's replicas come with their originals' rules."""
    return not torch.compiler.is_compiling() and "_is_replica" not in vars(module)


def _look_at(module: nn.Module) -> None:
    node, children = _node_of(module), dict(vars(module).get("_modules", {}).items())
    for name in {**node.children, **children}:
        node.set_child(name, children.get(name))


def _never_compile(function: Callable[..., Any]) -> None:
    """PyTorch builds modules while Dynamo is on, which would then trace half-made ones."""
    frames = torch._C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))


def _note_child(owner: nn.Module, name: str, child: nn.Module | None) -> None:
    if _is_followed(owner):
        _node_of(owner).set_child(name, child)


def _then_look(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def call_and_look(self: nn.Module, *args: Any, **kwargs: Any) -> Any:
        result = method(self, *args, **kwargs)
        if _is_followed(self):
            _look_at(self)
        return result

    _never_compile(call_and_look)
    return call_and_look


@functools.cache
def start() -> None:
    _never_compile(_note_child)
    nn.modules.module.register_module_module_registration_hook(_note_child)
    for kind, names in _LOOK_AFTER.items():
        for name in names:
            setattr(kind, name, _then_look(getattr(kind, name)))
    for each in gc.get_objects():
        if issubclass(type(each), nn.Module):
            _look_at(each)


def names_of_owners() -> dict[int, str]:
    """The name of each parameter's module, by the parameter's id. Empty unless names are kept."""
    modules = ((node.module(), NAMES.get(key, "")) for key, node in list(_nodes.items()))
    return {
        id(parameter): name
        for module, name in modules
        for parameter in getattr(module, "_parameters", {}).values()
    }


def tell_names(listener: Callable[[nn.Module, list[str]], None]) -> None:
    """Of every module now, and of each again whenever its names change."""
    start()
    _listeners[:] = [listener]
    for node in list(_nodes.values()):
        node.announce()
