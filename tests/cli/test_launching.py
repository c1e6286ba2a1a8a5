"""The ways in, and what they do with bad input."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import dropcast
import pytest
import torch
from dropcast.cli import launcher
from forked import run_forked
from precision import PRELUDE, layer_precision
from support import LAUNCHER, ON_CPU, output_of, run, run_preloaded

LIBRARY = dropcast.library_path()
CPU_JOB = PRELUDE + "print(layer_precision('cpu'))"


THREADS_AND_FORK = """
import multiprocessing, os, sys, torch
from concurrent.futures import ThreadPoolExecutor
older = ThreadPoolExecutor(1)
older.submit(torch.ones, 1).result()
if len(sys.argv) > 2:
    torch.ops.load_library(sys.argv[2])
def work():
    print(layer_precision(sys.argv[1]), flush=True)
assert not torch.cuda.is_initialized()
child = multiprocessing.get_context("fork").Process(target=work)
child.start(), child.join()
work(), older.submit(work).result(), ThreadPoolExecutor(1).submit(work).result()
"""


@pytest.mark.parametrize("way", ["launcher", "variable", "preload", "load_library"])
def test_each_way_in_reaches_threads_and_forks(way, device):
    job = [sys.executable, "-c", PRELUDE + THREADS_AND_FORK, device]
    settings = {"DROPCAST": " Auto ", "DROPCAST_DEVICES": f" {device.upper()}"}
    if way == "launcher":
        process = run([*LAUNCHER, "run", "--devices", device, "--", *job])
    elif way == "variable":
        process = run(job, **settings)
    elif way == "preload":
        process = run(job, LD_PRELOAD=output_of(run([*LAUNCHER, "path"])), **settings)
    else:
        process = run([*job, LIBRARY], TORCH_DEVICE_BACKEND_AUTOLOAD="0", **settings)
    dropcast.enable("auto", device)
    expected = str(layer_precision(device))
    assert output_of(process).split() == [expected] * 4 and expected != "torch.float32"
    assert "dropcast" not in process.stderr


ASKS = """
import os, torch, dropcast
os.environ.update(DROPCAST="bf16", DROPCAST_DEVICES="cpu")  # too late for `import torch`
def show():
    print(layer_precision("cpu"))
print(dropcast.is_enabled()), dropcast.report(), dropcast.clear_cache(), dropcast.set_rules(None)
with dropcast.autocast(enabled=False):
    pass
show()
with dropcast.autocast():
    show()
show()
torch.ops.load_library(dropcast.library_path())
show()
dropcast.disable(), torch.ops.load_library(dropcast.library_path())
show()
"""


def test_only_a_request_switches_on_and_never_a_query():
    job = run([sys.executable, "-c", PRELUDE + ASKS])
    off, on = "torch.float32", "torch.bfloat16"
    assert output_of(job).split() == ["False", off, on, off, on, off]


@pytest.mark.parametrize(
    ("options", "dtype"), [([], "torch.float32"), (["--outputs", "lowered"], "torch.bfloat16")]
)
def test_the_job_sees_16_bits_only_if_the_launcher_is_asked(options, dtype):
    job = [sys.executable, "-c", CPU_JOB + "; print(run_a_layer('cpu').dtype)"]
    process = run([*LAUNCHER, "run", "--dtype", "bf16", "--devices", "cpu", *options, "--", *job])
    assert output_of(process).split() == ["torch.bfloat16", dtype]


def test_with_no_variable_importing_torch_loads_nothing():
    code = "import torch; print('libdropcast' in open('/proc/self/maps').read())"
    assert output_of(run([sys.executable, "-c", code])) == "False"


TRAINING = """
import contextlib, hashlib, torch
from torch import nn
torch.manual_seed(0)
layers = nn.Conv1d(8, 16, 3), nn.BatchNorm1d(16), nn.Dropout(), nn.Linear(16, 16), nn.GRU(16, 16)
net, x = nn.Sequential(*layers).to("{0}"), torch.randn(4, 8, 18, device="{0}")
torch.backends.cudnn.deterministic = True
{1}
optimizer = torch.optim.Adam(net.parameters())
for own_autocast in (False, True) * 3:
    with torch.autocast("{0}") if own_autocast else contextlib.nullcontext():
        net(x)[0].square().sum().backward()
    optimizer.step()
print(hashlib.sha256(str([p.tolist() for p in net.parameters()]).encode()).hexdigest())
"""


def test_loaded_but_off_is_bit_identical(device):
    job = TRAINING.format(device, "")
    was_on = f"import dropcast as d; d.enable('bf16', '{device}'); net[3](x[0, :, 2:]); d.disable()"
    want = output_of(run([sys.executable, "-c", job]))
    assert output_of(run_preloaded(job, DROPCAST="off", DROPCAST_DEVICES=device)) == want
    assert output_of(run([sys.executable, "-c", TRAINING.format(device, was_on)])) == want
    assert output_of(run_preloaded(job, DROPCAST="bf16", DROPCAST_DEVICES=device)) != want


@pytest.mark.parametrize(
    ("variable", "value", "hint"),
    [
        ("DROPCAST", "bf61", "bf16, fp16, fp8, auto"),
        ("DROPCAST_DEVICES", "gpu", "cuda, cpu"),
        ("DROPCAST_RULES", "sofmax=fp32", "nearest valid name is softmax"),
        ("DROPCAST_RULES", "@/no/such/file", "cannot read /no/such/file"),
        ("DROPCAST_REPORT", "/no/such/folder/report.json", "cannot write"),
    ],
)
def test_a_bad_value_stops_a_torch_process_before_any_work(variable, value, hint):
    process = run_preloaded("import torch; print('work')", **{**ON_CPU, variable: value})
    assert (process.returncode, process.stdout) == (2, "")
    assert variable in process.stderr and hint in process.stderr


def test_programs_without_torch_run_unchanged():
    for command in (["bash", "-c", "echo 3"], [sys.executable, "-c", "print(3)"]):
        process = run(command, LD_PRELOAD=LIBRARY, DROPCAST="misspelt", DROPCAST_REPORT="1")
        assert (process.returncode, process.stdout, process.stderr) == (0, "3\n", "")
    assert not {"libtorch", "libstdc++"} & {
        line.split(".")[0].strip() for line in output_of(run(["ldd", LIBRARY])).splitlines()
    }


def test_user_rules_change_the_casts(tmp_path):
    rules = tmp_path / "my rules.txt"
    rules.write_bytes(
        b"\xef\xbb\xbf# tuned\r\ntorch.Softmax = KEEP\r\n\r\naten::tanh\t=fp32\r\nmm=lower"
    )
    code = """
x, data = torch.ones(4, 4).bfloat16(), torch.randn(4, 4)
print(x.softmax(0).dtype, x.tanh().dtype, precision_of(torch.mm(data, data)))
"""
    job = run_forked(["-c", PRELUDE + code], DROPCAST_RULES=f"@{rules}", **ON_CPU)
    assert output_of(job) == "torch.bfloat16 torch.float32 torch.bfloat16"
    job = run_forked(["-c", CPU_JOB], DROPCAST_RULES="linear=fp32", **ON_CPU)
    assert output_of(job) == "torch.float32"


def test_preloaded_beside_another_libtorch_it_prints_one_line_and_the_program_runs(tmp_path):
    (tmp_path / "torch.c").write_text("long aoti_torch_abi_version(void) { return 99L << 56; }")
    (tmp_path / "main.c").write_text("int main(void) { return 5; }")
    output_of(run(["cc", "-shared", "-fPIC", "torch.c", "-o", "libtorch_cpu.so"], tmp_path))
    output_of(
        run("cc main.c -o main -Wl,--no-as-needed,-rpath=. -L. -ltorch_cpu".split(), tmp_path)
    )
    program = run(["./main"], tmp_path, LD_PRELOAD=LIBRARY, **ON_CPU)
    (line,) = program.stderr.splitlines()
    assert program.returncode == 5
    assert "found torch 99.0.0" in line and "run: dropcast build" in line


def test_imported_beside_another_torch_it_raises_and_doctor_explains(tmp_path):
    (tmp_path / "torch").mkdir()
    (tmp_path / "torch/__init__.py").touch()
    (tmp_path / "torch/version.py").write_text("__version__ = '99.0.0'")
    imported = run([sys.executable, "-c", "import dropcast"], tmp_path)
    doctor = run([*LAUNCHER, "doctor"], tmp_path)
    for process, text in ((imported, imported.stderr), (doctor, doctor.stdout)):
        assert process.returncode == 1
        assert "found torch 99.0.0" in text and "run: dropcast build" in text
    assert "ImportError" in imported.stderr


def test_a_key_that_another_library_owns_is_refused():
    code = """
import torch, dropcast
owner = torch.library.Library("_", "IMPL")
owner.fallback(torch.library.fallthrough_kernel, "AutocastPrivateUse1")
dropcast.enable()
"""
    assert "key belongs to another library" in run([sys.executable, "-c", code]).stderr


def test_doctor_is_short_and_ends_with_a_verdict():
    lines = output_of(run([*LAUNCHER, "doctor"])).splitlines()
    facts = {line[:17].strip(): line[17:] for line in lines}
    assert facts["torch"] == torch.__version__
    assert torch.__version__.partition("+")[0] in facts["backends for"]
    assert " in bf16" in facts["test layer"] or " in fp16" in facts["test layer"]
    if torch.version.cuda:
        assert facts["CUDA"].startswith(torch.version.cuda)
        assert facts["NVRTC"].partition(".")[0] == torch.version.cuda.partition(".")[0]
    assert len(lines) < 13 + torch.cuda.device_count() and "problem" not in facts
    assert lines[-1].startswith("verdict") and "dropcast works" in facts["verdict"]


def test_doctor_lists_the_patches_on_request():
    lines = output_of(run([*LAUNCHER, "doctor", "--patches"])).splitlines()
    states = {line[26:50].strip(): line[17:26].strip() for line in lines if line.startswith(" ")}
    unused = {name for name, state in states.items() if state != "applied"}
    assert len(states) > 30
    assert "missing" not in states.values()
    newer = {"cublasSetSmCountTarget", "toDLPack, read-only", "Tensor.const_data_ptr"}
    older = {"cublasSgemm", "cublasSgemm, batched", "is_cow_data_ptr"}
    at_first_use = {
        "CUDA allocator",
        "userEnabledCuDNNSDP",
        "philox_cuda_state",
        "saved-tensor hooks",
    }
    of_driver = {name for name in states if name.startswith(("cuCtx", "cuGetProc"))}
    if torch.version.cuda:
        assert unused <= at_first_use | of_driver | (
            newer if torch.__version__ < "2.12" else newer | older
        )


def test_the_launcher_passes_on_arguments_and_the_exit_code():
    arguments = ["--dtype", "a b", "", "--", "$HOME", "*"]
    job = [sys.executable, "-c", "import sys; print(sys.argv[1:]); sys.exit(7)", *arguments]
    process = run([*LAUNCHER, "run", "--", *job])
    assert (process.returncode, process.stdout.strip()) == (7, str(arguments))


def test_the_launcher_passes_on_signals():
    script = "trap 'exit 9' TERM; grep SigIgn /proc/self/status; while :; do sleep 0.05; done"
    with subprocess.Popen([*LAUNCHER, "run", "bash", "-c", script], stdout=subprocess.PIPE) as job:
        ignored = int(job.stdout.readline().split()[1], 16)
        os.kill(job.pid, signal.SIGTERM)
        assert job.wait(30) == 9
    assert not ignored >> (signal.SIGPIPE - 1) & 1


def test_the_launcher_keeps_an_existing_preload():
    command = [*LAUNCHER, "run", "--", *LAUNCHER, "run", "--", "printenv", "LD_PRELOAD"]
    assert output_of(run(command, LD_PRELOAD="libm.so.6")) == f"libm.so.6:{LIBRARY}"


def test_the_library_may_be_installed_under_a_path_with_spaces(tmp_path):
    folder = shutil.copytree(Path(LIBRARY).parent, tmp_path / "my libraries")
    environment = launcher.environment_for({}, folder / "libdropcast.so", "fp16", "cpu")
    assert output_of(run([sys.executable, "-c", CPU_JOB], **environment)) == "torch.float16"


@pytest.mark.parametrize(
    ("arguments", "code", "hint"),
    [
        ([], 2, "needs a command"),
        (["--dtype", "int8", "--", "true"], 2, "bf16"),
        (["--devices", "gpu", "--", "true"], 2, "cuda"),
        (["--", "no-such-script.py"], 127, "python no-such-script.py"),
    ],
)
def test_the_launcher_explains_misuse(arguments, code, hint):
    process = run([*LAUNCHER, "run", *arguments])
    assert process.returncode == code and hint in process.stderr
