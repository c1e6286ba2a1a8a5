"""Beside older C++ libraries, mixed GPUs and no GPU; and while it is built."""

import os
import re
import sys
from pathlib import Path

import dropcast
import pytest
import torch
from support import LAUNCHER, ROOT, compile_library, output_of, run

LIBRARY = Path(dropcast.library_path())


def test_the_libraries_need_no_newer_libstdcxx_than_gcc_9s():
    needs = output_of(run(["objdump", "-p", *LIBRARY.parent.glob("libdropcast_*.so")]))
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


ENABLES = """
import sys, dropcast
dropcast.enable(*sys.argv[1:])
"""


@pytest.mark.skipif(not torch.version.cuda, reason="needs a torch for CUDA")
@pytest.mark.parametrize(
    ("majors", "arguments", "visible", "told"),
    [
        ("8, 8", [], "0", None),
        ("7, 7", [], "0", "the GPU has no bf16"),
        ("7, 7", ["fp16"], "0", None),
        ("8, 8", [], "", "CUDA_VISIBLE_DEVICES hides every GPU"),
        ("8, 8", ["bf16", "cuda,cpu"], "-1", None),
    ],
)
def test_enable_says_so_if_it_will_cast_nothing(tmp_path, majors, arguments, visible, told):
    compile_library(tmp_path, "libnvidia-ml.so.1", NVML.replace("MAJORS", majors))
    compile_library(tmp_path, "libcuda.so.1", "int unused;")
    variables = {"LD_LIBRARY_PATH": str(tmp_path), "CUDA_VISIBLE_DEVICES": visible}
    job = run([sys.executable, "-c", ENABLES, *arguments], **variables)
    said = re.findall("nothing will be cast, since (.*?)\\.", job.stderr)
    assert job.returncode == 0 and said == ([told] if told else [])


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
