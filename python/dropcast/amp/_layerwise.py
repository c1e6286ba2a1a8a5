"""Optimizers that give each layer a step in proportion to its weights."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from dropcast.amp._fp32_moments import Fp32Moments, evaluate
from dropcast.amp._models import widened


class FusedLAMB(Fp32Moments):
    """You et al., "Large Batch Optimization for Deep Learning" (2020), algorithm 2.

    As in apex, all gradients are first clipped together, and a group with no weight decay takes
    plain Adam steps unless `use_nvlamb` is set.
    """

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        bias_correction: bool = True,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-6,
        weight_decay: float = 0.01,
        amsgrad: bool = False,
        adam_w_mode: bool = True,
        grad_averaging: bool = True,
        set_grad_none: bool = True,
        max_grad_norm: float = 1.0,
        use_nvlamb: bool = False,
    ) -> None:
        if amsgrad:
            raise RuntimeError("FusedLAMB does not support amsgrad. Leave it False")
        defaults = {"lr": lr, "bias_correction": bias_correction, "betas": betas, "eps": eps}
        defaults |= {"weight_decay": weight_decay, "grad_averaging": grad_averaging}
        super().__init__(
            params, defaults | {"max_grad_norm": max_grad_norm}, adam_w_mode, set_grad_none
        )
        self.use_nvlamb = use_nvlamb

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "use_nvlamb": self.use_nvlamb}

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = evaluate(closure)
        stepped = [
            [p for p in group["params"] if p.grad is not None] for group in self.param_groups
        ]
        gradients = [each.grad for parameters in stepped for each in parameters]
        if any(each.is_sparse for each in gradients):
            raise RuntimeError("FusedLAMB does not take sparse gradients. Use SparseAdam")
        size = torch.nn.utils.get_total_norm([widened(each) for each in gradients])
        limit = self.defaults["max_grad_norm"]
        excess = (size / limit).clamp(min=1) if limit > 0 else torch.ones_like(size)
        for group, parameters in zip(self.param_groups, stepped, strict=True):
            group["step"] = group.get("step", 0) + 1
            for parameter in parameters:
                self._update(
                    group, parameter, widened(parameter.grad) / excess.to(parameter.device)
                )
        return loss

    def _update(self, group: dict[str, Any], parameter: Tensor, gradient: Tensor) -> None:
        weight, decay, (beta1, beta2) = widened(parameter), group["weight_decay"], group["betas"]
        mean, mean_square = self.moments_of(parameter)
        if not self.adam_w_mode:
            gradient = gradient + decay * weight
        mean.mul_(beta1).add_(gradient, alpha=1 - beta1 if group["grad_averaging"] else 1)
        mean_square.lerp_(gradient.square(), 1 - beta2)
        if group["bias_correction"]:
            mean = mean / (1 - beta1 ** group["step"])
            mean_square = mean_square / (1 - beta2 ** group["step"])
        direction = mean / (mean_square.sqrt() + group["eps"])
        if self.adam_w_mode:
            direction += decay * weight
        if decay or self.use_nvlamb:
            weight_size, size = weight.norm(), direction.norm()
            direction *= (weight_size / size).where((weight_size > 0) & (size > 0), 1)
        parameter.copy_(weight - group["lr"] * direction)


class LARC:
    """Wraps an optimizer with the local rates of You et al., "Large Batch Training of
    Convolutional Networks" (2017). With `clip` they cap its rate; without, they multiply it.
    """

    def __init__(
        self, optimizer: Any, trust_coefficient: float = 0.02, clip: bool = True, eps: float = 1e-8
    ) -> None:
        self.optim, self.trust_coefficient = optimizer, trust_coefficient
        self.clip, self.eps = clip, eps

    def __getattr__(self, name: str) -> Any:
        if name == "optim" or name.startswith("__"):  # as while it is being unpickled
            raise AttributeError(name)
        return getattr(self.optim, name)

    @property
    def param_groups(self) -> list[dict[str, Any]]:
        return self.optim.param_groups  # type: ignore[no-any-return]

    @param_groups.setter
    def param_groups(self, groups: list[dict[str, Any]]) -> None:
        self.optim.param_groups = groups

    def _rescale_gradient(self, parameter: Tensor, rate: float, decay: float) -> None:
        weight_size, size = widened(parameter).norm(), widened(parameter.grad).norm()
        local = self.trust_coefficient * weight_size / (size + decay * weight_size + self.eps)
        factor = (local / rate).clamp(max=1) if self.clip else local
        # A layer with no weights or no gradient has no local rate, and is left alone.
        has_rate = (weight_size > 0) & (size > 0)
        rescaled = factor * (widened(parameter.grad) + decay * widened(parameter))
        parameter.grad.copy_(rescaled.where(has_rate, parameter.grad))

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = evaluate(closure)
        decaying = [
            (each, each["weight_decay"]) for each in self.param_groups if each.get("weight_decay")
        ]
        for group in self.param_groups:
            for parameter in (each for each in group["params"] if each.grad is not None):
                self._rescale_gradient(parameter, group["lr"], group.get("weight_decay", 0))
        try:
            for group, _ in decaying:
                group["weight_decay"] = 0  # the gradients hold it now
            self.optim.step()
        finally:
            for group, decay in decaying:
                group["weight_decay"] = decay
        return loss
