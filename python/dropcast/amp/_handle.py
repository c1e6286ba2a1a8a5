"""`amp.init` and its handle: apex's interface before `initialize`."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any

from torch import Tensor

from dropcast.amp import _frontend, _options
from dropcast.amp._functions import disable_casts
from dropcast.amp._scaler import LossScaler
from dropcast.amp._state import state


class Handle:
    def __init__(self, properties: _options.Properties, verbose: bool) -> None:
        self._properties, self.verbose = properties, verbose
        _frontend.start(properties, [], [])
        self._add_scaler()

    def _add_scaler(self) -> int:
        state.loss_scalers.append(LossScaler(self._properties.loss_scale, verbose=True))
        return len(state.loss_scalers) - 1

    def is_active(self) -> bool:
        return self._properties.enabled

    scale_loss = staticmethod(_frontend.scale_loss)
    _disable_casts = staticmethod(disable_casts)

    def wrap_optimizer(self, optimizer: Any, num_loss: int = 1) -> Any:
        """Gives it a `scale_loss(loss)` that takes its losses' scales in turn."""
        turns = itertools.cycle([self._add_scaler() for _ in range(num_loss)])

        @contextlib.contextmanager
        def scale_loss(loss: Tensor) -> Iterator[Tensor]:
            with _frontend.scale_loss(loss, optimizer, next(turns)) as scaled:
                yield scaled

        optimizer.scale_loss = scale_loss
        return optimizer


def init(
    enabled: bool = True,
    loss_scale: float | str = "dynamic",
    enable_caching: bool = True,
    verbose: bool = False,
    allow_banned: bool = False,
) -> Handle:
    """Casts as O1 does. Caching is always safe here, and no function is banned."""
    properties = _options.properties_for("O1", loss_scale=loss_scale)
    is_on = _options.flag("enabled", enabled)
    return Handle(
        dataclasses.replace(properties, enabled=is_on, patch_torch_functions=is_on), verbose
    )
