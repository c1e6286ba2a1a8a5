"""The package and the shim choose the same backend for a torch, and `dropcast build` adds one."""

import os
import random
import re
import shutil
import sys

import dropcast
import pytest
from dropcast import _backends
from dropcast.cli import build
from support import LAUNCHER, ON_CPU, compile_library, output_of, run

PREFIX = f"libdropcast_backend-{dropcast.__version__}-torch-"
COMMIT, OTHER = "0123456789abcdef", "fedcba9876543210"
OWN = [f"2.11.0-{COMMIT[:12]}", f"2.12.0-{OTHER[:12]}", "2.12.10-unknown"]
USERS = [f"2.13.0.dev20260101-{COMMIT[:12]}", f"2.11.0-{OTHER[:12]}"]
# Each is torch's version and commit, and the backend for it.
CHOICES = {
    "release": ("2.11.0+cu130", COMMIT, OWN[0]),
    "its CPU wheel": ("2.11.0+cpu", COMMIT, OWN[0]),
    "next release": ("2.12.0", OTHER, OWN[1]),
    "conda": ("2.12.0", "Unknown", None),
    "conda, built for it": ("2.12.10", "Unknown", OWN[2]),
    "built with no commit": ("2.12.10", COMMIT, OWN[2]),
    "patch release": ("2.12.1", OTHER, None),
    "vendor": ("2.12.0+vendor", COMMIT, None),
    "container": ("2.12.0a0+nv26.1", "Unknown", None),
    "nightly": ("2.13.0.dev20260101+cu130", COMMIT, USERS[0]),
    "next nightly": ("2.13.0.dev20260102+cu130", OTHER, None),
    "vendor, built by the user": ("2.11.0+vendor", OTHER, USERS[1]),
}


@pytest.fixture
def installation(tmp_path, monkeypatch):
    """The shim with backends that are empty files, in a folder whose name looks like a pattern."""
    own, users = tmp_path / "lib [1]*", tmp_path / "cache/dropcast/backends"
    for folder, names in ((own, OWN), (users, USERS)):
        folder.mkdir(parents=True)
        for name in names:
            (folder / f"{PREFIX}{name}.so").touch()
        (folder / f"libdropcast_backend-0.0.1-torch-2.12.1-{OTHER[:12]}.so").touch()
    shutil.copy(dropcast.library_path(), own)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(_backends, "own_folder", lambda: own)
    return own


def make_torch(folder, version, commit=None, libraries=("torch_cpu", "torch_python")):
    """With a program that links it. Without a commit, it is a libtorch with no Python package."""
    (lib := folder / "torch/lib").mkdir(parents=True)
    if commit:
        (folder / "torch/__init__.py").touch()
        facts = f"__version__ = '{version}'\ngit_version = '{commit}'\n"
        hip = "'7.0'" if "torch_hip" in libraries else None
        (folder / "torch/version.py").write_text(f"{facts}hip: Optional[str] = {hip}\n")
    major, minor, patch = map(int, re.findall(r"\d+", version)[:3])
    source = (
        f"long aoti_torch_abi_version(void) {{ return {major << 56 | minor << 48 | patch << 40}; }}"
    )
    for name in libraries:
        compile_library(lib, f"lib{name}.so", source)
    (lib / "main.c").write_text("int main(void) { return 5; }")
    link = [f"-Wl,--no-as-needed,-rpath={lib}", "-L.", *(f"-l{name}" for name in libraries)]
    output_of(run(["cc", "main.c", "-o", "main", *link], lib))
    return lib / "main"


def told_by_shim(program, own):
    job = run([program], LD_LIBRARY_PATH=str(own), LD_PRELOAD="libdropcast.so", **ON_CPU)
    assert job.returncode == 5
    (line,) = job.stderr.splitlines()
    return line


def choice_of_shim(program, own):
    """The files are empty, so it names the one that did not load."""
    line = told_by_shim(program, own)
    assert line.endswith("run: dropcast build")
    found = re.search(rf"{PREFIX}(.*)\.so", line)
    return found and found[1]


def choice_of_package(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.delitem(sys.modules, "torch")
        file, problem = _backends.file_for(_backends.installed_torch()), _backends.mismatch()
    assert problem is None if file else problem.endswith("run: dropcast build")
    return file and file.stem.removeprefix(PREFIX)


@pytest.mark.parametrize(("version", "commit", "want"), CHOICES.values(), ids=CHOICES)
def test_each_build_of_torch_gets_its_own_backend(tmp_path, installation, version, commit, want):
    program = make_torch(tmp_path, version, commit)
    assert choice_of_shim(program, installation) == choice_of_package(tmp_path) == want


@pytest.mark.parametrize("seed", range(8))
def test_the_shim_and_the_package_agree(tmp_path, installation, seed):
    choose = random.Random(seed).choice
    versions, commits = ["2.14.0", "2.14.0a0", "2.14.1"], [COMMIT[:12], OTHER[:12], "unknown"]
    for version in versions:
        (installation / f"{PREFIX}{version}-{choose(commits)}.so").touch()
    program = make_torch(tmp_path, choose(versions) + choose(["", "+cu128"]), choose(commits))
    assert choice_of_shim(program, installation) == choice_of_package(tmp_path)


@pytest.mark.parametrize(
    ("version", "want"), [("2.12.0", OWN[1]), ("2.12.1", None), ("2.13.0", USERS[0])]
)
def test_a_libtorch_with_no_package_goes_by_its_number(tmp_path, installation, version, want):
    program = make_torch(tmp_path, version, libraries=["torch_cpu"])
    assert choice_of_shim(program, installation) == want


def test_a_python_whose_libtorch_lies_outside_its_package_needs_a_backend_of_its_own(
    tmp_path, installation
):
    program = make_torch(tmp_path, "2.12.0")
    assert choice_of_shim(program, installation) is None
    (installation / f"{PREFIX}2.12.0-unknown.so").touch()
    assert choice_of_shim(program, installation) == "2.12.0-unknown"


def test_rocm_is_named(tmp_path, installation):
    program = make_torch(tmp_path, "2.11.0+rocm7", COMMIT, ["torch_cpu", "torch_hip"])
    assert "is for ROCm" in told_by_shim(program, installation)
    assert "is for ROCm" in run([sys.executable, "-c", "import dropcast"], tmp_path).stderr


def test_where_the_package_is_read_only_a_backend_goes_to_the_users_cache(
    tmp_path, installation, monkeypatch
):
    (compiled := tmp_path / f"{PREFIX}2.15.0-unknown.so").touch()
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert build._install(compiled).parent == _backends.users_folder()
    assert choice_of_shim(make_torch(tmp_path, "2.15.0", COMMIT), installation) == "2.15.0-unknown"


def test_a_build_that_fails_says_why(tmp_path):
    job = run([*LAUNCHER, "build", "--torch", tmp_path])
    assert job.returncode == 2 and "none was found" in " ".join(job.stderr.split())
    assert "dropcast: the build failed" in job.stderr and "Traceback" not in job.stderr
