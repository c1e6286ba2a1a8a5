"""Numbers that were written for fp32, and sums that 16 bits cannot hold."""

import pytest
import torch
import torch.nn.functional as F
from support import BF16, FP32, assert_agrees, enabled, error, lowered
from torch import nn

LOWEST = torch.finfo(FP32).min


def assign(scores, mask, value):
    scores[mask] = value
    return scores


MASKINGS = {
    "masked_fill": lambda s, m, v: s.masked_fill(m, v),
    "masked_fill_": lambda s, m, v: s.masked_fill_(m, v),
    "masked_fill_tensor": lambda s, m, v: s.masked_fill(m, torch.tensor(v, device=s.device)),
    "masked_fill__tensor": lambda s, m, v: s.masked_fill_(m, torch.tensor(v)),
    "where": lambda s, m, v: torch.where(m, v, s),
    "where_tensor": lambda s, m, v: torch.where(m, torch.tensor(v, device=s.device), s),
    "full_like": lambda s, m, v: torch.where(m, torch.full_like(s, v), s),
    "add": lambda s, m, v: s + m * v,
    "assign": assign,
}


@pytest.mark.parametrize("value", [-1e9, LOWEST])
@pytest.mark.parametrize("name", MASKINGS)
def test_large_mask_values_stay_finite(name, value, device, dtype):
    mask = torch.ones(6, 6, dtype=torch.bool, device=device).triu()  # the first row is all masked
    with enabled(device, dtype):
        scores = lowered(device, 6, 6)
        want = scores.float().masked_fill(mask, value).softmax(1)
        got = MASKINGS[name](scores, mask, value).softmax(1)
    assert error(got, want) < 1e-6
    assert scores.dtype == dtype


def test_an_additive_attention_mask_stays_finite(device, dtype):
    mask = torch.zeros(1, 8, 8, device=device)
    mask[:, 0], mask[:, :, 6:] = LOWEST, LOWEST
    with enabled(device, dtype):
        q, k, v = (lowered(device, 2, 1, 8, 16) for _ in range(3))
        got = F.scaled_dot_product_attention(q, k, v, mask)
    want = F.scaled_dot_product_attention(q.float(), k.float(), v.float(), mask)
    assert got.isfinite().all()
    assert error(got[:, :, 1:], want[:, :, 1:]) < 0.02


@pytest.mark.parametrize("width", [8, 64])
def test_a_query_with_nothing_to_attend_to_gets_zeros_as_in_fp32(width, device, dtype):
    def program():
        layer, x = nn.Linear(8, 3 * width).to(device), torch.randn(2, 4, 16, 8, device=device)
        left_padded = torch.ones(2, 1, 16, 16, dtype=torch.bool, device=device).tril()
        left_padded[..., :3] = False
        output = F.scaled_dot_product_attention(*layer(x).chunk(3, -1), left_padded)
        output.square().sum().backward()
        assert not output[:, :, :3].any()
        return output, layer.weight.grad

    assert_agrees(program, device, dtype)


def test_positions_made_in_a_lowered_dtype_stay_distinct(device, dtype):
    like = {"dtype": dtype, "device": device}
    with enabled(device, dtype):
        for positions in (torch.arange(5000, **like), torch.linspace(-1, 1, 5000, **like)):
            assert len(positions.unique()) == 5000
        assert torch.arange(256, **like).dtype == torch.linspace(0, 1, 9, **like).dtype == dtype


def test_small_margins_survive(device, dtype):
    with enabled(device, dtype):
        zero = lowered(device, 2, 4) * 0
        one = zero + 1
        assert (zero + 1e-12).log().isfinite().all()
        assert zero.clamp(min=1e-12).log().isfinite().all()
        assert zero.clone().clamp_(min=1e-12).log().isfinite().all()
        assert (one.clamp(max=1 - 1e-6) < 1).all()
        assert (one.clone().clamp_(max=1 - 1e-6) < 1).all()
        assert F.pad(zero, (1, 1), value=LOWEST).isfinite().all()
        assert (one * 0.5).dtype == one.clamp(-6, 6).dtype == dtype


def test_bce_after_a_saturating_sigmoid(device, dtype):
    def program():
        layer = nn.Linear(16, 4).to(device)
        probabilities = layer(5 * torch.randn(64, 16, device=device)).sigmoid()
        loss = nn.BCELoss()(probabilities, torch.randint(2, (64, 4), device=device).float())
        loss.backward()
        return loss, layer.weight.grad

    assert_agrees(program, device, dtype, tolerance=0.01)


def test_large_offsets_keep_the_other_term(casting):
    x, grid = lowered(casting, 2, 4), torch.arange(3000, 3004, device=casting)
    assert error((x + 3000.0) - 3000, x) < 1e-3
    assert error((x + grid) - grid, x) < 1e-3


def add_in_place(total, term):
    total += term
    return total


SUMS = {
    "in place": add_in_place,
    "functional": lambda total, term: total + term,
    "method": lambda total, term: (total.add_(term), total)[1],
    "moving average": lambda total, term: total.mul_(0.999).add_(term, alpha=0.002),
    "lerp": lambda total, term: total.lerp_(2 * term, 0.001),
}


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode, torch.enable_grad])
@pytest.mark.parametrize("name", SUMS)
def test_running_sums_that_start_from_a_lowered_tensor(name, mode, device):
    def program():
        layer, x = nn.Linear(8, 4).to(device), torch.randn(2, 3, 8, device=device)
        with mode():
            total = layer(x)
            for _ in range(600):
                total = SUMS[name](total, layer(x))
        if not total.requires_grad:
            return [total]
        total.sum().backward()
        return [total, layer.weight.grad]

    assert_agrees(program, device, tolerance=0.02)


def test_a_sum_that_starts_from_zero_is_fp32(casting):
    assert sum([lowered(casting, 2, 4)]).dtype == FP32


def test_residual_blocks_stay_short(casting):
    x = lowered(casting, 2, 4)
    for _ in range(10):
        block = lowered(casting, 2, 4)
        block += x
        x = block.relu_()
    assert x.dtype == BF16


def test_an_alias_still_sees_every_addition(casting):
    total = lowered(casting, 2, 4)
    row = total[0]
    for _ in range(8):
        total += lowered(casting, 2, 4)
    assert torch.equal(row, total[0])


def test_scattered_sums_round_once(casting):
    ones = lowered(casting, 2000, 2) * 0 + 1
    index = torch.zeros(2000, dtype=torch.long, device=casting)
    for buffer in (ones.new_zeros(1, 2), torch.zeros(1, 2, dtype=ones.dtype, device=casting)):
        assert buffer.index_add_(0, index, ones).tolist() == [[2000, 2000]]


def test_a_parameter_made_from_an_output_learns_in_fp32(casting):
    codebook = nn.Parameter((lowered(casting, 2, 4) * 0 + 1).detach())
    optimizer = torch.optim.Adam([codebook], lr=1e-4)
    for _ in range(50):
        codebook.sum().backward()
        optimizer.step()
        optimizer.zero_grad(set_to_none=False)
    assert codebook.dtype == FP32
    assert error(1 - codebook, torch.full((2, 4), 50e-4)) < 0.01
