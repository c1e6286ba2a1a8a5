"""The check, started and read by the job itself."""

import dropcast
import pytest
import torch
from support import enabled, mlp


@pytest.fixture(autouse=True)
def stopped_afterwards():
    yield
    dropcast.stop_check()


def findings():
    return dropcast.report()["check"]


def test_it_sees_only_the_calls_between_its_start_and_its_stop(device):
    model, x = mlp(device), torch.randn(8, 16, device=device)
    dropcast.start_check()  # which need not come after `enable`
    with enabled(device):
        model(x)
        dropcast.stop_check()
        seen = findings()
        (model(x) * 0).log()
    assert seen["samples"] >= 2 and seen["non_finite"] is None and findings() == seen
    assert {each["rule"] for each in seen["layers"]} == {"module:0=fp32", "module:2=fp32"}


def test_a_new_start_forgets_the_findings_and_samples_again(device):
    model, x = mlp(device), torch.randn(8, 16, device=device)
    counts = []
    with enabled(device):
        for is_spoilt in (True, False):
            dropcast.start_check()
            assert findings()["samples"] == 0 and findings()["rule"] is None
            for _ in range(12):
                model(x)
            counts.append(findings()["samples"])
            model((x * (not is_spoilt)).abs().log())
            assert bool(findings()["non_finite"]) == is_spoilt
    assert counts[0] == counts[1] > 0


def test_outside_a_notebook_the_report_is_a_plain_dict_that_can_be_printed(device, capsys):
    with enabled(device):
        dropcast.start_check()
        mlp(device)(torch.randn(8, 16, device=device))
    dropcast.print_report()
    printed = capsys.readouterr().out
    assert type(dropcast.report()) is dict
    assert "aten::linear" in printed and "dropcast.set_rules(" in printed.splitlines()[-1]
