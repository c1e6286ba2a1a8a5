"""`apex.optimizers`, mostly over PyTorch's own Adam and SGD."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

from dropcast.amp._fp16_optimizer import FP16_Optimizer
from dropcast.amp._fp32_moments import Fp32Moments, evaluate
from dropcast.amp._layerwise import FusedLAMB
from dropcast.amp._models import widened

__all__ = ["FP16_Optimizer", "FusedAdam", "FusedLAMB", "FusedSGD"]

_UNCORRECTED_STEP = 1e9  # after so many steps, the bias corrections are exactly 1


class FusedAdam(Fp32Moments):
    """AdamW, or Adam with `adam_w_mode=False`. Its state has apex's layout, and is always fp32."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        bias_correction: bool = True,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        adam_w_mode: bool = True,
        weight_decay: float = 0.0,
        amsgrad: bool = False,
        set_grad_none: bool = True,
        *,
        max_grad_norm: float = 0.0,
        eps_inside_sqrt: bool = False,
    ) -> None:
        if amsgrad or eps_inside_sqrt:
            name = "amsgrad" if amsgrad else "eps_inside_sqrt"
            raise RuntimeError(f"dropcast's FusedAdam does not support {name}. Leave it False")
        defaults = {"lr": lr, "bias_correction": bias_correction, "betas": betas, "eps": eps}
        defaults |= {"weight_decay": weight_decay, "max_grad_norm": max_grad_norm}
        super().__init__(params, defaults, adam_w_mode, set_grad_none)

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = evaluate(closure)
        for group in self.param_groups:
            parameters = [each for each in group["params"] if each.grad is not None]
            if not parameters:
                continue
            if any(each.grad.is_sparse for each in parameters):
                raise RuntimeError("FusedAdam does not take sparse gradients. Use SparseAdam")
            if group.get("max_grad_norm", 0) > 0:
                torch.nn.utils.clip_grad_norm_(parameters, group["max_grad_norm"])
            # Early releases of apex counted in each parameter's state.
            done = int(group.get("step", self.state[parameters[0]].get("step", 0)))
            by_device = defaultdict(list)
            for parameter in parameters:
                by_device[parameter.device].append(parameter)
            for alike in by_device.values():
                self._update(group, alike, done)
            group["step"] = done + 1
        return loss

    def _update(self, group: dict[str, Any], parameters: list[Tensor], done: int) -> None:
        weights, device = [widened(each) for each in parameters], parameters[0].device
        steps = done if group.get("bias_correction", True) else _UNCORRECTED_STEP
        adam(
            weights,
            [widened(each.grad) for each in parameters],
            *map(list, zip(*map(self.moments_of, parameters), strict=True)),
            [],
            list(torch.full((len(weights),), steps, dtype=torch.float32, device=device).unbind()),
            fused=device.type == "cuda",
            decoupled_weight_decay=bool(self.adam_w_mode),
            amsgrad=False,
            beta1=group["betas"][0],
            beta2=group["betas"][1],
            lr=group["lr"],
            weight_decay=group["weight_decay"],
            eps=group["eps"],
            maximize=False,
        )
        for parameter, weight in zip(parameters, weights, strict=True):
            if weight is not parameter:
                parameter.copy_(weight)


class FusedSGD(torch.optim.SGD):
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        momentum: float = 0.0,
        dampening: float = 0.0,
        weight_decay: float = 0.0,
        nesterov: bool = False,
        wd_after_momentum: bool = False,
        materialize_master_grads: bool = True,
        set_grad_none: bool = False,
    ) -> None:
        super().__init__(params, lr, momentum, dampening, weight_decay, nesterov)
        self.wd_after_momentum, self.set_grad_none = wd_after_momentum, set_grad_none

    def __getstate__(self) -> dict[str, Any]:
        own = {"wd_after_momentum": self.wd_after_momentum, "set_grad_none": self.set_grad_none}
        return {**super().__getstate__(), **own}

    def zero_grad(self, set_to_none: bool | None = None) -> None:
        super().zero_grad(self.set_grad_none if set_to_none is None else set_to_none)

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        if not self.wd_after_momentum:
            return super().step(closure)
        loss, decays = evaluate(closure), [group["weight_decay"] for group in self.param_groups]
        for group in self.param_groups:
            if parameters := [each for each in group["params"] if each.grad is not None]:
                torch._foreach_mul_(parameters, 1 - group["lr"] * group["weight_decay"])
            group["weight_decay"] = 0
        try:
            super().step()
        finally:
            for group, decay in zip(self.param_groups, decays, strict=True):
                group["weight_decay"] = decay
        return loss
