"""Rules by operator and by line, given at run time, and `dropcast explain`."""

import inspect
import itertools
import sys

import dropcast
import pytest
import torch
import torch.nn.functional as F
from dropcast import _library
from dropcast.cli import explain
from precision import precision_of
from support import BF16, FLOATS, FP16, FP32, FP64, LAUNCHER, ROOT, error, lowered, output_of, run
from torch import nn
from torch.utils.checkpoint import checkpoint

NAMES = {FP16: "fp16", BF16: "bf16", FP32: "fp32", FP64: "fp64"}


@pytest.fixture(autouse=True)
def no_rules_afterwards():
    yield
    dropcast.set_rules(None)


def two_layers(layer, x):
    first = layer(x)
    return first, layer(first)


FIRST_LINE = inspect.getsourcelines(two_layers)[1] + 1


@pytest.mark.parametrize(
    ("rules", "dtypes"),
    [
        (f"test_user_rules.py:{FIRST_LINE}=fp32", [FP32, BF16]),
        (f" Autocast/Test_User_Rules.PY : {FIRST_LINE + 1}\t= FP32", [BF16, FP32]),
        (f"{__file__}:{FIRST_LINE}-{FIRST_LINE + 1}=fp32", [FP32, FP32]),
        (f"test_user_rules.py:{FIRST_LINE}=lower, test_user_rules.py=fp32", [BF16, FP32]),
        (f"linear=fp32, test_user_rules.py:{FIRST_LINE}=lower", [BF16, FP32]),
        ("user_rules.py=fp32, other/test_user_rules.py=fp32", [BF16, BF16]),
        ("torch/nn/modules/linear.py=fp32", [FP32, FP32]),
        ({"F.linear": "fp32"}, [FP32, FP32]),
    ],
    ids=range(8),
)
def test_rules_apply_where_they_say_until_they_are_replaced(casting, rules, dtypes):
    layer, x = nn.Linear(16, 16).to(casting), torch.rand(2, 16, device=casting)
    dropcast.set_rules(rules)
    results = two_layers(layer, x)
    assert [*map(precision_of, results)] == dtypes
    results[1].sum().backward()
    dropcast.set_rules("")
    assert [*map(precision_of, two_layers(layer, x))] == [BF16, BF16]


def test_a_new_rule_reaches_an_operator_with_an_unboxed_kernel(casting, tmp_path):
    x = torch.ones(2, 4, dtype=BF16, device=casting)
    assert x.relu().dtype == BF16
    (tmp_path / "rules").write_bytes(b"\xef\xbb\xbf# why\r\n\r\nTorch.ReLU\t=\tFP32\r\n")
    dropcast.set_rules(tmp_path / "rules")
    assert x.relu().dtype == FP32
    with pytest.raises(ValueError, match=r"line 2: .*nearest valid name is softmax"):
        dropcast.set_rules("relu=keep\nsoftmx=fp32")
    assert x.relu().dtype == FP32


@pytest.mark.parametrize("rule", ["relu=fp32", "test_user_rules.py:{line}=fp32"])
def test_a_rule_lifts_the_rounding_of_a_residual_sum(casting, rule):
    def rectified_sum():
        return (first + second).relu()

    first, second = (lowered(casting, 4, 16, 32, 32) for _ in range(2))
    first = nn.BatchNorm2d(16).to(casting)(first)
    assert precision_of(rectified_sum()) == BF16
    dropcast.set_rules(rule.format(line=rectified_sum.__code__.co_firstlineno + 1))
    assert error(rectified_sum(), (first.double() + second.double()).clamp(min=0)) < 1e-7


# It must last: torch.export trips over an operator that has been called and then dropped.
LIBRARY = torch.library.Library("ruled", "DEF")
LIBRARY.define("size_of(Tensor x, Tensor weight) -> int")
LIBRARY.impl("size_of", lambda x, _: x.element_size(), "CompositeExplicitAutograd")


def test_a_custom_operator_takes_a_rule(casting):
    x = torch.ones(2, device=casting)
    assert torch.ops.ruled.size_of(x, x) == 4
    dropcast.set_rules("ruled::size_of=lower")
    assert torch.ops.ruled.size_of(x, x) == 2


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_recomputes_under_the_same_line_rules(casting, reentrant):
    layer, x = nn.Linear(16, 16).to(casting), torch.randn(2, 16, device=casting).requires_grad_()
    call = inspect.currentframe().f_lineno + 3
    dropcast.set_rules({f"{__file__}:{FIRST_LINE}": "fp32", f"{__file__}:{call}": "fp32"})
    (want,) = torch.autograd.grad(two_layers(layer, x)[1].sum(), x)
    first, second = checkpoint(two_layers, layer, x, use_reentrant=reentrant)
    second.sum().backward()
    assert [*map(precision_of, (first, second))] == [FP32, BF16] and error(x.grad, want) == 0


def test_the_launcher_adds_rules_and_tells_of_one_that_met_nothing(tmp_path):
    (tmp_path / "my rules").write_text("softmax=keep\n")
    code = """import os; os.chdir('/'); import torch
x = torch.nn.Linear(2, 2).bfloat16()(torch.ones(2).bfloat16())
print(x.softmax(0).dtype, x.relu().dtype, x.tanh().dtype)"""
    options = ["--devices", "cpu", "--rules", "my rules", "--rules", "relu=fp32,gone.py:3=fp32"]
    command = [*LAUNCHER, "run", *options, "--", sys.executable, "-c", code]
    job = run(command, tmp_path, DROPCAST_RULES="tanh=fp32")
    assert output_of(job).split() == [str(BF16), str(FP32), str(FP32)]
    assert '"gone.py:3" met no call' in job.stderr
    mistyped = run([*LAUNCHER, "run", "--rules", "my rule", "--", "true"], tmp_path)
    assert mistyped.returncode == 2 and "neither a file nor a rule" in mistyped.stderr


def assert_table_holds(name, call, device):
    promotion = _library.query(f"explain {name}")[name]["promotion"]
    for dtypes in itertools.product(FLOATS, FLOATS):
        before = dropcast.report()["lowered_calls"] if "lowered" in str(promotion) else None
        result = call(*(torch.ones(16, 16, dtype=each, device=device) for each in dtypes))
        told = promotion[NAMES[dtypes[0]]][NAMES[dtypes[1]]]
        if told == "lowered":
            assert (result.dtype, dropcast.report()["lowered_calls"]) == (FP32, before + 1), dtypes
        else:
            assert not result.is_floating_point() or NAMES[result.dtype] == told, (name, dtypes)


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("aten::cat.default", lambda a, b: torch.cat([a, b])),
        ("aten::linear.default", F.linear),
        ("aten::prelu.default", lambda a, b: F.prelu(a, b[0])),
        ("aten::conv1d.default", lambda a, b: F.conv1d(a, b[..., None])),
        ("aten::layer_norm.default", lambda a, b: F.layer_norm(a, [16], b[0])),
        ("aten::batch_norm.default", lambda a, b: F.batch_norm(a, None, None, b[0], None, True)),
    ],
)
def test_the_promotion_table_is_what_happens(casting, name, call):
    assert_table_holds(name, call, casting)


def test_so_is_that_of_every_operator_that_takes_two_matrices():
    tried = 0
    dropcast.enable(BF16, "cpu")
    for full_name, facts in _library.query("operators").items():
        name, _, overload = full_name.removeprefix("aten::").partition(".")
        if "::" in name or name.startswith("_") or facts["tensor_arguments"] != 2:
            continue
        operator = getattr(getattr(torch.ops.aten, name), overload or "default")
        key = f"aten::{name}.{overload or 'default'}"
        try:
            is_callable = torch.is_tensor(operator(torch.ones(2, 2), torch.ones(2, 2)))
        except (RuntimeError, IndexError, ValueError):
            continue
        if is_callable and _library.query(f"explain {key}")[key]["promotion"]:
            assert_table_holds(key, operator, "cpu")
            tried += 1
    assert tried > 50


@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("mm.default", "Only a model's product is lowered"),
        ("addmm.default", "Unless it is a linear layer"),
        ("add_.Tensor", "The tensor that it writes to decides"),
        ("scaled_dot_product_attention", "has made 16-bit keep that dtype"),
    ],
)
def test_there_is_no_table_where_two_dtypes_do_not_decide(name, told):
    assert told in explain.explain(name) and "fp64" not in explain.explain(name)


@pytest.mark.parametrize(
    ("module", "operator"),
    [
        ("nn.Linear", "linear"),
        ("torch.nn.Conv2d", "conv2d"),
        ("nn.BatchNorm2d(8)", "batch_norm"),
        ("nn.LeakyReLU", "leaky_relu"),
        ("nn.CrossEntropyLoss", "cross_entropy_loss"),
        ("nn.functional.layer_norm", "layer_norm"),
        *((f"nn.{x}", y) for x, y in explain._OPERATORS_OF_MODULES.items() if " " not in y),
    ],
)
def test_a_module_is_explained_by_its_operator(module, operator):
    assert explain.explain(module) == explain.explain(operator)


def test_a_name_that_is_like_no_operators_gets_no_guess():
    with pytest.raises(ValueError, match="not a module with one operator"):
        explain.explain("nn.Sequential")
    with pytest.raises(ValueError, match=r'"MyAttention" is not valid$'):
        explain.explain("MyAttention")
    with pytest.raises(ValueError, match=r"write class:nn\.Linear=fp32"):
        dropcast.set_rules("nn.Linear=fp32")


def test_explain_knows_spellings_rules_and_typos():
    assert explain.explain("torch.CAT") == explain.explain("aten::cat")
    assert "third party" in explain.explain("mine::gate")
    printed = output_of(run([*LAUNCHER, "explain", "cat", "--rules", "cat=fp32"]))
    assert "Rule: fp32" in printed and "set by" in printed
    typo = run([*LAUNCHER, "explain", "softmx"])
    assert typo.returncode == 2 and "nearest valid name is aten::softmax" in typo.stderr


def test_the_operator_reference_is_current():
    page = (ROOT / "docs/operators.md").read_text()
    assert page == explain.reference() + "\n", "run: dropcast explain --all > docs/operators.md"
