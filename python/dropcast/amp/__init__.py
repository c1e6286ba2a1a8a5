"""The interface of the removed `apex.amp`, on dropcast's backend."""

from dropcast.amp._frontend import (
    initialize,
    load_state_dict,
    master_params,
    scale_loss,
    state_dict,
)
from dropcast.amp._functions import (
    disable_casts,
    float_function,
    half_function,
    promote_function,
    register_float_function,
    register_half_function,
    register_promote_function,
)
from dropcast.amp._handle import init
from dropcast.amp._state import state as _amp_state  # noqa: F401  (scripts log its loss scales)

__all__ = [
    "disable_casts",
    "float_function",
    "half_function",
    "init",
    "initialize",
    "load_state_dict",
    "master_params",
    "promote_function",
    "register_float_function",
    "register_half_function",
    "register_promote_function",
    "scale_loss",
    "state_dict",
]
