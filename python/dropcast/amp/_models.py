"""Half models that take and give fp32."""

import copy
from collections.abc import Callable, MutableMapping
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from dropcast.amp._options import SHORT


def map_floats(value: Any, change: Callable[[Tensor], Tensor]) -> Any:
    """Reaches into lists, tuples and mappings, and keeps their types."""
    if isinstance(value, Tensor):
        return change(value) if value.is_floating_point() else value
    if isinstance(value, MutableMapping):
        result = copy.copy(value)
        for key, item in value.items():
            result[key] = map_floats(item, change)
        return result
    if not isinstance(value, list | tuple):
        return value
    items = [map_floats(item, change) for item in value]
    if all(new is old for new, old in zip(items, value, strict=True)):
        return value
    return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)


def cast_floats(value: Any, dtype: torch.dtype) -> Any:
    return map_floats(value, lambda tensor: tensor.to(dtype))


def widened(tensor: Tensor) -> Tensor:
    return tensor.float() if tensor.dtype in SHORT else tensor


def is_batch_norm(module: nn.Module) -> bool:
    return isinstance(module, nn.modules.batchnorm._BatchNorm)


def convert_module(module: nn.Module, dtype: torch.dtype) -> None:
    """The module's own tensors, not its children's. Parameters keep their identity."""
    for tensor in (*module.parameters(recurse=False), *module.buffers(recurse=False)):
        if tensor.is_floating_point() and tensor.dtype != dtype:
            gradient, tensor.grad = tensor.grad, None
            tensor.data = tensor.data.to(dtype)
            tensor.grad = None if gradient is None else gradient.to(dtype)
    if isinstance(module, nn.RNNBase):
        module.flatten_parameters()


def convert_network(network: nn.Module, dtype: torch.dtype, batch_norm: bool = False) -> nn.Module:
    for module in network.modules():
        if batch_norm or not is_batch_norm(module):
            convert_module(module, dtype)
    return network


# Hooks rather than a patched `forward`, which DataParallel's replicas and copies of the model would
# share with the original. They are partials of plain functions, so that the model still pickles.
def _cast_inputs(dtype: torch.dtype, _module: nn.Module, args: Any, kwargs: Any) -> Any:
    return cast_floats((args, kwargs), dtype)


def _cast_outputs(dtype: torch.dtype | None, _module: nn.Module, _args: Any, output: Any) -> Any:
    return cast_floats(output, dtype) if dtype else map_floats(output, widened)


def _widen_state(module: nn.Module, entries: dict[str, Any], prefix: str, _metadata: Any) -> None:
    own = (*module.named_parameters(recurse=False), *module.named_buffers(recurse=False))
    for name, tensor in own:
        # With keep_vars, the caller needs the tensors themselves.
        if (entry := entries.get(prefix + name)) is not None and entry is not tensor:
            entries[prefix + name] = widened(entry)


def cast_inputs(model: nn.Module, dtype: torch.dtype) -> None:
    model.register_forward_pre_hook(partial(_cast_inputs, dtype), with_kwargs=True)


def cast_outputs(model: nn.Module, dtype: torch.dtype | None) -> None:
    """With no dtype, 16-bit outputs become fp32."""
    model.register_forward_hook(partial(_cast_outputs, dtype))


def save_as_fp32(model: nn.Module) -> None:
    for module in model.modules():
        module.register_state_dict_post_hook(_widen_state)
