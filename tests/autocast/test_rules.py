"""Which dtype each kind of operator runs in."""

import itertools
import re

import dropcast
import pytest
import torch
import torch.nn.functional as F
from dropcast import _library
from support import (
    BF16,
    FLOATS,
    FP16,
    FP32,
    FP64,
    assert_agrees,
    enabled,
    error,
    is_rounded,
    lowered,
)
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")

LAYERS = {
    "linear": (lambda: nn.Linear(8, 4), (3, 8)),
    "conv1d": (lambda: nn.Conv1d(4, 4, 3), (2, 4, 9)),
    "conv2d_same": (lambda: nn.Conv2d(4, 4, 3, padding="same"), (2, 4, 9, 9)),
    "conv3d": (lambda: nn.Conv3d(2, 4, 3), (2, 2, 5, 5, 5)),
    "conv_transpose2d": (lambda: nn.ConvTranspose2d(4, 4, 3), (2, 4, 5, 5)),
    "gru_cell": (lambda: nn.GRUCell(8, 4), (3, 8)),
    "rnn_cell": (lambda: nn.RNNCell(8, 4), (3, 8)),
}


@pytest.mark.parametrize("name", LAYERS)
def test_layers_are_lowered_and_their_parameters_get_fp32_gradients(name, device, dtype):
    make, shape = LAYERS[name]
    layer, x = make().to(device), torch.randn(shape, device=device)
    want = layer(x)
    want_gradients = torch.autograd.grad(want.square().sum(), list(layer.parameters()))
    with enabled(device, dtype):
        got = layer(x)
        is_unscalable = dtype == FP16 and "cell" in name
        assert (got.dtype, dropcast.stored_as(got)) == (FP32, FP32 if is_unscalable else dtype)
        got.square().sum().backward()
    assert error(got, want) < 0.02
    for parameter, gradient in zip(layer.parameters(), want_gradients, strict=True):
        assert parameter.grad.dtype == FP32
        assert error(parameter.grad, gradient) < 0.03


@pytest.mark.parametrize("own", [FP16, BF16])
def test_a_weight_that_the_job_made_short_decides(own, casting):
    layer = nn.Linear(8, 8).to(casting, own)
    for x in (torch.randn(2, 8, device=casting), lowered(casting, 2, 8)):
        assert layer(x).dtype == own


def test_doubles_are_never_lowered(casting):
    x = torch.full((64, 64), 1 + 2.0**-40, dtype=FP64, device=casting)
    weight = torch.eye(64, device=casting, requires_grad=True)
    for result in (F.linear(x, weight), x @ weight, F.linear(weight, x)):
        assert result.dtype == FP64
        assert torch.equal(result, x)


def promoted(left, right):
    return left if left == right else FP64 if FP64 in (left, right) else FP32


@pytest.mark.parametrize(
    "operator",
    [
        torch.add,
        torch.mm,
        torch.atan2,
        lambda a, b: torch.cat([a, b]),
        lambda a, b: torch.lerp(a, b, 0.3),
        lambda a, b: torch.where(a > 0, a, b),
        lambda a, b: torch.cross(a[:, :3], b[:, :3], dim=1),
        lambda a, b: a.index_copy(0, torch.arange(8, device=a.device), b),
    ],
)
def test_the_promotion_matrix(operator, casting):
    a, b = torch.randn(2, 8, 8, device=casting)
    want = operator(a.double(), b.double())
    for left, right in itertools.product(FLOATS, FLOATS):
        got = operator(a.to(left), b.to(right))
        assert got.dtype == promoted(left, right)
        assert error(got, want) < 0.02


def test_zero_dim_tensors_count_as_in_result_type(casting):
    vector, number = torch.ones(3, device=casting), torch.tensor(0.5, device=casting)
    for left, right in itertools.product(FLOATS, FLOATS):
        a, b = vector.to(left), number.to(right)
        assert torch.heaviside(a, b).dtype == torch.result_type(a, b)


def test_steep_functions_and_reductions_give_a_half_model_fp32(casting):
    x = torch.rand(4, 8, device=casting).bfloat16() / 2 + 0.125
    names = "exp log log1p rsqrt reciprocal sigmoid square sum mean std var norm erfinv cosh"
    for name in names.split():
        got = getattr(torch, name)(x)
        assert got.dtype == FP32, name
        assert error(got, getattr(torch, name)(x.double())) < 1e-5, name


def test_a_named_dtype_is_obeyed(casting):
    for x in (lowered(casting, 4, 8), torch.ones(4, 8, dtype=BF16, device=casting)):
        assert x.sum(dtype=FP16).dtype == FP16
        assert x.softmax(1, dtype=FP64).dtype == FP64


def test_ridge_regression_on_learned_features_stays_solvable(device):
    def program():
        features = nn.Linear(4, 48).to(device)(torch.randn(400, 4, device=device)).tanh()
        targets = features[:, :2] + 1
        gram = features.T @ features + 0.01 * torch.eye(48, device=device)
        solution = torch.cholesky_solve(features.T @ targets, torch.linalg.cholesky(gram))
        return [features @ solution]

    assert_agrees(program, device)


def test_a_solver_gets_the_digits_of_a_small_own_product(casting):
    left, right = torch.randn(2, 20, 3, device=casting).bfloat16()
    product = left @ right.T
    assert product.dtype == BF16
    assert torch.linalg.matrix_rank(product, rtol=1e-4) == 3
    stored = product.float()
    left.data.mul_(2)
    assert torch.equal(torch.linalg.svdvals(product), torch.linalg.svdvals(stored))


def test_a_fixed_image_filter_stays_fp32(casting, guarded):
    image, filters = torch.randn(1, 1, 9, 9, device=casting), torch.randn(16, 1, 5, 5).to(casting)
    assert not is_rounded(F.conv2d(image, filters))
    assert is_rounded(F.conv2d(image, filters.requires_grad_()))


def test_batch_norm_keeps_short_input_and_updates_its_statistics(casting):
    for own in FLOATS:
        norm, x = nn.BatchNorm1d(8).to(casting, own), lowered(casting, 32, 8).bfloat16() + 3
        assert norm(x).dtype == (FP64 if own == FP64 else BF16)
        assert norm.running_mean.dtype == own
        assert error(norm.running_mean, 0.1 * x.mean(0)) < 0.01


def test_the_tensor_written_to_keeps_its_dtype_and_gets_the_write(casting):
    a, b = torch.randn(2, 8, 8, device=casting)
    for target, source in itertools.product(FLOATS, FLOATS):
        buffer = torch.zeros(2, 8, 8, dtype=target, device=casting)
        first, second = buffer
        assert first.addmm_(a.to(source), b) is first
        assert torch.mm(a, b.to(source), out=second) is second
        assert first.dtype == second.dtype == target
        assert error(buffer, (a @ b).expand(2, 8, 8)) < 0.02


def test_real_mistakes_raise_the_error_of_an_fp32_run(device):
    layer = nn.Linear(8, 4).to(device)
    wrong = [torch.ones(2, 7, device=device), torch.ones(2, 8, dtype=torch.long, device=device)]
    for x in wrong:
        with pytest.raises(RuntimeError) as plain:
            layer(x)
        with enabled(device):
            with pytest.raises(RuntimeError) as cast:
                layer(x)
            assert is_rounded(layer(torch.ones(2, 8, device=device)))
        assert str(cast.value) == str(plain.value)


def aten_schemas():
    for name in torch._C._dispatch_get_all_op_names():
        if name.startswith("aten::"):
            yield name, torch._C._get_schema(*name.partition(".")[::2])


def test_every_aten_operator_with_tensors_has_a_plan_and_reaches_it():
    with enabled("cpu"):
        plans = _library.query("operators")
    skipping = []
    for name, schema in aten_schemas():
        tensors = [argument for argument in schema.arguments if "Tensor" in str(argument.type)]
        assert plans[name]["tensor_arguments"] == len(tensors), name
        if tensors and re.search(
            "^AutocastPrivateUse1: .*fallthrough", torch._C._dispatch_dump(name), re.M
        ):
            skipping.append(name)
            # It skips the key, which is safe only if it has nothing to cast and nothing to write.
            assert plans[name]["reason"].startswith("view") and not schema.is_mutable, name
    assert "aten::view_as" in skipping


def test_operators_that_native_autocast_casts_on_cuda_have_rules_of_their_own():
    plans = _library.query("operators")
    unlisted = {
        name.removeprefix("aten::").partition(".")[0]
        for name, _ in aten_schemas()
        if torch._C._dispatch_has_kernel_for_dispatch_key(name, "AutocastCUDA")
        and plans[name]["reason"] == plans["aten::neg"]["reason"]
    }
    # Autocast promotes the first two as well. The cells are reached through lstm_cell and gru_cell.
    assert unlisted <= {"atan2", "cross", "_thnn_fused_lstm_cell", "_thnn_fused_gru_cell"}
