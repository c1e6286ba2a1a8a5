import contextlib

import dropcast
from support import enabled

FP8_ERROR = 0.05  # of one layer


@contextlib.contextmanager
def ruled(device, rules, dtype="fp8"):
    with enabled(device, dtype):
        dropcast.set_rules(rules)
        try:
            yield
        finally:
            dropcast.set_rules(None)


@contextlib.contextmanager
def fp8_flops():
    """A list, which then holds those of the block."""
    counted, before = [], dropcast.report()["matrix_flops"]["in_fp8"]
    yield counted
    counted.append(dropcast.report()["matrix_flops"]["in_fp8"] - before)
