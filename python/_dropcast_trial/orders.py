"""What `compare` and `tune` ask of a job that they run. Imports no torch."""

import functools
import json
import os
from typing import NamedTuple

VARIABLE = "_DROPCAST_STEP_LOG"  # holds the Orders, as JSON
# A step is an optimizer's; in a job with none, a backward pass; and with neither, a model's call.
KINDS = (CALL, PASS, UPDATE) = ("call", "pass", "update")
PROFILED_STEPS = 3


class Orders(NamedTuple):
    folder: str  # for `log`, `report`, and the first run's outputs
    steps: int | None
    kind: str | None  # of step; None in the first run, which finds it out
    is_plain: bool  # as the job would run without dropcast, whatever it asks of dropcast
    compares_outputs: bool
    seed: int  # 0 leaves the job's own seeds as they are
    profiled_from: int | None  # the count of steps after which they are profiled, and not timed


@functools.cache
def given() -> Orders | None:
    setting = os.environ.get(VARIABLE)
    return Orders(*json.loads(setting)) if setting else None


def is_plain_run() -> bool:
    orders = given()
    return bool(orders and orders.is_plain)
