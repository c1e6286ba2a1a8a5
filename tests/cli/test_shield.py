"""Whatever a trial of `compare` or `tune` does, the user's files are as before afterwards."""

import ctypes
import os
import re
import runpy
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support import LAUNCHER, ROOT, output_of, run

VANDAL = ROOT / "tests/cli/jobs/vandal.py"
state_of, plant = map(runpy.run_path(str(VANDAL)).get, ("state_of", "plant"))
COMPARE = [*LAUNCHER, "compare", "--metric", r"checksum (\d+)", "--seeds", "1"]


def give_up_mounting():
    """As in a container. For an ordinary user it fails, and there is nothing to give up."""
    ctypes.CDLL(None).prctl(24, 21, 0, 0, 0)  # PR_CAPBSET_DROP, CAP_SYS_ADMIN


@pytest.fixture(params=["overlay", "journal"])
def way(request):
    if request.param == "overlay" and run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("needs the right to mount")
    return request.param


def start(way, command, cwd, **variables):
    def prepare():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if way == "journal":
            give_up_mounting()

    return subprocess.Popen(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=prepare,
    )


def finish(command, code=0):
    printed = command.communicate(timeout=100)[0]
    assert command.returncode == code, printed
    return printed


@pytest.fixture(params=["beside", "shared memory"])
def elsewhere(request):
    """A folder outside the job's, on its file system or on another."""
    with tempfile.TemporaryDirectory(dir=None if request.param == "beside" else "/dev/shm") as path:
        yield Path(path)


@pytest.mark.parametrize("seed", range(3))
def test_random_changes_are_seen_by_the_job_and_by_nobody_else(way, elsewhere, seed, tmp_path):
    users, twin = elsewhere / "users", elsewhere / "twins"
    for each in (users, twin):
        plant(each, seed)
    before = state_of(users)
    want = output_of(run([sys.executable, VANDAL, twin, seed])).split()[1]
    assert len(before) > 10 and state_of(twin, False) != state_of(users, False)
    job = ["sh", "-c", f'test "$("$@")" = "checksum {want}" && echo checksum 1', "-"]
    finish(start(way, [*COMPARE, "--", *job, sys.executable, VANDAL, users, seed], tmp_path))
    assert state_of(users) == before


# It spoils the files, says so through a socket, and waits. So does a child in another session.
WAITS = """
import os, socket, sys, time
os.remove("old.pt"), os.rename("run", "run.old"), open("last.pt", "w").write("step 40")
if (child := os.fork()) == 0:
    os.setsid()
    time.sleep(100)
with socket.socket(socket.AF_UNIX) as line:
    line.connect(sys.argv[1])
    line.sendall(f"{os.getppid()} {os.getpid()} {child}".encode())
time.sleep(100)
"""


@pytest.fixture
def spoiling(way, tmp_path):
    """A command whose trial has changed the files: it, the keeper, the job and the job's child."""
    (folder := tmp_path / "job/run").mkdir(parents=True)
    for name in ("../old.pt", "../last.pt", "loss.csv"):
        (folder / name).write_text("step 500")
    before = state_of(folder.parent)
    with tempfile.TemporaryDirectory() as short, socket.socket(socket.AF_UNIX) as server:
        server.bind(address := f"{short}/socket")
        server.settimeout(60)
        server.listen()
        job = [sys.executable, "-c", WAITS, address]
        command = start(way, [*COMPARE, "--", *job], folder.parent, TMPDIR=short)
        processes = [*map(int, server.accept()[0].recv(100).split())]
        assert (state_of(folder.parent) == before) == (way == "overlay")
        yield command, *processes
    assert state_of(folder.parent) == before


def is_running(process):
    status = Path(f"/proc/{process}/stat")
    return status.exists() and " Z " not in status.read_text()


@pytest.mark.parametrize(
    ("victim", "number", "code"),
    [
        ("command", signal.SIGINT, 130),
        ("command", signal.SIGTERM, 143),
        ("command", signal.SIGHUP, 129),
        ("command", signal.SIGKILL, -9),
        ("keeper", signal.SIGTERM, 143),
        ("keeper", signal.SIGKILL, 2),
        ("job", signal.SIGSEGV, 2),
    ],
)
def test_a_trial_that_is_cut_short_is_ended_and_undone(spoiling, victim, number, code):
    command, keeper, job, child = spoiling
    os.kill({"command": command.pid, "keeper": keeper, "job": job}[victim], number)
    finish(command, code)
    assert not is_running(job) and not is_running(child)


@pytest.mark.parametrize("way", ["journal"])
def test_restore_mends_what_a_power_cut_leaves_and_deletes_nothing(spoiling, tmp_path):
    command, keeper, *_ = spoiling
    for number in (signal.SIGSTOP, signal.SIGKILL):
        os.kill(command.pid, number)
        os.kill(keeper, number)
    finish(command, -9)
    (folder := tmp_path / "job").joinpath("last.pt").write_text("a later real run")
    assert "dropcast restore" in run([*LAUNCHER, "run", "--", "true"], folder).stderr
    refused = run([*COMPARE, "--", "true"], folder)
    assert refused.returncode == 2 and "dropcast restore" in refused.stderr
    (kept,) = re.findall(r"are in (.*)\.$", output_of(run([*LAUNCHER, "restore"], folder)))
    assert Path(kept + str(folder), "last.pt").read_text() == "a later real run"
    shutil.rmtree(kept)
    assert output_of(run([*LAUNCHER, "restore"], folder)).startswith("No trial")


def test_only_known_caches_and_named_folders_keep_what_trials_write(way, tmp_path):
    folders = [".cache/huggingface/hub", "named", ".cache/my-checkpoints", "."]
    for each in folders:
        (tmp_path / each).mkdir(parents=True, exist_ok=True)
    job = ["sh", "-c", 'for each; do echo run >>"$each/runs"; done; echo checksum 1', "-", *folders]
    variables = {"XDG_CACHE_HOME": f"{tmp_path}/.cache", "HF_HOME": "", "HF_DATASETS_CACHE": "."}
    command = [*COMPARE, "--unshielded", "named", "--", *job]
    printed = finish(start(way, command, tmp_path, HF_HUB_CACHE="", **variables))
    kept = {str(each.parent.relative_to(tmp_path)) for each in tmp_path.rglob("runs")}
    assert kept == {*folders[:2]} and (tmp_path / "named/runs").read_text() == "run\n" * 2
    assert "remote logger" in printed


def test_the_jobs_signals_pipes_and_streams_work_as_usual(way, tmp_path):
    (tmp_path / "log").symlink_to("/dev/stdout")
    script = """trap 'seen=7' USR1; kill -USR1 $$; mkfifo pipe; echo $seen >pipe &
                cat <(echo checksum $(cat pipe)) >>log; echo >/dev/null"""
    printed = finish(start(way, [*COMPARE, "--", "bash", "-c", script], tmp_path))
    assert re.search(r"metric +7 +7", printed) and [*tmp_path.iterdir()] == [tmp_path / "log"]


def test_a_file_that_cannot_be_set_aside_ends_the_trial_and_stays_whole(tmp_path):
    (tmp_path / "last.pt").write_bytes(precious := os.urandom(2**20))
    job = ["sh", "-c", "echo more >>last.pt"]
    # The limit on a file's size stands in for a full disk.
    command = ["sh", "-c", 'ulimit -f 512; exec "$@"', "-", *COMPARE, "--", *job]
    assert "could not be shielded" in finish(start("journal", command, tmp_path), 2)
    assert (tmp_path / "last.pt").read_bytes() == precious


TRAINER = """
import sys, torch, transformers as T
from transformers.trainer_utils import get_last_checkpoint
config = T.GPT2Config(vocab_size=64, n_positions=16, n_embd=32, n_layer=1, n_head=2)
data = [dict.fromkeys(["input_ids", "labels"], (torch.arange(16) + i) % 64) for i in range(64)]
settings = T.TrainingArguments(
    "out", max_steps=int(sys.argv[2]), save_steps=4, save_total_limit=2, learning_rate=3e-3,
    use_cpu=sys.argv[1] == "cpu", report_to=[], logging_steps=100
)
trainer = T.Trainer(T.GPT2LMHeadModel(config), settings, train_dataset=data)
trainer.train(resume_from_checkpoint=get_last_checkpoint("out"))
"""


@pytest.mark.slow
def test_a_trainer_resumes_alike_in_each_trial_and_keeps_its_checkpoints(device, tmp_path):
    pytest.importorskip("transformers")
    job = [sys.executable, "-c", TRAINER, device]
    output_of(run([*job, 8], tmp_path))
    before = state_of(tmp_path / "out")
    assert "checkpoint-4/model.safetensors" in before
    options = ["--devices", device, "--steps", "20", "--", *job, 100]
    compared = finish(start("journal", [*LAUNCHER, "compare", *options], tmp_path))
    assert "the loss follows fp32's" in compared and "different weights" not in compared
    assert "no rule is needed" in finish(start("overlay", [*LAUNCHER, "tune", *options], tmp_path))
    assert state_of(tmp_path / "out") == before
