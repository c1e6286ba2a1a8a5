"""The benchmarks that check results rather than time, at a small size."""

from argparse import Namespace

import pytest
from fp8_support import ruled
from support import BF16, ROOT, enabled


@pytest.fixture(autouse=True)
def importable_benchmarks(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")


def test_threads_get_the_weights_in_force(casting):
    from endurance import serve_while_swapping

    swaps, wrong = serve_while_swapping(800, casting, 64)
    assert swaps > 3 and wrong == 0


def test_dropped_models_and_inputs_leave_nothing_on_the_gpu(gpu, dtype):
    from endurance import memory_over

    with enabled(gpu, dtype):
        before, after = memory_over(150, gpu)["GPU, allocated"]
    assert after < 1.01 * before


def test_a_gpt_learns_as_well_in_fp8(device, needs_fp8):
    from fp8_learning import read_texts, seconds_to, train

    options, texts = Namespace(width=32, length=16, batch=4, steps=20), read_texts(device)
    want = train("bf16", 0, texts, options)
    with ruled(device, "addmm=fp8"):
        got = train("fp8", 0, texts, options)
    assert got[-1].share_in_fp8 > 0.7 and want[-1].share_in_fp8 == 0
    assert got[-1].loss == pytest.approx(want[-1].loss, rel=0.01)
    assert got[0].seconds < seconds_to((got[0].loss + got[1].loss) / 2, got) < got[1].seconds


@pytest.mark.parametrize("name", ["distilgpt2", "DistilBERT SST-2", "ResNet-18"])
def test_pretrained_models_are_as_close_to_fp32_as_under_autocast(device, name):
    import pretrained

    try:
        task = pretrained.TASKS[name](device, 1)
    except OSError as error:
        pytest.skip(f"the weights could not be downloaded: {type(error).__name__}")
    figures = pretrained.measure(task, device, BF16)
    # Over one batch, a single close call would decide the divergence.
    assert 0 < figures["dropcast"]["error"] < 1.5 * figures["autocast"]["error"]
