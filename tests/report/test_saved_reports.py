"""`dropcast report`, on the reports of this release and of earlier ones."""

import json
import shlex

import pytest
from dropcast.output import saved_reports
from forked import run_forked
from support import LAUNCHER, ON_CPU, ROOT, output_of, run

STORED = ROOT / "tests/report/stored"
JOB = """
import torch
layer = torch.nn.Linear(16, 16)
layer(layer(layer(torch.ones(16))))
"""
MAKES_A_NAN = "layer(torch.ones(16).double()).neg().exp().neg().log()"
# Each file has every key that its release wrote, and these are the lines that show them.
SHOWN = {
    "with_skipped_steps.json": [
        "aten::linear 30 0 2 0",
        "other operators 0 0 0 20",
        "Matrix FLOPs in 16 bits: 75.0%",
        "Weight cache: 4 hits, 2 recasts, 1.0 MiB",
        "Loss scale: 16384; 2 steps skipped",
        "2× aten::linear at /job/train.py:5",
        "25.00% /job/train.py:9 aten::linear",
        "The first Inf or NaN from finite input: aten::mul at (no Python line), in fp16.",
        "--rules aten::mul=fp32",
    ],
    "with_narrowings.json": [
        "Matrix FLOPs in FP8: 25.0%",
        "FP8 was 60% off in aten::linear at /job/train.py:8 in body, so it moved back to bf16. "
        "Its rule: module:body=bf16",
        "fp16 was too narrow for aten::linear at /job/train.py:7. Its rule: train.py:7=fp32",
        "Fusion: 9 operators in 2 windows; 1 kernels compiled in 0.5 s, 1 from the cache",
        "2× result was read",
        "2× aten::cat at /job/train.py:6",
        "1× aten::linear at /job/train.py:5 in head",
        "The rule for module:haed met no call",
        "25.00% /job/train.py:9 in head aten::linear",
        "The job rounded its own data to a lowered dtype:",
        "50.00% /job/train.py:3 aten::to",
        "--rules train.py:9=fp32",
    ],
}


def facts_in(value, place=()):
    """Each number and text in the JSON, with its place. A zero says the same as a missing key."""
    if not isinstance(value, dict | list):
        return {(place, value)} if value else set()
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {fact for key, part in parts for fact in facts_in(part, (*place, key))}


@pytest.mark.parametrize("name", SHOWN)
def test_a_report_of_an_earlier_release_opens_whole(name):
    table = output_of(run([*LAUNCHER, "report", STORED / name]))
    assert not {*SHOWN[name]} - {" ".join(line.split()) for line in table.splitlines()}
    stored = json.loads((STORED / name).read_text())
    del stored["pid"], stored["rank"]  # a merged report is of no one process
    merged = json.loads(output_of(run([*LAUNCHER, "report", "--json", STORED / name])))
    assert facts_in(merged) == facts_in(stored | {"processes": 1})


def test_a_saved_report_looks_as_it_would_have_at_exit(tmp_path):
    settings = {"DROPCAST_CHECK": "1", **ON_CPU}
    seeded = ["-c", "import torch; torch.manual_seed(0)" + JOB + MAKES_A_NAN]
    at_exit = run_forked(seeded, tmp_path, DROPCAST_REPORT="1", **settings).stderr
    output_of(run_forked(seeded, tmp_path, DROPCAST_REPORT="r.json", **settings))
    saved = output_of(run([*LAUNCHER, "report", "r.json"], tmp_path))
    under_headings = [[x for x in text.splitlines() if x[0] == " "] for text in (at_exit, saved)]
    assert under_headings[0] == under_headings[1] and len(under_headings[0]) > 12


def test_reports_open_beside_another_torch(tmp_path):
    (tmp_path / "torch").mkdir()
    (tmp_path / "torch/__init__.py").write_text("raise ImportError")
    (tmp_path / "torch/version.py").write_text("__version__ = '99.0.0'")
    table = output_of(run([*LAUNCHER, "report", STORED / "lowered_calls_only.json"], tmp_path))
    assert "aten::linear" in table


def test_a_reports_texts_steer_neither_the_terminal_nor_the_shell():
    site = {"operator": "aten::mm", "file": "a\x1b[2J\x9b\n\0\udcff.py", "line": 1, "calls": 1}
    rule = "it's; echo $HOME"
    table = saved_reports.layout({"repairs": [site], "check": {"rule": rule}})
    assert "at a?[2J????.py:1" in table
    assert shlex.split(table.splitlines()[-1]) == ["--rules", rule]


def test_saved_reports_are_merged_with_the_earliest_kind(tmp_path):
    code = JOB + MAKES_A_NAN
    for rank in "01":
        settings = {"DROPCAST_REPORT": "%r.json", "DROPCAST_CHECK": "1", "RANK": rank}
        output_of(run_forked(["-c", code], tmp_path, **settings, **ON_CPU))
    files = ["0.json", "1.json", STORED / "lowered_calls_only.json"]
    table = output_of(run([*LAUNCHER, "report", *files], tmp_path))
    rows = [line.split() for line in table.splitlines()]
    assert ["aten::linear", "9", "0", "2", "0"] in rows
    assert ["2×", "aten::linear", "at", "<string>:5"] in rows
    assert "3 processes" in table and "16 bits: 75.0%" in table
    assert "finite input: aten::log at <string>:5" in table and "--rules '<string>:4=fp32'" in table

    (tmp_path / "all.json").write_text(
        output_of(run([*LAUNCHER, "report", "--json", *files], tmp_path))
    )
    assert output_of(run([*LAUNCHER, "report", "all.json"], tmp_path)) == table


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (None, "cannot read"),
        ('{"format": 1, "lowered', "is not a report"),
        ('{"format": 1, "operators": [1]}', "is not a report"),
        ('{"format": 1, "cache": {"hits": 1}, "unused_rules": [3]}', "is not a report"),
        ('{"format": 2}', "Upgrade dropcast"),
    ],
)
def test_a_bad_report_is_named(tmp_path, content, told):
    if content:
        (tmp_path / "r.json").write_text(content)
    finished = run([*LAUNCHER, "report", "r.json"], tmp_path)
    assert finished.returncode == 2 and told in finished.stderr and "r.json" in finished.stderr
