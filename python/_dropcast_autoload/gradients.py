"""Gives the backend `clip_grad_norm_` and an optimizer's `zero_grad` as one call each."""

import functools
import inspect
import itertools
import types
from collections.abc import Callable
from typing import Any

import torch

_PLAIN_TENSORS = {torch.Tensor, torch.nn.Parameter}
_HELPERS_OF_CLIPPING = ("_get_total_norm", "_clip_grads_with_norm_")


def are_plain(tensors: list[Any]) -> bool:
    return _PLAIN_TENSORS.issuperset(map(type, tensors))


def is_unobserved() -> bool:
    """No compiler, mode or transform needs to see the operators."""
    return (
        not torch.compiler.is_compiling()
        and not torch._C._is_torch_function_mode_enabled()
        and not torch._C._len_torch_dispatch_stack()
        and not torch.jit.is_tracing()
        and not torch._C._are_functorch_transforms_active()
    )


def is_pytorchs(function: Any) -> bool:
    return bool(getattr(function, "__globals__", {}).get("__name__", "").startswith("torch."))


def _clipping_in_one_call(stock: Any) -> Callable[..., object]:
    def has_pytorchs_helpers() -> bool:
        return all(is_pytorchs(stock.__globals__.get(name)) for name in _HELPERS_OF_CLIPPING)

    @functools.wraps(stock)
    def clip(
        parameters: Any,
        max_norm: Any,
        norm_type: Any = 2.0,
        error_if_nonfinite: bool = False,
        foreach: Any = None,
    ) -> object:
        is_usual = norm_type == 2 and not error_if_nonfinite and foreach is not False
        if is_unobserved() and is_usual and not isinstance(parameters, torch.Tensor):
            weights = list(parameters)
            if are_plain(weights) and isinstance(max_norm, int | float) and has_pytorchs_helpers():
                norm = torch.ops.dropcast.clip_gradients(weights, max_norm)
                if norm is not None:
                    return norm
            # PyTorch warns of a generator that is empty.
            if weights or not isinstance(parameters, types.GeneratorType):
                parameters = weights
        return stock(parameters, max_norm, norm_type, error_if_nonfinite, foreach)

    return clip


def _clearing_in_one_call(stock: Any) -> Callable[..., None]:
    @functools.wraps(stock)
    def zero_grad(self: Any, set_to_none: bool = True) -> None:
        # PyTorch's own shows in a profile, and sets up an optimizer that has skipped `__init__`.
        if (
            is_unobserved()
            and "_zero_grad_profile_name" in vars(self)
            and not torch.autograd._profiler_enabled()
        ):
            weights = list(
                itertools.chain.from_iterable(each["params"] for each in self.param_groups)
            )
            if are_plain(weights) and torch.ops.dropcast.clear_gradients(
                weights, bool(set_to_none)
            ):
                return
        stock(self, set_to_none)

    return zero_grad


def _has_arguments(function: Any, names: str) -> bool:
    return list(inspect.signature(function).parameters) == names.split()


def apply() -> None:
    """A function that this torch has in another form is left as it is."""
    stock = torch.optim.Optimizer.zero_grad
    if _has_arguments(stock, "self set_to_none"):
        torch.optim.Optimizer.zero_grad = _clearing_in_one_call(stock)
    # The job may have imported it already, so what changes is the function inside its decorator.
    clip: Any = inspect.unwrap(torch.nn.utils.clip_grad.clip_grad_norm_)
    if _has_arguments(clip, "parameters max_norm norm_type error_if_nonfinite foreach"):
        for cell in torch.nn.utils.clip_grad.clip_grad_norm_.__closure__ or ():
            if cell.cell_contents is clip:
                cell.cell_contents = _clipping_in_one_call(clip)
