"""What apex's Adam and LAMB share: two moments for each parameter, always in fp32."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from dropcast.amp._masters import parameters_of
from dropcast.amp._models import widened

_MOMENTS = ("exp_avg", "exp_avg_sq")


def evaluate(closure: Callable[[], Any] | None) -> Any:
    with torch.enable_grad():
        return closure() if closure else None


class Fp32Moments(torch.optim.Optimizer):
    def __init__(
        self,
        params: Iterable[Any],
        defaults: dict[str, Any],
        adam_w_mode: bool,
        set_grad_none: bool,
    ) -> None:
        super().__init__(params, defaults)
        self.adam_w_mode, self.set_grad_none = adam_w_mode, set_grad_none

    def __getstate__(self) -> dict[str, Any]:
        own = {"adam_w_mode": self.adam_w_mode, "set_grad_none": self.set_grad_none}
        return {**super().__getstate__(), **own}

    def zero_grad(self, set_to_none: bool | None = None) -> None:
        super().zero_grad(self.set_grad_none if set_to_none is None else set_to_none)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        # PyTorch has just rounded the moments to their parameters' dtypes.
        indices = [index for group in state_dict["param_groups"] for index in group["params"]]
        for index, parameter in zip(indices, parameters_of(self), strict=True):
            for name, value in state_dict["state"].get(index, {}).items():
                if name in _MOMENTS:
                    self.state[parameter][name] = widened(value).to(parameter.device, copy=True)

    def moments_of(self, parameter: Tensor) -> list[Tensor]:
        state = self.state[parameter]
        for name in _MOMENTS:
            if name not in state:
                state[name] = torch.zeros_like(widened(parameter))
        return [state[name] for name in _MOMENTS]
