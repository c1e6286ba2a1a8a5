"""The runner, the tables, and the benchmarks that check results. Nothing here is timed."""

import json
import os
import signal
import sys
from argparse import Namespace
from functools import partial

import pytest
import torch
from fp8_support import ruled
from support import BF16, ROOT, enabled, output_of, run


@pytest.fixture(autouse=True)
def importable_benchmarks(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")


def logged(log, name):
    for event in ("warm", "turn 1", "turn 2"):
        with log.open("a") as file:
            print(name, event, file=file)
        yield {name: {"last": event, "cache": os.environ["DROPCAST_KERNEL_CACHE"]}}


def run_teams(teams, gib=100):
    """From {row: {label: measurement}}. Each worker may take 10 GiB."""
    from harness import record, schedule
    from harness.workers import Worker

    results = {row: {} for row in teams}
    teams = [
        schedule.Team(row, [Worker(label, each, 10) for label, each in measures.items()], 60)
        for row, measures in teams.items()
    ]
    for team in schedule.run(teams, gib, jobs=4):
        record.add(results[team.row], team)
    return results


def test_all_warm_up_before_any_is_timed_and_a_team_takes_turns(tmp_path):
    log = tmp_path / "log"
    a, b, c = (partial(logged, log, name) for name in "abc")
    results = run_teams({"alone": {"a": a}, "pair": {"b": b, "c": c}})
    lines = log.read_text().splitlines()
    assert sorted(lines[:3]) == ["a warm", "b warm", "c warm"]
    assert lines[3:] == ["b turn 1", "c turn 1", "b turn 2", "c turn 2", "a turn 1", "a turn 2"]
    assert len({each["cache"] for row in results.values() for each in row.values()}) == 3


def test_a_row_that_does_not_fit_waits_for_the_next_wave(tmp_path):
    log = tmp_path / "log"
    run_teams({name: {name: partial(logged, log, name)} for name in "ab"}, gib=11)
    assert [line[0] for line in log.read_text().splitlines()] == list("aaabbb")


@pytest.mark.parametrize("turns", [0, 2])
@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: os._exit(7), "died with exit code 7"),
    ],
    ids=["raises", "dies"],
)
def test_a_failed_row_keeps_its_figures_and_stops_no_other(fault, reason, turns):
    def faulty():
        yield from [{"dropcast": {"ms": 1.5}}] * turns
        fault()

    results = run_teams({"good": {"good": lambda: iter([{"fp32": {}}])}, "bad": {"bad": faulty}})
    assert results["good"] == {"fp32": {}}
    assert reason in results["bad"].pop("failures")["bad"]
    assert results["bad"] == ({"dropcast": {"ms": 1.5}} if turns else {})


def test_a_row_that_hangs_is_ended():
    from harness import schedule
    from harness.workers import Worker

    worker = Worker("eager", signal.pause, 1)
    list(schedule.run([schedule.Team("row", [worker], warm_up_seconds=0)], 10, 1))
    assert "no answer" in worker.failure and worker.process.exitcode == -signal.SIGKILL


def test_a_row_that_ran_out_of_memory_is_tried_again(tmp_path):
    def short_at_first():
        if not (tmp_path / "tried").exists():
            (tmp_path / "tried").touch()
            raise RuntimeError("CUDA out of memory")
        yield {"dropcast": {"ms": 2}}

    assert run_teams({"row": {"eager": short_at_first}}) == {"row": {"dropcast": {"ms": 2}}}


def test_the_runner_has_not_read_the_settings_when_it_forks(tmp_path):
    """The library reads its variables once, so all rows would share one kernel cache."""
    code = f"""
import os, run, dropcast._library
os.environ["DROPCAST_KERNEL_CACHE"] = "{tmp_path}"
print(dropcast._library.query("health"))
"""
    assert str(tmp_path) in output_of(run([sys.executable, "-c", code], ROOT / "benchmarks"))


@pytest.mark.parametrize("name", ["td3_update", "molecules", "molecules_never_twice"])
def test_small_loops_run(name):
    from loops.measure import build
    from loops.parts import Edit

    step = build(name, Edit("cpu"))
    assert all(0 < step(i) < 10 for i in range(2))


def made_up_run():
    def row(**times):
        return {column: {"ms": ms} for column, ms in times.items()}

    loops = {
        "quick": row(fp32=9, autocast=8, dropcast=1, graphs=2),
        "slow": row(fp32=3, autocast=2, dropcast=4) | {"failures": {"compiled": "died\nat once"}},
        "odd": row(autocast=1, dropcast=100),
        "cut_off": {},
    }
    machine = dict.fromkeys(("card", "torch", "host_cpu", "cores", "date"), "some")
    return machine | {"in_no_mean": ["odd"], "parts": {"loops": loops}}


def test_the_tables_show_what_a_run_has_and_say_what_it_lacks():
    from harness import regions

    readme, page = regions.by_page(made_up_run()).values()
    assert page["loops"].splitlines() == [
        "| loop | fp32 | autocast | graphs | dropcast | autocast / dropcast |",
        "|---|---|---|---|---|---|",
        "| quick | 9.0 | 8.0 | 2.0 | 1.0 | 8.00 |",
        "| slow | 3.0 | 2.0 | | 4.0 | 0.50 |",
        "| odd | | 1.0 | | 100.0 | 0.01 |",
        "| Speed-up over autocast | **0.77** (2 of 3) | **1.00** (2 of 3) | **4.00** (1 of 3) "
        "| **2.00** (2 of 3) | |",
        "",
        "- `slow` failed in its compiled process: `died`",
    ]
    assert page["stacks"] == page["memory"] == page["warm-up"] == regions.NOT_MEASURED
    for words in ("2 whole loops run **2.00×**", "plain fp32 on 1 of", "**4.00×** on 1 of"):
        assert words in readme["headline"]


def test_a_cold_start_counts_each_columns_own_warm_up():
    from harness import regions

    run = made_up_run()
    quick = run["parts"]["loops"]["quick"]
    quick["dropcast"]["cold_start"] = {"steps": 500, "seconds": 3.5}
    quick["compiled"] = {"first_period_seconds": 30}
    assert regions.from_cold(run).splitlines()[2:4] == [
        "| quick | 9 | 8 | 32 | 4 |",
        "| slow | 3 | 2 | | |",
    ]


def test_the_guards_table_lists_each_line_that_moved():
    from harness import regions

    run = made_up_run()
    site = {"operator": "aten::linear", "layers": 2, "to": "fp32", "reason": "near ties"}
    run["parts"]["loops"]["quick"]["dropcast"]["moved_by_guard"] = [site, site]
    run["parts"]["loops"]["slow"]["dropcast"]["moved_by_guard"] = []
    lines = regions.guard(run).splitlines()
    assert lines[0].startswith("The guard moved layers in 1 of 2 rows")
    assert lines[-1] == "| quick | " + "; ".join(["2 `linear` to fp32, for near ties"] * 2) + " |"
    assert regions.guard(made_up_run()) == regions.NOT_MEASURED


def test_only_the_marked_regions_are_rewritten():
    import tables

    page = "a\n<!-- begin x -->\nold\n<!-- end x -->\nb"
    assert tables.with_region(page, "x", "new") == page.replace("old", "\nnew\n")
    with pytest.raises(LookupError, match="begin y"):
        tables.with_region(page, "y", "new")
    assert all("2.00" in text for text in tables.files_for(made_up_run()).values())


def test_the_docs_show_the_published_run():
    import tables

    if not (published := list((ROOT / "benchmarks/results").glob("*.json"))):
        pytest.skip("benchmarks/results has no run")
    assert len(published) == 1, "the docs can show only one run"
    for path, text in tables.files_for(json.loads(published[0].read_text())).items():
        assert path.read_text(encoding="utf-8") == text, "run benchmarks/tables.py on the file"


def test_threads_get_the_weights_in_force(casting):
    from micro.endurance import serve_while_swapping

    swaps, wrong = serve_while_swapping(800, casting, 64)
    assert swaps > 3 and wrong == 0


def test_dropped_models_and_inputs_leave_nothing_on_the_gpu(gpu, dtype):
    from micro.endurance import memory_over

    with enabled(gpu, dtype):
        before, after = memory_over(150, gpu)["GPU, allocated"]
    assert after < 1.01 * before


def test_a_gpt_learns_as_well_in_fp8(device, needs_fp8):
    from accuracy.fp8_learning import read_texts, seconds_to, train

    options, texts = Namespace(width=32, length=16, batch=4, steps=20), read_texts(device)
    want = train("bf16", 0, texts, options)
    with ruled(device, "addmm=fp8"):
        got = train("fp8", 0, texts, options)
    assert got[-1].share_in_fp8 > 0.7 and want[-1].share_in_fp8 == 0
    assert got[-1].loss == pytest.approx(want[-1].loss, rel=0.01)
    assert got[0].seconds < seconds_to((got[0].loss + got[1].loss) / 2, got) < got[1].seconds


@pytest.mark.parametrize("name", ["distilgpt2", "DistilBERT SST-2", "ResNet-18"])
@pytest.mark.slow
def test_pretrained_models_are_as_close_to_fp32_as_under_autocast(device, name):
    from accuracy import pretrained

    try:
        task = pretrained.TASKS[name](device, 1)
    except OSError as error:
        pytest.skip(f"the weights could not be downloaded: {type(error).__name__}")
    figures = pretrained.measure(task, device, BF16)
    # Over one batch, a single close call would decide the divergence.
    assert 0 < figures["dropcast"]["error"] < 1.5 * figures["autocast"]["error"]


@pytest.mark.slow
@torch.no_grad()
def test_distilgpt2s_head_alone_keeps_more_digits(device):
    from accuracy import pretrained

    try:
        task = pretrained.language_model(device, 2)
    except OSError as error:
        pytest.skip(f"the weights could not be downloaded: {type(error).__name__}")
    figures = pretrained.measure(task, device, BF16)
    assert figures["dropcast"]["divergence"] < figures["autocast"]["divergence"] / 10
    assert figures["dropcast"]["distinct"] >= 48 and figures["dropcast"]["moved"] == 1
