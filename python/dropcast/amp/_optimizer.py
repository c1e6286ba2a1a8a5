"""Teaches any optimizer to work with scaled gradients, master weights and skipped steps."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from types import MethodType
from typing import Any

import torch
from _dropcast_autoload import own_operators
from _dropcast_trial import step_hooks
from torch import Tensor

from dropcast.amp._masters import Masters, parameters_of
from dropcast.amp._scaler import LossScaler

# In the optimizer's state dict, where PyTorch and apex both ignore it.
MASTERS_KEY = "master_weights"


class _OverflowInClosure(Exception):
    pass


class Managed:
    def __init__(self, optimizer: Any) -> None:
        self.optimizer = optimizer
        self.masters = Masters(optimizer)
        self.keeps_masters = False
        self.overflowed = False
        # While the gradients are scaled: by whom, and by how much.
        self.pending: tuple[LossScaler, float] | None = None
        self._masters_have_gradients = False
        for name in ("step", "zero_grad", "state_dict", "load_state_dict"):
            if hasattr(optimizer, name):
                self._wrap(name, getattr(self, f"_{name}"))

    def _wrap(self, name: str, around: Callable[..., Any]) -> None:
        original = getattr(self.optimizer, name)

        # A bound method with the original's attributes, as learning-rate schedulers demand.
        @functools.wraps(getattr(original, "__func__", original))
        def method(_optimizer: Any, *args: Any, **kwargs: Any) -> Any:
            return around(original, *args, **kwargs)

        setattr(self.optimizer, name, MethodType(method, self.optimizer))

    def prepare(self) -> None:
        """Catches up with added parameter groups and with writes to the model."""
        if self.keeps_masters:
            self.masters.adopt()
            self.masters.read_from_model()

    def sources(self) -> dict[Tensor, Tensor]:
        """For each parameter that is stepped, the one on which autograd leaves its gradient."""
        return {p: self.masters.model_of.get(p, p) for p in parameters_of(self.optimizer)}

    def begin_backward(self) -> None:
        if self.keeps_masters:
            self.masters.adopt()
        for master, parameter in self.masters.model_of.items():
            if parameter.grad is None:  # the job has called the model's zero_grad
                master.grad = None
            parameter.grad = None
        self._masters_have_gradients = True

    def _forget_master_gradients(self) -> None:
        self._masters_have_gradients = False
        for master in self.masters.model_of:
            master.grad = None

    def _finish_gradients(self) -> None:
        if self.pending:
            unscale([self], self.pending[0])
        elif not self._masters_have_gradients:  # after a backward pass outside scale_loss
            self.masters.take_gradients()

    def _step(self, step: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        closure = args[0] if args else kwargs.get("closure")
        self.prepare()
        try:
            if callable(closure):
                kwargs.pop("closure", None)
                return self._step_with_closure(lambda c: step(c, *args[1:], **kwargs), closure)
            self._finish_gradients()
            if self.overflowed:
                self.optimizer._opt_called = True  # or a scheduler warns that it came first
                return None
            with self._in_fp32():
                return step(*args, **kwargs)
        finally:
            self.overflowed = False
            self.masters.write_to_model()
            self._forget_master_gradients()

    def _step_with_closure(self, step: Callable[[Any], Any], closure: Callable[[], Any]) -> Any:
        def evaluate() -> Any:
            self.masters.write_to_model()
            loss = closure()
            self._finish_gradients()
            if self.overflowed:
                raise _OverflowInClosure(loss)
            return loss

        if not self.keeps_masters and self._holds_short_parameters():
            loss = torch.enable_grad()(closure)()
            self._finish_gradients()
            with self._in_fp32():
                return loss if self.overflowed else step(lambda: loss)
        try:
            return step(evaluate)
        except _OverflowInClosure as overflow:
            return overflow.args[0]

    def _holds_short_parameters(self) -> bool:
        return any(each.element_size() == 2 for each in parameters_of(self.optimizer))

    def _in_fp32(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext() if self.keeps_masters else self.masters.borrowed()

    def _zero_grad(self, zero_grad: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        zero_grad(*args, **kwargs)
        self.pending = None
        self._forget_master_gradients()
        for parameter in self.masters.model_of.values():
            parameter.grad = None

    def _state_dict(self, state_dict: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        self.prepare()
        masters = [each.detach() for each in self.masters.in_order()]
        return state_dict(*args, **kwargs) | ({MASTERS_KEY: masters} if masters else {})

    def _load_state_dict(self, load: Callable[..., Any], state_dict: dict[str, Any]) -> None:
        self.prepare()
        with self._in_fp32():  # PyTorch casts the state to its parameter's dtype
            load({key: value for key, value in state_dict.items() if key != MASTERS_KEY})
        self.masters.load(state_dict.get(MASTERS_KEY, []))


def manage(optimizer: Any, keeps_masters: bool = False) -> Managed:
    # Not getattr: a wrapper around an optimizer may pass unknown names on to it.
    managed: Managed | None = vars(optimizer).get("_dropcast_managed")
    if managed is None:
        managed = optimizer._dropcast_managed = Managed(optimizer)
    if keeps_masters:
        managed.keeps_masters = True
        managed.masters.adopt()
    return managed


@torch.no_grad()
def _scale_existing_gradients(optimizers: Sequence[Managed], scaler: LossScaler) -> None:
    """New gradients are added to them in place, so DDP reduces the sum, as it does in fp32."""
    scale = scaler.loss_scale()
    seen: set[Tensor] = set()
    for managed in optimizers:
        if managed.pending is None:
            managed.begin_backward()
        factor = scale / (managed.pending[1] if managed.pending else 1)
        managed.pending = (scaler, scale)
        holders = {p for p in managed.sources().values() if p.grad is not None} - seen
        seen |= holders
        if holders and factor != 1:
            torch._foreach_mul_([each.grad for each in holders], factor)


@torch.no_grad()
def unscale(optimizers: Sequence[Managed], scaler: LossScaler, updates_scale: bool = True) -> None:
    sources = {p: s for m in optimizers for p, s in m.sources().items() if s.grad is not None}
    scale = next((m.pending[1] for m in optimizers if m.pending), 1.0)
    gradients, overflowed = torch.ops.dropcast.unscale(
        [source.grad for source in sources.values()], list(sources), scale
    )
    for (parameter, source), gradient in zip(sources.items(), gradients, strict=True):
        if overflowed:  # zeros are harmless to clipping, and to later passes before the step
            gradient.zero_()
        if parameter is source or parameter.grad is None:
            parameter.grad = gradient
        else:
            parameter.grad += gradient
    for managed in optimizers:
        managed.pending = None
        managed.overflowed |= overflowed
    if updates_scale or overflowed:
        scaler.update_scale(overflowed)


@contextlib.contextmanager
def scaled_backward(
    loss: Tensor,
    optimizers: Sequence[Managed],
    scaler: LossScaler,
    delay_unscale: bool = False,
    updates_scale: bool = True,
) -> Iterator[Tensor]:
    scaled = loss.float() * scaler.loss_scale()
    own_operators.notify("note_scaled_by_job", scaled)
    step_hooks.note_loss_scale(scaler.loss_scale())
    _scale_existing_gradients(optimizers, scaler)
    try:
        yield scaled
    finally:
        if not delay_unscale:
            unscale(optimizers, scaler, updates_scale)
