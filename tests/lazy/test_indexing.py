"""Gathers, scattered sums and resampling, in the window."""

import dropcast
import pytest
import torch
import torch.nn.functional as F
from fusion import assert_unseen, counting, fusing, launches_of
from support import BF16, FP32, ON_GPU, error, run_preloaded
from torch import nn

pytestmark = pytest.mark.usefixtures("unguarded")

PICKS = {
    "rows": lambda x, i: x[i],
    "from the end": lambda x, i: x[i - len(x)],
    "columns": lambda x, i: x[:, i.view(-1, 2) % x.shape[1]],
    "pairs": lambda x, i: x.view(3, 2, 5, -1)[:, i % 2, i % 5 - 5],
    "pairs in front": lambda x, i: x.view(6, 5, -1)[i[:20, None] % 6, i[:7] % 5],
    "pairs at the end": lambda x, i: x.view(6, 5, -1)[:, i % 5, i % 13],
    "pairs apart": lambda x, i: x.view(6, 5, -1)[i % 6, :, i % 13],
    "stacked": lambda x, i: torch.stack([x[i.roll(n)] for n in range(7)], 1),
    "index_select": lambda x, i: x.index_select(0, i),
    "transposed": lambda x, i: x.t().index_select(1, i).t().contiguous(),
    "embedding": lambda x, i: F.embedding(i.view(2, -1).t(), x),
    "gather": lambda x, i: x.gather(0, i[:, None].expand(-1, x.shape[1])),
    "joined": lambda x, i: torch.cat([x[i], x[i.flip(0)] * 2], 1),
}


@pytest.mark.parametrize("stored", [FP32, BF16], ids=str)
@pytest.mark.parametrize("width", [24, 13])
@pytest.mark.parametrize("name", PICKS)
def test_picking_and_its_gradient(name, width, stored, device):
    def program(rand):
        x = rand(30, width, dtype=stored).requires_grad_()
        picked = PICKS[name](x * 2, torch.randint(30, (300,), device=device))
        return picked, torch.autograd.grad(picked, x, rand(*picked.shape, dtype=stored).round())

    assert_unseen(program, device, rtol=0, atol=0)


@pytest.mark.parametrize("option", [{}, {"padding_idx": -2}, {"scale_grad_by_freq": True}], ids=str)
def test_an_embeddings_gradient(option, device):
    def program(rand):
        table = rand(9, 40).requires_grad_()
        rows = F.embedding(torch.randint(1, 9, (5, 70), device=device), table, **option)
        seed = rand(5, 70, 2, 40).round()
        with counting("launches") as launches:
            (slope,) = torch.autograd.grad(rows, table, seed[:, :, 1])
        launched.append(launches())
        return slope

    launched = []
    assert_unseen(program, device)
    assert (launched[1] > 1) == ("scale_grad_by_freq" not in option)


SCATTERS = {
    "index_add": lambda x, i, terms: x.index_add(0, i, terms, alpha=-2),
    "in place": lambda x, i, terms: x.index_add_(0, i, terms),
    "scatter_add": lambda x, i, terms: x.scatter_add(0, i[:, None].expand_as(terms), terms),
}


@pytest.mark.parametrize("name", SCATTERS)
@pytest.mark.parametrize("rows", [1, 7, 9000])
@pytest.mark.parametrize(("count", "width"), [(1, 8), (16, 3), (17, 12), (4500, 40)])
def test_scattered_sums_with_runs_of_any_length(count, width, rows, name, device):
    def program(rand):
        x, indices = rand(rows, width).round(), (rand(count).sigmoid() ** 6 * rows).long()
        earlier = x * 1
        with counting("launches") as launches:
            total = SCATTERS[name](x, indices, rand(count, width, dtype=BF16).round().float())
        launched.append(launches())
        return total, earlier

    launched = []
    assert_unseen(program, device, rtol=0, atol=0)
    assert launched[1] > 0


def test_a_scattered_sum_has_the_same_bits_each_time(device):
    terms, indices = torch.randn(5000, 32, device=device), torch.randint(9, (5000,), device=device)
    with fusing(device):
        first, second = (torch.zeros_like(terms[:9]).index_add(0, indices, terms) for _ in "12")
    assert torch.equal(first, second)


def test_messages_between_nodes_are_never_stored(device):
    x, weights = torch.randn(8, 32, device=device), torch.rand(16, 1, device=device)
    source, target = (torch.randint(8, (16,), device=device) for _ in range(2))
    with fusing(device):
        messages, total = x[source] * weights, torch.zeros_like(x)
        assert launches_of(lambda: total.index_add_(0, target, messages)) == 1
        assert launches_of(lambda: messages) == 1
    assert error(total, torch.zeros_like(x).index_add(0, target, x[source] * weights)) < 1e-6


def test_a_pending_gather_sees_no_later_write_to_its_table_or_indices(device):
    x, indices = torch.randn(64, 64, device=device), torch.randperm(64, device=device)
    want = x[indices], x + x[indices]
    with fusing(device):
        picked, moved = x[indices], x * 1
        moved.add_(moved[indices])
        indices.zero_(), x.zero_()
        torch.testing.assert_close((picked, moved), want)


BAD_INDICES = ["x[i + 9]", "x.index_select(0, i - 1)", "x.index_add(0, i + 2**32, x[i] * 2)"]


@pytest.mark.parametrize("line", BAD_INDICES)
def test_a_bad_index_raises_at_its_line_on_the_cpu(line):
    names = {"x": torch.randn(9, 64), "i": torch.arange(9)}
    with fusing("cpu"), pytest.raises((IndexError, RuntimeError), match="out of"):
        eval(line, names)


@pytest.mark.parametrize("line", BAD_INDICES)
def test_a_bad_index_fails_an_assertion_on_the_gpu(line, gpu):
    job = f"""import torch
x, i = torch.randn(9, 64, device="cuda"), torch.arange(2**17, device="cuda") % 9
torch.nn.Linear(64, 64).cuda()(x)
({line}).sum().item()"""
    failed = run_preloaded(job, DROPCAST_FUSION="always", **ON_GPU)
    assert failed.returncode != 0 and "index out of bounds" in failed.stdout + failed.stderr


def test_doubling_stays_16_bit_and_channels_last_between_convolutions(device):
    net = nn.Sequential(nn.Conv2d(8, 8, 1), nn.Upsample(scale_factor=2), nn.Conv2d(8, 4, 1))

    def program(rand):
        x = rand(4, 8, 33, 32).requires_grad_()
        before = dropcast.report()["layout"]["relaid"]
        doubled = net.to(device)[:2](x)
        output = net[2](doubled)
        seen.append((dropcast.stored_as(doubled), dropcast.report()["layout"]["relaid"] - before))
        return output, torch.autograd.grad(output, x, rand(4, 4, 66, 64))

    seen = []
    assert_unseen(program, device, rtol=0.02, atol=0.02)
    assert seen == [(FP32, 0), (BF16, 1)]


@pytest.mark.parametrize(
    "how", [{"scale_factor": 2}, {"size": (10, 14)}, {"scale_factor": 2.1}], ids=str
)
def test_doubling_of_a_jobs_own_channels_last_images(how, device):
    def program(rand):
        x = rand(2, 8, 5, 7).to(memory_format=torch.channels_last).requires_grad_()
        doubled = F.interpolate(-x, **how)
        return doubled, torch.autograd.grad(doubled, x, doubled.detach().round())

    assert_unseen(program, device, rtol=0, atol=0)


@pytest.mark.parametrize("stored", [FP32, BF16], ids=str)
@pytest.mark.parametrize(
    "how", [(2,), ((2, 2), 2), (2, 1), (3, 2), (2, 2, 0, True, True, 8)], ids=str
)
def test_average_pooling_of_channels_last_images(how, stored, device):
    def program(rand):
        x = rand(2, 8, 6, 10, dtype=stored).round().to(memory_format=torch.channels_last)
        pooled = F.avg_pool2d(-x.requires_grad_(), *how)
        return pooled, torch.autograd.grad(pooled, x, rand(*pooled.shape, dtype=stored))

    assert_unseen(program, device, rtol=0, atol=0)


@pytest.mark.parametrize("aligns_corners", [False, True])
@pytest.mark.parametrize("scale", [2, 1.3, 7.5])
@pytest.mark.parametrize(
    ("mode", "size"),
    [("linear", [37]), ("bilinear", [9, 16]), ("bilinear", [1, 5]), ("trilinear", [4, 5, 6])],
)
def test_the_gradient_of_interpolation(mode, size, scale, aligns_corners, device):
    def program(rand):
        x = rand(2, 3, *size).requires_grad_()
        large = F.interpolate(x * 1, scale_factor=scale, mode=mode, align_corners=aligns_corners)
        return torch.autograd.grad(large, x, rand(*large.shape))

    assert_unseen(program, device, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("aligns_corners", [False, True])
@pytest.mark.parametrize(
    ("mode", "small", "large"),
    [
        ("linear", (3,), (500,)),
        ("bilinear", (1, 1), (65, 65)),
        ("bilinear", (2, 6), (96, 24)),
        ("trilinear", (2, 1, 2), (4, 70, 90)),
    ],
    ids=str,
)
def test_the_gradient_of_a_pooled_map_that_is_enlarged(mode, small, large, aligns_corners, device):
    x = torch.randn(2, 3, *small, device=device, requires_grad=True)
    seed = torch.randn(2, 5, *large, device=device)[:, 1:4]  # as from a concatenation

    def slope():
        enlarged = F.interpolate(x, large, mode=mode, align_corners=aligns_corners)
        return torch.autograd.grad(enlarged, x, seed)[0]

    want = slope()
    with fusing(device), counting("operators") as recorded:
        got = slope()
    assert recorded() > 0
    torch.testing.assert_close(got, want, rtol=1e-4, atol=1e-3, check_stride=True)


def test_an_infinite_gradient_of_interpolation_stays_near(device):
    x = torch.zeros(1, 1, 8, 8, device=device, requires_grad=True)
    seed = torch.ones(1, 1, 32, 32, device=device)
    seed[..., 0, 0] = torch.inf
    with fusing(device), counting("operators") as recorded:
        (slope,) = torch.autograd.grad(F.interpolate(x, 32, mode="bilinear"), x, seed)
        assert recorded() > 0
    assert not slope[0, 0, 0, 0].isfinite() and slope.isfinite().sum() >= 60
