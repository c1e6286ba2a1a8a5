"""fp32 copies that stand in for 16-bit parameters inside an optimizer."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from dropcast.amp._options import SHORT


def parameters_of(optimizer: Any) -> list[Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


class Masters:
    def __init__(self, optimizer: Any) -> None:
        self._optimizer = optimizer
        self.model_of: dict[Tensor, Tensor] = {}  # by master
        self._versions: dict[Tensor, int] = {}  # of the model's parameters, when last in step

    def _swap(self, replacements: dict[Tensor, Tensor]) -> None:
        for group in self._optimizer.param_groups:
            group["params"][:] = [replacements.get(each, each) for each in group["params"]]
        state = getattr(self._optimizer, "state", {})
        for old, new in replacements.items():
            if old in state:
                state[new] = state.pop(old)

    def adopt(self) -> None:
        """Gives a master to each 16-bit parameter that the optimizer holds."""
        new = {
            parameter: parameter.detach().float().requires_grad_(parameter.requires_grad)
            for parameter in parameters_of(self._optimizer)
            if parameter.dtype in SHORT
        }
        if new:
            self._swap(new)
            self.model_of |= {master: parameter for parameter, master in new.items()}

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        """Masters for one call. Adam's state and epsilon do not fit 16 bits."""
        self.adopt()
        try:
            self.take_gradients()
            yield
            self.write_to_model()
        finally:
            self._swap(self.model_of)
            self.model_of, self._versions = {}, {}

    def take_gradients(self) -> None:
        for master, parameter in self.model_of.items():
            master.grad = None if parameter.grad is None else parameter.grad.float()

    @torch.no_grad()
    def read_from_model(self) -> None:
        """Follows a loaded checkpoint or a broadcast, but keeps the digits of what is unchanged."""
        for master, parameter in self.model_of.items():
            if self._versions.get(parameter) != parameter._version:
                master.copy_(master.where(master.to(parameter.dtype) == parameter, parameter))

    @torch.no_grad()
    def write_to_model(self) -> None:
        if self.model_of:
            torch._foreach_copy_(list(self.model_of.values()), list(self.model_of))
            self._versions = {each: each._version for each in self.model_of.values()}

    def in_order(self) -> list[Tensor]:
        return [each for each in parameters_of(self._optimizer) if each in self.model_of]

    @torch.no_grad()
    def load(self, values: list[Tensor]) -> None:
        masters = self.in_order()
        # A checkpoint from another level has other masters, and the model's weights then serve.
        if [each.shape for each in masters] == [each.shape for each in values]:
            for master, value in zip(masters, values, strict=True):
                master.copy_(value)
        self._versions = {}
