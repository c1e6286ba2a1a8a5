"""The docs' commands and examples. Installing is in test_packaging, and `make` is what CI runs."""

import json
import os
import re
import shlex
import sys
from pathlib import Path

import dropcast
import pytest
import torch
from support import ROOT, output_of, run, run_preloaded

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TRAINING = """
import torch
device = "cuda" if torch.cuda.is_available() else "cpu"
model = torch.nn.Linear(8, 8).to(device)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
SET_UP
for _ in range(60):
    output = model(torch.randn(4, 8, device=device))
    output.square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()
print("ran in", output.dtype)
"""


def blocks(page, language):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [text for kind, text in fenced if kind == language]


def example(language, page="usage"):
    return blocks(ROOT / f"docs/{page}.md", language)[0]


def commands_on(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    lines += re.findall(r"`([^`\n]*(?:-- python|\) python|explain aten)[^`\n]*)`", page.read_text())
    ours = (line.partition("#")[0].strip() for line in lines if re.match("dropcast|DROPCAST", line))
    return list(dict.fromkeys(ours))


@pytest.mark.parametrize("page", [*filter(commands_on, PAGES)], ids=lambda page: page.name)
def test_the_commands_run(page, tmp_path):
    (tmp_path / "train.py").write_text(TRAINING.replace("SET_UP", ""))
    with_apex = "from apex import amp; amp.initialize(model, optimizer)"
    (tmp_path / "old.py").write_text(TRAINING.replace("SET_UP", with_apex))
    programs = {"python": "", "dropcast": "-m dropcast", "torchrun": "-m torch.distributed.run"}
    for name, arguments in programs.items():
        (tmp_path / name).write_text(
            f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {arguments} "$@"'
        )
        (tmp_path / name).chmod(0o755)
    settings = {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "DROPCAST_DEVICES": "cuda" if torch.cuda.is_available() else "cpu",
        "PET_RDZV_BACKEND": "c10d",
        "PET_RDZV_ENDPOINT": "127.0.0.1:0",
        "PET_LOCAL_ADDR": "127.0.0.1",
    }
    for command in commands_on(page):
        printed = output_of(run(["sh", "-c", command], tmp_path, **settings))
        runs_to_its_end = ".py" in command and "compare" not in command
        assert re.search("ran in torch.b?float16" if runs_to_its_end else r"\w", printed), command


@pytest.mark.parametrize("page", ["usage", "apex"])
def test_the_python_example_runs(page):
    code = example("python", page) + "print('done')"
    assert output_of(run([sys.executable, "-c", code])) == "done"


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
    (tmp_path / "rules").write_text(example(""))
    code = "import torch; print(torch.nn.Linear(2, 2)(torch.ones(2)).softmax(0).dtype)"
    job = run_preloaded(
        code, tmp_path, DROPCAST="1", DROPCAST_DEVICES="cpu", DROPCAST_RULES="@rules"
    )
    assert output_of(job) == "torch.bfloat16"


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
