"""Where PyTorch's Python code stores a tensor, or describes it to another program, it gets fp32."""

import functools
import sys
from collections.abc import Callable
from importlib.machinery import SOURCE_SUFFIXES, FileFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from _dropcast_autoload.own_operators import notify


def _widen(tensor: object) -> None:
    """A lowered tensor becomes fp32 in place. Anything else is left alone."""
    import torch

    if isinstance(tensor, torch.Tensor) and tensor.dtype in (torch.bfloat16, torch.float16):
        notify("widen", tensor)


def _widen_all(tree: object) -> None:
    from torch.utils._pytree import tree_leaves

    for leaf in tree_leaves(tree):
        _widen(leaf)


def _before(owner: object, name: str, action: Callable[..., None]) -> None:
    function = getattr(owner, name)

    @functools.wraps(function)
    def act_and_call(*args: Any, **kwargs: Any) -> Any:
        action(*args, **kwargs)
        return function(*args, **kwargs)

    setattr(owner, name, act_and_call)


def widen_parameters_and_buffers() -> None:
    import torch
    from torch.nn.modules import module

    def widen_registered(_owner: torch.nn.Module, _name: str, tensor: object) -> None:
        _widen(tensor)

    def widen_stored(owner: torch.nn.Module, *_: object, **__: object) -> None:
        """For a job that writes to `_buffers` itself."""
        for tensor in (*owner._parameters.values(), *owner._buffers.values()):
            _widen(tensor)

    module.register_module_parameter_registration_hook(widen_registered)
    module.register_module_buffer_registration_hook(widen_registered)
    _before(torch.nn.Module, "_save_to_state_dict", widen_stored)
    # `layer.to(x)` takes x's dtype.
    _before(torch.nn.Module, "to", lambda _self, like=None, *_, **__: _widen(like))


def widen_exported_inputs() -> None:
    import torch

    def widen_examples(*args: object, **kwargs: object) -> None:
        _widen_all((args, kwargs))

    _before(torch.export, "export", widen_examples)
    _before(torch.export, "draft_export", widen_examples)
    _before(torch.jit, "_get_trace_graph", widen_examples)  # the older ONNX exporter


def _widen_stage_outputs(stage: type[Any]) -> None:
    forward = stage.forward_maybe_with_nosync

    @functools.wraps(forward)
    def forward_and_widen(*args: Any, **kwargs: Any) -> Any:
        outputs = forward(*args, **kwargs)
        _widen_all(outputs)
        return outputs

    stage.forward_maybe_with_nosync = forward_and_widen


class _PipeliningLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        stage: Any = getattr(module, "_PipelineStageBase", None)
        if module.__name__.endswith(".stage") and hasattr(stage, "forward_maybe_with_nosync"):
            _widen_stage_outputs(stage)


def widen_pipeline_outputs() -> None:
    """A stage checks its outputs against fp32 ones. Its import is slow, so this waits for it."""
    import torch

    folder = str(Path(torch.__file__).with_name("distributed") / "pipelining")
    sys.path_importer_cache[folder] = FileFinder(folder, (_PipeliningLoader, SOURCE_SUFFIXES))
