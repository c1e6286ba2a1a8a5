"""Gives the backend an optimizer's update as one tape, and the norm for clipping as one call.

Note [Optimizer updates], in dispatcher/weights/updates.h, has the reasons.
"""

import functools
import itertools
import sys
import types
from collections.abc import Callable
from typing import Any

import torch

_OPTIMIZERS = ("adadelta", "adam", "adamax", "radam", "rmsprop", "sgd")
# The list operators that a tape can hold, and how many operands their formulas take.
_FORMULAS = {"abs": 1, "neg": 1, "sqrt": 1, "reciprocal": 1, "mul": 2, "div": 2, "maximum": 2}
_FORMULAS |= {"add": 3, "sub": 3, "lerp": 3, "addcmul": 4, "addcdiv": 4}
_PLAIN_TENSORS = {torch.Tensor, torch.nn.Parameter}


class _UnsuitedError(Exception):
    """The function does something that a tape cannot hold."""


class _Tape:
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
        if type(operand) is _StandIn:
            return operand.result
        if not isinstance(operand, int | float):
            raise _UnsuitedError
        self.numbers.append(float(operand))
        return self.add("number", len(self.numbers) - 1)


class _StandIn:
    """Stands for each tensor of a list. `result` is the instruction that gives its values now."""

    device = None

    def __init__(self, tape: _Tape, result: int) -> None:
        self.tape, self.result, self.writes = tape, result, 0


class _Count(float):
    """Stands for each weight's count of steps."""

    is_cpu = True


def _note_call(name: str, in_place: bool, first: list[Any], *rest: Any, **factor: Any) -> Any:
    operands: list[Any] = [first, *rest, *factor.values()]
    operands += [1] * (_FORMULAS[name] - len(operands))
    (own,) = first
    if type(own) is _Count and name == "add" and in_place:
        first[0] = _Count(own + operands[1] * operands[2])
        return None
    # To divide by one number, ATen may multiply by its reciprocal.
    if len(operands) > _FORMULAS[name] or (name == "div" and type(rest[0]) is not list):
        raise _UnsuitedError
    result = own.tape.add(name, *map(own.tape.result_for, operands))
    if not in_place:
        return [_StandIn(own.tape, result)]
    own.result = result
    own.writes += 1
    return None


def _on_stand_ins(function: Any) -> Callable[..., object]:
    """A copy of PyTorch's function, which finds in `torch` only what can be noted."""
    noting = types.SimpleNamespace(
        Tensor=torch.Tensor, compiler=torch.compiler, tensor=lambda number, **_: number
    )
    for name, mark in itertools.product(_FORMULAS, ("", "_")):
        setattr(noting, f"_foreach_{name}{mark}", functools.partial(_note_call, name, bool(mark)))
    one_group = types.SimpleNamespace(
        _group_tensors_by_device_and_dtype=lambda lists, **_: {None: (lists, [0])}
    )
    names = function.__globals__ | {"torch": noting, "Optimizer": one_group}
    return types.FunctionType(function.__code__, names, closure=function.__closure__)


def _are_served(tensors: object) -> bool:
    """No compiler, mode or subclass needs to see the operators on these."""
    return (
        not torch.compiler.is_compiling()
        and not torch._C._is_torch_function_mode_enabled()
        and not torch._C._len_torch_dispatch_stack()
        and not torch.jit.is_tracing()
        and not torch._C._are_functorch_transforms_active()
        and type(tensors) is list
        and len(tensors) > 0
        and type(tensors[0]) in _PLAIN_TENSORS
        and torch.ops.dropcast.serves_updates(tensors[0])
        and _PLAIN_TENSORS.issuperset(map(type, tensors))
    )


def _run_as_tape(
    on_stand_ins: Callable[..., object], place_of_counts: int, args: Any, options: dict[str, Any]
) -> bool:
    tape, counts, old_count = _Tape(), [], 0.0
    lists: list[tuple[list[torch.Tensor], _StandIn]] = []
    given: list[Any] = []
    for place, each in enumerate(args):
        if type(each) is not list or not each:
            given.append(each)
        elif len(each) != len(args[0]) or not _PLAIN_TENSORS.issuperset(map(type, each)):
            return False
        elif place == place_of_counts:
            if not each[0].is_cpu:
                return False
            counts, old_count = each, each[0].item()
            given.append([_Count(old_count)])
        else:
            given.append([_StandIn(tape, tape.add("load", len(lists)))])
            lists.append((each, given[-1][0]))
    try:
        on_stand_ins(*given, **options)
    except Exception:  # if the job is at fault, PyTorch's own run raises again
        return False
    for index, (_, stand_in) in enumerate(lists):
        if stand_in.writes:
            tape.add("store", index, stand_in.result)
    tensors = list(itertools.chain.from_iterable(each for each, _ in lists))
    new_count = float(given[place_of_counts][0]) if counts else 0.0
    writes = [stand_in.writes for _, stand_in in lists]
    instructions = tape.names, tape.operands, tape.numbers
    return bool(
        torch.ops.dropcast.update(tensors, writes, *instructions, counts, old_count, new_count)
    )


def _updating_by_tape(stock: Any) -> Callable[..., object]:
    on_stand_ins = _on_stand_ins(stock)
    arguments = stock.__code__.co_varnames[: stock.__code__.co_argcount]
    place_of_counts = arguments.index("state_steps") if "state_steps" in arguments else -1

    @functools.wraps(stock)
    def update(*args: Any, **options: Any) -> None:
        is_served = len(args) > 0 and _are_served(args[0])
        if not (is_served and _run_as_tape(on_stand_ins, place_of_counts, args, options)):
            stock(*args, **options)

    return update


def _finding_norm_in_one_call(stock: Any) -> Callable[..., object]:
    @functools.wraps(stock)
    def total_norm(
        tensors: Any, norm_type: Any = 2.0, error_if_nonfinite: bool = False, foreach: Any = None
    ) -> object:
        if not error_if_nonfinite and foreach is not False and _are_served(tensors):
            norm = torch.ops.dropcast.total_norm(tensors, float(norm_type))
            if norm is not None:
                return norm
        return stock(tensors, norm_type, error_if_nonfinite, foreach)

    return total_norm


@functools.cache
def apply() -> None:
    """Their callers look these up at each call. One that this torch lacks is left out."""
    rows = [(f"optim.{each}", f"_multi_tensor_{each}", _updating_by_tape) for each in _OPTIMIZERS]
    rows.append(("nn.utils.clip_grad", "_get_total_norm", _finding_norm_in_one_call))
    for path, name, wrap in rows:
        module = sys.modules.get(f"torch.{path}")
        if isinstance(stock := getattr(module, name, None), types.FunctionType):
            setattr(module, name, wrap(stock))
