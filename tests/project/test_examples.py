"""The examples train as well with dropcast as without."""

import functools
import json
import os
import sys
from pydoc_data.topics import topics

import dropcast
import pytest
from forked import run_forked
from support import LAUNCHER, ROOT, output_of, run

SCRIPT = ROOT / "examples/train_text.py"
LOADER = """
import runpy, sys, torch
torch.ops.load_library(sys.argv.pop(1))
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


def final_loss(command, **variables):
    return json.loads(output_of(run(command, **variables)).splitlines()[-1])["loss"]


@functools.cache
def fp32_loss(*arguments):
    return json.loads(output_of(run_forked([SCRIPT, *arguments])).splitlines()[-1])["loss"]


@pytest.mark.parametrize("way", ["launcher", "preload", "load_library"])
@pytest.mark.parametrize("model", ["gpt", "lstm"])
def test_an_unedited_script_ends_within_a_percent_of_fp32(model, way, device):
    arguments, library = ("--model", model, "--device", device), dropcast.library_path()
    settings = {"DROPCAST": "bf16", "DROPCAST_DEVICES": device}
    if way == "launcher":
        launch = [*LAUNCHER, "run", "--dtype", "bf16", "--devices", device, "--"]
        loss = final_loss([*launch, sys.executable, SCRIPT, *arguments])
    elif way == "preload":
        loss = final_loss([sys.executable, SCRIPT, *arguments], LD_PRELOAD=library, **settings)
    else:
        loss = final_loss([sys.executable, "-c", LOADER, library, SCRIPT, *arguments], **settings)
    want = fp32_loss(*arguments)
    print(f"{model} {way} {device}: loss {loss:.4f}, in fp32 {want:.4f}")
    # The text comes with Python, and the LSTM on the CPU reaches only 2.65 on that of 3.12.
    assert want < 2.7, "the model has learned nothing"
    assert 0 < abs(loss - want) < 0.01 * want


@pytest.mark.parametrize("model", ["gpt", "lstm"])
def test_in_fp16_it_ends_within_half_a_percent(model, device):
    arguments = "--model", model, "--device", device
    job = run_forked([SCRIPT, *arguments], DROPCAST="fp16", DROPCAST_DEVICES=device)
    loss, want = json.loads(output_of(job).splitlines()[-1])["loss"], fp32_loss(*arguments)
    print(f"{model} fp16 {device}: loss {loss:.4f}, in fp32 {want:.4f}")
    assert 0 < abs(loss - want) < 0.005 * want


@pytest.fixture
def cpp_example(tmp_path):
    if "CPP_EXAMPLE" not in os.environ:
        pytest.skip("`make test` builds the C++ example and sets CPP_EXAMPLE")
    text = tmp_path / "manual.txt"
    text.write_text("".join(topics.values()), encoding="utf-8")
    return [os.environ["CPP_EXAMPLE"], text]


def test_a_cpp_program_obeys_the_environment(cpp_example, device):
    output = output_of(run([*cpp_example, device], DROPCAST="bf16", DROPCAST_DEVICES=device))
    assert json.loads(output.splitlines()[-1])["lowered_calls"] == 1200


def test_a_cpp_program_is_checked_to_its_end(cpp_example, device):
    job = run([*cpp_example, device], DROPCAST="bf16", DROPCAST_DEVICES=device, DROPCAST_CHECK="1")
    output_of(job)
    assert "usual rounding" in job.stderr


def test_the_cpp_example_ends_within_a_percent_of_fp32(cpp_example, device):
    *losses, report = output_of(run([*cpp_example, device])).splitlines()
    want, loss = (float(line.split()[-1]) for line in losses)
    print(f"C++ {device}: loss {loss:.4f}, in fp32 {want:.4f}")
    assert want < 3, "the model has learned nothing"
    assert 0 < abs(loss - want) < 0.01 * want
    assert json.loads(report)["lowered_calls"] == 600


def test_the_demo_compares_fp32_autocast_and_dropcast():
    demo = [sys.executable, ROOT / "examples/demo.py", "--steps", "60"]
    lines = output_of(run(demo)).splitlines()
    (row,) = (line for line in lines if line.startswith("final loss"))
    plain, *others = map(float, row.split()[2:])
    assert len(others) == 2 and all(0 < abs(each - plain) < 0.01 * plain for each in others)
