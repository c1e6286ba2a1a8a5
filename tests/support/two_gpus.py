"""Builds the two pretend GPUs of tests/support/pretend_cuda, and runs a command on them.

torch, its allocator, NVRTC and dropcast are real. Kernels do nothing and there is no cuDNN, so a
job shows its devices, contexts, streams and host costs, but no values. As a script:

    python tests/support/two_gpus.py dropcast run -- python train.py
"""

import fcntl
import os
import re
import subprocess
import sys
import zlib
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "tests/support/pretend_cuda"
TORCH = Path(find_spec("torch").origin).parent
WHEELS = TORCH.parent / "nvidia"
# The wheels' headers include a folder, crt, that only Triton and the toolkit have.
HEADERS = [WHEELS / "cu13/include", TORCH.parent / "triton/backends/nvidia/include"]
INCLUDES = [f"-isystem{folder}" for folder in HEADERS]
# For each library: the real one, whose symbols it must have, and the sources of those that matter.
LIBRARIES = {
    "libcudart.so.13": (WHEELS / "cu13/lib/libcudart.so.13", ["runtime.cpp"]),
    "libcublas.so.13": (WHEELS / "cu13/lib/libcublas.so.13", ["libraries.cpp"]),
    "libcublasLt.so.13": (WHEELS / "cu13/lib/libcublasLt.so.13", ["libraries.cpp"]),
    "libnccl.so.2": (WHEELS / "nccl/lib/libnccl.so.2", ["libraries.cpp"]),
    "libcupti.so.13": (WHEELS / "cu13/lib/libcupti.so.13", []),
    # These come with the driver, so their symbols are those that torch looks up or a header names.
    "libnvidia-ml.so.1": (TORCH / "lib/libc10_cuda.so", ["libraries.cpp"]),
    "libcuda.so.1": (HEADERS[0] / "cuda.h", ["driver.cpp", "graphs.cpp"]),
}
MACHINE = "libpretend_machine.so"
CAN_BE_BUILT = all(each.exists() for each in [*HEADERS, *(x for x, _ in LIBRARIES.values())])
NEEDS = "needs torch's wheel for CUDA 13, and Triton's headers"


def call(*command, **options):
    # A sanitizer's preload would slow the compiler.
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    return subprocess.check_output(list(map(str, command)), env=environment, text=True, **options)


def symbols_of(name, real):
    if "nvidia-ml" in name:
        looked_up = re.findall(rb"\0(nvml[A-Z]\w+)(?=\0)", real.read_bytes())
        return {"nvmlInit", "nvmlInit_v2", "nvmlShutdown", *map(bytes.decode, looked_up)}
    if real.suffix == ".h":
        return set(re.findall(r"\bcu[A-Z]\w+", real.read_text()))
    rows = map(str.split, call("nm", "--dynamic", "--defined-only", real).splitlines())
    return {symbol.partition("@")[0] for _, kind, symbol in rows if kind in "TW"}


def stubs_for(names):
    """Weak, so that the functions which the sources define take their places."""
    stubs = (f'int {name}(void) __attribute__((weak, alias("succeed")));' for name in names)
    return "\n".join(["static int succeed(void) { return 0; }", *stubs])


def compile_libraries(folder):
    link = ["c++", "-std=c++20", "-O1", "-shared", "-fPIC", f"-I{ROOT}", *INCLUDES]
    machine = [SOURCES / "machine.cpp", SOURCES / "work.cpp"]
    call(*link, *machine, f"-Wl,-soname,{MACHINE}", "-o", MACHINE, cwd=folder)
    for name, (real, sources) in LIBRARIES.items():
        stubs = stubs_for(symbols_of(name, real))
        call("cc", "-fPIC", "-c", "-xc", "-", "-o", "stubs.o", input=stubs, cwd=folder)
        # The toolkit's libraries give each symbol their own name as its version.
        versions = ["-Wl,--default-symver"] * name.endswith(".13")
        naming = [f"-Wl,-soname,{name}", "-Wl,-rpath,$ORIGIN", *versions, "-o", name]
        call(*link, *(SOURCES / each for each in sources), "stubs.o", MACHINE, *naming, cwd=folder)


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
    if sys.argv[1:] == ["--headers"]:  # for clang-tidy
        sys.stdout.writelines(f"{flag}\n" for flag in INCLUDES if CAN_BE_BUILT)
    else:
        os.execvpe(sys.argv[1], sys.argv[1:], os.environ | variables())
