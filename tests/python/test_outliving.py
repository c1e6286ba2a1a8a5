"""Lowered tensors stay usable after dropcast is switched off, and nothing else changes."""

import threading

import dropcast
import numpy as np
import pytest
import torch
from support import BF16, FP32, enabled, error, lowered
from torch import nn


@pytest.fixture(params=[enabled, lambda device: dropcast.autocast(BF16, device)], ids=["on", "in"])
def outlived(request, device):
    with request.param(device):
        return lowered(device, 4, 8, requires_grad=True)


def test_it_reaches_numpy(outlived):
    for each in (outlived, outlived.relu()[1:].T):
        assert each.dtype == BF16
        assert each.detach().cpu().numpy().dtype == each.numpy(force=True).dtype == np.float32


def test_it_reaches_the_next_layer_and_gets_its_gradient(outlived):
    layer = nn.Linear(8, 8).to(outlived.device)
    output = layer(outlived.relu())
    assert torch.equal(output, layer(outlived.float().relu()))
    (gradient,) = torch.autograd.grad(output.sum(), outlived)
    assert error(gradient, layer.weight.sum(0) * (outlived > 0)) < 0.01


def test_so_it_does_in_a_new_thread(outlived):
    layer, dtypes = nn.Linear(8, 8).to(outlived.device), []
    thread = threading.Thread(target=lambda: dtypes.append(layer(outlived).dtype))
    thread.start()
    thread.join()
    assert dtypes == [FP32]


def test_other_tensors_get_no_help(outlived):
    layer = nn.Linear(8, 8).to(outlived.device)
    assert not dropcast.is_enabled() and not torch._C._is_any_autocast_enabled()
    with pytest.raises(RuntimeError, match="dtype"):
        layer(torch.ones(2, 8, device=outlived.device, dtype=BF16))


@pytest.mark.parametrize("when", ["pre", "post"])
def test_switching_off_in_a_step_hook_ends_the_step(when, device, dtype):
    layer, x = nn.Linear(8, 8).to(device), torch.ones(2, 8, device=device)
    optimizer = torch.optim.SGD(layer.parameters())
    getattr(optimizer, f"register_step_{when}_hook")(lambda *_: dropcast.disable())
    dropcast.enable(dtype, device)
    optimizer.step()
    with enabled(device, dtype), torch.no_grad():
        assert layer(x).dtype == dtype
