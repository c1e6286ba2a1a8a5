"""Carries out `module:` and `class:` rules, as Note [Module rules] in state/phase.h describes.

A module with a rule bears its number, and only such modules' classes get a `__call__` of ours.
Hooks would be pickled with the model, and TorchScript would try to compile them.
"""

import functools
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import nn

from _dropcast_autoload import module_tree, own_operators

Scope = tuple[str, torch.dtype, bool, bool]  # the arguments of torch.autocast
_LOWERING = ("lower", "fp8", "bf16")
_USUAL_DTYPES = {"cuda": torch.float16, "cpu": torch.bfloat16}


class _Rule(NamedTuple):
    is_for_class: bool
    pattern: str
    rule: str


_rules: list[_Rule] = []
_wrapped_calls: set[object] = set()


@functools.cache
def _matcher(pattern: str) -> Callable[[str], object]:
    # The backend writes `?` for each letter that a rule cannot hold.
    expression = re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".")
    return re.compile(expression, re.IGNORECASE | re.DOTALL).fullmatch


def _spellings_of(name: str) -> set[str]:
    """As it is, for a generated rule, and as the backend tidies a rule that someone has typed."""
    folded = re.sub("[\\s\u200b\u200e\u200f\u2060\ufeff]", "", name)
    return {name, folded, re.sub("[]'\"]", "", folded).removeprefix("[").replace("[", ".")}


def _number_of_rule(is_for_class: bool, names: list[str]) -> int | None:
    """A whole name wins over a pattern, and among equals the last rule wins."""
    spellings = {each for name in names for each in _spellings_of(name)}
    matches = [
        ("*" not in each.pattern, number)
        for number, each in enumerate(_rules)
        if each.is_for_class == is_for_class and any(map(_matcher(each.pattern), spellings))
    ]
    return max(matches)[1] if matches else None


def _scopes_for(number: int) -> tuple[Scope, ...]:
    if number >= len(_rules) or torch.compiler.is_exporting():
        return ()
    devices, is_fp16, is_lowered = own_operators.call("enter_ruled_module", number)
    short = torch.float16 if is_fp16 else torch.bfloat16
    if (rule := _rules[number].rule) == "fp32":
        return tuple((device, torch.float32, False, False) for device in devices)
    dtypes = {each: short if is_lowered else _USUAL_DTYPES[each] for each in devices}
    if rule in _LOWERING:
        in_fp32 = (each for each in devices if torch.get_autocast_dtype(each) == torch.float32)
        return tuple((device, dtypes[device], is_lowered, True) for device in in_fp32)
    return tuple((device, dtypes[device], False, False) for device in devices)


# As torch.compiler.assume_constant_result would, which takes seconds to import the compiler.
_scopes_for._dynamo_marked_constant = True  # type: ignore[attr-defined]


def _within(scopes: tuple[Scope, ...], call: Any, args: Any, kwargs: Any) -> Any:
    if not scopes:
        return call(*args, **kwargs)
    device, dtype, enabled, has_cache = scopes[0]
    with torch.autocast(device, dtype, enabled, has_cache):
        return _within(scopes[1:], call, args, kwargs)


def _under_rule(number: int, call: Any, args: Any, kwargs: Any) -> Any:
    """A layer remembers its rule for a checkpoint, and compiled code has no FP8."""
    if (
        torch.compiler.is_compiling()
        or number >= len(_rules)
        or _rules[number].rule not in _LOWERING
    ):
        return _within(_scopes_for(number), call, args, kwargs)
    former = own_operators.call("enter_lowered_module", number)
    try:
        return _within(_scopes_for(number), call, args, kwargs)
    finally:
        own_operators.call("leave_lowered_module", *former)


def _overrides_guard(number: int) -> bool:
    return number < len(_rules) and _rules[number].rule in ("lower", "fp8")


_overrides_guard._dynamo_marked_constant = True  # type: ignore[attr-defined]


def overriding_guard(number: int, call: Any, args: Any, kwargs: Any) -> Any:
    """The guard knows a compiled layer's rule by finding this among the layer's frames."""
    return _under_rule(number, call, args, kwargs)


def _wrap_call(kind: type[Any]) -> None:
    if kind.__call__ in _wrapped_calls:
        return
    own_call = vars(kind).get("__call__")

    def call_by_rule(self: nn.Module, /, *args: Any, **kwargs: Any) -> Any:
        # Looked up now, since torch.fx replaces Module.__call__ while it traces.
        call = functools.partial(own_call, self) if own_call else super(kind, self).__call__
        if self._dropcast_rule is None:
            return call(*args, **kwargs)
        run = overriding_guard if _overrides_guard(self._dropcast_rule) else _under_rule
        return run(self._dropcast_rule, call, args, kwargs)

    kind.__call__ = call_by_rule
    _wrapped_calls.add(call_by_rule)


def _mark_module(module: nn.Module, names: list[str]) -> None:
    if (number := _number_of_rule(False, names)) is None:
        vars(module).pop("_dropcast_rule", None)
    else:
        vars(module)["_dropcast_rule"] = number
        # A bare container is never called, and its class is that of every module.
        if type(module) is not nn.Module or "forward" in vars(module):
            _wrap_call(type(module))


def _mark_class(kind: type[Any]) -> None:
    """The nearest of its bases that has a rule decides."""
    numbers = (_number_of_rule(True, [base.__name__]) for base in kind.__mro__[:-1])
    number = next((each for each in numbers if each is not None), None)
    if number != kind._dropcast_rule:
        kind._dropcast_rule = number
    if number is not None and kind is not nn.Module:
        _wrap_call(kind)
    for subclass in type.__subclasses__(kind):
        _mark_class(subclass)


@functools.cache
def _mark_classes_to_come() -> None:
    def mark_new_class(kind: type[Any], /, **options: Any) -> None:
        super(nn.Module, kind).__init_subclass__(**options)
        _mark_class(kind)

    nn.Module._dropcast_rule = None
    nn.Module.__init_subclass__ = classmethod(mark_new_class)


def put_in_force(rows: list[tuple[bool, str, str]]) -> None:
    if (rules := [_Rule(*row) for row in rows]) == _rules:
        return
    _rules[:] = rules
    _mark_classes_to_come()
    _mark_class(nn.Module)
    module_tree.tell_names(_mark_module)
