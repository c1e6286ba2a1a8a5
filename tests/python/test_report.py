import json

import pytest
from support import ON_CPU, output_of, run_preloaded

THREE_CALLS = """
import os, torch
layer = torch.nn.Linear(4, 4)
layer(layer(layer(torch.ones(4))))
"""


def test_the_json_report_goes_where_the_job_started(tmp_path):
    code = THREE_CALLS + "os.chdir('/'); print(os.getpid())"
    job = run_preloaded(code, tmp_path, DROPCAST_REPORT='a "b" %p.json', **ON_CPU)
    (file,) = tmp_path.iterdir()
    assert file.name == f'a "b" {output_of(job)}.json'
    report = json.loads(file.read_text())
    assert (report["format"], report["lowered_calls"]) == (1, 3)
    assert report["operators"] == {"aten::linear": {"lowered": 3}}


def test_the_table_is_printed_even_if_the_job_raises():
    job = run_preloaded(THREE_CALLS + "1 / 0", DROPCAST_REPORT="1", **ON_CPU)
    assert job.returncode == 1
    assert ["aten::linear", "3"] in [line.split() for line in job.stderr.splitlines()]


def test_an_idle_parent_keeps_its_workers_report(tmp_path):
    code = f"import subprocess, sys, torch; subprocess.run([sys.executable, '-c', {THREE_CALLS!r}])"
    output_of(run_preloaded(code, tmp_path, DROPCAST_REPORT="report.json", **ON_CPU))
    assert json.loads((tmp_path / "report.json").read_text())["lowered_calls"] == 3


@pytest.mark.parametrize(
    ("pattern", "variables", "name", "rank"),
    [
        ("run.json", {"RANK": "0", "SLURM_PROCID": "2"}, "run.json", 0),
        ("run.json", {"RANK": "", "SLURM_PROCID": "2"}, "run.rank2.json", 2),
        ("run-%r.json", {"LOCAL_RANK": "3"}, "run-3.json", 3),
    ],
)
def test_each_rank_has_its_own_report(tmp_path, pattern, variables, name, rank):
    output_of(run_preloaded(THREE_CALLS, tmp_path, DROPCAST_REPORT=pattern, **variables, **ON_CPU))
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
