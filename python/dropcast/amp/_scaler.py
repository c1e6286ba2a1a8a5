"""One loss's scale."""

import math
import os
import sys

_FLOOR = 2.0**-24


def tell(message: str) -> None:
    if os.environ.get("RANK", "0") == "0":
        print(f"dropcast.amp: {message}", file=sys.stderr)


class LossScaler:
    """Its attributes have apex's names, since scripts read and set them."""

    def __init__(
        self,
        loss_scale: float | str,
        init_scale: float = 2.0**16,
        scale_factor: float = 2.0,
        scale_window: int = 2000,
        min_loss_scale: float | None = None,
        max_loss_scale: float = 2.0**24,
        verbose: bool = False,
    ) -> None:
        self.dynamic = loss_scale == "dynamic"
        self._lowest, self._highest = min_loss_scale or _FLOOR, max_loss_scale or math.inf
        self._loss_scale = self._bounded(init_scale) if self.dynamic else float(loss_scale)
        self._unskipped = 0
        self._factor, self._window, self._verbose = scale_factor, scale_window, verbose
        self._has_blamed = False

    def _bounded(self, scale: float) -> float:
        return float(min(max(scale, self._lowest), self._highest))

    def loss_scale(self) -> float:
        return self._loss_scale

    def update_scale(self, overflowed: bool) -> None:
        if overflowed:
            return self._back_off()
        self._unskipped += 1
        if self.dynamic and self._unskipped >= self._window:
            self._loss_scale, self._unskipped = self._bounded(self._loss_scale * self._factor), 0

    def _back_off(self) -> None:
        before, self._unskipped = self._loss_scale, 0
        if self.dynamic:
            self._loss_scale = self._bounded(before / self._factor)
        if self._verbose:
            tell(f"gradient overflow. Skipping the step; the loss scale is {self._loss_scale:g}")
        if not self._has_blamed and (before <= 1 or before == self._loss_scale):
            self._has_blamed = True
            cause = "" if before <= 1 else "the scale is too high, or "
            tell(
                f"gradients are Inf or NaN at a loss scale of {before:g}, and such steps are "
                f"skipped: {cause}the NaN is the job's own. Run at O0 to tell"
            )

    def state_dict(self) -> dict[str, float]:
        return {"loss_scale": self._loss_scale, "unskipped": self._unskipped}
