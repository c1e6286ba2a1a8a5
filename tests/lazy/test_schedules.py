"""A window is planned once, and its schedule then serves other tensors and numbers."""

import random
import sys

import pytest
import torch
import torch.nn.functional as F
from fusion import counting, fusing, materialize, outcome
from support import ON_CPU, ON_GPU, mlp, run

pytestmark = pytest.mark.usefixtures("unguarded")


def test_other_tensors_and_numbers_share_a_schedule(device):
    with fusing(device):
        for turn in range(4):
            x, rate = torch.randn(37, 41, device=device), 0.5**turn
            with counting("schedules") as planned, counting("launches") as launches:
                got = materialize((x * rate + turn).relu())
            assert launches() == 1 and (turn == 0 or planned() == 0)
            want = (x.double() * rate + turn).clamp(min=0).float()
            torch.testing.assert_close(got, want)


def test_what_the_job_still_holds_is_part_of_the_key(device):
    with fusing(device):
        x, y = torch.randn(2, 43, 29, device=device).unbind()
        x, y = materialize(x.clone()), materialize(y.clone())
        materialize((x * y).exp())
        with counting("schedules") as planned, counting("launches") as launches:
            held = x * y
            materialize(held.exp())
            materialize(held)
        assert (planned(), launches()) == (1, 1)
        assert torch.equal(held, (x.double() * y.double()).float())


def test_a_steady_training_loop_plans_nothing(device):
    with fusing(device):
        model = torch.nn.Sequential(mlp(device), torch.nn.Dropout(0.1))
        optimizer = torch.optim.AdamW(model.parameters(), foreach=True)
        schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9)

        def step():
            F.gelu(model(torch.randn(64, 16, device=device))).square().mean().backward()
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()

        for _ in range(3):
            step()
        with counting("schedules") as planned, counting("launches") as launches:
            for _ in range(3):
                step()
        assert launches() > 0 and planned() == 0


@pytest.mark.parametrize("seed", range(20))
def test_a_repeated_window_follows_offsets_draws_and_indices(seed, device):
    def program(rand):
        choose, results = random.Random(seed), []
        for _ in range(6):
            start, factor = choose.randrange(3), choose.choice([2.0, -0.5, 8.0])
            x = rand(40 * 32 + 2)[start : start + 40 * 32].view(40, 32)
            rows = torch.randint(40, (40,), device=device)
            masked = F.dropout(x * factor, 0.5) if device == "cuda" else x * factor
            summed = torch.zeros_like(x).index_add(0, rows, masked.round())
            results.append(materialize(torch.cat([masked[rows], summed], 1) * factor))
        return results

    (got, recorded), (want, _) = (outcome(program, device, level) for level in ("always", "off"))
    assert recorded > 0
    torch.testing.assert_close(got, want, rtol=0, atol=0)


@pytest.mark.parametrize("what", ["schedules", "source"])
def test_each_schedule_is_printed_once(what, device):
    job = f"""if True:
        import torch
        for _ in range(3):
            x = torch.ones(8, 5, device="{device}")
            print((x * 0.5).relu().tolist()[0][0])
    """
    variables = (ON_CPU if device == "cpu" else ON_GPU) | {"DROPCAST_FUSION": "always"}
    done = run([sys.executable, "-c", job], DROPCAST_PRINT=what, **variables)
    assert done.stdout.split() == ["0.5"] * 3
    assert done.stderr.count("dropcast: schedule") == 1
    for line in [
        "%0 = memory of 160 bytes",
        "%1 = mul(%0, number) f32[40]: fused",
        "%2 = relu(%1) f32[40]: stored",
        "launch [40] elements x4: mul relu",
    ]:
        assert f"  {line}\n" in done.stderr
    assert ("dropcast_generated" in done.stderr) == (what == "source")
