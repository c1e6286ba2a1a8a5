"""`dropcast compare`."""

import random
import re
import sys
from xml.etree import ElementTree

import pytest
from support import LAUNCHER, output_of, run

UNGUARDED = ["--rules", "linear=lower"]  # so that an offset spoils a layer
JOB = """
import sys, torch
print("runs", file=open("runs", "a"), flush=True)
layers = [torch.nn.Linear(32, 32).to(sys.argv[1]) for _ in range(2)]
optimizers = [torch.optim.SGD(each.parameters(), 0.5) for each in layers]
try:
    for step in range(int(sys.argv[2])):
        for _ in range(2):
            x = torch.randn(64, 32, device=sys.argv[1])
            hidden = layers[0](x + OFFSET) - layers[0](0 * x + OFFSET)
            (layers[1](hidden) - x).square().mean().backward()
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
        print(step, file=open("steps", "w"), flush=True)
finally:
    open("checkpoint", "w")
"""


def compare(folder, device, *options, steps=10**9, offset=0):
    job = [sys.executable, "-c", JOB.replace("OFFSET", str(offset)), device, steps]
    return run([*LAUNCHER, "compare", "--devices", device, *options, "--", *job], folder)


def test_an_endless_unseeded_job_is_run_twice_and_stopped(device, tmp_path):
    finished = compare(tmp_path, device, "--steps", "20", "--plot", "loss.svg", "--unshielded", ".")
    rows = {line[:20].strip(): line[20:].split() for line in output_of(finished).splitlines()}
    assert "twice" in finished.stderr.split("without dropcast")[0] and "20/20" in finished.stderr
    assert (tmp_path / "runs").read_text().split() == ["runs"] * 2
    assert (tmp_path / "steps").read_text() == "18\n" and not (tmp_path / "checkpoint").exists()
    first, last = ([*map(float, rows[f"loss at step {step}"])] for step in (1, 20))
    assert last[1] == pytest.approx(last[0], rel=0.01) and last[0] < 0.8 * first[0]
    assert float(rows["step time"][0]) > 0
    assert float(rows[f"peak {'GPU' if device == 'cuda' else 'host'} memory"][0]) > 0
    assert "and the loss follows fp32's" in finished.stdout
    curves = ElementTree.parse(tmp_path / "loss.svg").findall("{*}polyline")
    assert [len(each.get("points").split()) for each in curves] == [20, 20]


def test_a_job_that_16_bits_hurt_and_that_ends_early(tmp_path):
    finished = compare(tmp_path, "cpu", "--seeds", "1", *UNGUARDED, steps=12, offset=1000)
    assert "but the loss" in output_of(finished) and "--check" in finished.stdout
    assert "ended by itself after 12 steps" in finished.stderr


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (
            ["--", sys.executable, "-c", "raise SystemExit('no data')"],
            "code 1. It printed:\nno data",
        ),
        (["--", "true"], "took 0 optimizer steps"),
        (["--", "no-such-program"], "cannot run 'no-such-program'"),
        (["--steps", "0", "--", "true"], "a whole number from 2"),
        (["--unshielded", "missing", "--", "true"], "'missing' is not a folder"),
        (["--plot", "missing/loss.svg", "--", "true"], "cannot write missing/loss.svg"),
        (["--plot", "loss.docx", "--", "true"], ".svg"),
        ([], "needs a command"),
    ],
)
def test_what_goes_wrong_is_named(tmp_path, arguments, told):
    finished = run([*LAUNCHER, "compare", *arguments], tmp_path)
    assert finished.returncode == 2 and told in finished.stderr


def compare_job(folder, code, *options, device="cpu"):
    job = [sys.executable, "-c", f"import torch\ndevice = {device!r}\n{code}"]
    return run([*LAUNCHER, "compare", "--devices", device, *options, "--", *job], folder)


INFERENCE = """
model = torch.nn.Sequential(torch.nn.Linear(32, 32), torch.nn.Linear(32, 32)).to(device)
torch.nn.init.constant_(model[1].bias, OFFSET)
with torch.no_grad():
    for _ in range(4):
        scores = torch.nn.Softmax(1)(model(torch.randn(8, 32).to(device)))
print("top", scores.max().item())
"""


@pytest.mark.parametrize(("offset", "word"), [(0, "and"), (100, "but")])
def test_inference_is_judged_by_its_outputs(device, tmp_path, offset, word):
    finished = compare_job(
        tmp_path, INFERENCE.replace("OFFSET", str(offset)), *UNGUARDED, device=device
    )
    assert f"{word} the model's output is" in output_of(finished)
    assert "over 4 calls of the model" in finished.stdout


def test_a_metric_decides(tmp_path):
    finished = compare_job(
        tmp_path,
        INFERENCE.replace("OFFSET", "1000"),
        "--metric",
        r"top (\S+)",
        "--seeds",
        "1",
        *UNGUARDED,
    )
    assert "but the metric is" in output_of(finished) and "dropcast tune" in finished.stdout


THREADS = """
import random, time
from concurrent.futures import ThreadPoolExecutor
models = [torch.nn.Linear(64, 64).to(device) for _ in range(2)]
torch.nn.init.constant_(models[1].bias, OFFSET)
def serve(x):
    time.sleep(random.SystemRandom().random() / 100)
    with torch.inference_mode():
        return [model(x).sum().item() for model in models]
with ThreadPoolExecutor(4) as pool:
    list(pool.map(serve, torch.randn(40, 8, 64).to(device)))
"""


@pytest.mark.parametrize(("offset", "word"), [(0, "and"), (100, "but")])
def test_calls_from_threads_are_matched_by_their_inputs(device, tmp_path, offset, word):
    finished = compare_job(
        tmp_path, THREADS.replace("OFFSET", str(offset)), *UNGUARDED, device=device
    )
    found = re.search(
        rf"{word} the model's output is (\S+)% from.* (\d+) calls", output_of(finished)
    )
    assert (float(found[1]) < 0.5) == (offset == 0) and int(found[2]) > 40


OWN_AUTOCAST = """
layer = torch.nn.Linear(32, 32).to(device)
optimizer = torch.optim.SGD(layer.parameters(), 1)
for x in torch.randn(10, 256, 32).to(device):
    with torch.autocast(device, torch.bfloat16):
        loss = (layer(x) - x).square().mean()
    loss.backward(), optimizer.step(), optimizer.zero_grad()
"""


def test_a_job_with_its_own_autocast_has_no_fp32_baseline(device, tmp_path):
    printed = output_of(compare_job(tmp_path, OWN_AUTOCAST, device=device))
    assert "follows the baseline's" in printed and "its own torch.autocast" in printed
    assert "fp32" not in printed


OWN_SEEDS = """
import os, random, numpy
torch.manual_seed(7), random.seed(7), numpy.random.seed(seed=7)
draws = [torch.rand(()).item(), random.random(), numpy.random.rand()]
draws.append(numpy.random.default_rng(7).random())
print(os.environ["DROPCAST_SEED"], *draws, file=open("draws", "a"))
print("result 1" + os.environ["DROPCAST_SEED"])
"""


def test_a_jobs_own_seeds_vary_with_the_trials_and_stay_its_own_in_the_first(tmp_path):
    options = ["--metric", r"result (\S+)", "--seeds", "2", "--unshielded", "."]
    output_of(compare_job(tmp_path, OWN_SEEDS, *options))
    plain, cast, other_plain, other_cast = map(
        str.split, (tmp_path / "draws").read_text().splitlines()
    )
    assert (plain, other_plain) == (cast, other_cast) and not {*plain} & {*other_plain}
    assert float(plain[2]) == random.Random(7).random()


def test_a_job_with_no_loss_is_only_timed(tmp_path):
    code = "for _ in range(4): (y := torch.nn.Linear(8, 8)(torch.ones(8))).backward(y)"
    assert "Nothing is known of what it learns" in output_of(compare_job(tmp_path, code))


BY_HAND = """
import dropcast
dropcast.enable("fp16", device)  # which the fp32 run must not obey
layer = torch.nn.Linear(32, 32)
weights = dict(layer.named_parameters())
def loss_of(weights, x):
    return (torch.func.functional_call(layer, weights, x) - x).square().mean()
for _ in range(9):  # an evaluation before training is not the job
    layer(torch.ones(32))
while True:
    x = torch.randn(64, 32)
    GRADIENTS
    with torch.no_grad():
        for name, weight in weights.items():
            weight -= gradients[name]
"""
BACKWARD = """layer.zero_grad(); loss_of(weights, x).backward()
    gradients = {name: weight.grad for name, weight in weights.items()}"""


@pytest.mark.parametrize(
    "gradients",
    [BACKWARD, "gradients = torch.func.grad(loss_of)(weights, x)"],
    ids=["backward", "func"],
)
def test_weights_that_are_updated_by_hand(tmp_path, gradients):
    printed = output_of(
        compare_job(tmp_path, BY_HAND.replace("GRADIENTS", gradients), "--steps", "6")
    )
    assert "loss at step 6" in printed and "and the loss follows fp32's" in printed


APEX = """
from apex import amp
model = torch.nn.Linear(32, 32)
model, optimizer = amp.initialize(model, torch.optim.SGD(model.parameters(), 2), opt_level="O2")
for _ in range(6):
    x = torch.randn(256, 32)
    print(torch.nn.functional.linear(x, model.weight).dtype, file=open("dtypes", "a"))
    with amp.scale_loss((model(x) - x).square().mean(), optimizer) as scaled:
        scaled.backward()
    optimizer.step()
    optimizer.zero_grad()
"""


def test_an_apex_job_is_held_against_fp32_with_no_loss_scale(tmp_path):
    printed = output_of(compare_job(tmp_path, APEX, "--apex", "--unshielded", "."))
    assert (tmp_path / "dtypes").read_text().split()[::6] == ["torch.float32", "torch.float16"]
    assert printed.endswith("over the later half).") and "follows fp32's" in printed


def test_runs_that_do_not_start_alike_are_pointed_out(tmp_path):
    code = """torch.manual_seed(__import__("time").time_ns())
for _ in range(4): torch.nn.Linear(32, 1)(torch.ones(32)).backward()"""
    assert "started from different weights" in output_of(
        compare_job(tmp_path, code, "--seeds", "1")
    )


COMPILED = """
model, scaler = torch.nn.Linear(32, 32).to(device), torch.amp.GradScaler(device)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
loss_of = torch.compile(lambda x: model(x).square().mean(), backend="aot_eager", fullgraph=True)
for _ in range(4):
    scaler.scale(loss_of(torch.randn(64, 32).to(device))).backward()
    scaler.step(optimizer), scaler.update(), optimizer.zero_grad()
"""


def test_a_compilers_passes_and_a_scalers_scale_are_left_out(device, tmp_path):
    printed = output_of(compare_job(tmp_path, COMPILED, device=device))
    losses = [line.split()[-1] for line in printed.splitlines() if line.startswith("loss at")]
    assert len(losses) == 4 and all(0.2 < float(each) < 0.5 for each in losses)
