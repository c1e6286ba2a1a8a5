"""How far a workload's outputs and weight gradients are from those of exact fp32."""

import contextlib
import math
from collections.abc import Iterator

import torch
from harness.modes import switched_to
from torch import Tensor, nn
from workloads import steps
from workloads.first_ten import Workload


@contextlib.contextmanager
def without_dropout(model: nn.Module) -> Iterator[None]:
    """Each dtype draws other masks. Batch norm and cuDNN's RNNs stay in training mode."""
    was_training = model.training
    rates = {rnn: rnn.dropout for rnn in model.modules() if isinstance(rnn, nn.RNNBase)}
    for module in model.modules():
        module.training &= isinstance(module, (nn.BatchNorm2d, nn.BatchNorm3d, nn.RNNBase))
    for rnn in rates:
        rnn.dropout = 0.0
    yield
    model.train(was_training)
    for rnn, rate in rates.items():
        rnn.dropout = rate


def outputs_and_gradients(workload: Workload, mode: str) -> tuple[list[Tensor], list[Tensor]]:
    """The outputs are the model's, not the loss: one number's error is a matter of luck."""
    model, outputs = workload.model, []

    def keep(_module: nn.Module, _inputs: object, output: object) -> None:
        if isinstance(output, dict):
            output = output["logits" if "logits" in output else "out"]
        outputs.append(output.detach())

    with model.register_forward_hook(keep), without_dropout(model), switched_to(mode):
        result = steps.forward(workload, mode)
        del outputs[1:]  # a sampler's later calls may be given other tokens
        if not result.requires_grad:
            return outputs, []
        return outputs, list(torch.autograd.grad(result, steps.trainable(workload)))


def relative_error(got: list[Tensor], want: list[Tensor]) -> float:
    wrong = math.hypot(*(float(torch.dist(a.float(), b)) for a, b in zip(got, want, strict=True)))
    size = math.hypot(*(float(each.norm()) for each in want))
    return wrong / size if size else math.nan


def measure(workload: Workload, modes: list[str]) -> dict[str, dict[str, float]]:
    """Train for a step first, since a head that starts at zero would hide every error."""
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        exact = outputs_and_gradients(workload, "fp32")

    def errors_of(mode: str) -> dict[str, float]:
        kinds = ("output_error", "gradient_error")
        results = zip(kinds, outputs_and_gradients(workload, mode), exact, strict=True)
        return {kind: relative_error(got, want) for kind, got, want in results if want}

    return {mode: errors_of(mode) for mode in modes}
