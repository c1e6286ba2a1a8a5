"""Beside other builds of torch, older C++ libraries and mixed GPUs; and while it is built."""

import os
import re
import sys
from pathlib import Path

import dropcast
import pytest
import torch
from support import LAUNCHER, ON_CPU, ROOT, output_of, run

LIBRARY = Path(dropcast.library_path())
RELEASE, COMMIT = torch.__version__.partition("+")[0], torch.version.git_version
BUILDS = [
    (f"__version__ = '{RELEASE}+cpu'\ngit_version = '{COMMIT}'", None),
    (f"__version__ = '{RELEASE}.dev20260101+cu130'", f"found torch {RELEASE}.dev20260101"),
    (f"__version__ = '{RELEASE}a0+nv26.1'\ngit_version = 'Unknown'", f"found torch {RELEASE}a0"),
    (f"__version__ = '{RELEASE}+vendor'\ngit_version = 'abc123'", "of commit abc123"),
    (f"__version__ = '{RELEASE}+rocm7'\nhip: Optional[str] = '7.0'", "is for ROCm"),
]
BUILD_NAMES = ["same", "nightly", "container", "vendor", "rocm"]


def compile_library(folder, name, source):
    (folder / "source.c").write_text(source)
    output_of(run(["cc", "-shared", "-fPIC", "source.c", "-o", name], folder))


@pytest.mark.parametrize(("version", "told"), BUILDS, ids=BUILD_NAMES)
def test_the_package_tells_builds_of_one_number_apart(tmp_path, version, told):
    (tmp_path / "torch").mkdir()
    (tmp_path / "torch/__init__.py").touch()
    (tmp_path / "torch/version.py").write_text(version)
    imported = run([sys.executable, "-c", "import dropcast"], tmp_path)
    assert told in imported.stderr if told else imported.returncode == 0


@pytest.mark.parametrize(("version", "told"), BUILDS, ids=BUILD_NAMES)
def test_the_library_tells_them_apart_too(tmp_path, version, told):
    (folder := tmp_path / "lib").mkdir()
    (tmp_path / "version.py").write_text(version)
    major, minor, patch = map(int, re.findall(r"\d+", RELEASE)[:3])
    number = major << 56 | minor << 48 | patch << 40
    names = ["torch_cpu", "torch_python", *["torch_hip"] * ("hip" in version)]
    for name in names:
        source = f"long aoti_torch_abi_version(void) {{ return {number}; }}"
        compile_library(folder, f"lib{name}.so", source)
    (folder / "main.c").write_text("int main(void) { return 5; }")
    link = ["-Wl,--no-as-needed,-rpath=.", "-L.", *(f"-l{name}" for name in names)]
    output_of(run(["cc", "main.c", "-o", "main", *link], folder))
    program = run(["./main"], folder, LD_PRELOAD=str(LIBRARY), **ON_CPU)
    # The right build gets as far as the backend, which this stand-in cannot serve.
    assert program.returncode == 5 and (told or "its backend does not load") in program.stderr


@pytest.mark.parametrize("name", ["libdropcast_backend.so", "libdropcast_output.so"])
def test_the_libraries_need_no_newer_libstdcxx_than_gcc_9s(name):
    needs = output_of(run(["objdump", "-p", LIBRARY.with_name(name)]))
    assert max(map(int, re.findall(r"GLIBCXX_3\.4\.(\d+)", needs))) <= 28
    assert max(map(int, re.findall(r"CXXABI_1\.3\.(\d+)", needs))) <= 12


NVML = """
#include <stdlib.h>
#include <string.h>
static const long kMajors[] = {MAJORS};
int nvmlInit_v2(void) { return 0; }
int nvmlShutdown(void) { return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned i, const long** gpu) {
  if (getenv("REFUSED") && atoi(getenv("REFUSED")) == i) return 4;  /* no permission */
  *gpu = kMajors + i;
  return i > 1 ? 2 : 0;
}
int nvmlDeviceGetHandleByUUID(const char* name, const long** gpu) {
  *gpu = kMajors;
  return strcmp(name, "GPU-t4");
}
int nvmlDeviceGetCudaComputeCapability(const long* gpu, int* major, int* minor) {
  *major = *gpu, *minor = 0;
  return 0;
}
"""
ASKS_AUTO = """
import os, sys, torch, dropcast
from dropcast import _library
for setting in sys.argv[1:]:
    if os.fork() == 0:
        os.environ["CUDA_DEVICE_ORDER"], os.environ["CUDA_VISIBLE_DEVICES"] = setting.split(":")
        dropcast.enable("auto", "cuda")
        print(_library.query("state")["dtype"], flush=True)
        os._exit(0)
    os.wait()
"""


def assert_auto_picks(want, folder, majors, **variables):
    compile_library(folder, "libnvidia-ml.so.1", NVML.replace("MAJORS", majors))
    path = os.pathsep.join([str(folder), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])])
    job = run([sys.executable, "-c", ASKS_AUTO, *want], LD_LIBRARY_PATH=path, **variables)
    assert output_of(job).split() == [*want.values()]


def test_auto_counts_gpus_as_cuda_does(tmp_path):
    want = {":0": "bf16", ":1": "fp32", "PCI_BUS_ID:0": "fp32", "PCI_BUS_ID:1": "bf16"}
    want |= {":GPU-t4": "fp32", ":1,-1,0": "fp32"}
    assert_auto_picks(want, tmp_path, "7, 8")  # a T4, and further along the bus an A100


def test_auto_goes_on_past_a_gpu_that_nvml_refuses(tmp_path):
    # A scheduler has given the job the V100 alone.
    assert_auto_picks({":0": "fp32", "PCI_BUS_ID:0": "fp32"}, tmp_path, "8, 7", REFUSED="0")


@pytest.mark.parametrize(
    ("given", "dtype"),
    [("bfloat16", "bf16"), ("torch.bfloat16", "bf16"), ("Float16", "fp16"), ("half", "fp16")],
)
def test_dtypes_have_pytorchs_names_too(given, dtype):
    command = [*LAUNCHER, "run", "--dtype", given, "--report", "no", "--outputs", "lowered", "--"]
    shown = run([*command, "printenv", "DROPCAST", "DROPCAST_REPORT", "DROPCAST_OUTPUTS"])
    assert output_of(shown).split() == [dtype, "no", "lowered"]


def test_a_build_under_pip_shows_its_progress_on_the_terminal(tmp_path):
    (tmp_path / "compile_commands.json").write_text('"file": "a"\n"file": "b"\n"file": "c"\n')
    (tmp_path / "target.dir").mkdir()
    (tmp_path / "target.dir/a.o").touch()
    command = ["sh", ROOT / "dispatcher/cmake/show_progress.sh", tmp_path, "sh", "-c", "exit 3"]
    hidden = f"import subprocess; subprocess.run({[*map(str, command)]}, capture_output=True)"
    on_terminal = f"import pty, sys; pty.spawn([sys.executable, '-c', {hidden!r}])"
    assert "compiled 1 of 3 files" in output_of(
        run(["sh", "-c", '"$@" </dev/null', "-", sys.executable, "-c", on_terminal])
    )
    unseen = run(["setsid", "--wait", *command])
    assert (unseen.returncode, unseen.stderr) == (3, "")
