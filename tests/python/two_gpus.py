"""Builds the two pretend GPUs of tests/two_gpus, and runs a command on them.

torch, its allocator, NVRTC and dropcast are real. Kernels do nothing and there is no cuDNN, so a
job shows its devices, contexts, streams and host costs, but no values. As a script:

    python tests/python/two_gpus.py dropcast run -- python train.py
"""

import fcntl
import os
import shutil
import subprocess
import sys
import zlib
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "tests/two_gpus"
TOOLKIT = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1]
WHEELS = Path(find_spec("torch").origin).parents[1] / "nvidia"
# For each library: the real one, whose symbols it must have, and the source of those that matter.
LIBRARIES = {
    "libcudart.so.13": (WHEELS / "cu13/lib/libcudart.so.13", "runtime.cpp"),
    "libcublas.so.13": (WHEELS / "cu13/lib/libcublas.so.13", "libraries.cpp"),
    "libcublasLt.so.13": (WHEELS / "cu13/lib/libcublasLt.so.13", "libraries.cpp"),
    "libnccl.so.2": (WHEELS / "nccl/lib/libnccl.so.2", "libraries.cpp"),
    "libnvidia-ml.so.1": (TOOLKIT / "lib64/stubs/libnvidia-ml.so", "libraries.cpp"),
    "libcuda.so.1": (TOOLKIT / "lib64/stubs/libcuda.so", "driver.cpp"),
}
MACHINE = "libpretend_machine.so"
CAN_BE_BUILT = all(real.exists() for real, _ in LIBRARIES.values())


def call(*command, **options):
    # A sanitizer's preload would slow the compiler.
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    return subprocess.check_output(list(map(str, command)), env=environment, text=True, **options)


def stubs_for(real):
    """Weak, so that the functions which the sources define take their places."""
    rows = map(str.split, call("nm", "--dynamic", "--defined-only", real).splitlines())
    names = {name.partition("@")[0] for _, kind, name in rows if kind in "TW"}
    stubs = (f'int {name}(void) __attribute__((weak, alias("succeed")));' for name in names)
    return "\n".join(["static int succeed(void) { return 0; }", *stubs])


def compile_libraries(folder):
    link = ["c++", "-std=c++20", "-O1", "-shared", "-fPIC", f"-I{ROOT}", f"-I{TOOLKIT}/include"]
    call(*link, SOURCES / "machine.cpp", f"-Wl,-soname,{MACHINE}", "-o", MACHINE, cwd=folder)
    for name, (real, source) in LIBRARIES.items():
        call("cc", "-fPIC", "-c", "-xc", "-", "-o", "stubs.o", input=stubs_for(real), cwd=folder)
        # The toolkit's libraries give each symbol their own name as its version.
        versions = ["-Wl,--default-symver"] * name.endswith(".13")
        naming = [f"-Wl,-soname,{name}", "-Wl,-rpath,$ORIGIN", *versions, "-o", name]
        call(*link, SOURCES / source, "stubs.o", MACHINE, *naming, cwd=folder)


def variables():
    """For the environment of a process that is to run on them. They are built on first use."""
    recipe = b"".join(each.read_bytes() for each in [Path(__file__), *sorted(SOURCES.iterdir())])
    folder = ROOT / f"build/two-gpus/{zlib.crc32(recipe + bytes(WHEELS)):08x}"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("a+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # pytest runs several processes
        if not (folder / list(LIBRARIES)[-1]).exists():
            compile_libraries(folder)
    # A sanitizer's runtime must stay first.
    preload = [*os.environ.get("LD_PRELOAD", "").split(), *(f"{folder}/{x}" for x in LIBRARIES)]
    return {"LD_PRELOAD": " ".join(preload), "DROPCAST_KERNEL_CACHE": f"{folder}/kernels"}


if __name__ == "__main__":
    os.execvpe(sys.argv[1], sys.argv[1:], os.environ | variables())
