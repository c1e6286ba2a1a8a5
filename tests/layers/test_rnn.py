import warnings

import dropcast
import pytest
import torch
from layer_support import node_of
from support import (
    BF16,
    FP16,
    FP32,
    FP64,
    assert_agrees,
    both_ways,
    enabled,
    error,
    gradients,
    is_rounded,
)
from torch import nn
from torch.nn.utils import parametrizations, prune
from torch.nn.utils.rnn import pack_padded_sequence
from torch.utils._pytree import tree_leaves

pytestmark = [
    pytest.mark.filterwarnings("error:RNN module weights are not part of"),
    pytest.mark.usefixtures("unguarded"),
]

NETWORKS = {
    "lstm": lambda: nn.LSTM(9, 15),
    "deep bidirectional": lambda: nn.LSTM(9, 15, 3, bidirectional=True, batch_first=True),
    "projected": lambda: nn.LSTM(9, 15, 2, proj_size=7, bidirectional=True),
    "projected, no bias": lambda: nn.LSTM(9, 15, 2, proj_size=7, bias=False),
    "gru": lambda: nn.GRU(9, 15, 2, bidirectional=True),
    "gru, no bias": lambda: nn.GRU(9, 15, 2, bias=False),
    "tanh": lambda: nn.RNN(9, 15, 2, batch_first=True),
    "relu": lambda: nn.RNN(9, 15, nonlinearity="relu"),
}


def forward_and_backward(rnn, x, packed=False):
    x = x.detach().requires_grad_()
    output, state = rnn(pack_padded_sequence(x, [5, 4, 4, 2, 1]) if packed else x)
    results = [output.data if packed else output, *tree_leaves(state)]
    sum(result.square().sum() for result in results).backward()
    return [*results, x.grad, gradients(rnn)]


@pytest.mark.parametrize("packed", [False, True], ids=["padded", "packed"])
@pytest.mark.parametrize("name", NETWORKS)
def test_rnns_run_in_bf16(name, packed, device):
    def program():
        rnn = NETWORKS[name]().to(device)
        return forward_and_backward(rnn, torch.randn(5, 5, 9, device=device), packed)

    want, got = both_ways(program, device)
    assert is_rounded(got[0]) and all(each.dtype == FP32 for each in got)
    assert [each.stride() for each in got] == [each.stride() for each in want]
    assert max(map(error, got, want)) < 0.05


@pytest.mark.parametrize("name", NETWORKS)
def test_rnns_run_in_fp16_only_if_the_job_asks_for_16_bits(name, device):
    rnn, x = NETWORKS[name]().to(device), torch.randn(5, 5, 9, device=device)
    want = forward_and_backward(rnn, x)
    for outputs, dtype, tolerance in (("fp32", FP32, 1e-5), ("lowered", FP16, 0.01)):
        rnn.zero_grad()
        with enabled(device, FP16, outputs):
            got = forward_and_backward(rnn, x)
        assert got[0].dtype == dtype and max(map(error, got, want)) < tolerance


@pytest.mark.parametrize("name", NETWORKS)
def test_cudnn_runs_them(name, gpu, dtype):
    with enabled(gpu, dtype):
        output, _ = NETWORKS[name]().to(gpu)(torch.randn(5, 5, 9, device=gpu))
    assert node_of(output).startswith("CudnnRnnBackward")


def test_with_cudnn_switched_off(gpu):
    def program():
        with torch.backends.cudnn.flags(enabled=False):
            return forward_and_backward(nn.LSTM(9, 15, 2).to(gpu), torch.randn(5, 5, 9, device=gpu))

    assert_agrees(program, gpu)


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda rnn: prune.l1_unstructured(rnn, "weight_hh_l0", 0.5),
        lambda rnn: parametrizations.weight_norm(rnn, "weight_ih_l0"),
    ],
    ids=["pruned", "weight-normed"],
)
def test_weights_that_are_computed_at_each_call(rewrite, device):
    def program():
        rnn, x = nn.GRU(9, 15).to(device), torch.randn(5, 5, 9, device=device)
        rewrite(rnn)
        optimizer = torch.optim.SGD(rnn.parameters(), lr=0.02)
        for _ in range(3):
            optimizer.zero_grad()
            with warnings.catch_warnings():
                if not dropcast.is_enabled():
                    warnings.simplefilter("ignore")
                results = forward_and_backward(rnn, x)
            optimizer.step()
        return results

    assert_agrees(program, device, tolerance=0.05)


def test_dropout_applies_in_training_only(casting):
    rnn, x = nn.LSTM(9, 15, 2, dropout=0.5).to(casting), torch.randn(5, 5, 9, device=casting)
    first = forward_and_backward(rnn, x)
    assert first[-1].isfinite().all() and not torch.equal(first[0], rnn(x)[0])
    assert torch.equal(rnn.eval()(x)[0], rnn(x)[0])


def test_cells_in_a_loop(device):
    def program():
        cell, state = nn.LSTMCell(9, 15).to(device), None
        for x in torch.randn(6, 4, 9, device=device):
            state = cell(x, state)
        state[0].square().sum().backward()
        return [*state, gradients(cell)]

    assert_agrees(program, device)


@pytest.mark.parametrize(
    ("weights", "one_weight", "inputs", "result"),
    [
        (FP16, FP16, FP32, FP16),
        (BF16, BF16, FP32, BF16),
        (BF16, BF16, BF16, BF16),
        (FP32, FP16, FP32, FP16),
        (FP16, BF16, FP32, FP32),
        (FP32, FP32, FP16, FP32),
        (FP32, FP32, FP64, FP64),
    ],
)
def test_weights_and_inputs_of_different_dtypes(weights, one_weight, inputs, result, device):
    rnn, x = nn.GRU(9, 15, 2).to(device), torch.randn(5, 5, 9, device=device)
    want = forward_and_backward(rnn, x)
    rnn.zero_grad()
    rnn.to(weights).weight_hh_l0.data = rnn.weight_hh_l0.data.to(one_weight)
    with enabled(device):
        got = forward_and_backward(rnn, x.to(inputs))
    assert got[0].dtype == result
    assert all(p.grad.dtype == p.dtype for p in rnn.parameters())
    assert max(map(error, got, want)) < 0.03


def test_bf16_keeps_gradients_that_fp16_would_lose(device):
    def program():
        rnn = nn.LSTM(9, 15, 2).to(device)
        (rnn(torch.randn(5, 5, 9, device=device))[0].sum() * 2.0**-30).backward()
        return [gradients(rnn)]

    assert_agrees(program, device)


def test_the_flat_buffer_is_built_once_per_update(gpu):
    rnn, x = nn.LSTM(9, 15, 2).to(gpu), torch.randn(1, 5, 9, device=gpu)
    optimizer = torch.optim.SGD(rnn.parameters(), lr=0.1)
    dropcast.enable(BF16, gpu)
    recasts, losses = [], []
    for _ in range(4):
        losses.append(sum(rnn(x)[0].square().sum() for _ in range(10)))
        losses[-1].backward()
        optimizer.step()
        recasts.append(dropcast.report()["cache"]["recasts"])
    # The first miss also recasts any weights that earlier tests left alive.
    assert [count - recasts[0] for count in recasts] == [0, 1, 2, 3]
    assert losses[1] < losses[0]


@pytest.mark.parametrize(
    "options",
    [{}, {"num_layers": 3, "batch_first": True}, {"num_layers": 2, "bias": False}],
    ids=str,
)
@pytest.mark.parametrize("steps", [1, 4])
@pytest.mark.parametrize(("dtype", "outputs"), [(BF16, "fp32"), (FP16, "lowered")], ids=str)
def test_short_sequences_take_the_fused_cell(steps, options, gpu, dtype, outputs):
    def program():
        rnn = nn.LSTM(9, 24, **options).to(gpu)
        shape = (3, steps, 9) if rnn.batch_first else (steps, 3, 9)
        x = torch.randn(shape, device=gpu, requires_grad=True)
        first = torch.randn(2, rnn.num_layers, 3, 24, device=gpu, requires_grad=True)
        output, state = rnn(x, tuple(first))
        results = [output, *rnn(x, state)[1]]
        sum(result.float().sin().sum() for result in results).backward()
        with torch.no_grad():
            results += tree_leaves(rnn(x, state))
        return [*results, x.grad, first.grad, *(p.grad for p in rnn.parameters())]

    before = dropcast.report()["fused_kernel_calls"]
    want, got = both_ways(program, gpu, dtype, outputs)
    assert max(map(error, got, want)) < 2 * torch.finfo(dtype).eps
    assert dropcast.report()["fused_kernel_calls"] > before


def test_so_do_large_layers_with_their_dropout(gpu):
    rnn, x = nn.LSTM(8, 1024, 2, dropout=0.5).to(gpu), torch.randn(6, 128, 8, device=gpu)
    want = rnn.eval()(x)[0]
    with enabled(gpu):
        assert node_of(rnn(x)[0]) == "DropcastLstmBackward"
        assert error(rnn(x)[0], want) < 0.01 < error(rnn.train()(x)[0], want)
