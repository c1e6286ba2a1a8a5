"""Gives the backend the update of an optimizer's group as one tape.

Note [Optimizer updates], in dispatcher/weights/updates.h, has the reasons. PyTorch's `step` calls
`_init_group` to list each group's tensors, and then updates those. Ours updates the group itself,
and leaves the lists empty.
"""

import contextlib
import functools
import inspect
import operator
import sys
from collections.abc import Callable
from typing import Any

import torch

from _dropcast_autoload import gradients, tapes

_OPTIMIZERS = ("Adadelta", "Adam", "AdamW", "Adamax", "RAdam", "RMSprop", "SGD")


class _Rehearsal:
    """Stands for the optimizer in a step for one weight, which ends before anything is computed."""

    def __init__(self, optimizer: Any, group: dict[str, Any], init_group: Any) -> None:
        self._optimizer = optimizer
        self.param_groups = [group]
        self._init_group = init_group.__get__(optimizer)

    def __getattr__(self, name: str) -> Any:
        # The step itself has made these checks.
        return (lambda: None) if name.endswith("health_check") else getattr(self._optimizer, name)


class _Reached(Exception):
    """Carries the arguments for the list operators' function, or none if another was chosen."""


def _reach(*lists: Any, **options: Any) -> None:
    raise _Reached(lists, options)


def _reach_another(*_: Any, **__: Any) -> None:
    raise _Reached


def _pytorchs(function: Any) -> Any:
    """The function inside PyTorch's decorators. Raises KeyError if the job has had a hand in it."""
    inner = inspect.unwrap(function, stop=lambda each: not gradients.is_pytorchs(each))
    if not gradients.is_pytorchs(inner):
        raise KeyError(function)
    return inner


class _Stock:
    """PyTorch's functions for one optimizer, and the copies of them that rehearse a step."""

    def __init__(self, kind: Any) -> None:
        self.init_group, self.step = _pytorchs(kind._init_group), inspect.unwrap(kind.step)
        names = self.step.__globals__
        name = names["__name__"].rpartition(".")[2]
        on_lists = names[f"_multi_tensor_{name}"]
        self._functions = operator.itemgetter(name, on_lists.__name__)
        self._known = self._functions(names)
        ends = {f"_{each}_{name}": _reach_another for each in ("single_tensor", "fused")}
        choose = tapes.with_names(_pytorchs(names[name]), **ends, **{on_lists.__name__: _reach})
        self._rehearse = tapes.with_names(self.step, **{name: choose})
        self._on_stand_ins = tapes.on_stand_ins(on_lists)

    def is_caller(self, frame: Any) -> bool:
        """Whether it is of PyTorch's own step, none of whose functions the job has replaced."""
        while frame.f_globals.get("__name__") == "torch._dynamo.eval_frame":
            frame = frame.f_back
        return (
            frame.f_code is self.step.__code__ and self._functions(frame.f_globals) == self._known
        )

    def update(self, optimizer: Any, group: dict[str, Any]) -> bool:
        """Returns False if that is left to PyTorch."""
        weights = group["params"]
        if group.get("fused") or type(weights) is not list or not gradients.are_plain(weights):
            return False
        places = torch.ops.dropcast.places_with_gradients(weights)
        if not places:
            return False
        if len(places) < len(weights):
            weights = [weights[each] for each in places]
        try:
            lists, options = self._call_for(optimizer, group | {"params": weights[:1]})
            arguments = self._noted(lists, options, weights, optimizer, group)
        except Exception:  # if the job is at fault, PyTorch's own run raises again
            return False
        return bool(torch.ops.dropcast.update(weights, *arguments))

    def _call_for(self, optimizer: Any, group: dict[str, Any]) -> tuple[Any, ...]:
        try:
            self._rehearse(_Rehearsal(optimizer, group, self.init_group))
        except _Reached as reached:
            return reached.args
        return ()

    def _states_of(self, weights: list[Any], optimizer: Any, group: dict[str, Any]) -> list[Any]:
        if not all(states := list(map(optimizer.state.get, weights))):
            count = len(inspect.signature(self.init_group).parameters) - 2
            self.init_group(optimizer, group, *([] for _ in range(count)))
            states = list(map(optimizer.state.get, weights))
        return states

    def _noted(
        self, lists: Any, options: Any, weights: list[Any], optimizer: Any, group: Any
    ) -> tuple[Any, ...]:
        """The rest of the backend's arguments. Each of the lists is for the first weight alone."""
        tape, counts = tapes.Tape(), []
        state: list[Any] = []
        stand_ins = [tapes.StandIn(tape, tape.add("load", each)) for each in (0, 1)]
        given: list[Any] = [[each] for each in stand_ins]
        states = self._states_of(weights, optimizer, group) if any(lists[2:]) else [{}]
        keys = {id(value): key for key, value in states[0].items()}
        old_count, new_count = 0.0, [tapes.Count()]
        for each in lists[2:]:
            if not each:
                given.append(each)
            elif (key := keys[id(each[0])]) == "step":
                counts = list(map(operator.itemgetter(key), states))
                if not each[0].is_cpu:
                    raise tapes.UnsuitedError
                old_count = each[0].item()
                given.append(new_count := [tapes.Count(old_count)])
            else:
                state += map(operator.itemgetter(key), states)
                stand_ins.append(tapes.StandIn(tape, tape.add("load", len(stand_ins))))
                given.append(stand_ins[-1:])
        is_clear = lists[0][0] is weights[0] and len(keys) == len(states[0])
        if not is_clear or not gradients.are_plain(state + counts):
            raise tapes.UnsuitedError
        self._on_stand_ins(*given, **options)
        for index, stand_in in enumerate(stand_ins):
            if stand_in.writes:
                tape.add("store", index, stand_in.result)
        writes = [each.writes for each in stand_ins]
        instructions = tape.names, tape.operands, tape.numbers
        return state, writes, *instructions, counts, old_count, float(new_count[0])


def _updating_by_tape(stock: _Stock, given: Any) -> Callable[..., object]:
    @functools.wraps(given)
    def init_group(self: Any, group: dict[str, Any], *lists: Any, **named: Any) -> object:
        if (
            gradients.is_unobserved()
            and stock.is_caller(sys._getframe(1))
            and stock.update(self, group)
        ):
            group = group | {"params": []}
        return given(self, group, *lists, **named)

    return init_group


@functools.cache
def apply() -> None:
    """An optimizer that this torch has in another form is left as it is."""
    for name in _OPTIMIZERS:
        with contextlib.suppress(AttributeError, KeyError):
            kind = getattr(torch.optim, name)
            # AdamW inherits Adam's, unless Dynamo has been at work.
            kind._init_group = _updating_by_tape(_Stock(kind), vars(kind)["_init_group"])
    gradients.apply()
