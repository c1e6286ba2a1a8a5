"""Runs at the end of every `import torch`, through the `torch.backends` entry point.

It switches dropcast on if DROPCAST is set, and patches PyTorch's Python code. It stands apart from
the dropcast package, whose import raises beside the wrong torch, since this must never fail a job.
"""

import functools
import os
import sys

from _dropcast_autoload import library, own_operators, patches
from _dropcast_autoload.backend import follow_backend


@functools.cache
def prepare_torch() -> None:
    patches.apply()
    own_operators.call("note_torch_imported")
    follow_backend()


def on_torch_import() -> None:
    if os.environ.get("DROPCAST", "").strip():
        try:
            library.obey_environment()
        except (ImportError, OSError) as error:
            cause = str(error).removeprefix("dropcast: ")
            print(f"dropcast: not casting: {cause}", file=sys.stderr)
    if "dropcast" in sys.modules:
        library.watch_addresses()
    prepare_torch()
