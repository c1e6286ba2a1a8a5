"""`dropcast build`: compiles a backend for a torch that has none, from the package's sources."""

import importlib.metadata
import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from dropcast import _backends

_MOST_JOBS = 8  # there are about so many large units, and each takes up to 3 GiB


def _cmake() -> str:
    # The environment need not be activated.
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    if found := shutil.which("cmake", path=path):
        return found
    raise RuntimeError("the build needs CMake 3.25 or later. Run `pip install cmake` first")


def _compile(torch: Path, scratch: Path) -> Path:
    source, build = _backends.own_folder().parent / "source", scratch / "build"
    jobs = min(len(os.sched_getaffinity(0)), _MOST_JOBS)
    cmake = _cmake()
    for arguments in (
        [
            "-S",
            source,
            "-B",
            build,
            f"-DDROPCAST_TORCH_ROOT={torch}",
            "-DDROPCAST_UNTESTED_TORCH=ON",
        ],
        ["--build", build, "--target", "dropcast_backend", "--parallel", jobs],
        ["--install", build, "--component", "backend", "--strip", "--prefix", scratch],
    ):
        if subprocess.run([cmake, *map(str, arguments)]).returncode:
            raise RuntimeError(
                "the build failed, for the reason above. It needs a C++20 compiler and make. A "
                "torch that is newer than the supported ones may need a newer dropcast"
            )
    (backend,) = scratch.glob("lib/*.so")
    return backend


def _leave_to_uninstaller(file: Path) -> None:
    """pip and uv remove what the package's RECORD lists."""
    record = next(x for x in importlib.metadata.files("dropcast") or [] if x.name == "RECORD")
    with Path(record.locate()).open("a") as lines:
        lines.write(f"dropcast/lib/{file.name},,\n")


def _install(backend: Path) -> Path:
    is_own = os.access(_backends.own_folder(), os.W_OK)
    folder = _backends.own_folder() if is_own else _backends.users_folder()
    folder.mkdir(parents=True, exist_ok=True)
    # A job may have the former file mapped, or be starting just now.
    draft = Path(shutil.copy(backend, folder / f".{os.getpid()}.new"))
    installed = draft.replace(folder / backend.name)
    if is_own:
        _leave_to_uninstaller(installed)
    return installed


def main(torch: Path | None) -> str:
    """Raises RuntimeError for the user."""
    if torch is None:
        if (found := _backends.installed_torch()) is None:
            raise RuntimeError("this Python has no torch. Install one, or name one with --torch")
        torch = found.folder
    print(f"Compiling a backend for the torch in {torch}. This takes a few minutes.", flush=True)
    with tempfile.TemporaryDirectory(prefix="dropcast-") as scratch:
        return f"The backend is ready: {_install(_compile(torch, Path(scratch)))}"
