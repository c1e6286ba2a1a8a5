"""`dropcast tune`."""

import random
import re
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from dropcast.tune import results, rule_file, search
from support import LAUNCHER, output_of, run

# The head rounds prices by 0.2%, which is ordinary. Only the loss shows that their change matters.
FORECAST = """
import sys, torch
from torch import nn
device = sys.argv[1]
class Model(nn.Module):
    def __init__(self):
        super().__init__()
        layers = nn.Linear(16, 64), nn.GELU(), nn.Linear(64, 64), nn.GELU(), nn.Linear(64, 16)
        self.trunk, self.head = nn.Sequential(*layers), nn.Linear(16, 16, bias=False)
        nn.init.eye_(self.head.weight)
    def forward(self, news, prices):
        return self.head(prices + self.trunk(news))
model = Model().to(device)
for _ in range(60):
    news, prices = torch.randn(128, 16).to(device), 1000 * torch.randn(128, 16).to(device)
    loss = nn.functional.mse_loss(model(news, prices), prices + news)
    gradients = torch.autograd.grad(loss, [*model.trunk.parameters()])
    with torch.no_grad():
        for weight, gradient in zip(model.trunk.parameters(), gradients):
            weight -= gradient
print(f"error: {loss.item()}.")
"""
# The difference of two close layers: neither's own rounding is out of the ordinary.
INFERENCE = """
import sys, torch
from torch import nn
class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(*(nn.Linear(32, 32) for _ in range(6)))
        self.left, self.right = nn.Linear(32, 32), nn.Linear(32, 32)
        self.right.load_state_dict(self.left.state_dict())
        self.right.weight.data += 1e-3 * torch.randn(32, 32)
    def forward(self, x):
        x = x + self.body(x)
        return {"gap": self.left(x) - self.right(x)}
model = Model().to(sys.argv[1]).eval()
with torch.inference_mode():
    for _ in range(3):
        model(torch.randn(16, 32).to(sys.argv[1]))
"""
# Stands for a job of 40 layers, whose error is that of the layers in NEEDED that have no rule.
MOCK = """
import fnmatch, json, os, pathlib, time
runs = pathlib.Path("runs")
runs.write_text(runs.read_text() + "r" if runs.exists() else "r")
number, is_plain = len(runs.read_text()), os.environ["DROPCAST"] == "off"
layers = [f"module:net.{i // 2}.{'ab'[i % 2]}=fp32" for i in range(40)]
rules = [] if is_plain else pathlib.Path(os.environ["DROPCAST_RULES"][1:]).read_text().split()
short = [x for x in layers if not is_plain and not any(fnmatch.fnmatch(x, r) for r in rules)]
check = {"samples": 1, "lines": [], "non_finite": None, "rule": None}
check["layers"] = [{"rule": each, "error": 0.01} for each in layers]
report = {"format": 1, "lowered_calls": len(short), "check": check,
          "matrix_flops": {"all": 40, "in_16_bits": len(short)}}
folder = json.loads(os.environ["_DROPCAST_STEP_LOG"])[0]
pathlib.Path(folder, "report").write_text(json.dumps(report))
wrong = sum(layers[i] in short for i in NEEDED)
EXTRA
print("error", 1 + wrong)
"""


def tune(folder, *options, job):
    return run([*LAUNCHER, "tune", *options, "--", sys.executable, "-c", *job], folder, timeout=900)


def mock(needed, extra=""):
    return [MOCK.replace("NEEDED", repr(needed)).replace("EXTRA", extra)]


def tune_mock(folder, needed, *options, extra=""):
    return tune(
        folder, "--metric", r"error (\S+)", "--unshielded", ".", *options, job=mock(needed, extra)
    )


def rules_in(path):
    lines = [line.partition("#") for line in path.read_text().splitlines()]
    return {rule.strip(): reason for rule, _, reason in lines if rule.strip()}


def test_a_forecast_gets_its_head_back(device, tmp_path):
    options = ["--devices", device, "--metric", r"error: (\S+)", "--budget", "10%"]
    printed = output_of(tune(tmp_path, *options, "--plot", "p.svg", job=[FORECAST, device]))
    ((rule, reason),) = rules_in(tmp_path / "dropcast.rules").items()
    assert rule == "module:head=fp32" and "off by" in reason
    assert "in the mean of 3 seeds" in printed
    assert float(re.search(r"([\d.]+)% of the products stay", printed)[1]) > 90
    assert "budget 10% |" in printed
    assert len(ElementTree.parse(tmp_path / "p.svg").findall("{*}circle")) >= 4


@pytest.mark.slow
def test_with_no_metric_the_outputs_lead_to_layers_that_only_a_reader_misses(device, tmp_path):
    output_of(tune(tmp_path, "--devices", device, "--output", "r", job=[INFERENCE, device]))
    assert rules_in(tmp_path / "r").keys() == {"module:left=fp32", "module:right=fp32"}


WIDE = """
import sys, torch
from torch import nn
model = nn.Sequential(nn.Linear(64, 64), nn.Linear(64, 64), nn.Linear(64, 64)).to(sys.argv[1])
x = torch.randn(64, 64).to(sys.argv[1])
with torch.no_grad():
    got = model[0](x) / 100 + model[1](x) + model[2](x) / 100
    model.double()
    want = model[0](x.double()) / 100 + model[1](x.double()) + model[2](x.double()) / 100
print("error", 1 + ((got - want).norm() / want.norm()).item())
"""


@pytest.mark.parametrize(
    ("budget", "wanted"), [("1%", "module:1=bf16"), ("0.02%", "module:1=fp32")]
)
@pytest.mark.slow
def test_it_can_start_from_fp8(device, needs_fp8, tmp_path, budget, wanted):
    options = [
        "--dtype",
        "fp8",
        "--devices",
        device,
        "--rules",
        "linear=fp8",
        "--budget",
        budget,
        "--seeds",
        "1",
    ]
    printed = output_of(tune(tmp_path, *options, "--metric", r"error (\S+)", job=[WIDE, device]))
    found = rules_in(tmp_path / "dropcast.rules")
    assert f"within the budget of {budget}" in printed
    assert [rule for rule in found if rule.startswith("module:")] == [wanted]
    assert ("linear=bf16" in found) == wanted.endswith("fp32")


def test_given_rules_are_kept_and_like_layers_share_a_rule(tmp_path):
    (tmp_path / "mine").write_bytes(b"\xef\xbb\xbfsoftmax=keep # why\r\n")
    options = ["--rules", "mine", "--output", "mine", "--report", "r.json", "--budget", "0.5"]
    assert "within the budget of 0.5." in output_of(tune_mock(tmp_path, [3, 9], *options))
    found = rules_in(tmp_path / "mine")
    assert [*found] == ["softmax=keep", "module:net.1.b=fp32", "module:net.4.b=fp32"]
    assert '"in_16_bits": 38' in (tmp_path / "r.json").read_text()
    ranked = ("module:h.0.a=fp32", "module:h.1.a=fp32", "module:h.0.b=fp32", "module:h.1.b=fp32")
    assert [*search.merged(ranked[:3], ranked)] == ["module:h.*.a=fp32", ranked[2]]


@pytest.mark.parametrize(
    ("needed", "extra", "told"),
    [
        ([], "", "no rule is needed"),
        ([*range(40)], "", "only plain fp32 will do: the budget of 1% was met only"),
        ([], "wrong = not is_plain", "only plain fp32 will do. Even with every layer"),
        (
            [],
            "wrong = __import__('random').Random(number).random()",
            "within the noise of the seeds",
        ),
        (
            [],
            "time.sleep(0 if is_plain else 0.5)",
            "slower (timed only once), so it may be best run without",
        ),
        ([0], "wrong += number == 6", "were not confirmed"),
        ([0], "assert not wrong, 'the loss is NaN'", "with 1 rule"),
    ],
    ids=["none", "all", "hopeless", "noise", "slower", "unconfirmed", "crashes_in_16_bits"],
)
def test_verdicts(tmp_path, needed, extra, told):
    assert told in output_of(tune_mock(tmp_path, needed, extra=extra))


def test_ctrl_c_keeps_the_best_rules_so_far(tmp_path):
    job = mock([1], "if number == 7: os.kill(os.getppid(), 2); time.sleep(60)")
    finished = subprocess.run(
        [
            *LAUNCHER,
            "tune",
            "--metric",
            r"error (\d+)",
            "--unshielded",
            "/",
            "--",
            sys.executable,
            "-c",
            *job,
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=50,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert finished.returncode == 130 and "best rules so far" in finished.stdout
    assert len(rules_in(tmp_path / "dropcast.rules")) == 4


@pytest.mark.parametrize(
    ("options", "job", "told"),
    [
        ([], ["raise SystemExit('no data')"], "code 1. It printed:\nno data"),
        (["--metric", r"loss (\d+)"], ["print('done')"], "matched no number in what the job"),
        (["--metric", r"loss (\S+)"], ["print('loss nan')"], "the metric is nan"),
        (["--metric", "loss ("], ["pass"], "not a regular expression"),
        ([], ["pass"], "Give a --metric"),
        (["--budget=-1%"], ["pass"], "use a share such as 1%"),
        (["--output", "missing/rules"], ["pass"], "cannot write missing/rules"),
        (["--report", __file__], ["pass"], "is not a report"),
        (["--dtype", "off"], ["pass"], "nothing to tune"),
        (["--metric", r"(\d)"], mock([], "assert is_plain, 'broken'"), "broken"),
    ],
    ids=range(10),
)
def test_what_goes_wrong_is_named_and_nothing_is_written(tmp_path, options, job, told):
    finished = tune(tmp_path, *options, job=job)
    assert finished.returncode == 2 and told in finished.stderr
    assert {each.name for each in tmp_path.iterdir()} == set()


@pytest.mark.parametrize("name", ["dropcast.rules", "train.py"])
@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text + "class:Mine = fp32\n",
        lambda text: text.replace("=fp32", "=keep"),
        lambda text: "print('no rules at all')",
    ],
    ids=["added", "changed", "other"],
)
def test_a_file_that_the_user_has_written_in_is_never_replaced(tmp_path, name, edit):
    path = rule_file.save(tmp_path / name, "all is well", "", {"module:head=fp32": "it is off"})
    path.write_text(edited := edit(path.read_text()))
    refused = tune_mock(tmp_path, [0], "--output", name)
    assert refused.returncode == 2 and "--output" in refused.stderr and path.read_text() == edited
    assert not (tmp_path / "runs").exists()


def test_a_rule_file_has_no_secret_keeps_its_mode_and_carries_edits_on(tmp_path):
    path, released = (
        tmp_path / "dropcast.rules",
        "# Written by `dropcast tune` for: a --token SECRET",
    )
    path.write_text(f"{released}\nclass:Mine = fp32\n")
    path.chmod(0o640)
    job, options = [*mock([0]), "--token", "SECRET"], ["--metric", r"error (\S+)", "--rules", path]
    for _ in range(2):
        finished = tune(tmp_path, *options, job=job)
        assert "SECRET" not in output_of(finished) + finished.stderr + path.read_text()
        assert [*rules_in(path)] == ["class:Mine = fp32", "module:net.0.a=fp32"]
    assert path.stat().st_mode & 0o777 == 0o640
    assert "did not write" in tune_mock(tmp_path, [0]).stderr


def test_its_own_file_is_replaced_unless_it_is_edited_meanwhile(tmp_path):
    for needed in (0, 2):
        output_of(tune_mock(tmp_path, [needed]))
    path = tmp_path / "dropcast.rules"
    assert [*rules_in(path)] == ["module:net.1.a=fp32"]
    edit = "open('dropcast.rules', 'a').write('class:Mine=fp32\\n')"
    assert "--rules dropcast-2.rules" in output_of(tune_mock(tmp_path, [0], extra=edit))
    assert "class:Mine=fp32" in rules_in(path)


def test_a_better_result_needs_no_rule(tmp_path):
    printed = output_of(tune_mock(tmp_path, [0], "--better", "higher"))
    assert "no rule is needed: the metric is 100% better than fp32's" in printed


@pytest.mark.parametrize(
    ("pattern", "printed", "number"),
    [
        (r"loss (\S+)", "loss 3\nloss 2.5e-3,\nloss curve saved", 2.5e-3),
        (r"top-1: [\d.]+", "top-1: 76.1%", 76.1),
        (r"val (.*)$", "val tensor(-0.5)\n", -0.5),
        (r"(?:a (\d)|b (\d))", "a 1 b 2\ndropcast: a 3", 2),
        (r"loss (\S+)", "loss info", None),
    ],
)
def test_the_metric_is_the_last_number(pattern, printed, number):
    assert results.printed_number(results.parse_metric(pattern), printed) == number


def test_the_search_passes_in_few_tests_and_is_exact_for_few_culprits():
    generator = random.Random(0)
    for _ in range(400):
        ranked = tuple(map(str, range(generator.choice([1, 2, 7, 50, 1000]))))
        count = min(generator.choice([1, 1, 2, 30]), len(ranked))
        needed, tests = set(generator.sample(ranked, count)), []

        def passes(chosen, needed=needed, tests=tests):
            tests.append(chosen)
            return needed <= set(chosen)

        chosen = search.fewest(ranked, passes)
        assert chosen in tests and needed <= set(chosen) and (count > 2 or len(chosen) == count)
        assert len(set(tests)) == len(tests) <= 4 * len(ranked).bit_length() + 2
    assert search.fewest(("a", "b"), lambda _: False) is None
