"""Runs at the end of every `import torch`, through the `torch.backends` entry point.

It stands apart from the dropcast package so that it loads no library and checks no version: a
job that does not use dropcast must never fail because of it.
"""

import contextlib


def prepare_torch() -> None:
    """Let higher-order operators (cond, flex_attention, compiled checkpoints) skip our key.

    They are dispatched in Python, where a key without a kernel is an error. Their bodies' own
    operators still reach dropcast.
    """
    with contextlib.suppress(ImportError, AttributeError):
        from torch import _C, _ops

        key = _C.DispatchKey.AutocastPrivateUse1
        skipped = _ops._HIGHER_ORDER_OP_DEFAULT_FALLTHROUGH_DISPATCH_KEYS
        if key in skipped:
            return
        skipped.append(key)
        for operator in _ops._higher_order_ops.values():
            if key not in operator.py_kernels:
                operator.fallthrough(key)
