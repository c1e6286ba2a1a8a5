"""The docs' commands and examples. Installing is in test_packaging, and `make` is what CI runs."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import dropcast
import pytest
import torch
from support import ROOT, output_of, run, run_preloaded

PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "CHANGELOG.md",
    ROOT / "tests/README.md",
    *sorted((ROOT / "docs").glob("*.md")),
]
TRAINING = """
import torch
device = "cuda" if torch.cuda.is_available() else "cpu"
model = torch.nn.Linear(16, 16, bias=False).to(device)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
SET_UP
for _ in range(60):
    output = model(torch.randn(4, 16, device=device))
    output.square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()
last_bits = output.float().view(torch.int32) & 0x1FFF
print("ran in", output.dtype, "exact" if last_bits.any() else "rounded")
"""
TWO_TASKS = 'SLURM_PROCID=1 "$@" & SLURM_PROCID=0 "$@" && wait $!'


def blocks(page, language):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [text for kind, text in fenced if kind == language]


def example(language, page="usage"):
    return blocks(ROOT / f"docs/{page}.md", language)[0]


def block_with(word, page):
    return next(block for block in blocks(ROOT / f"docs/{page}.md", "sh") if word in block)


def commands_on(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    lines += re.findall(r"`([^`\n]*(?:-- python|\) python|explain aten)[^`\n]*)`", page.read_text())
    ours = (line.partition("#")[0].strip() for line in lines if re.match("dropcast|DROPCAST", line))
    return list(dict.fromkeys(ours))


def add_program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}")
    path.chmod(0o755)


@pytest.fixture
def shell_variables(tmp_path):
    """For a shell in `tmp_path`, which gets the programs and jobs that the docs name."""
    (tmp_path / "train.py").write_text(TRAINING.replace("SET_UP", ""))
    with_apex = "from apex import amp; amp.initialize(model, optimizer)"
    (tmp_path / "old.py").write_text(TRAINING.replace("SET_UP", with_apex))
    folder = tmp_path / ".venv/bin"
    programs = {"python": "", "dropcast": "-m dropcast", "torchrun": "-m torch.distributed.run"}
    for name, arguments in programs.items():
        add_program(folder / name, f'exec {shlex.quote(sys.executable)} {arguments} "$@"')
    add_program(folder / "srun", TWO_TASKS)
    return {
        "PATH": f"{folder}:{os.environ['PATH']}",
        "DROPCAST_DEVICES": "cuda" if torch.cuda.is_available() else "cpu",
        "PET_RDZV_BACKEND": "c10d",
        "PET_RDZV_ENDPOINT": "127.0.0.1:0",
        "PET_LOCAL_ADDR": "127.0.0.1",
    }


@pytest.mark.parametrize("page", [*filter(commands_on, PAGES)], ids=lambda page: page.name)
def test_the_commands_run(page, tmp_path, shell_variables):
    for command in commands_on(page):
        printed = output_of(run(["sh", "-c", command], tmp_path, **shell_variables))
        runs_to_its_end = ".py" in command and not re.search("compare|tune", command)
        dtype = "b?float16" if re.search("--outputs lowered|--apex", command) else "float32"
        expected = f"ran in torch.{dtype} rounded" if runs_to_its_end else r"\w"
        assert re.search(expected, printed), command


def test_the_command_for_several_nodes_leaves_each_ranks_report(tmp_path, shell_variables):
    with socket.create_server(("127.0.0.1", 0)) as server:
        shell_variables["HEAD_NODE"] = f"127.0.0.1:{server.getsockname()[1]}"
    output_of(run(["sh", "-c", block_with("srun", "stacks")], tmp_path, **shell_variables))
    for rank in (0, 1):
        report = json.loads((tmp_path / f"report-{rank}.json").read_text())
        assert (report["rank"], report["lowered_calls"]) == (rank, 60)


def measuring_commands():
    page = (ROOT / "docs/benchmarks.md").read_text()
    found = re.findall(r"`(python benchmarks/([\w/]+)[^`]*)`", page)
    found.append((block_with("compute-sanitizer", "building"), "sanitizer"))
    return [pytest.param(command, id=name) for command, name in found]


@pytest.mark.parametrize("command", measuring_commands())
def test_the_measuring_commands_run(command, tmp_path, shell_variables, pytestconfig):
    if not pytestconfig.getoption("measure"):
        pytest.skip("takes minutes: `make test-measuring` runs it")
    can_sanitize = torch.cuda.is_available() and shutil.which("compute-sanitizer")
    if "compute-sanitizer" in command and not can_sanitize:
        pytest.skip("needs a CUDA GPU and the CUDA toolkit")
    for name in ("benchmarks", "tests", "pyproject.toml"):
        (tmp_path / name).symlink_to(ROOT / name)
    variables = {**os.environ, "PATH": shell_variables["PATH"]}
    job = subprocess.run(  # its figures go to the terminal as they come
        ["bash", "-c", command], cwd=tmp_path, env=variables, stderr=subprocess.PIPE, text=True
    )
    if "needs a CUDA GPU" in job.stderr:
        pytest.skip("needs a CUDA GPU")
    assert job.returncode == 0, job.stderr[-3000:]


@pytest.mark.parametrize("page", ["usage", "apex", "notebooks"])
def test_the_python_example_runs(page):
    code = example("python", page) + "print('done')"
    assert output_of(run([sys.executable, "-c", code])).splitlines()[-1] == "done"


def test_the_cpp_example_runs(tmp_path):
    include, _, body = example("cpp").partition("\n")
    (tmp_path / "app.cpp").write_text(f"{include}\nint main() {{{body} return json[0] != '{{'; }}")
    ours, theirs = Path(dropcast.library_path()).parent, Path(torch.__file__).parent / "lib"
    libraries = [ours / "libdropcast.so", theirs / "libtorch.so", f"-Wl,-rpath,{ours}:{theirs}"]
    build = ["c++", "app.cpp", f"-I{ours.parent}/include", "-Wl,--no-as-needed", *libraries]
    output_of(run(build, tmp_path))
    app = run(["./a.out"], tmp_path)
    assert app.returncode == 0 and "nothing was lowered" in app.stderr


def test_the_rule_file_loads(tmp_path):
    (tmp_path / "rules").write_text(example("", "rules"))
    code = "import torch; print(torch.nn.Linear(2, 2)(torch.ones(2)).softmax(0).dtype)"
    job = run_preloaded(
        code, tmp_path, DROPCAST="1", DROPCAST_DEVICES="cpu", DROPCAST_RULES="@rules"
    )
    assert output_of(job) == "torch.float32"
    assert "module:lm_head" in job.stderr and "softmax" not in job.stderr  # rules that met no call


def test_the_report_has_the_documented_keys():
    assert json.loads(example("json", "insight")).keys() == dropcast.report().keys()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]
