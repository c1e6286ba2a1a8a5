import json
import re
import sys

import dropcast
import pytest
from support import ROOT, output_of, run, run_preloaded


def example(language, page="usage"):
    text = (ROOT / f"docs/{page}.md").read_text()
    return re.search(rf"\n\n```{language}\n(.*?)```", text, re.DOTALL)[1]


@pytest.mark.parametrize("page", ["usage", "apex"])
def test_the_python_example_runs(page):
    code = example("python", page) + "print('done')"
    assert output_of(run([sys.executable, "-c", code])) == "done"


def test_the_rule_file_loads(tmp_path):
    (tmp_path / "rules").write_text(example(""))
    code = "import torch; print(torch.nn.Linear(2, 2)(torch.ones(2)).softmax(0).dtype)"
    job = run_preloaded(
        code, tmp_path, DROPCAST="1", DROPCAST_DEVICES="cpu", DROPCAST_RULES="@rules"
    )
    assert output_of(job) == "torch.bfloat16"


def test_the_report_has_the_documented_keys():
    assert json.loads(example("json")).keys() == dropcast.report().keys()
