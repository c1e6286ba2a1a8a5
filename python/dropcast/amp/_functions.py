"""Casting rules for the job's own functions."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from dropcast import _api
from dropcast.amp._models import map_floats
from dropcast.amp._state import state

Function = Callable[..., Any]


def disable_casts() -> _api.autocast:
    """Nothing is lowered within the block."""
    return _api.autocast(enabled=False)


def _is_casting() -> bool:
    properties = state.opt_properties
    return bool(properties and properties.patch_torch_functions and _api.is_enabled())


def _call_in(dtype: torch.dtype, function: Function, args: Any, kwargs: Any) -> Any:
    def cast(tensor: Tensor) -> Tensor:
        return tensor if tensor.dtype == torch.float64 else tensor.to(dtype)

    args, kwargs = map_floats((args, kwargs), cast)
    return function(*args, **kwargs)


def _when_casting(function: Function, call: Callable[[Any, Any], Any]) -> Function:
    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return call(args, kwargs) if _is_casting() else function(*args, **kwargs)

    return wrapper


def half_function(function: Function) -> Function:
    """At O1, its floating arguments arrive in 16 bits."""
    return _when_casting(function, lambda *given: _call_in(state.short_dtype, function, *given))


def float_function(function: Function) -> Function:
    """At O1, its floating arguments arrive in fp32, and nothing in it is lowered."""
    fenced = disable_casts()(function)
    return _when_casting(function, lambda *given: _call_in(torch.float32, fenced, *given))


def promote_function(function: Function) -> Function:
    """At O1, its floating arguments arrive in the widest of their dtypes."""

    def call(args: Any, kwargs: Any) -> Any:
        dtypes = set()

        def note(tensor: Tensor) -> Tensor:
            dtypes.add(tensor.dtype)
            return tensor

        map_floats((args, kwargs), note)
        if len(dtypes) < 2:
            return function(*args, **kwargs)
        return _call_in(functools.reduce(torch.promote_types, dtypes), function, args, kwargs)

    return _when_casting(function, call)


def _register(decorate: Callable[[Function], Function], module: Any, name: str) -> None:
    if not hasattr(module, name):
        raise ValueError(f"dropcast.amp: {module!r} has no function named {name!r}")
    setattr(module, name, decorate(getattr(module, name)))


def register_half_function(module: Any, name: str) -> None:
    _register(half_function, module, name)


def register_float_function(module: Any, name: str) -> None:
    _register(float_function, module, name)


def register_promote_function(module: Any, name: str) -> None:
    _register(promote_function, module, name)
