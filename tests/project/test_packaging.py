"""Each way of installing gives a dropcast that works outside the checkout."""

import shutil
import sys
import tempfile
from pathlib import Path

import pytest
import torch
from precision import PRELUDE
from support import ROOT, output_of, run

BUILD_FOLDER = "build/cmake"
# Unity files would name each copy's folder, and miss in ccache. `make test` runs optimised code.
QUICK_BUILD = ["CMAKE_UNITY_BUILD_RELOCATABLE=ON", "CMAKE_CXX_FLAGS_RELEASE=-O0"]
JOB = PRELUDE + "print(layer_precision('cpu'))"


def build(*command):
    # With the same relative paths in each copy of the sources, ccache compiles them only once.
    variables = {
        "CCACHE_BASEDIR": tempfile.gettempdir(),
        "SKBUILD_BUILD_DIR": BUILD_FOLDER,
        "SKBUILD_CMAKE_DEFINE": ";".join(QUICK_BUILD),
    }
    return output_of(run(command, cwd="/", timeout=1800, PYTHONPATH="", **variables))


@pytest.fixture
def checkout(tmp_path):
    """The working tree's files, as a git repository of their own."""
    folder = tmp_path / "checkout"
    listing = ["git", "-C", ROOT, "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in output_of(run(listing)).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        output_of(run([*git, *arguments]))
    return folder


@pytest.fixture
def environment(tmp_path):
    """The bin folder of a new virtual environment that has this one's torch."""
    build(sys.executable, "-m", "venv", tmp_path / "venv")
    (packages,) = (tmp_path / "venv").glob("lib/*/site-packages")
    (packages / "parent.pth").write_text(str(Path(torch.__file__).parents[1]))
    return tmp_path / "venv/bin"


@pytest.mark.packaging
@pytest.mark.parametrize("source", ["checkout", "git URL", "sdist", "wheel"])
def test_pip_install(source, checkout, environment, tmp_path):
    target = f"git+{checkout.as_uri()}" if source == "git URL" else checkout
    if source in ("sdist", "wheel"):
        build(sys.executable, "-m", "build", f"--{source}", "--outdir", tmp_path / "dist", checkout)
        (target,) = (tmp_path / "dist").iterdir()
    build(environment / "pip", "install", "--ignore-installed", target)
    shutil.rmtree(checkout)

    dropcast = environment / "dropcast"
    assert Path(build(dropcast, "path")).is_relative_to(environment.parent)
    job = [environment / "python", "-c", JOB]
    assert build(dropcast, "run", "--dtype", "bf16", "--devices", "cpu", *job) == "torch.bfloat16"


@pytest.mark.packaging
def test_the_package_compiles_a_missing_backend_and_serves_a_cpp_program(
    checkout, environment, tmp_path
):
    # As in a wheel for other releases, the only backend is for a torch that is not here.
    (other := tmp_path / "libdropcast_backend-0.0.0-torch-2.0.0-unknown.so").touch()
    define = f"cmake.define.DROPCAST_BACKENDS={other}"
    build(environment / "pip", "install", "--ignore-installed", "-C", define, checkout)
    dropcast, job = environment / "dropcast", [environment / "python", "-c", JOB]
    launch = [dropcast, "run", "--dtype", "bf16", "--devices", "cpu", *job]
    uncast = run(launch, cwd="/", PYTHONPATH="")
    assert output_of(uncast) == "torch.float32" and "run: dropcast build" in uncast.stderr

    assert "The backend is ready" in build(dropcast, "build")
    assert build(*launch) == "torch.bfloat16"

    prefix, program = build(dropcast, "path", "--cmake"), tmp_path / "program"
    build("cmake", "-S", checkout / "examples/cpp", "-B", program, f"-DCMAKE_PREFIX_PATH={prefix}")
    build("cmake", "--build", program)
    assert '"lowered_calls":600' in build(program / "train_text", checkout / "README.md")

    build(environment / "pip", "uninstall", "--yes", "dropcast")
    assert not [*Path(prefix).rglob("*.so")]


@pytest.mark.packaging
def test_plain_cmake_serves_a_cpp_program(checkout, tmp_path):
    prefix, library, program = tmp_path / "prefix", checkout / BUILD_FOLDER, tmp_path / "program"
    torch_prefix = f"-DCMAKE_PREFIX_PATH={Path(torch.__file__).parent}"
    defines = [f"-D{define}" for define in QUICK_BUILD]
    build("cmake", "-S", checkout, "-B", library, torch_prefix, *defines, "-GNinja")
    build("cmake", "--build", library, "--parallel", "2")
    build("cmake", "--install", library, "--prefix", prefix)
    shutil.rmtree(library)

    build("cmake", "-S", checkout / "examples/cpp", "-B", program, f"-DCMAKE_PREFIX_PATH={prefix}")
    build("cmake", "--build", program)
    assert '"lowered_calls":600' in build(program / "train_text", checkout / "README.md")


@pytest.mark.parametrize(
    ("version", "words"),
    [
        ("2.10.1", "has 2.10.1. Upgrade torch"),
        ("3.0.0", "has 3.0.0. Install a supported torch"),
        ("2.11.0", "a torch for ROCm"),
    ],
)
def test_an_unsupported_torch_is_refused(tmp_path, version, words):
    for name in (
        "include/ATen/core/Tensor.h",
        "include/torch/headeronly/version.h",
        "lib/libtorch_cpu.so",
        "lib/libtorch_hip.so",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'#define TORCH_VERSION "{version}"')
    job = run(["cmake", "-S", ROOT, "-B", tmp_path / "build", f"-DDROPCAST_TORCH_ROOT={tmp_path}"])
    told = " ".join(job.stderr.split())
    assert job.returncode != 0 and words in told
