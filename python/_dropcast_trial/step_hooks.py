"""Inside a job that `compare` or `tune` runs: finds its steps, their losses and their outputs."""

import atexit
import functools
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._functorch import pyfunctorch
from torch.optim.optimizer import register_optimizer_step_post_hook

from _dropcast_trial import seeds
from _dropcast_trial.orders import CALL, PASS, UPDATE, Orders
from _dropcast_trial.step_log import StepLog, wait_for_device


def _transforms() -> int:
    return len(pyfunctorch.retrieve_all_functorch_interpreters())


def _is_recorded() -> bool:
    """For later, so that there are no values to read."""
    is_captured = torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()
    is_compiled = torch._guards.CompileContext.try_get() or torch._guards.active_fake_mode()
    return bool(is_captured or is_compiled or torch.jit.is_tracing())


def _leaves_below(roots: list[torch.Tensor]) -> Iterator[torch.Tensor]:
    seen, nodes = set(), [each.grad_fn for each in roots]
    while nodes:
        if (node := nodes.pop()) is None or node in seen:
            continue
        seen.add(node)
        nodes += [each for each, _ in node.next_functions]
        if type(node).__name__ == "AccumulateGrad":
            yield node.variable


class _Training:
    def __init__(self, log: StepLog) -> None:
        self.log = log
        self.optimizer: object = None  # the first to step, since a loop may have several
        self.scale = 1.0  # of the next pass's loss
        self.losses: dict[bool, list[Any]] = {}  # of `backward` under True, and of `grad`

    def run_pass(self, roots: Any, is_backward: bool, run: Callable[[], Any]) -> Any:
        # A reentrant checkpoint starts passes of its own.
        if torch._C._current_graph_task_id() >= 0 or _is_recorded():
            return run()
        roots = roots if isinstance(roots, list | tuple) else [roots]
        with pyfunctorch.temporarily_clear_interpreter_stack():
            tensors = [torch.func.debug_unwrap(each) for each in roots if torch.is_tensor(each)]
            self.log.note_weights(PASS, _leaves_below(tensors))
            losses = [each.detach() / self.scale for each in tensors if each.numel() == 1]
        self.scale = 1.0
        if self.log.has_optimizer:
            self.losses.setdefault(is_backward, []).extend(losses)
        result = run()
        if self.log.wants(PASS):
            with pyfunctorch.temporarily_clear_interpreter_stack():
                self.log.note_step(PASS, loss=sum(map(float, losses)) if losses else None)
        return result

    def note_update(self, optimizer: object, *_: object) -> None:
        self.optimizer, self.log.has_optimizer = self.optimizer or optimizer, True
        if optimizer is self.optimizer and not _is_recorded():
            losses, self.losses = self.losses.get(True) or self.losses.get(False), {}
            if self.log.wants(UPDATE):
                self.log.note_step(UPDATE, loss=sum(map(float, losses)) if losses else None)


_training: list[_Training] = []


def note_loss_scale(scale: float) -> None:
    for each in _training:
        each.scale = scale


def _replace(owner: object, name: str, stand_in: Callable[..., Any]) -> None:
    """`stand_in` gets the original first. Code that torch.compile traces goes round it."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def call(*args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling():
            return original(*args, **kwargs)
        return stand_in(original, *args, **kwargs)

    setattr(owner, name, call)


def _follow_training(log: StepLog) -> None:
    _training.append(training := _Training(log))

    def backward(original: Any, tensors: Any, *args: Any, **kwargs: Any) -> Any:
        return training.run_pass(tensors, True, lambda: original(tensors, *args, **kwargs))

    def grad(original: Any, outputs: Any, *args: Any, **kwargs: Any) -> Any:
        run = functools.partial(original, outputs, *args, **kwargs)
        # A gradient that is differentiated again is a part of the loss. torch.func's all can be.
        is_step = _transforms() == 1 if _transforms() else not kwargs.get("create_graph")
        return training.run_pass(outputs, False, run) if is_step else run()

    def make_optimizer(original: Any, /, *args: Any, **kwargs: Any) -> None:
        log.has_optimizer = True
        original(*args, **kwargs)

    def scale(original: Any, scaler: Any, outputs: Any) -> Any:
        scaled = original(scaler, outputs)
        training.scale = 1.0 if _is_recorded() else scaler.get_scale()
        return scaled

    _replace(torch.autograd, "backward", backward)
    _replace(torch.autograd, "grad", grad)
    _replace(torch.optim.Optimizer, "__init__", make_optimizer)
    _replace(torch.amp.GradScaler, "scale", scale)
    register_optimizer_step_post_hook(training.note_update)


def _follow_calls(log: StepLog) -> None:
    thread = threading.local()

    def is_recording() -> bool:
        return log.orders.compares_outputs and not log.has_optimizer and log.is_speaker()

    def time_and_record(run: Callable[[], Any], model: Any, arguments: object) -> Any:
        inputs = log.outputs.inputs_of(model, arguments) if is_recording() else None
        wait_for_device()
        start = time.perf_counter()
        result = run()
        wait_for_device()
        seconds = time.perf_counter() - start
        if inputs:
            log.outputs.add(inputs, result)
        log.note_step(CALL, seconds=seconds)
        return result

    def call(original: Any, module: Any, /, *args: Any, **kwargs: Any) -> Any:
        # Losses and transforms are modules too, but have no weights.
        if vars(thread) or next(module.parameters(), None) is None:
            return original(module, *args, **kwargs)
        run = functools.partial(original, module, *args, **kwargs)
        thread.is_in_model = True
        try:
            if _transforms() or _is_recorded() or torch._C._current_graph_task_id() >= 0:
                return run()
            log.note_weights(CALL, module.parameters())
            log.end_if_done()
            is_extra = (
                log.kind == CALL and is_recording() and log.outputs.wants_more(log.orders.steps)
            )
            is_wanted = is_extra or log.wants(CALL)
            return time_and_record(run, module, (args, kwargs)) if is_wanted else run()
        finally:
            del thread.is_in_model

    _replace(torch.nn.Module, "__call__", call)


def _follow_tools(log: StepLog) -> None:
    def enter(original: Any, scope: Any) -> Any:
        result = original(scope)
        if torch.is_autocast_enabled(scope.device) and scope.fast_dtype.itemsize < 4:
            log.note_use_of("autocast")
        return result

    def make_profiler(original: Any, /, *args: Any, **kwargs: Any) -> None:
        log.note_use_of("profiler")
        original(*args, **kwargs)

    _replace(torch.autocast, "__enter__", enter)
    _replace(torch.autograd.profiler.profile, "__init__", make_profiler)


def start(orders: Orders) -> None:
    log = StepLog(orders)
    _follow_training(log)
    _follow_calls(log)
    if orders.kind is None:
        _follow_tools(log)
    atexit.register(log.finish)
    seeds.start(orders.seed)
