"""The part of `compare` and `tune` that runs inside the job: it finds and logs the job's steps.

Every `import torch` calls it through the `torch.backends` entry point, so outside a trial it only
looks at one variable. It never imports the dropcast package, which raises beside the wrong torch,
and it switches nothing on.
"""

import functools

from _dropcast_trial import orders


@functools.cache
def on_torch_import() -> None:
    if given := orders.given():
        from _dropcast_trial import step_hooks

        step_hooks.start(given)
