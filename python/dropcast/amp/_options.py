"""What each optimization level means, and the checks on `initialize`'s arguments."""

import math
from dataclasses import dataclass, replace
from typing import Any

import torch

SHORT = (torch.float16, torch.bfloat16)


class OptionError(ValueError, RuntimeError):
    """Scripts catch apex's RuntimeError."""


@dataclass(frozen=True)
class Properties:
    opt_level: str
    cast_model_type: torch.dtype | None = None
    patch_torch_functions: bool = False
    keep_batchnorm_fp32: bool | None = None
    master_weights: bool = False
    loss_scale: float | str = 1.0
    enabled: bool = True


LEVELS = {
    "O0": Properties("O0", torch.float32),
    "O1": Properties("O1", patch_torch_functions=True, loss_scale="dynamic"),
    "O2": Properties(
        "O2", torch.float16, keep_batchnorm_fp32=True, master_weights=True, loss_scale="dynamic"
    ),
    "O3": Properties("O3", torch.float16, keep_batchnorm_fp32=False),
}


def rejection(name: str, value: object, valid: str) -> OptionError:
    return OptionError(f"dropcast.amp: {name}={value!r} is not valid. Use {valid}")


def flag(name: str, value: object) -> bool:
    words = {"true": True, "1": True, "false": False, "0": False}
    if (word := str(value).strip().lower()) not in words:
        raise rejection(name, value, "True or False")
    return words[word]


def positive(name: str, value: Any, valid: str = "a positive number") -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise rejection(name, value, valid) from None
    if not 0 < number < math.inf:
        raise rejection(name, value, valid)
    return number


def loss_scale(name: str, value: object) -> float | str:
    if isinstance(value, str) and value.strip().lower() == "dynamic":
        return "dynamic"
    return positive(name, value, '"dynamic" or a positive number')


def floating_dtype(name: str, value: object) -> torch.dtype:
    if not isinstance(value, torch.dtype) or not value.is_floating_point:
        raise rejection(name, value, "a floating dtype, such as torch.float16")
    return value


_PARSERS = {
    "cast_model_type": lambda name, value: None if value is False else floating_dtype(name, value),
    "patch_torch_functions": flag,
    "keep_batchnorm_fp32": flag,
    "master_weights": flag,
    "loss_scale": loss_scale,
}


def properties_for(opt_level: object, **overrides: object) -> Properties:
    level = str(opt_level).strip().upper()
    if level not in LEVELS:
        meant = "O" + level[1:]
        if level.startswith("0") and meant in LEVELS:
            raise rejection("opt_level", opt_level, f'"{meant}", with the letter O and not a zero')
        raise rejection("opt_level", opt_level, '"O0", "O1", "O2" or "O3"')
    given: dict[str, Any] = {
        name: _PARSERS[name](name, value) for name, value in overrides.items() if value is not None
    }
    return replace(LEVELS[level], **given)
