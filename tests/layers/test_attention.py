"""Attention reaches PyTorch's fused kernels, and keeps what plain products gave the job."""

from contextlib import nullcontext

import dropcast
import pytest
import torch
import torch.nn.functional as F
from layer_support import node_of
from support import assert_agrees, both_outputs, both_ways, enabled, error, stored_short
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.usefixtures("unguarded")


def across(tensor):
    return tensor.mT.contiguous().mT


CALLS = {
    "transposed bias": lambda q, k, v, bias, **rest: F.scaled_dot_product_attention(
        q, k, v, across(bias), **rest
    ),
    "channels first": lambda q, k, v, bias, **rest: F.scaled_dot_product_attention(
        across(q), across(k), across(v), is_causal=True, **rest
    ),
    "no batch": lambda q, k, v, bias, **rest: F.scaled_dot_product_attention(
        q[0], k[0], v[0], bias[0].detach() > -1, scale=0.2, **rest
    ),
    "shared keys": lambda q, k, v, bias, **rest: F.scaled_dot_product_attention(
        q, k[:, :2], v[:, :2], enable_gqa=True, **rest
    ),
}
# CUDA fuses these only in 16 bits.
CUDA_CALLS = {
    "odd heads": lambda q, k, v, bias, **rest: F.scaled_dot_product_attention(
        q[..., :6], k[..., :6], v[..., :6], **rest
    ),
    "flash or plain products": sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.MATH])(
        lambda q, k, v, bias: F.scaled_dot_product_attention(q, k, v)
    ),
}


def inputs(device):
    shapes = [(2, 4, 24, 16)] * 3 + [(1, 4, 24, 24)]
    return [torch.randn(shape, device=device, requires_grad=True) for shape in shapes]


def slopes(result, tensors, seed, **options):
    return torch.autograd.grad(result, tensors, seed, materialize_grads=True, **options)


@pytest.mark.parametrize("name", ["transposed bias", "channels first", "no batch"])
def test_a_fused_kernel_runs_and_the_result_is_contiguous_and_writable(name, device):
    def program():
        q, k, v, bias = inputs(device)
        with torch.profiler.profile() as profile:
            result = CALLS[name](q, k, v, bias if device == "cuda" else bias.detach())
        is_plain = any("attention_math" in event.name for event in profile.events())
        assert result.is_contiguous() and not (is_plain and dropcast.is_enabled())
        result = result.mul_(2) if dropcast.is_enabled() else result * 2
        return result, *slopes(result, [q, k, v, bias], torch.randn(result.shape, device=device))

    assert_agrees(program, device)


def plain_in_fp32():
    """The CPU, unlike CUDA, fuses shared keys in fp32 too."""
    return nullcontext() if dropcast.is_enabled() else sdpa_kernel(SDPBackend.MATH)


def assert_all_can_be_written(call, device, dtype, outputs):
    def program():
        q, k, v, bias = inputs(device)
        # Plain products save the values only for the others' gradients.
        found = []
        for wanted, written in (([q, k, v], (0, 1, 3)), ([v], (0, 1, 2, 3))):
            given = [
                t if any(t is each for each in wanted) else t.detach() for t in (q, k, v, bias)
            ]
            given = [stored_short(each).clone() for each in given]
            with plain_in_fp32():
                result = call(*given).mul_(2)
            for index in written:
                given[index].zero_()
            found += [result, *slopes(result, wanted, torch.randn(result.shape, device=device))]
        return found

    for want, got in zip(*both_ways(program, device, dtype, outputs), strict=True):
        assert error(got, want) < 0.03


@both_outputs
@pytest.mark.parametrize("name", [*CALLS, "lowered bias"])
def test_the_job_may_write_to_what_plain_products_do_not_save(name, device, dtype, outputs):
    def with_bias(q, k, v, bias):
        return F.scaled_dot_product_attention(q[0], k[0], v[0], bias[0])

    if (name, outputs) == ("shared keys", "lowered"):
        pytest.skip("torch.autocast fuses these too, and saves the job's tensors")
    assert_all_can_be_written(CALLS.get(name, with_bias), device, dtype, outputs)


@pytest.mark.parametrize("name", CUDA_CALLS)
def test_what_only_16_bits_fuse_can_be_written_and_differentiated_twice(name, gpu, dtype):
    def second_derivatives():
        tensors = inputs(gpu)
        loss = CUDA_CALLS[name](*tensors).sin().sum()
        first = slopes(loss, tensors[:3], None, create_graph=True)
        return slopes(sum(each.square().sum() for each in first), tensors[:3], None)

    assert_all_can_be_written(CUDA_CALLS[name], gpu, dtype, "fp32")
    assert_agrees(second_derivatives, gpu, dtype)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("checkpointed", [False, True])
def test_second_derivatives(name, checkpointed, device):
    def program():
        tensors = inputs(device)
        call = CALLS[name]
        with plain_in_fp32():
            result = (
                checkpoint(call, *tensors, use_reentrant=False) if checkpointed else call(*tensors)
            )
            first = slopes(result.sin().sum(), tensors, None, create_graph=True)
            return *first, *slopes(sum(each.square().sum() for each in first), tensors, None)

    assert_agrees(program, device)


@pytest.mark.parametrize("name", CALLS)
def test_a_differentiated_backward_pass_has_the_same_dropout(name, device):
    tensors = inputs(device)
    random_state = getattr(torch, device).get_rng_state if device == "cuda" else torch.get_rng_state
    with enabled(device):
        result = CALLS[name](*tensors, dropout_p=0.4)
        seed = torch.randn(result.shape, device=device)
        want, before = slopes(result, tensors, seed, retain_graph=True), random_state()
        got = slopes(result, tensors, seed, create_graph=True)
        assert torch.equal(random_state(), before)
        got[0].square().sum().backward()
    assert max(map(error, got, want)) < 0.02 and tensors[1].grad.any()


def test_a_job_that_asks_for_plain_products_gets_them(casting):
    with sdpa_kernel(SDPBackend.MATH), torch.profiler.profile() as profile:
        CALLS["channels first"](*inputs(casting))
    assert any("attention_math" in event.name for event in profile.events())


def cudnn_attends(*shape, device):
    q = torch.randn(shape, device=device, dtype=torch.bfloat16, requires_grad=True)
    x = F.linear(q.float(), torch.eye(shape[-1], device=device)) if dropcast.is_enabled() else q
    return "Cudnn" in node_of(F.scaled_dot_product_attention(x, x, x))


def test_only_large_attention_goes_to_cudnn(gpu):
    small, large = (2, 4, 64, 64), (4, 8, 1024, 64)
    if not cudnn_attends(*small, device=gpu):
        pytest.skip("PyTorch does not prefer cuDNN's attention on this GPU")
    with enabled(gpu):
        assert cudnn_attends(*large, device=gpu) and not cudnn_attends(*small, device=gpu)
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            assert cudnn_attends(*small, device=gpu)
    assert cudnn_attends(*small, device=gpu)
