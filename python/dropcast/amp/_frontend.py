"""`initialize`, `scale_loss` and the state that goes into checkpoints."""

import contextlib
import dataclasses
import re
import warnings
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from _dropcast_trial.orders import is_plain_run
from torch import Tensor, nn

from dropcast import _api
from dropcast.amp import _models, _options
from dropcast.amp._masters import parameters_of
from dropcast.amp._optimizer import manage, scaled_backward
from dropcast.amp._scaler import LossScaler
from dropcast.amp._state import start_casting, start_repairing, state
from dropcast.amp.fp16_utils import FP16_Optimizer


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _optimizers_in(value: Any) -> list[Any]:
    optimizers = [x.optimizer if isinstance(x, FP16_Optimizer) else x for x in _listed(value)]
    for each in optimizers:
        if not hasattr(each, "param_groups"):
            raise TypeError(
                f"dropcast.amp: expected an optimizer or a list of them, not {type(each).__name__}"
            )
    return optimizers


def _models_in(value: Any) -> list[nn.Module]:
    for each in _listed(value) or [value]:
        if not isinstance(each, nn.Module):
            raise TypeError(
                f"dropcast.amp: expected a model or a list of them, not {type(each).__name__}"
            )
    return _listed(value)


def _check_castable(model: nn.Module, dtype: torch.dtype | None) -> None:
    for module in model.modules():
        changes = dtype is not None and any(p.dtype != dtype for p in module.parameters())
        if changes and isinstance(module, nn.parallel.DistributedDataParallel):
            raise _options.OptionError(
                "dropcast.amp: DistributedDataParallel would stop reducing gradients once the "
                "model is cast. Call amp.initialize first, and wrap the model that it returns"
            )


def _cast(model: nn.Module, properties: _options.Properties, outputs: torch.dtype | None) -> None:
    dtype = properties.cast_model_type
    if dtype is not None:
        _models.convert_network(model, dtype, batch_norm=not properties.keep_batchnorm_fp32)
        _models.cast_inputs(model, dtype)
    if dtype in _options.SHORT:
        _models.save_as_fp32(model)
    if dtype in _options.SHORT or outputs is not None:
        _models.cast_outputs(model, outputs)


def start(
    properties: _options.Properties, scalers: list[LossScaler], weights: list[Tensor]
) -> None:
    state.opt_properties, state.loss_scalers = properties, scalers
    if not properties.enabled:
        if _api.is_enabled():
            start_repairing(weights)
    elif properties.cast_model_type in _options.SHORT:
        start_casting(weights, properties.cast_model_type)
    elif properties.patch_torch_functions:
        start_casting(weights)
    else:
        start_repairing(weights)


def initialize(
    models: Any,
    optimizers: Any = None,
    enabled: bool | str = True,
    opt_level: str = "O1",
    cast_model_type: torch.dtype | None = None,
    patch_torch_functions: bool | str | None = None,
    keep_batchnorm_fp32: bool | str | None = None,
    master_weights: bool | str | None = None,
    loss_scale: float | str | None = None,
    cast_model_outputs: torch.dtype | None = None,
    num_losses: int = 1,
    verbosity: int = 1,
    min_loss_scale: float | str | None = None,
    max_loss_scale: float | str | None = 2.0**24,
) -> Any:
    """Sets up models and optimizers in place, and returns them as they were given.

    O0 is fp32. O1 casts by operator. O2 makes the model half, with fp32 batch norm and master
    weights. O3 makes all of it half, and does not scale the loss.
    """
    given = models if optimizers is None else (models, optimizers)
    if enabled is None or not _options.flag("enabled", enabled):
        start(dataclasses.replace(_options.LEVELS["O0"], enabled=False), [], [])
        return given

    properties = _options.properties_for(
        opt_level,
        cast_model_type=cast_model_type,
        patch_torch_functions=patch_torch_functions,
        keep_batchnorm_fp32=keep_batchnorm_fp32,
        master_weights=master_weights,
        loss_scale=loss_scale,
    )
    if is_plain_run():
        properties = _options.LEVELS["O0"]
    if cast_model_outputs is not None:
        _options.floating_dtype("cast_model_outputs", cast_model_outputs)
    if not isinstance(num_losses, int) or num_losses < 1:
        raise _options.rejection("num_losses", num_losses, "a whole number from 1")
    lowest = _options.positive("min_loss_scale", min_loss_scale) if min_loss_scale else None
    highest = _options.positive("max_loss_scale", max_loss_scale or 2.0**24)
    if lowest and lowest > highest:
        raise _options.rejection("min_loss_scale", lowest, f"at most max_loss_scale, {highest}")
    model_list, optimizer_list = _models_in(models), _optimizers_in(optimizers)
    for model in model_list:
        _check_castable(model, properties.cast_model_type)

    scalers = [
        LossScaler(
            properties.loss_scale,
            min_loss_scale=lowest,
            max_loss_scale=highest,
            verbose=bool(verbosity),
        )
        for _ in range(num_losses)
    ]
    start(properties, scalers, [weight for model in model_list for weight in model.parameters()])
    for model in model_list:
        _cast(model, properties, cast_model_outputs)
    for optimizer in optimizer_list:
        manage(optimizer, properties.master_weights)
    return given


def _properties(caller: str) -> _options.Properties:
    if state.opt_properties is None:
        raise RuntimeError(f"dropcast.amp: call amp.initialize before amp.{caller}")
    return state.opt_properties


@contextlib.contextmanager
def scale_loss(
    loss: Tensor,
    optimizers: Any,
    loss_id: int = 0,
    model: nn.Module | None = None,
    delay_unscale: bool = False,
    delay_overflow_check: bool = False,
) -> Iterator[Tensor]:
    """Yields the scaled loss to call `backward` on, and then unscales the optimizers' gradients.

    After an overflow, their next step is skipped. As in apex, `model` is not used.
    """
    properties = _properties("scale_loss")
    if not properties.enabled:
        yield loss
        return
    if not 0 <= loss_id < len(state.loss_scalers):
        count = len(state.loss_scalers)
        raise _options.rejection("loss_id", loss_id, f"less than initialize's num_losses, {count}")
    if properties == _options.LEVELS["O0"]:
        yield loss.float()
        return
    managed = [manage(each, properties.master_weights) for each in _optimizers_in(optimizers)]
    scaler = state.loss_scalers[loss_id]
    with scaled_backward(loss, managed, scaler, delay_unscale, not delay_overflow_check) as scaled:
        yield scaled


def master_params(optimizer: Any) -> Iterator[Tensor]:
    """The parameters that the optimizer steps. Clip their gradients, not the model's."""
    for each in _optimizers_in(optimizer):
        yield from parameters_of(each)


def state_dict(destination: dict[str, Any] | None = None) -> dict[str, Any]:
    _properties("state_dict")
    result = OrderedDict() if destination is None else destination
    for index, scaler in enumerate(state.loss_scalers):
        result[f"loss_scaler{index}"] = scaler.state_dict()
    return result


def _parsed_scaler(key: str, saved: Any) -> tuple[int, float, int]:
    match = re.fullmatch(r"loss_scaler(\d+)", str(key))
    if not match or not isinstance(saved, Mapping) or {"loss_scale", "unskipped"} - saved.keys():
        raise _options.OptionError(
            f"dropcast.amp: {key!r} is not a loss scaler's state. Pass what amp.state_dict() gave"
        )
    scale = _options.positive(f"{key}.loss_scale", saved["loss_scale"])
    return int(match[1]), scale, int(saved["unskipped"])


def load_state_dict(state_dict: Mapping[str, Any]) -> None:
    properties = _properties("load_state_dict")
    entries = [_parsed_scaler(key, saved) for key, saved in state_dict.items()]
    if properties.enabled and len(entries) != len(state.loss_scalers):
        warnings.warn(
            f"dropcast.amp: the checkpoint has {len(entries)} loss scalers, but num_losses is "
            f"{len(state.loss_scalers)}. Those that match are loaded",
            stacklevel=2,
        )
    for index, scale, unskipped in entries:
        if index < len(state.loss_scalers):
            scaler = state.loss_scalers[index]
            scaler._loss_scale, scaler._unskipped = scale, unskipped
