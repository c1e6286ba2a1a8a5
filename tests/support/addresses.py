"""Takes a tensor's memory in the ways that PyTorch's own libraries do."""

import types

from support import raw_writer


def as_if_in(module, function):
    code = function.__code__.replace()  # dropcast remembers each code object's module
    return types.FunctionType(code, function.__globals__ | {"__name__": module})


# These take memory as Triton and FSDP do, which does not expose it.
passing_writer = as_if_in("triton.runtime", raw_writer)
storage_of = as_if_in("torch.distributed.fsdp", lambda tensor: tensor.untyped_storage())
