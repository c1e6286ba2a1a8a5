"""Layers' results stay usable after dropcast is switched off, and nothing else changes."""

from concurrent.futures import ThreadPoolExecutor

import dropcast
import numpy as np
import pytest
import torch
from support import BF16, enabled, error, stored_short
from torch import nn


@pytest.fixture(params=[enabled, lambda device: dropcast.autocast(BF16, device)], ids=["on", "in"])
def outlived(request, device):
    """Some values, and a layer's result that holds them."""
    values = torch.randn(4, 8, device=device).bfloat16().float().requires_grad_()
    with request.param(device):
        result = stored_short(values)
        assert dropcast.stored_as(result) == BF16
    return values, result


def test_it_reaches_numpy(outlived):
    want, got = (each.relu()[1:].T.numpy(force=True) for each in outlived)
    np.testing.assert_array_equal(got, want, strict=True)


def test_it_reaches_the_next_layer_and_passes_its_gradient_on(outlived):
    values, result = outlived
    layer = nn.Linear(8, 8).to(values.device)
    output = layer(result.relu())
    assert torch.equal(output, layer(values.relu()))
    output.sum().backward()
    assert error(values.grad, layer.weight.sum(0) * (values > 0)) < 0.01


def test_a_new_thread_reads_it(outlived):
    values, result = outlived
    with ThreadPoolExecutor(1) as pool:
        assert torch.equal(pool.submit(torch.neg, result).result(), -values)


def test_other_tensors_get_no_help(outlived, device):
    layer = nn.Linear(8, 8).to(device)
    assert not dropcast.is_enabled() and not torch._C._is_any_autocast_enabled()
    with pytest.raises(RuntimeError, match="dtype"):
        layer(outlived[1].bfloat16())


@pytest.mark.parametrize("when", ["pre", "post"])
def test_switching_off_in_a_step_hook_ends_the_step(when, device, dtype):
    layer, x = nn.Linear(16, 16).to(device), torch.ones(2, 16, device=device)
    optimizer = torch.optim.SGD(layer.parameters())
    getattr(optimizer, f"register_step_{when}_hook")(lambda *_: dropcast.disable())
    dropcast.enable(dtype, device)
    optimizer.step()
    with enabled(device, dtype), torch.no_grad():
        assert dropcast.stored_as(layer(x)) == dtype
