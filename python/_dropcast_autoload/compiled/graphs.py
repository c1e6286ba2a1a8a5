"""Finds the nodes of Dynamo's graph that may run layers, and copies it with those wrapped."""

import copy
import functools
import types
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import fx

from _dropcast_autoload import own_operators

Function = Callable[..., Any]
# Gets a node's number and the function that it calls. Gives one to call instead, or else None.
Wrapper = Callable[[int, Function], Function | None]


def is_higher_order(node: fx.Node) -> bool:
    return isinstance(node.target, torch._ops.HigherOrderOperator)


def name_of(node: fx.Node) -> str:
    target = getattr(node.target, "overloadpacket", node.target)
    return str(getattr(target, "__name__", target))


def example_of(node: fx.Node) -> Any:
    return node.meta.get("example_value")


def tensors_in(value: Any) -> list[torch.Tensor]:
    return [each for each in torch.utils._pytree.tree_leaves(value) if torch.is_tensor(each)]


def inputs_of(node: fx.Node) -> list[torch.Tensor]:
    """The fake tensors that it was traced with."""
    return tensors_in([*map(example_of, node.all_input_nodes)])


def _may_run_layers(node: fx.Node) -> bool:
    if not node.op.startswith("call_") or is_higher_order(node):
        return False
    if node.op == "call_module":
        return True
    name = name_of(node).strip("_")
    # Dynamo has not looked into this code, which may be F.multi_head_attention_forward.
    is_python = isinstance(node.target, types.FunctionType) and not hasattr(torch.ops.aten, name)
    name = "matmul" if name in ("rmatmul", "imatmul") else name
    return (is_python or own_operators.call("runs_layers", name)) and any(
        each.dtype == torch.float32 for each in inputs_of(node)
    )


def _subgraphs_of(graph: fx.GraphModule) -> dict[str, fx.GraphModule]:
    names = (node.target for node in graph.graph.find_nodes(op="get_attr"))
    found = {name: getattr(graph, name, None) for name in names}
    return {name: each for name, each in found.items() if isinstance(each, fx.GraphModule)}


def all_nodes(graph: fx.GraphModule) -> Iterator[fx.Node]:
    """Those of checkpoints, branches and the like come last."""
    yield from graph.graph.nodes
    for subgraph in _subgraphs_of(graph).values():
        yield from all_nodes(subgraph)


def nodes_under(node: fx.Node) -> Iterator[fx.Node]:
    """The node, and all those of the graphs that it calls."""
    yield node
    for each in node.all_input_nodes if is_higher_order(node) else ():
        if each.op == "get_attr":
            called = getattr(node.graph.owning_module, each.target, None)
            yield from all_nodes(called) if isinstance(called, fx.GraphModule) else ()


def layer_nodes(graph: fx.GraphModule) -> list[fx.Node]:
    """A node's place in this list is its number."""
    return [node for node in all_nodes(graph) if _may_run_layers(node)]


@functools.cache
def _caller_of(method: str) -> Function:
    def call(receiver: Any, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(receiver, method)(*args, **kwargs)

    call.__name__ = method
    return call


def _function_of(node: fx.Node) -> Function:
    if node.op == "call_function":
        return node.target  # type: ignore[no-any-return]
    return _caller_of(node.target if node.op == "call_method" else "__call__")


def _copied(graph: fx.GraphModule, replacements: dict[fx.Node, Function]) -> fx.GraphModule:
    nodes = fx.Graph()
    copies: dict[fx.Node, fx.Node] = {}
    for old in graph.graph.nodes:
        new = copies[old] = nodes.node_copy(old, copies.__getitem__)
        if old.op == "placeholder":
            new._dynamo_source = getattr(old, "_dynamo_source", None)
            new.meta.pop("grapharg", None)  # it may hold a tensor of the job's
        if old in replacements:
            if old.op == "call_module":
                with nodes.inserting_before(new):
                    new.args = (nodes.get_attr(old.target), *new.args)
            new.op, new.target = "call_function", replacements[old]
    result = fx.GraphModule(graph, nodes)
    for name, child in graph.named_children():  # no node names the hooks on saved tensors
        if not hasattr(result, name):
            setattr(result, name, child)
    for name, subgraph in _subgraphs_of(graph).items():
        setattr(result, name, _copied(subgraph, replacements))
    # Dynamo leaves notes for its backends on the module.
    for name in vars(graph).keys() - vars(result).keys():
        vars(result)[name] = vars(graph)[name]
    result.meta = copy.copy(graph.meta)
    return result


def copied(graph: fx.GraphModule, wrap: Wrapper = lambda *_: None) -> fx.GraphModule:
    nodes = enumerate(layer_nodes(graph))
    wrapped = {node: wrap(number, _function_of(node)) for number, node in nodes}
    return _copied(graph, {node: each for node, each in wrapped.items() if each})
