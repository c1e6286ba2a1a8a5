"""A linear layer in FP8: its numbers, its copies, and the stacks around it."""

import copy
import math

import dropcast
import pytest
import torch
import torch.nn.functional as F
from dropcast import stored_as
from fp8_support import FP8_ERROR, fp8_flops, ruled
from fusion import assert_unseen
from support import BF16, FP32, TINY, both_outputs, both_ways, enabled, error, gradients, is_rounded
from torch import nn
from torch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.usefixtures("needs_fp8")


def rounded(tensor, dtype):
    room = torch.finfo(dtype).max / tensor.abs().max().item()
    factor = room if isinstance(tensor, nn.Parameter) else 2 ** math.floor(math.log2(room))
    return (tensor * factor).to(dtype).float() / factor


def mlp(device):
    return nn.Sequential(nn.Linear(32, 64), nn.GELU(), nn.Linear(64, 48)).to(device)


FORMS = {
    "linear": lambda x, w, b: F.linear(x, w, b),
    "addmm": lambda x, w, b: torch.addmm(b, x.flatten(0, 1), w.T).view(3, 7, -1),
    "matmul": lambda x, w, b: x @ w.T + b,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("by_columns", [False, True])
@pytest.mark.parametrize("size", [TINY, 1e10])
def test_the_three_products_take_rounded_operands(device, form, by_columns, size):
    x = torch.randn(3, 7, 32, device=device).bfloat16().float().requires_grad_()
    values = torch.randn(32, 48, device=device).T
    weight = nn.Parameter(values if by_columns else values.contiguous())
    bias = nn.Parameter(torch.randn(48, device=device))
    seed = (torch.randn(3, 7, 48, device=device) * size).bfloat16().float()
    with ruled(device, "linear=fp8, addmm=fp8, matmul=fp8"):
        y = FORMS[form](x, weight, bias)
        y.backward(seed)
    x8, w8 = (rounded(each, torch.float8_e4m3fn) for each in (x, weight))
    g8 = rounded(seed, torch.float8_e5m2)
    assert y.dtype == FP32 and is_rounded(y) == (form != "matmul")
    assert error(y, F.linear(x8, w8, bias)) < 0.004
    assert error(x.grad, g8 @ w8) < 0.002
    assert error(weight.grad, g8.flatten(0, 1).T @ x8.flatten(0, 1)) < 0.002
    assert error(bias.grad, seed.sum((0, 1))) < 0.004
    assert weight.grad.dtype == FP32 and weight.grad.stride() == weight.stride()


@pytest.mark.parametrize("shape", [(32,), (1, 32), (5, 1, 32), (0, 32)])
def test_any_number_of_rows(device, shape):
    def program():
        model = mlp(device)
        y = model(torch.randn(shape, device=device))
        y.square().sum().backward()
        return y, gradients(model)

    with ruled(device, "linear=fp8"):
        dropcast.disable()
        want, got = both_ways(program, device)
    assert all(error(*pair) < 0.15 for pair in zip(got, want, strict=True))


def test_sizes_that_are_no_multiple_of_16_stay_bf16(device):
    with ruled(device, "linear=fp8"), fp8_flops() as counted:
        for sizes in ((24, 32), (32, 24)):
            y = nn.Linear(*sizes).to(device)(torch.ones(4, sizes[0], device=device))
            assert stored_as(y) == BF16
    assert counted == [0]


def test_wrong_shapes_raise_as_in_fp32(device):
    weight = nn.Parameter(torch.ones(32, 32, device=device))
    with ruled(device, "linear=fp8, mm=fp8"):
        with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
            F.linear(torch.ones(4, 16, device=device), weight)
        with pytest.raises(RuntimeError, match="must be a matrix"):
            torch.mm(torch.ones(2, 4, 32, device=device), weight)


def test_the_jobs_own_nan_stays_in_its_row(device):
    layer, x = nn.Linear(32, 32).to(device), torch.randn(20, 32, device=device)
    x[3, 0], x[5, 1] = torch.nan, torch.inf
    want = layer(x)
    with ruled(device, "linear=fp8"), fp8_flops() as counted:
        got = layer(x)
    assert counted[0] > 0 and torch.equal(got.isfinite(), want.isfinite())
    assert error(got[6:], want[6:]) < FP8_ERROR


@pytest.mark.parametrize("rows", [256, 4099])
@pytest.mark.parametrize("fault", [0, math.inf, math.nan])
def test_the_window_finds_the_same_factors(device, rows, fault, without_onednn):
    def program(rand):
        model, x, seed = mlp(device), rand(rows, 32), rand(rows, 48)
        model[1] = nn.LeakyReLU()  # the last bit of GELU's slope differs from ATen's on the CPU
        x[1, 1], x[-1, -1], seed[2, 2] = fault, -40, fault
        dropcast.set_rules("linear=fp8")
        try:
            y = model(x.requires_grad_() * 2)
        finally:
            dropcast.set_rules(None)
        return y, torch.autograd.grad((y * seed).sum(), x)

    assert_unseen(program, device, "fp8", rtol=0, atol=0)


def test_hooks_meet_no_fp8_and_half_the_bytes(device):
    layer, saved = nn.Linear(256, 256).to(device), []
    x = torch.randn(512, 256, device=device, requires_grad=True).relu()
    hooks = torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t)
    with ruled(device, "linear=fp8"), hooks:
        layer(x).sum().backward()
    assert [each.dtype for each in saved] == [torch.uint8, FP32]
    assert saved[0].nbytes < 1.01 * x.numel() and saved[1].is_set_to(layer.weight)


def test_weights_are_quantised_once_a_step_and_once_in_inference(device):
    model, x = mlp(device), torch.randn(16, 32, device=device)
    optimizer = torch.optim.SGD(model.parameters(), 1)

    def recasts_in(action, times):
        before = dropcast.report()["cache"]["recasts"]
        for _ in range(times):
            action()
        return dropcast.report()["cache"]["recasts"] - before

    def step():
        (model(x) + model(x)).square().mean().backward()
        optimizer.step()

    with ruled(device, "linear=fp8"):
        step()  # its miss also recasts the weights that earlier tests have left
        assert recasts_in(step, 3) == 6
        with torch.no_grad():
            assert recasts_in(lambda: model(x), 5) == 2
            got = model(x)
    assert error(got, model(x)) < 2 * FP8_ERROR


def test_a_backward_pass_outlives_the_cache(device):
    model, x = mlp(device), torch.randn(16, 32, device=device, requires_grad=True)
    with ruled(device, "linear=fp8"):
        want = torch.autograd.grad(model(x).sum(), x)[0]
        loss = model(x).sum()
        dropcast.clear_cache()
        assert torch.equal(torch.autograd.grad(loss, x)[0], want)


@pytest.mark.parametrize("with_grad", [False, True])
def test_layers_share_their_input_until_it_is_written(device, with_grad):
    first, *readers = (nn.Linear(32, 32, bias=False).to(device) for _ in range(4))
    with ruled(device, "linear=fp8"), torch.set_grad_enabled(with_grad):
        h = first(torch.randn(16, 32, device=device))
        want = [each(h.clone()) for each in readers]
        with torch.autograd.profiler.profile() as profile:
            got = [each(h) for each in readers[:2]]
        h.data.neg_()
        got.append(-readers[2](h))
    assert sum(each.name == "dropcast::quantise" for each in profile.function_events) == 1
    assert all(map(torch.equal, got, want))


def test_a_second_derivative(device):
    def program():
        model, x = mlp(device), torch.randn(21, 32, device=device, requires_grad=True)
        slopes = torch.autograd.grad(
            model(x).square().sum(), [x, model[0].weight], create_graph=True
        )
        sum(each.square().sum() for each in slopes).backward()
        return gradients(model)

    with ruled(device, "linear=fp8"):
        dropcast.disable()
        want, got = both_ways(program, device)
    assert 0.01 < error(got, want) < 0.15


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("rules", ["linear=fp8", "class:Outer=fp8"])
def test_a_checkpoint_gives_the_same_gradients(device, reentrant, rules):
    class Outer(nn.Module):
        def forward(self, inner, x, checkpoints):
            return checkpoint(inner, x, use_reentrant=reentrant) if checkpoints else inner(x)

    models = [mlp(device)]
    models.append(copy.deepcopy(models[0]))
    x = torch.randn(20, 32, device=device, requires_grad=True)
    with ruled(device, rules), fp8_flops() as counted:
        for checkpoints, model in enumerate(models):
            Outer()(model, x, checkpoints).square().sum().backward()
    assert counted[0] == 2 * 2 * 20 * 64 * (32 + 48)
    assert torch.equal(*map(gradients, models))


@pytest.mark.parametrize("base_dtype", [FP32, BF16])
def test_adapters_on_a_frozen_base(device, base_dtype):
    base = mlp(device).requires_grad_(False)
    down, up = nn.Linear(32, 8).to(device), nn.Linear(8, 32).to(device)
    x = torch.randn(40, 32, device=device)

    def adapter_gradients():
        loss = base(x + up(down(x))).float().square().sum()
        return torch.autograd.grad(loss, down.weight)[0]

    want = adapter_gradients()
    base.to(base_dtype)
    with ruled(device, "linear=fp8"), fp8_flops() as counted:
        assert error(adapter_gradients(), want) < 0.15
    assert counted[0] == 2 * 40 * 64 * (32 + 48)


def test_generate(device):
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=50, num_attention_heads=2, **sizes)).to(device)
    prompt = torch.randint(3, 50, (2, 5), device=device)
    options = {"max_new_tokens": 4, "output_logits": True, "return_dict_in_generate": True}
    with ruled(device, "linear=fp8"), fp8_flops() as counted:
        made = model.generate(prompt, eos_token_id=None, **options)
    want = model(made.sequences).logits[:, 4:-1]
    assert counted[0] > 0 and error(torch.stack(made.logits, 1), want) < FP8_ERROR


@both_outputs
def test_the_job_sees_bf16_only_if_it_asks(device, outputs):
    model, x = mlp(device), torch.randn(16, 32, device=device)
    want = model(x)
    with ruled(device, f"linear=fp8, outputs={outputs}"), fp8_flops() as counted:
        got = model(x)
        got.sum().backward()
    assert got.dtype == (FP32 if outputs == "fp32" else BF16)
    assert 0.01 < error(got, want) < 2 * FP8_ERROR
    assert counted[0] == 2 * 16 * 64 * (32 + 48) and gradients(model).any()


def test_compiled_code_and_transforms_stay_bf16(device):
    model, x = mlp(device), torch.randn(16, 32, device=device)
    want = model(x)
    with ruled(device, "class:Sequential=fp8"), fp8_flops() as counted:
        compiled = torch.compile(model, backend="aot_eager", fullgraph=True)
        for got in (compiled(x), torch.vmap(model)(x)):
            assert 0.001 < error(got, want) < 0.01
    assert counted == [0]


def test_a_replay_reads_new_inputs_and_weights(gpu):
    model, x = mlp(gpu), torch.randn(20, 32, device=gpu)

    def step():
        return torch.autograd.grad(model(x).square().sum(), model[0].weight)[0]

    with ruled(gpu, "linear=fp8"):
        side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            step()
        torch.cuda.current_stream().wait_stream(side)
        with fp8_flops() as counted, torch.cuda.graph(graph):
            captured = step()
        x.normal_(0, 100)
        model[0].weight.data.mul_(-0.01)
        graph.replay()
        assert counted[0] > 0 and error(captured, step()) < 0.02


def test_a_side_stream_waits_for_the_weights_copy(gpu):
    model, x = mlp(gpu), torch.randn(20, 32, device=gpu)
    side = torch.cuda.Stream()
    with ruled(gpu, "linear=fp8"), torch.no_grad():
        for _ in range(4):  # past the samples, which wait
            want = model(x)
        torch.cuda.synchronize()
        dropcast.clear_cache()
        torch.cuda._sleep(10**8)
        model(x)
        with torch.cuda.stream(side):
            got = model(x)
        torch.cuda.synchronize()
    assert error(got, want) < 0.02


def test_fp16_takes_no_fp8(device):
    with ruled(device, "linear=fp8"), enabled(device, torch.float16), fp8_flops() as counted:
        assert stored_as(mlp(device)(torch.ones(4, 32, device=device))) == torch.float16
    assert counted == [0]
