"""Numbers that were written for fp32, and sums that 16 bits cannot hold."""

import pytest
import torch
import torch.nn.functional as F
from support import BF16, FP32, assert_agrees, enabled, error, lowered, stored_short
from torch import nn
from torchvision.ops import batched_nms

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


@pytest.mark.parametrize(
    "operator",
    [torch.mul, torch.Tensor.mul_, torch.div, torch.remainder, torch.maximum, torch.eq, torch.fmax],
)
def test_integers_keep_their_digits(operator, casting):
    digits = stored_short(torch.tensor([7.0, 5, 1000], device=casting))
    places = torch.tensor([4375, 257, 1001], device=casting)
    want = operator(digits.float(), places)
    assert torch.equal(operator(digits, places), want)


def test_the_gradient_of_sinc_does_not_cancel_near_zero(device):
    def program():
        x = (torch.arange(1, 33, device=device) / 1024).requires_grad_()
        return torch.autograd.grad(stored_short(x).sinc().sum(), x)

    assert_agrees(program, device, tolerance=0.01)


def test_an_index_or_a_mask_is_no_number(casting):
    x, index = lowered(casting, 4, 4), torch.arange(4, device=casting)
    picked = x[index], x.gather(0, index[None]), x.index_select(0, index), x * (index > 1), x * 3
    assert {each.dtype for each in picked} == {BF16}


def test_whatever_takes_a_lowered_tensors_dtype_from_the_tensor_is_fp32(casting):
    x, positions = lowered(casting, 2, 4), torch.arange(1000.0, 1100.0)
    made = positions.to(x), positions.to(x, True), positions.long().to(x)
    for each in (*made, x.new_tensor(positions.tolist()), x.new(positions.tolist())):
        assert each.device == x.device and torch.equal(each.cpu(), positions)
    assert x.to(lowered(casting, 2, 2)) is x
    assert positions.to(x.to(BF16)).dtype == BF16


@pytest.mark.filterwarnings("ignore:TypedStorage is deprecated")
def test_a_lowered_tensor_makes_aliases_of_either_dtype(casting):
    x = lowered(casting, 2, 4)
    for source in (lowered(casting, 2, 4), torch.randn(8, device=casting)):
        for given in (source, source.storage()):
            alias = x.new(given)
            assert (alias.dtype, alias.data_ptr()) == (source.dtype, source.data_ptr())


@pytest.mark.filterwarnings("ignore:To copy construct")
def test_a_new_tensor_of_a_layers_result_can_be_optimized(device, dtype):
    def program():
        start = stored_short(torch.arange(1.0, 65.0, device=device))
        latent = torch.tensor(start, requires_grad=True)
        (latent * torch.randn(64, device=device)).sum().backward()
        torch.optim.Adam([latent], 1e-3).step()
        return [latent - start]

    assert_agrees(program, device, dtype, 0.01)


def test_a_loaders_worker_collates_lowered_tensors():
    with enabled("cpu"):
        features = lowered("cpu", 8, 4)
        batches = torch.utils.data.DataLoader(features, batch_size=4, num_workers=1)
        assert torch.equal(torch.cat(list(batches)).float(), features.float())


def test_boxes_of_many_classes_stay_apart(casting):
    corners = 500 * torch.rand(160, 2, device=casting)
    boxes = stored_short(torch.cat([corners, corners + 100], 1).repeat_interleave(4, 0))
    classes = torch.arange(160, device=casting).repeat_interleave(4)
    kept = batched_nms(boxes, torch.rand(640, device=casting), classes, 0.5)
    assert (classes[kept].bincount(minlength=160) == 1).all()


PICKS = {
    "index": lambda h, hub: h[hub],
    "index_select": lambda h, hub: h.index_select(0, hub),
    "gather": lambda h, hub: h.gather(0, hub[:, None].expand_as(h)),
    "take": lambda h, hub: h.take(hub)[:, None],
    "embedding": lambda h, hub: F.embedding(hub, h),
    "repeat_interleave": lambda h, hub: h[:1].repeat_interleave(hub[:1] + len(hub), 0),
    "padding": lambda h, hub: F.pad(h[:1].T[None], (0, len(hub) - 1), "replicate")[0].T,
}


@pytest.mark.parametrize("name", PICKS)
def test_a_hubs_gradient_is_summed_in_fp32(name, device):
    def program():
        layer, hub = (
            nn.Linear(8, 8).to(device),
            torch.zeros(12_000, dtype=torch.long, device=device),
        )
        picked = PICKS[name](layer(1 + torch.rand(12_000, 8, device=device)), hub)
        (picked * torch.rand(12_000, 8, device=device)).mean().backward()
        return [layer.weight.grad]

    assert_agrees(program, device, tolerance=0.01)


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


@pytest.mark.parametrize("name", SPREADS)
def test_a_gradient_of_many_terms_is_summed_in_fp32(name, device):
    def program():
        layer = nn.Linear(8, 8).to(device)
        nn.init.uniform_(layer.weight)
        spread = SPREADS[name](layer(1 + torch.rand(2, 8, device=device)))
        (spread * torch.rand(spread.shape, device=device)).mean().backward()
        return [layer.weight.grad]

    assert_agrees(program, device, tolerance=0.01)


def test_a_sum_of_many_products_loses_none(casting):
    ones = torch.ones(2000, 16, 16, device=casting)
    total = torch.addbmm(ones[0] * 0, stored_short(ones), nn.Parameter(ones))
    assert (total == 32_000).all()


def test_a_scan_gives_the_dtype_that_the_job_names(casting):
    own = torch.ones(4, dtype=BF16, device=casting)
    assert own.cumsum(0, dtype=FP32).dtype == FP32
    with torch.autocast(casting, enabled=False):
        assert own.cumsum(0, dtype=FP32).dtype == FP32


@pytest.mark.parametrize("own", [False, True])
def test_the_messages_to_a_hub_are_summed_in_fp32(own, casting):
    ones = stored_short(torch.ones(2000, 2, device=casting))
    ones, hub = ones.to(BF16) if own else ones, torch.zeros(2000, dtype=torch.long, device=casting)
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
def test_a_loss_keeps_its_digits_under_torch_func(device, loss, transform):
    logits, targets = (4 * torch.randn(2, 64, device=device)).bfloat16().float()

    def losses(x):
        return loss(stored_short(x), stored_short(targets), reduction="none")

    def program():
        if transform == "grad":
            return [torch.func.grad(lambda x: (x.sum(), losses(x)), has_aux=True)(logits)[1]]
        if transform == "jvp":
            return torch.func.jvp(losses, (logits,), (targets,))[:1]
        return [torch.func.vmap(losses)(logits[None])]

    assert_agrees(program, device, tolerance=1e-6)
