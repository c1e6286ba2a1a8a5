import inspect
import json
import signal
import sys
from collections import Counter

import dropcast
import pytest
import torch
import torch.nn.functional as F
from forked import run_forked
from rules import ruled
from support import BF16, FP32, LAUNCHER, ON_CPU, ROOT, output_of, run, run_preloaded
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

THREE_CALLS = """
import os, torch
layer = torch.nn.Linear(16, 16)
layer(layer(layer(torch.ones(16))))
"""


def test_the_json_report_goes_where_the_job_started(tmp_path):
    code = THREE_CALLS + "os.chdir('/'); print(os.getpid())"
    job = run_preloaded(code, tmp_path, DROPCAST_REPORT='a "b" %p.json', **ON_CPU)
    (file,) = tmp_path.iterdir()
    assert file.name == f'a "b" {output_of(job)}.json'
    report = json.loads(file.read_text())
    assert (report["format"], report["lowered_calls"]) == (1, 3)
    assert report["operators"]["aten::linear"] == {
        "lowered": 3,
        "widened": 0,
        "promoted": 0,
        "kept": 0,
    }


def test_the_table_is_printed_even_if_the_job_raises():
    job = run_preloaded(THREE_CALLS + "1 / 0", DROPCAST_REPORT="1", **ON_CPU)
    assert job.returncode == 1
    assert ["aten::linear", "3", "0", "0", "0"] in [
        line.split() for line in job.stderr.splitlines()
    ]


def test_an_idle_parent_keeps_its_workers_report(tmp_path):
    code = f"import subprocess, sys, torch; subprocess.run([sys.executable, '-c', {THREE_CALLS!r}])"
    output_of(run_preloaded(code, tmp_path, DROPCAST_REPORT="report.json", **ON_CPU))
    assert json.loads((tmp_path / "report.json").read_text())["lowered_calls"] == 3


def test_a_worker_whose_layers_all_stay_fp32_still_reports(tmp_path):
    code = "import torch; torch.nn.Linear(4, 4)(torch.ones(4))"
    output_of(run_forked(["-c", code], tmp_path, DROPCAST_REPORT="report.json", **ON_CPU))
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["lowered_calls"], report["matrix_flops"]["all"]) == (0, 32)


@pytest.mark.parametrize(
    ("pattern", "variables", "name", "rank"),
    [
        ("run.json", {"RANK": "0", "SLURM_PROCID": "2"}, "run.json", 0),
        ("run.json", {"RANK": "", "SLURM_PROCID": "2"}, "run.rank2.json", 2),
        ("run-%r.json", {"LOCAL_RANK": "3"}, "run-3.json", 3),
    ],
)
def test_each_rank_has_its_own_report(tmp_path, pattern, variables, name, rank):
    output_of(
        run_forked(["-c", THREE_CALLS], tmp_path, DROPCAST_REPORT=pattern, **variables, **ON_CPU)
    )
    assert json.loads((tmp_path / name).read_text())["rank"] == rank


@pytest.mark.parametrize(
    ("code", "devices", "why"),
    [
        (THREE_CALLS, "cuda", "DROPCAST_DEVICES=cpu"),
        ("import torch; torch.ones(3).exp()", "cpu", "ran no linear"),
        ("import torch; x = torch.eye(4).double(); x @ x", "cpu", "float64"),
    ],
)
def test_one_line_says_why_nothing_was_lowered(code, devices, why):
    (line,) = run_preloaded(code, DROPCAST="on", DROPCAST_DEVICES=devices).stderr.splitlines()
    assert "nothing was lowered" in line and why in line


RULED = """
import torch
from torch import nn
nn.Sequential(nn.Linear(4, 4), nn.Conv1d(4, 4, 1))(torch.ones(4, 4))
"""


@pytest.mark.parametrize(
    "rules",
    ["linear=fp32,conv1d=keep", "module:*=fp32", "class:Sequential=promote", "<string>:4=fp32"],
)
def test_that_line_names_the_rules_if_they_cover_every_layer(rules):
    (line,) = run_preloaded(RULED, DROPCAST_RULES=rules, **ON_CPU).stderr.splitlines()
    assert line.endswith("): your rules kept layers out of 16 bits")


def test_that_line_gives_every_cause():
    code = RULED + "(x := torch.eye(4).double()) @ x"
    told = run_preloaded(code, DROPCAST_RULES="module:*=fp32", **ON_CPU).stderr
    assert "float64" in told and "your rules" in told


def growth(section, action):
    before = section(dropcast.report())
    action()
    return dict(Counter(section(dropcast.report())) - Counter(before))


@pytest.mark.parametrize(
    ("operator", "call", "outcome"),
    [
        ("linear", lambda short, wide: F.linear(wide, wide), "lowered"),
        ("linear", lambda short, wide: F.linear(wide.double(), wide), "promoted"),
        ("softmax", lambda short, wide: short.softmax(0), "widened"),
        ("sum", lambda short, wide: short.sum(), "widened"),
        ("sum", lambda short, wide: wide.sum(), "kept"),
        ("add", lambda short, wide: short + 3000.0, "kept"),
        ("add", lambda short, wide: short + wide, "promoted"),
        ("cat", lambda short, wide: torch.cat([short, wide]), "promoted"),
        ("relu", lambda short, wide: short.relu(), "kept"),
        ("erf", lambda short, wide: wide.erf(), "kept"),
    ],
)
def test_each_call_is_counted_once(casting, operator, call, outcome):
    short, wide = (torch.ones(16, 16, device=casting, dtype=each) for each in (BF16, FP32))

    def calls(report):
        return report["operators"].get(f"aten::{operator}", {})

    assert growth(calls, lambda: call(short, wide)) == {outcome: 1}


LAYERS = {
    "linear": lambda x: nn.Linear(8, 5)(x),
    "addmm": lambda x: torch.addmm(torch.ones(5), x[0], torch.ones(8, 5)),
    "convolution": lambda x: nn.Conv1d(6, 4, 3, stride=2, groups=2)(x),
    "transposed": lambda x: nn.ConvTranspose1d(6, 4, 3, stride=2)(x),
    "gru": lambda x: nn.GRU(8, 5, 2, bidirectional=True)(x),
    "product": lambda x: x @ torch.ones(8, 5),
    "einsum": lambda x: torch.einsum("bij,jk->bik", x, torch.ones(8, 5)),
    "attention": lambda x: F.scaled_dot_product_attention(x, x[:, :4], x[:, :4, :3]),
}


@pytest.mark.parametrize("layer", LAYERS)
def test_flops_are_pytorchs_own_count(layer):
    x = torch.randn(3, 6, 8)
    with FlopCounterMode(display=False) as counter:
        LAYERS[layer](x)
    want = counter.get_total_flops()
    dropcast.enable("bf16", "cpu")
    with ruled("linear=lower,conv1d=lower,conv_transpose1d=lower,gru=lower"):
        got = growth(lambda report: report["matrix_flops"], lambda: LAYERS[layer](x))
    is_small_product = layer in ("addmm", "product", "einsum")
    assert got == {"all": want} | ({} if is_small_product else {"in_16_bits": want})


@pytest.mark.parametrize("operator", [torch.addmm, torch.baddbmm])
def test_an_addend_and_out_are_not_counted_as_factors(operator):
    batch = (1,) if operator is torch.baddbmm else ()
    addend, left, right = (torch.ones(*batch, *size) for size in [(6, 5), (6, 8), (8, 5)])
    dropcast.enable("bf16", "cpu")
    got = growth(
        lambda report: report["matrix_flops"],
        lambda: operator(addend, left, right, out=torch.empty_like(addend)),
    )
    assert got["all"] == 2 * 6 * 8 * 5


def test_flops_are_summed_beyond_64_bits():
    code = """
import torch, dropcast
from torch._subclasses import FakeTensorMode
with FakeTensorMode():
    x = torch.empty(2**20, 2**20)
    for _ in range(20):
        torch.nn.functional.linear(x, x)
print(dropcast.report()["matrix_flops"]["all"])
"""
    assert float(output_of(run_forked(["-c", code], **ON_CPU))) == 20 * 2**61


def test_repairs_are_listed_by_line(casting):
    layer, x = nn.Linear(8, 8).to(casting), torch.ones(2, 8, device=casting)
    line = inspect.currentframe().f_lineno + 3
    for _ in range(3):
        torch.cat([layer(x), x]) + x[0].double()  # which PyTorch alone would run too
        layer(x.double())

    def here(site):
        return site["file"] == __file__ and abs(site["line"] - line) <= 1

    (site,) = filter(here, dropcast.report()["repairs"])
    assert (site["line"], site["operator"]) == (line, "aten::linear")


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        ("os.kill(os.getpid(), signal.SIGTERM); time.sleep(60)", -signal.SIGTERM),
        (
            # A suite that was started in the background passes SIGINT on as ignored.
            "signal.signal(2, signal.default_int_handler); os.kill(os.getpid(), 2); time.sleep(60)",
            -signal.SIGINT,
        ),
        ("signal.signal(signal.SIGTERM, lambda *_: exit(7)); signal.raise_signal(15)", 7),
    ],
    ids=["sigterm", "ctrl-c", "own handler"],
)
def test_a_job_that_is_stopped_leaves_its_report(tmp_path, ending, code):
    job = [sys.executable, "-c", f"{THREE_CALLS}import signal, time; {ending}"]
    finished = run([*LAUNCHER, "run", "--report", "r.json", "--", *job], tmp_path, **ON_CPU)
    assert finished.returncode == code
    (file,) = tmp_path.iterdir()
    assert json.loads(file.read_text())["lowered_calls"] == 3


def test_an_unwritable_path_stops_the_launcher(tmp_path):
    finished = run([*LAUNCHER, "run", "--report", "no/r.json", "--", "touch", "ran"], tmp_path)
    assert finished.returncode == 2 and "cannot write" in finished.stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("content", ["exec python job.py", '{"format": 1, "rate": 3}', "\0PK"])
@pytest.mark.parametrize("name", ["mine", "link"])
def test_a_report_replaces_nothing_but_a_report(tmp_path, name, content):
    (tmp_path / "mine").write_text(content)
    (tmp_path / "link").symlink_to("mine")
    for refused in (
        run([*LAUNCHER, "run", "--report", name, "echo", "ran"], tmp_path),
        run_forked(["-c", "print('ran')"], tmp_path, DROPCAST_REPORT=name, **ON_CPU),
    ):
        assert (refused.returncode, refused.stdout) == (2, "") and "not a report" in refused.stderr
    assert (tmp_path / "mine").read_text() == content


def test_a_file_that_the_job_has_put_in_the_reports_place_stays(tmp_path):
    code = THREE_CALLS + "open('out.json', 'w').write('[1]')"
    job = run_forked(["-c", code], tmp_path, DROPCAST_REPORT="out.json", **ON_CPU)
    assert (tmp_path / "out.json").read_text() == "[1]" and '"lowered_calls":3' in job.stderr


def test_a_report_keeps_its_mode_and_its_links(tmp_path):
    file = tmp_path / "r.json"
    file.write_bytes((ROOT / "tests/report/stored/lowered_calls_only.json").read_bytes())
    file.chmod(0o604)
    (tmp_path / "link").symlink_to(file)
    output_of(run_forked(["-c", THREE_CALLS], tmp_path, DROPCAST_REPORT="link", **ON_CPU))
    assert "matrix_flops" in file.read_text() and file.stat().st_mode & 0o777 == 0o604
    assert len([*tmp_path.iterdir()]) == 2 and (tmp_path / "link").is_symlink()


def test_a_report_to_standard_output_leaves_the_log_that_it_leads_to():
    code = THREE_CALLS + "print('logged', flush=True)"
    job = run_forked(["-c", code], DROPCAST_REPORT="/dev/stdout", **ON_CPU)
    logged, report = output_of(job).splitlines()
    assert logged == "logged" and json.loads(report)["lowered_calls"] == 3
