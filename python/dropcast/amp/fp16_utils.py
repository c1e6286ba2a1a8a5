"""`apex.fp16_utils`: half models and master weights by hand."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from _dropcast_autoload import own_operators
from torch import Tensor, nn
from torch.nn.utils import clip_grad_norm_ as clip_grad_norm

from dropcast.amp import _scaler
from dropcast.amp._fp16_optimizer import FP16_Optimizer
from dropcast.amp._models import cast_floats, convert_module, convert_network, is_batch_norm
from dropcast.amp._state import ensure_backend

__all__ = [
    "BN_convert_float",
    "DynamicLossScaler",
    "FP16Model",
    "FP16_Optimizer",
    "LossScaler",
    "clip_grad_norm",
    "convert_module",
    "convert_network",
    "master_params_to_model_params",
    "model_grads_to_master_grads",
    "network_to_half",
    "prep_param_lists",
    "to_python_float",
    "tofp16",
]


def to_python_float(value: Any) -> float:
    return float(value.item() if hasattr(value, "item") else value[0])


class tofp16(nn.Module):
    def forward(self, inputs: Any) -> Any:
        return cast_floats(inputs, torch.float16)


def BN_convert_float(module: nn.Module) -> nn.Module:
    for each in filter(is_batch_norm, module.modules()):
        convert_module(each, torch.float32)
    return module


def network_to_half(network: nn.Module) -> nn.Module:
    """Batch norm stays fp32. The result is a Sequential, so old checkpoints' keys fit."""
    ensure_backend(network.parameters())
    return nn.Sequential(tofp16(), convert_network(network, torch.float16))


class FP16Model(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        ensure_backend(network.parameters())
        self.network = convert_network(network, torch.float16)

    def forward(self, *inputs: Any) -> Any:
        return self.network(*cast_floats(inputs, torch.float16))


def _flat(tensors: Iterable[Tensor]) -> Tensor:
    return torch.cat([each.detach().float().flatten() for each in tensors])


def prep_param_lists(model: nn.Module, flat_master: bool = False) -> tuple[list[Any], list[Any]]:
    """The model's trainable parameters, and fp32 copies of them: one each, or one for all."""
    parameters = [each for each in model.parameters() if each.requires_grad]
    copies = (
        [_flat(parameters)] if flat_master else [p.detach().float().clone() for p in parameters]
    )
    return parameters, [nn.Parameter(each) for each in copies]


def model_grads_to_master_grads(
    model_params: Sequence[Tensor], master_params: Sequence[Tensor], flat_master: bool = False
) -> None:
    if flat_master:
        gradients = (torch.zeros_like(p) if p.grad is None else p.grad for p in model_params)
        master_params[0].grad = _flat(gradients)
        return
    for parameter, master in zip(model_params, master_params, strict=True):
        gradient = parameter.grad
        master.grad = None if gradient is None else gradient.detach().to(master.dtype, copy=True)


def master_params_to_model_params(
    model_params: Sequence[Tensor], master_params: Sequence[Tensor], flat_master: bool = False
) -> None:
    if flat_master:
        master_params = master_params[0].split([each.numel() for each in model_params])
    for parameter, master in zip(model_params, master_params, strict=True):
        parameter.data.copy_(master.data.view_as(parameter))


class LossScaler:
    """A fixed scale, for scripts that unscale by hand."""

    def __init__(self, scale: float = 1.0) -> None:
        self.cur_scale = scale

    @property
    def loss_scale(self) -> float:
        return self.cur_scale

    def has_overflow(self, params: Iterable[Tensor]) -> bool:
        return False

    def update_scale(self, overflow: bool) -> None:
        pass

    def backward(self, loss: Tensor, retain_graph: bool = False) -> None:
        scaled = loss.float() * self.cur_scale
        own_operators.notify("note_scaled_by_job", scaled)
        scaled.backward(retain_graph=retain_graph)


class DynamicLossScaler(LossScaler):
    def __init__(
        self, init_scale: float = 2.0**32, scale_factor: float = 2.0, scale_window: int = 1000
    ) -> None:
        super().__init__(init_scale)
        self.scale_factor, self.scale_window = scale_factor, scale_window
        self.cur_iter, self.last_overflow_iter = 0, -1

    def has_overflow(self, params: Iterable[Tensor]) -> bool:
        return any(p.grad is not None and not p.grad.isfinite().all() for p in params)

    def update_scale(self, overflow: bool) -> None:
        if overflow:
            self.last_overflow_iter = self.cur_iter
            self.cur_scale = max(self.cur_scale / self.scale_factor, 1.0)
        elif (self.cur_iter - self.last_overflow_iter) % self.scale_window == 0:
            self.cur_scale *= self.scale_factor
        self.cur_iter += 1


# apex pickled these into FP16_Optimizer's checkpoints. They hold only numbers.
torch.serialization.add_safe_globals(
    [
        (LossScaler, "apex.fp16_utils.loss_scaler.LossScaler"),
        (DynamicLossScaler, "apex.fp16_utils.loss_scaler.DynamicLossScaler"),
        (_scaler.LossScaler, "apex.amp.scaler.LossScaler"),
    ]
)
