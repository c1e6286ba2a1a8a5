"""Runs a graph so that the job cannot tell. See Note [Dry runs], in intercept/dry_run.h."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import fx
from torch._subclasses import FakeTensor

from _dropcast_autoload import own_operators
from _dropcast_autoload.compiled import dynamo, graphs

# These do nothing but run their graphs and ATen's operators.
_PLAIN_HIGHER_ORDER = """
    associative_scan autograd_function_apply cond flex_attention hints_wrapper invoke_subgraph
    map_impl scan strict_mode tag_activation_checkpoint while_loop wrap wrap_activation_checkpoint
    wrap_with_autocast wrap_with_set_grad_enabled
""".split()
_MOST_SCORES = 1 << 28
_SKIPPED = object()


class Outcome(NamedTuple):
    # Those of the graph, if the real run will give the same but for rounding.
    results: Sequence[Any] | None
    # Layers lie behind something that may have a side effect, and the graph can run uncompiled.
    needs_real_run: bool


def _may_act_unseen(node: fx.Node) -> bool:
    """The backend refuses all other operators that might, but these do not reach it."""
    if graphs.is_higher_order(node):
        return graphs.name_of(node) not in _PLAIN_HIGHER_ORDER
    kinds = {type(each) for each in graphs.tensors_in(graphs.example_of(node))}
    return graphs.name_of(node) == "_print" or not kinds <= {FakeTensor, torch.Tensor}


def _needs_compiler(node: fx.Node) -> bool:
    """Uncompiled, flex_attention stores all of its scores."""
    if not graphs.is_higher_order(node) or graphs.name_of(node) != "flex_attention":
        return False
    query, key = (graphs.example_of(each).shape for each in node.args[:2])
    return bool(math.prod(dynamo.value_of(n) or 1 for n in (*query[:-1], key[-2])) > _MOST_SCORES)


class _Interpreter(fx.Interpreter):
    def __init__(self, graph: fx.GraphModule) -> None:
        super().__init__(graph)
        self.skipped: list[fx.Node] = []
        self.was_refused = False

    def run_node(self, node: fx.Node) -> Any:
        if self.skipped and not self._may_close_a_scope(node):
            return self._skip(node)
        if any(map(_needs_compiler, graphs.nodes_under(node))):
            return self._skip(node)
        if any(map(_may_act_unseen, graphs.nodes_under(node))):
            self.was_refused = True
            return self._skip(node)
        # The graph may switch gradients on, but only torch.func's transforms need them.
        torch.set_grad_enabled(torch._C._are_functorch_transforms_active())
        while True:
            try:
                return super().run_node(node)
            except Exception:  # if the job is at fault, the real run raises again
                self.was_refused |= own_operators.call("has_met_side_effect")
                if self.was_refused or not self._copy_what_is_written():
                    return self._skip(node)

    def _may_close_a_scope(self, node: fx.Node) -> bool:
        """The thread must be left with the autocast, transforms and flags that it had."""
        inputs = [self.env[each] for each in node.all_input_nodes]
        has_tensors = graphs.tensors_in([inputs, graphs.example_of(node)])
        return not has_tensors and all(each is not _SKIPPED for each in inputs)

    def _skip(self, node: fx.Node) -> Any:
        self.skipped.append(node)
        # A scope of vmap's needs a size to open with, and is closed with none.
        return 1 if isinstance(graphs.example_of(node), torch.SymInt) else _SKIPPED

    def _copy_what_is_written(self) -> bool:
        leaves, layout = torch.utils._pytree.tree_flatten(list(self.env.values()))
        copies = own_operators.call("with_copies", graphs.tensors_in(leaves))
        if copies:
            each_copy = iter(copies)
            leaves = [next(each_copy) if torch.is_tensor(each) else each for each in leaves]
            self.env.update(zip(list(self.env), layout.unflatten(leaves), strict=True))
        return bool(copies)


@contextlib.contextmanager
def same_random_state(graph: fx.GraphModule) -> Iterator[list[torch.Generator]]:
    """Afterwards, the list has the generators that were drawn from."""
    examples = graphs.tensors_in([*map(graphs.example_of, graphs.all_nodes(graph))])
    gpus = {each.device.index for each in examples if each.device.type == "cuda"}
    if gpus:
        torch.cuda.init()
    generators = [torch.default_generator, *(torch.cuda.default_generators[i] for i in gpus)]
    states = [each.get_state() for each in generators]
    drawn_from: list[torch.Generator] = []
    try:
        yield drawn_from
    finally:
        for generator, state in zip(generators, states, strict=True):
            if bytes(generator.get_state().tolist()) != bytes(state.tolist()):
                drawn_from.append(generator.set_state(state))


def run(graph: fx.GraphModule, args: Sequence[Any], layers: set[object]) -> Outcome:
    """`layers` has the functions that the nodes with layers call."""
    interpreter = _Interpreter(graph)
    with dynamo.no_function_modes(), same_random_state(graph) as drawn_from:
        jobs_tensors = graphs.tensors_in([args, [*graph.parameters(), *graph.buffers()]])
        own_operators.call("begin_dry_run", jobs_tensors)
        try:
            with torch.no_grad():
                results = interpreter.run(*args)
        finally:
            own_operators.call("end_dry_run")
    missed = [each for node in interpreter.skipped for each in graphs.nodes_under(node)]
    needs_real_run = (
        interpreter.was_refused
        and any(each.target in layers for each in missed)
        and not any(map(_needs_compiler, missed))
    )
    return Outcome(None if missed or drawn_from else results, needs_real_run)
