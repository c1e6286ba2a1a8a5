"""`apex.multi_tensor_apply`. The kernels that it would apply come only with apex's `amp_C`."""

import importlib.util
from collections.abc import Callable
from typing import Any

__all__ = ["MultiTensorApply", "multi_tensor_applier"]


class MultiTensorApply:
    available = importlib.util.find_spec("amp_C") is not None

    def __init__(self, chunk_size: int) -> None:
        self.chunk_size = chunk_size

    def __call__(self, op: Callable[..., Any], flag: Any, tensor_lists: Any, *args: Any) -> Any:
        return op(self.chunk_size, flag, tensor_lists, *args)


multi_tensor_applier = MultiTensorApply(65536)
