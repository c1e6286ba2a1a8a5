"""What Dynamo calls in place of a compiled graph: it checks the layers, and picks the marks."""

import itertools
import threading
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import fx, nn

from _dropcast_autoload import own_operators
from _dropcast_autoload.compiled import dry_run, dynamo, graphs, marks, places

_numbers = itertools.count()


class _Call(NamedTuple):
    model: int
    has_trails: bool = False
    followed: list[int] | None = None  # the results from which trails are to go on
    runs_uncompiled: bool = False


def _is_weight(value: object) -> bool:
    """FSDP hands its layers views of one parameter."""
    if not isinstance(value, torch.Tensor) or value.dim() < 2:
        return False
    return isinstance(value, nn.Parameter) or isinstance(value._base, nn.Parameter)


def _has_guarded_layers(graph: fx.GraphModule) -> bool:
    inputs = (each for node in graphs.layer_nodes(graph) for each in graphs.inputs_of(node))
    return any(own_operators.call("guards_layers_on", each) for each in {t.device for t in inputs})


class _GuardedGraph:
    """A graph with no layers needs this too, since it may choose among another's results."""

    def __init__(self, backend: dynamo.Backend, graph: fx.GraphModule, examples: list[Any]) -> None:
        self._number = next(_numbers)
        end = weakref.finalize(self, own_operators.call, "forget_compiled_graph", self._number)
        end.atexit = False
        self._graph = graphs.copied(graph)  # a backend may change the one that it gets
        self._has_layers = _has_guarded_layers(graph)
        self._weights: list[int] = []
        if self._has_layers:
            self._weights = [i for i, each in enumerate(examples) if _is_weight(each)]
            self._later = dynamo.LaterBackend(backend, examples)
        self._described: set[int] = set()
        self._checked: set[int] = set()

        # The first call is checked now, so that the graph is compiled once, with its marks.
        call = self._prepare([*map(dynamo.value_of, examples)])
        self._prepared = {threading.get_ident(): call}
        if first := self._marks_of(call.model, is_for_call=False):
            graph = marks.marked(self._graph, first)
        with dynamo.caching_calls_of(marks.cacheable_in(graph)):
            self._compiled = {first: backend(graph, examples)}

    def __call__(self, *args: Any) -> Any:
        call = self._prepared.pop(threading.get_ident(), None) or self._prepare(args)
        if call.runs_uncompiled:
            return self._watched(call.model, is_due=True)[0](*args)
        wanted = self._marks_of(call.model, is_for_call=True)
        results = (self._compiled.get(wanted) or self._compile(wanted))(*args)
        if call.followed is not None:
            own_operators.call("resume_trails", [results[i] for i in call.followed])
        elif call.has_trails:  # a CUDA graph may have written to an earlier call's results
            own_operators.call("close_trails_through", graphs.tensors_in(results))
        return results

    def _marks_of(self, model: int, is_for_call: bool) -> marks.Marks:
        return tuple(own_operators.call("marks_of", model, is_for_call)) if self._has_layers else ()

    def _compile(self, wanted: marks.Marks) -> dynamo.Compiled:
        graph = marks.marked(self._graph, wanted)
        with dry_run.same_random_state(graph), dynamo.caching_calls_of(marks.cacheable_in(graph)):
            self._compiled[wanted] = self._later.compile(graph)
        return self._compiled[wanted]

    def _watched(self, model: int, is_due: bool) -> tuple[fx.GraphModule, set[object]]:
        """A copy whose nodes tell the guard that they are running, and those nodes' functions."""
        functions: set[object] = set()

        def wrap(number: int, function: graphs.Function) -> graphs.Function:
            def watched(*args: Any, **kwargs: Any) -> Any:
                own_operators.call("enter_compiled_node", model, number, is_due)
                try:
                    return function(*args, **kwargs)
                finally:
                    own_operators.call("leave_compiled_node")

            functions.add(watched)
            return watched

        return graphs.copied(self._graph, wrap), functions

    def _prepare(self, args: Sequence[Any]) -> _Call:
        weights = [args[i] for i in self._weights]
        model, is_due, has_trails = own_operators.call("meet_compiled_call", self._number, weights)
        if model not in self._described:
            places.describe_nodes(model, self._graph, {i: args[i] for i in self._weights})
            self._described.add(model)
        is_due = is_due and self._has_layers
        if is_due or (has_trails and own_operators.call("is_on_a_trail", graphs.tensors_in(args))):
            return self._run_dry(model, args, is_due)
        return _Call(model, has_trails)

    def _run_dry(self, model: int, args: Sequence[Any], is_due: bool) -> _Call:
        """A run that is not due checks nothing, or its trails would lead to the next one."""
        graph, layers = self._watched(model, is_due)
        results, needs_real_run = dry_run.run(graph, args, layers)
        is_first = is_due and model not in self._checked
        if is_due:
            self._checked.add(model)
        if results is None:
            own_operators.call("close_trails")
            # What cannot run twice is checked as it runs, unless a checkpoint will recompute it.
            may_differ = is_first and not own_operators.call("saved_tensors_are_hooked")
            return _Call(model, runs_uncompiled=needs_real_run and may_differ)
        followed = [i for i, each in enumerate(results) if torch.is_tensor(each)]
        own_operators.call("set_trails_aside", [results[i] for i in followed])
        return _Call(model, followed=followed)


def _is_plain(example: object) -> bool:
    """A subclass, such as DTensor, runs code of its own inside each operator."""
    return not isinstance(example, torch.Tensor) or type(example) in (torch.Tensor, nn.Parameter)


def compile_with_guard(
    backend: dynamo.Backend, graph: fx.GraphModule, examples: list[Any]
) -> dynamo.Compiled:
    if not all(map(_is_plain, examples)):
        return backend(graph, examples)
    return _GuardedGraph(backend, graph, examples)
