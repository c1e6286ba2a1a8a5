"""Numbers that were written for fp32, and sums that 16 bits cannot hold."""

import pytest
import torch
import torch.nn.functional as F
from support import (
    BF16,
    FP32,
    assert_agrees,
    both_outputs,
    both_ways,
    enabled,
    error,
    lowered,
)
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")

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


# Where the job sees 16 bits, a number that is stored saturates.
SATURATED = ("masked_fill", "masked_fill_", "where", "add", "assign")


@pytest.mark.parametrize(
    ("outputs", "name"),
    [*(("fp32", name) for name in MASKINGS), *(("lowered", name) for name in SATURATED)],
)
def test_large_mask_values_stay_finite(outputs, name, device, dtype):
    mask = torch.ones(6, 6, dtype=torch.bool, device=device).triu()  # the first row is all masked
    with enabled(device, dtype, outputs):
        for value in (-1e9, LOWEST):
            scores = lowered(device, 6, 6)
            want = scores.double().masked_fill(mask, -1e9).softmax(1)
            assert error(MASKINGS[name](scores, mask, value).double().softmax(1), want) < 1e-6


@both_outputs
def test_an_additive_attention_mask_stays_finite(device, dtype, outputs):
    mask = torch.zeros(1, 8, 8, device=device)
    mask[:, 0], mask[:, :, 6:] = LOWEST, LOWEST
    with enabled(device, dtype, outputs):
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


# The numbers in each need more digits or range than 16 bits have.
EXACT = {
    "margin": lambda h: (h * 0 + 1e-12).log(),
    "lower bound": lambda h: h.clamp(min=1e-12).log(),
    "upper bound": lambda h: h.clone().clamp_(max=1 - 1e-6),
    "fill": lambda h: h.masked_fill(h > 0, 0.1),
    "choice": lambda h: torch.where(h > 0, h, 1001.0),
    "padding": lambda h: F.pad(h, (1, 1), value=LOWEST),
    "offset": lambda h: (h + 3000.0) - 3000,
    "integers": lambda h: h * torch.arange(4375, 4383, device=h.device),
    "positions": lambda h: torch.arange(1000.0, 1100.0, device=h.device).to(h),
}


@pytest.mark.parametrize("name", EXACT)
def test_numbers_that_meet_a_layers_result_keep_their_digits(name, device, dtype):
    with enabled(device, dtype):
        h = lowered(device, 4, 8)
        got = EXACT[name](h)
    torch.testing.assert_close(got, EXACT[name](h), rtol=3e-7, atol=0)


def test_bce_after_a_saturating_sigmoid(device, dtype):
    def program():
        layer = nn.Linear(16, 4).to(device)
        probabilities = layer(5 * torch.randn(64, 16, device=device)).sigmoid()
        loss = nn.BCELoss()(probabilities, torch.randint(2, (64, 4), device=device).float())
        loss.backward()
        return loss, layer.weight.grad

    assert_agrees(program, device, dtype, tolerance=0.01)


SUMS = {
    "in place": lambda total, term: total.add_(term),
    "functional": lambda total, term: total + term,
    "moving average": lambda total, term: total.mul_(0.999).add_(term, alpha=0.002),
    "lerp": lambda total, term: total.lerp_(2 * term, 0.001),
}


@pytest.mark.parametrize("mode", [torch.inference_mode, torch.enable_grad])
@pytest.mark.parametrize("name", SUMS)
def test_running_sums_that_start_from_a_layers_result(name, mode, device):
    def program():
        layer, x = nn.Linear(8, 4).to(device), torch.randn(2, 2, 3, 8, device=device)
        with mode():
            total = layer(x)
            for _ in range(600):
                total = SUMS[name](total, layer(x))
        if not total.requires_grad:
            return [total]
        total.sum().backward()
        return [total, layer.weight.grad]

    assert_agrees(program, device, tolerance=0.02)


PICKS = {
    "index": lambda h, hub: h[hub],
    "index_select": lambda h, hub: h.index_select(0, hub),
    "gather": lambda h, hub: h.gather(0, hub[:, None].expand_as(h)),
    "take": lambda h, hub: h.take(hub)[:, None],
    "embedding": lambda h, hub: F.embedding(hub, h),
    "repeat_interleave": lambda h, hub: h[:1].repeat_interleave(hub[:1] + len(hub), 0),
    "padding": lambda h, hub: F.pad(h[:1].T[None], (0, len(hub) - 1), "replicate")[0].T,
}


@both_outputs
@pytest.mark.parametrize("name", PICKS)
def test_a_hubs_gradient_is_summed_in_fp32(name, device, outputs):
    def program():
        layer, hub = (
            nn.Linear(8, 8).to(device),
            torch.zeros(12_000, dtype=torch.long, device=device),
        )
        picked = PICKS[name](layer(1 + torch.rand(12_000, 8, device=device)), hub)
        (picked * torch.rand(12_000, 8, device=device)).mean().backward()
        return layer.weight.grad

    want, got = both_ways(program, device, outputs=outputs)
    assert error(got, want) < 0.01


# Each gives an element's gradient thousands of terms of one sign.
SPREADS = {
    "cumsum": lambda h: h.repeat(2000, 1).cumsum(0),
    "cumsum with a dtype": lambda h: h.repeat(2000, 1).cumsum(0, dtype=FP32),
    "cumprod": lambda h: (h - h.detach() + 1).repeat(2000, 1).cumprod(0),
    "average pool": lambda h: F.adaptive_avg_pool2d(h[..., None, None], 64),
    "average pool, 3-D": lambda h: F.adaptive_avg_pool3d(h[..., None, None, None], 16),
    "maximum pool": lambda h: F.adaptive_max_pool1d(h[..., None], 4000),
    "maximum pool, 3-D": lambda h: F.adaptive_max_pool3d(h[..., None, None, None], 16),
    "bilinear": lambda h: F.bilinear(h, h.abs(), torch.rand(2000, 8, 8, device=h.device)),
}


@both_outputs
@pytest.mark.parametrize("name", SPREADS)
def test_a_gradient_of_many_terms_is_summed_in_fp32(name, device, outputs):
    def program():
        layer = nn.Linear(8, 8).to(device)
        nn.init.uniform_(layer.weight)
        spread = SPREADS[name](layer(1 + torch.rand(2, 8, device=device)))
        (spread * torch.rand(spread.shape, device=device)).mean().backward()
        return layer.weight.grad

    want, got = both_ways(program, device, outputs=outputs)
    assert error(got, want) < 0.01


def test_a_sum_of_many_products_loses_none(casting):
    ones = torch.ones(2000, 16, 16, dtype=BF16, device=casting)
    assert (torch.addbmm(ones[0] * 0, ones, nn.Parameter(ones)) == 32_000).all()


def test_a_scan_gives_the_dtype_that_the_job_names(casting):
    own = torch.ones(4, dtype=BF16, device=casting)
    assert own.cumsum(0, dtype=FP32).dtype == FP32
    with torch.autocast(casting, enabled=False):
        assert own.cumsum(0, dtype=FP32).dtype == FP32


@both_outputs
def test_short_messages_to_a_hub_are_summed_in_fp32(device, outputs):
    ones = torch.ones(2000, 2, dtype=BF16, device=device)
    hub = torch.zeros(2000, dtype=torch.long, device=device)
    with enabled(device, outputs=outputs):
        sums = [
            (ones[:1] * 0).index_put_((hub,), ones, accumulate=True),
            (ones[:1] * 0).scatter_add_(0, hub[:, None].expand_as(ones), ones),
            (ones[:1] * 0).index_add_(0, hub, ones),
        ]
    assert (torch.cat(sums) == 2000).all()


def test_numbers_under_torch_func(device, dtype):
    def program():
        layer, x = nn.Linear(8, 8).to(device), torch.randn(4, 2, 8, device=device)

        def loss(row):
            margin = (layer(row).T * 0 + 1e-12).log().sum().detach()
            return (layer(row * 2) + 1).square().sum() / 4 * margin

        return torch.func.grad(loss)(x[0]), torch.func.vmap(torch.func.grad(loss))(x)

    assert_agrees(program, device, dtype)


def weighted_cross_entropy(logits, targets, reduction):
    return F.binary_cross_entropy_with_logits(
        logits, targets, targets, reduction=reduction, pos_weight=targets
    )


@pytest.mark.parametrize("transform", ["grad", "vmap", "jvp"])
@pytest.mark.parametrize("loss", [weighted_cross_entropy, F.mse_loss, F.soft_margin_loss])
def test_a_half_models_loss_keeps_its_digits_under_torch_func(device, loss, transform):
    logits, targets = (4 * torch.randn(2, 64, device=device)).bfloat16()

    def transformed(logits, targets):
        def losses(x):
            return loss(x, targets, reduction="none")

        if transform == "grad":
            return torch.func.grad(lambda x: (x.sum(), losses(x)), has_aux=True)(logits)[1]
        if transform == "jvp":
            return torch.func.jvp(losses, (logits,), (targets,))[0]
        return torch.func.vmap(losses)(logits[None])

    want = transformed(logits.float(), targets.float())
    with enabled(device):
        assert error(transformed(logits, targets), want) < 1e-6
