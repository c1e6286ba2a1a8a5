"""apex's `FP16_Optimizer`, in both its general form and the one for FusedAdam."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from dropcast.amp import _options
from dropcast.amp._masters import parameters_of
from dropcast.amp._optimizer import MASTERS_KEY, manage, scaled_backward, unscale
from dropcast.amp._scaler import LossScaler
from dropcast.amp._state import ensure_backend


def _pieces(flat: Tensor, parameters: list[Tensor]) -> list[Tensor]:
    pieces = flat.detach().split([each.numel() for each in parameters])
    return [piece.view_as(each) for piece, each in zip(pieces, parameters, strict=True)]


def _unflattened(saved: dict[str, Any], groups: list[dict[str, Any]]) -> dict[str, Any]:
    """The form for FusedAdam kept each group as one flat parameter."""
    inner = saved["optimizer_state_dict"]
    result: dict[str, Any] = {"state": {}, "param_groups": [], MASTERS_KEY: []}
    for flat, old, new in zip(
        saved["fp32_groups_flat"], inner["param_groups"], groups, strict=True
    ):
        first, parameters = len(result[MASTERS_KEY]), new["params"]
        result[MASTERS_KEY] += _pieces(flat, parameters)
        result["param_groups"].append(old | {"params": [*range(first, len(result[MASTERS_KEY]))]})
        for name, value in inner["state"].get(old["params"][0], {}).items():
            is_flat = isinstance(value, Tensor) and value.shape == flat.shape
            values = _pieces(value, parameters) if is_flat else [value] * len(parameters)
            for index, each in enumerate(values, first):
                result["state"].setdefault(index, {})[name] = each
    return result


def _saved_scale(saved: dict[str, Any]) -> tuple[float, int]:
    """apex stored a number, or one of three classes of scaler."""
    scaler = saved.get("loss_scaler", saved)
    fields = scaler if isinstance(scaler, dict) else vars(scaler)
    scale = next(fields[key] for key in ("loss_scale", "_loss_scale", "cur_scale") if key in fields)
    return float(scale), int(fields.get("unskipped") or fields.get("_unskipped") or 0)


class FP16_Optimizer:
    """Gives an optimizer master weights and a loss scale. Call its `backward`, not the loss's."""

    def __init__(
        self,
        init_optimizer: Any,
        static_loss_scale: float = 1.0,
        dynamic_loss_scale: bool = False,
        dynamic_loss_args: dict[str, Any] | None = None,
        verbose: bool = True,
    ) -> None:
        self.optimizer, self.dynamic_loss_scale = init_optimizer, dynamic_loss_scale
        if dynamic_loss_scale:
            self.loss_scaler = LossScaler("dynamic", **(dynamic_loss_args or {}), verbose=verbose)
        else:
            scale = _options.positive("static_loss_scale", static_loss_scale)
            self.loss_scaler = LossScaler(scale, verbose=verbose)
        ensure_backend(parameters_of(init_optimizer))
        self._managed = manage(init_optimizer, keeps_masters=True)
        self.overflow = False

    def __getattr__(self, name: str) -> Any:
        if name in ("param_groups", "state", "defaults", "add_param_group"):
            return getattr(self.optimizer, name)
        raise AttributeError(f"dropcast's FP16_Optimizer has no attribute {name!r}")

    @property
    def loss_scale(self) -> float:
        return self.loss_scaler.loss_scale()

    @loss_scale.setter
    def loss_scale(self, value: float) -> None:
        self.loss_scaler._loss_scale = _options.positive("loss_scale", value)

    cur_scale = loss_scale

    def zero_grad(self, set_grads_to_None: bool = False, set_to_none: bool = False) -> None:
        self.optimizer.zero_grad(set_grads_to_None or set_to_none)

    def backward(
        self, loss: Tensor, update_master_grads: bool = True, retain_graph: bool = False
    ) -> None:
        delay = not update_master_grads
        with scaled_backward(loss, [self._managed], self.loss_scaler, delay) as scaled:
            scaled.backward(retain_graph=retain_graph)
        self.overflow = self._managed.overflowed

    def update_master_grads(self) -> None:
        if self._managed.pending:
            unscale([self._managed], self.loss_scaler)
        self.overflow = self._managed.overflowed

    def clip_master_grads(self, max_norm: float, norm_type: float = 2) -> float:
        """Returns the gradients' norm, or -1 after an overflow."""
        self.update_master_grads()
        if self.overflow:
            return -1
        parameters = parameters_of(self.optimizer)
        return float(torch.nn.utils.clip_grad_norm_(parameters, max_norm, norm_type))

    def inspect_master_grad_data(self) -> list[list[Tensor | None]] | None:
        if self.overflow:
            return None
        return [[each.grad for each in group["params"]] for group in self.optimizer.param_groups]

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        self.update_master_grads()
        return self.optimizer.step(closure) if closure else self.optimizer.step()

    def state_dict(self) -> dict[str, Any]:
        inner = self.optimizer.state_dict()
        inner.pop(MASTERS_KEY, None)
        masters = self._managed.masters.model_of
        return {
            "loss_scaler": self.loss_scaler.state_dict(),
            "dynamic_loss_scale": self.dynamic_loss_scale,
            "overflow": self.overflow,
            "optimizer_state_dict": inner,
            "fp32_from_fp16": [
                [each.detach() for each in group["params"] if each in masters]
                for group in self.optimizer.param_groups
            ],
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if "fp32_groups_flat" in state_dict:
            inner = _unflattened(state_dict, self.optimizer.param_groups)
        elif "fp32_from_fp16" in state_dict:
            masters = [each for group in state_dict["fp32_from_fp16"] for each in group]
            inner = state_dict["optimizer_state_dict"] | {MASTERS_KEY: masters}
        else:
            raise ValueError(
                "dropcast.amp: this is not the state of an FP16_Optimizer. Load a plain "
                "optimizer's state into its `.optimizer`"
            )
        self.optimizer.load_state_dict(inner)
        self.loss_scaler._loss_scale, self.loss_scaler._unskipped = _saved_scale(state_dict)
        self.dynamic_loss_scale = self.loss_scaler.dynamic = state_dict["dynamic_loss_scale"]
