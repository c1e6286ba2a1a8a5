"""Notes what a function does to lists of tensors, without doing it."""

import functools
import itertools
import types
from collections.abc import Callable
from typing import Any

import torch

# The list operators that a tape can hold, and how many operands their formulas take.
_FORMULAS = {"abs": 1, "neg": 1, "sqrt": 1, "reciprocal": 1, "mul": 2, "div": 2, "maximum": 2}
_FORMULAS |= {"add": 3, "sub": 3, "lerp": 3, "addcmul": 4, "addcdiv": 4}


class UnsuitedError(Exception):
    """The function does something that a tape cannot hold."""


class Tape:
    def __init__(self) -> None:
        self.names: list[str] = []
        self.operands: list[int] = []
        self.numbers: list[float] = []

    def add(self, name: str, a: int, b: int = 0, c: int = 0, d: int = 0) -> int:
        self.names.append(name)
        self.operands += (a, b, c, d)
        return len(self.names) - 1

    def result_for(self, operand: Any) -> int:
        if type(operand) is list:
            (operand,) = operand
        if type(operand) is StandIn:
            return operand.result
        if not isinstance(operand, int | float):
            raise UnsuitedError
        self.numbers.append(float(operand))
        return self.add("number", len(self.numbers) - 1)


class StandIn:
    """Stands for each tensor of a list. `result` is the instruction that gives its values now."""

    device = None

    def __init__(self, tape: Tape, result: int) -> None:
        self.tape, self.result, self.writes = tape, result, 0


class Count(float):
    """Stands for each weight's count of steps."""

    is_cpu = True


def _note_call(name: str, in_place: bool, first: list[Any], *rest: Any, **factor: Any) -> Any:
    operands: list[Any] = [first, *rest, *factor.values()]
    operands += [1] * (_FORMULAS[name] - len(operands))
    (own,) = first
    if type(own) is Count and name == "add" and in_place:
        first[0] = Count(own + operands[1] * operands[2])
        return None
    # To divide by one number, ATen may multiply by its reciprocal.
    if len(operands) > _FORMULAS[name] or (name == "div" and type(rest[0]) is not list):
        raise UnsuitedError
    result = own.tape.add(name, *map(own.tape.result_for, operands))
    if not in_place:
        return [StandIn(own.tape, result)]
    own.result = result
    own.writes += 1
    return None


def with_names(function: Any, **names: object) -> Callable[..., object]:
    """A copy of the function, which finds these in place of its module's own."""
    copy = types.FunctionType(
        function.__code__,
        function.__globals__ | names,
        None,
        function.__defaults__,
        function.__closure__,
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def on_stand_ins(function: Any) -> Callable[..., object]:
    """A copy of PyTorch's function, which finds in `torch` only what can be noted."""
    noting = types.SimpleNamespace(
        Tensor=torch.Tensor, compiler=torch.compiler, tensor=lambda number, **_: number
    )
    for name, mark in itertools.product(_FORMULAS, ("", "_")):
        setattr(noting, f"_foreach_{name}{mark}", functools.partial(_note_call, name, bool(mark)))
    one_group = types.SimpleNamespace(
        _group_tensors_by_device_and_dtype=lambda lists, **_: {None: (lists, [0])}
    )
    return with_names(function, torch=noting, Optimizer=one_group)
