"""dropcast in a real Jupyter kernel."""

import contextlib
import os
import re
import sys
import tempfile

import pytest

jupyter_client = pytest.importorskip("jupyter_client")

MODEL = """
import torch
torch.manual_seed(0)
model = torch.nn.Sequential(*(torch.nn.Linear(32, 32) for _ in range(4)))
head = torch.nn.Linear(32, 32)
"""
# The difference cancels the digits that the head's two calls have.
FAULTY = """x = model(torch.randn(64, 32)).detach()
got = head(x + 1000) - head(0 * x + 1000)
print("error", float((got - x @ head.weight.T).norm() / got.norm()))"""


@contextlib.contextmanager
def kernel(**variables):
    """Gives a function that runs a cell, and returns all that it printed and displayed."""
    with tempfile.TemporaryDirectory() as folder:
        manager = jupyter_client.KernelManager(transport="ipc", ip=f"{folder}/socket")
        manager.kernel_spec.argv[0] = sys.executable
        manager.start_kernel(env=os.environ | {"IPYTHONDIR": folder, **variables})
        client = manager.client()
        client.start_channels()

        def run_cell(code, kind="text/plain"):
            parts = []

            def take(message):
                content = message["content"]
                parts.append(content.get("text") or content.get("data", {}).get(kind, ""))

            reply = client.execute_interactive(code, output_hook=take, timeout=120)["content"]
            assert reply["status"] == "ok", reply["traceback"]
            return "".join(parts)

        try:
            client.wait_for_ready(120)
            yield run_cell
        finally:
            client.stop_channels()
            manager.shutdown_kernel(now=True)


def error_in(printed):
    return float(re.search(r"error (\S+)", printed)[1])


def test_the_check_is_read_in_a_cell_and_its_rule_outlives_a_restart():
    # `linear=lower` keeps the guard from mending the cell.
    variables = {"DROPCAST_DEVICES": "cpu", "DROPCAST_RULES": "linear=lower"}
    with kernel(**variables) as run_cell:
        assert "dropcast:" not in run_cell("%load_ext dropcast")
        run_cell(f"import dropcast\n{MODEL}\ndropcast.start_check()")
        assert error_in(run_cell(FAULTY)) > 0.5
        table = run_cell("dropcast.stop_check(); report = dropcast.report(); report")
        assert re.search(r"aten::linear +6 ", table) and "In[3]:2" in table
        assert "<pre>Report for" in run_cell("report", "text/html")
        stored = "torch.save(report, file := io.BytesIO()); file.seek(0)"
        code = f"import io; {stored}; isinstance(report, dict) and torch.load(file) == report"
        assert run_cell(code) == "True"
    advice = table.splitlines()[-1].strip()
    assert re.fullmatch(r'dropcast.set_rules\("\d+\.py:2=fp32.*"\)', advice)

    with kernel(**variables) as run_cell:
        run_cell(f"%load_ext dropcast\nimport dropcast\n{advice}\n{MODEL}")
        assert error_in(run_cell(FAULTY)) < 0.05
        assert (
            run_cell("r = dropcast.report(); r['unused_rules'], r['lowered_calls'] > 0")
            == "([], True)"
        )


def test_a_kernel_that_lowers_nothing_says_why():
    with kernel(CUDA_VISIBLE_DEVICES="") as run_cell:
        assert "nothing will be cast" in run_cell("%load_ext dropcast")
        assert "dropcast:" not in run_cell(MODEL)
        told = run_cell("_ = model(torch.ones(2, 32))")
        assert "nothing has been lowered: layers ran on the CPU" in told
        assert not run_cell("_ = model(torch.ones(2, 32))")
        assert "layers ran on the CPU" in run_cell("import dropcast; dropcast.report()")
        run_cell("%unload_ext dropcast")
        assert run_cell("dropcast.is_enabled()") == "False"
