import json
import re
import sys

import dropcast
from support import ROOT, output_of, run, run_preloaded

USAGE = (ROOT / "docs/usage.md").read_text()


def example(language):
    return re.search(rf"\n\n```{language}\n(.*?)```", USAGE, re.DOTALL)[1]


def test_the_python_example_runs():
    assert output_of(run([sys.executable, "-c", example("python") + "print('done')"])) == "done"


def test_the_rule_file_loads(tmp_path):
    (tmp_path / "rules").write_text(example(""))
    code = "import torch; print(torch.nn.Linear(2, 2)(torch.ones(2)).softmax(0).dtype)"
    job = run_preloaded(
        code, tmp_path, DROPCAST="1", DROPCAST_DEVICES="cpu", DROPCAST_RULES="@rules"
    )
    assert output_of(job) == "torch.bfloat16"


def test_the_report_has_the_documented_keys():
    assert json.loads(example("json")).keys() == dropcast.report().keys()
