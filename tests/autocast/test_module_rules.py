"""Rules by module, class and folder."""

import copy
import inspect
import io
import json
import sys
from collections import OrderedDict

import dropcast
import pytest
import torch
import torch.nn.functional as F
from forked import run_forked
from precision import PRELUDE, precision_of, run_a_layer
from support import (
    BF16,
    FP32,
    HAS_TORCHSCRIPT,
    ON_CPU,
    enabled,
    error,
    is_rounded,
    output_of,
    run,
    run_preloaded,
)
from torch import nn
from torch.utils.checkpoint import checkpoint


@pytest.fixture(autouse=True)
def no_rules_afterwards():
    yield
    dropcast.set_rules(None)


class Projection(nn.Linear):
    pass


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.mlp, self.head = nn.Sequential(nn.Linear(16, 16), nn.GELU()), Projection(16, 16)

    def forward(self, x):
        return self.head(self.mlp(x))


def network():
    layers = nn.Sequential(Block(), Block())
    return nn.Sequential(OrderedDict(layers=layers, head=nn.Linear(16, 16)))


def wide_layers(model, call=None):
    wide, layers = [], [(n, m) for n, m in model.named_modules() if isinstance(m, nn.Linear)]
    hooks = [
        layer.register_forward_hook(
            lambda _m, _x, y, n=name: wide.extend([n] * (not is_rounded(y)))
        )
        for name, layer in layers
    ]
    (call or model)(torch.ones(2, 16, device=layers[0][1].weight.device))
    for hook in hooks:
        hook.remove()
    return " ".join(wide)


@pytest.mark.parametrize("rules_come_first", [False, True])
@pytest.mark.parametrize(
    ("rules", "wide"),
    [
        ("module:head=fp32", "head"),
        (" Module : 'Layers[1].Head' = FP32", "layers.1.head"),
        ("module:layers.*.mlp=fp32", "layers.0.mlp.0 layers.1.mlp.0"),
        ("module:*.head=keep", "layers.0.head layers.1.head"),
        ("module:mlp=fp32", ""),
        ("module:layers.0=fp32, module:layers.0.mlp=lower", "layers.0.head"),
        ("module:layers.1.head=lower, module:*head=fp32", "layers.0.head head"),
        ("class:Projection=fp32", "layers.0.head layers.1.head"),
        (
            "class:nn.Linear=fp32, class:proj*=lower, module:head=lower",
            "layers.0.mlp.0 layers.1.mlp.0",
        ),
    ],
    ids=range(9),
)
def test_rules_apply_where_they_say_until_they_are_replaced(casting, rules, wide, rules_come_first):
    dropcast.set_rules(rules if rules_come_first else "")
    model = network().to(casting)
    dropcast.set_rules(rules)
    assert wide_layers(model) == wide
    dropcast.set_rules("")
    assert wide_layers(model) == ""


def test_a_ruled_model_has_fp32s_bits(device):
    model, x = network().to(device), torch.randn(4, 16, device=device)
    want = model(x)
    with enabled(device):
        dropcast.set_rules("module:layers=fp32,module:head=fp32")
        assert error(model(x), want) < 1e-6
    with torch.autocast(device, BF16):  # the job's own casting is its own affair
        assert model(x).dtype == BF16


def test_names_follow_the_model_as_it_changes(casting):
    dropcast.set_rules("module:layers.1.head=fp32")
    model = network().to(casting)
    assert wide_layers(model, model.layers) == "layers.1.head"
    model.layers.insert(0, Block().to(casting))
    assert wide_layers(model) == "layers.1.head"
    model.layers[1]._modules["head"] = nn.Linear(16, 16)
    assert wide_layers(model.to(casting)) == "layers.1.head"
    gathered = nn.ModuleList([model, nn.ReLU()])
    assert wide_layers(gathered[0]) == "layers.1.head"
    del gathered
    wrapped = nn.Sequential(model)
    assert wide_layers(wrapped) == ""
    del wrapped
    assert wide_layers(model) == "layers.1.head"


def test_copies_and_saved_models_get_their_own_rules(casting):
    dropcast.set_rules("module:layers.0.head=fp32")
    model, file = network().to(casting), io.BytesIO()
    assert wide_layers(copy.deepcopy(model)) == "layers.0.head"
    assert wide_layers(copy.deepcopy(model.layers[0])) == ""
    torch.save(model, file)
    assert b"_dropcast_autoload" not in file.getvalue()
    dropcast.set_rules("module:head=fp32")
    assert wide_layers(torch.load(io.BytesIO(file.getvalue()), weights_only=False)) == "head"


def test_other_classes_are_not_touched(casting):
    class Body(nn.Module):  # which no other test's rule can have touched
        pass

    dropcast.set_rules("module:head=fp32")
    model = nn.Sequential(OrderedDict(body=Body(), head=nn.Linear(2, 2)))
    model.body.head = nn.Module()
    assert type(model.body).__call__ is nn.Module._wrapped_call_impl
    assert not model.head._forward_hooks and not nn.modules.module._global_forward_hooks


def test_the_jobs_own_16_bits_are_widened_too(casting):
    dropcast.set_rules("module:head=fp32,class:GELU=fp32")
    model, x = network().to(casting, BF16), torch.ones(2, 16, device=casting, dtype=BF16)
    assert [each(x).dtype for each in (model.layers, model.head, nn.GELU())] == [BF16, FP32, FP32]


def test_an_error_ends_the_rule(casting):
    dropcast.set_rules("module:head=fp32")
    model = network().to(casting)
    with pytest.raises(RuntimeError, match="shapes"):
        model.head(torch.ones(3, 3, device=casting))
    assert wide_layers(model) == "head"


class Checkpointed(Block):
    reentrant = None

    def run(self, x):
        return self.head(F.linear(self.mlp(x), self.head.weight)).sin()

    def forward(self, x):
        if self.reentrant is None:
            return self.run(x)
        return checkpoint(self.run, x, use_reentrant=self.reentrant)


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize(
    "rules", ["module:0=fp32", "module:0.mlp=fp32", "module:0=fp32,module:0.head=lower"]
)
def test_a_checkpoint_recomputes_under_the_same_rules(casting, reentrant, rules):
    dropcast.set_rules(rules)
    model, gradients = nn.Sequential(Checkpointed(), Block()).to(casting), []
    x = torch.randn(4, 16, device=casting).requires_grad_()
    for model[0].reentrant in (None, reentrant):
        model(x).square().sum().backward()
        gradients.append(x.grad)
        x.grad = None
    assert error(*gradients) == 0


def test_compiled_code_obeys_with_no_graph_break(casting):
    dropcast.set_rules("module:head=fp32,module:layers.1.head=fp32")
    model, x = network().to(casting), torch.randn(4, 16, device=casting)
    compiled = torch.compile(model, backend="aot_eager", fullgraph=True)
    got = compiled(x)
    assert precision_of(got) == FP32 and error(got, model(x)) < 0.01
    got.sum().backward()
    # Both blocks have one code object.
    blocks = [torch.compile(each, backend="aot_eager", fullgraph=True) for each in model.layers]
    assert [precision_of(each(x)) for each in blocks] == [BF16, FP32]


def test_so_does_a_class_with_a_call_of_its_own(casting):
    class Doubled(nn.Linear):
        def __call__(self, x):
            return super().__call__(2 * x)

    dropcast.set_rules("class:Doubled=fp32")
    model, x = nn.Sequential(Doubled(16, 16)).to(casting), torch.randn(4, 16, device=casting)
    got = torch.compile(model, backend="aot_eager", fullgraph=True)(x)
    assert precision_of(got) == FP32 and torch.equal(got, model(x))


def test_a_ruled_model_can_be_scripted_traced_and_exported(casting):
    dropcast.set_rules("module:head=fp32")
    model, x = network().to(casting), torch.randn(4, 16, device=casting)
    exported = torch.export.export(model, (x,))
    assert "autocast" not in exported.graph_module.code
    scripted = [torch.jit.script(model)] if HAS_TORCHSCRIPT else []
    for other in (exported.module(), torch.fx.symbolic_trace(model), *scripted):
        assert error(nn.Sequential(other).to(casting)(x), model(x)) < 0.03


def test_a_side_stream_and_a_replay(gpu):
    model, x, stream = network().to(gpu), torch.randn(512, 16, device=gpu), torch.cuda.Stream()
    with enabled(gpu), torch.no_grad():
        dropcast.set_rules("module:head=fp32")
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            aside = model(x)
        torch.cuda.current_stream().wait_stream(stream)
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            replayed = model(x)
        x.neg_()
        graph.replay()
        assert (precision_of(aside), precision_of(replayed)) == (FP32, FP32)
        assert error(replayed, model(x)) < 0.01 and error(aside, model(-x)) < 0.01


WRAPPED = """
import torch, torch.distributed as dist
from collections import OrderedDict
from torch import nn
device = "{device}"
dist.init_process_group(
    "nccl" if device == "cuda" else "gloo", store=dist.HashStore(), rank=0, world_size=1)
model = nn.Sequential(OrderedDict(body=nn.Linear(16, 16), head=nn.Linear(16, 16))).to(device)
x = torch.ones(2, 16, device=device)
y = nn.parallel.DistributedDataParallel(model)(x)
y.sum().backward()
z = nn.DataParallel(model)(x) if device == "cuda" else y
print(*map(precision_of, (y, z, model.body(x))))
model.body.weight.data = model.body.weight.data.half()
model.body(x.double())
dist.destroy_process_group()
"""


def test_a_wrapped_model_in_an_unedited_job(device, tmp_path):
    rules = "module:head=fp32,module:haed=fp32,class:Gone=fp32,conv2d=fp32,atn::linear=fp32"
    settings = {"DROPCAST": "bf16", "DROPCAST_DEVICES": device, "DROPCAST_REPORT": "r.json"}
    job = run_preloaded(
        PRELUDE + WRAPPED.format(device=device), tmp_path, DROPCAST_RULES=rules, **settings
    )
    assert output_of(job).split() == [str(FP32), str(FP32), str(BF16)]
    report = json.loads((tmp_path / "r.json").read_text())
    unused = ["conv2d", "atn::linear", "module:haed", "class:Gone"]
    assert report["unused_rules"] == unused
    assert [line.split('"')[1] for line in job.stderr.splitlines() if "met no" in line] == unused
    assert report["repairs"][0]["module"] == "body"


def test_a_library_that_is_loaded_later_obeys():
    code = (
        PRELUDE + "print(precision_of(torch.nn.Sequential(torch.nn.Linear(8, 8))(torch.ones(8))))"
    )
    job = run_forked(["-c", code], DROPCAST_RULES="module:0=fp32", **ON_CPU)
    assert output_of(job) == str(FP32)


def test_a_folder(casting, tmp_path):
    (tmp_path / "solvers/inner").mkdir(parents=True)
    names = {}
    exec(compile("run = lambda layer, x: layer(x)", tmp_path / "solvers/inner/a.py", "exec"), names)
    layer, x = nn.Linear(16, 16).to(casting), torch.ones(16, device=casting)
    for rules, dtype in {
        "solvers/=fp32": FP32,
        "olvers/=fp32": BF16,
        "solvers/inner/=lower,solvers/=fp32": BF16,
        "a.py=fp32,solvers/=lower": FP32,
    }.items():
        dropcast.set_rules(rules)
        assert [*map(precision_of, (names["run"](layer, x), layer(x)))] == [dtype, BF16], rules


def test_each_caller_of_one_line_gets_its_own_rule_every_time(casting):
    def inner(x):
        return x.relu()

    x, line = torch.ones(4).to(casting, BF16), inspect.currentframe().f_lineno + 4
    dropcast.set_rules({f"{__file__}:{line}": "fp32"})
    for _ in range(3):
        before = inner(x)
        ruled = inner(x)
        assert (before.dtype, ruled.dtype, inner(x).dtype) == (BF16, FP32, BF16)


COUNTS_SEARCHES = """
import sys, torch, dropcast
dropcast.enable("bf16", "cpu")
dropcast.set_rules("elsewhere.py:1=fp32")
x = torch.ones(2).bfloat16()
def work():
    x.relu(), x.erf(), x.sum()
    # A search leaves a frame object behind, which is otherwise made only when it is asked for.
    before = sys.getallocatedblocks()
    frame = sys._getframe()
    return sys.getallocatedblocks() - before
print([work() for _ in range(3)])
"""


@pytest.mark.skipif(sys.version_info < (3, 11), reason="its frames are always objects")
def test_other_lines_are_searched_only_once():
    first, *later = json.loads(output_of(run([sys.executable, "-c", COUNTS_SEARCHES])))
    assert min(later) > first


def test_a_rule_can_ask_for_fp32_outputs(device):
    with enabled(device, outputs="lowered"):
        dropcast.set_rules("outputs = fp32")
        result = run_a_layer(device)
    assert (result.dtype, precision_of(result)) == (FP32, BF16)


def test_with_lowered_outputs_the_rules_decide_the_dtypes(device):
    model, x = network().to(device), torch.ones(2, 16, device=device)
    with enabled(device, outputs="lowered"):
        dropcast.set_rules("class:Block=fp32,module:layers.0.head=lower")
        assert [each(x).dtype for each in (*model.layers, model.head)] == [BF16, FP32, BF16]


OUTLIVES_THE_NAMES = """import json, sys, torch, dropcast
from _dropcast_autoload import module_tree
dropcast.enable(torch.bfloat16, "cpu")
dropcast.set_rules("module:1=fp32")
# At exit Python clears the globals of the modules that are still held, the newest first.
json.model = torch.nn.Sequential(torch.nn.Linear(16, 16), torch.nn.Linear(16, 16))
json.model(torch.ones(16))
sys.held = module_tree, json, list(module_tree._nodes.values())
"""


def test_a_model_that_lives_until_exit_ends_quietly():
    finished = run([sys.executable, "-c", OUTLIVES_THE_NAMES])
    assert (finished.returncode, finished.stderr) == (0, "")


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("heads[a]", "module:heads[a]=fp32"),
        ('the "main" head', 'module:the "main" head=fp32'),
        ("head", "\u200bmodule:\xa0head\u202f=\xa0fp32\u3000"),
    ],
)
def test_a_name_is_found_as_people_type_or_paste_it(name, rule):
    model = nn.Sequential(OrderedDict({"body": nn.Linear(16, 16), name: nn.Linear(16, 16)}))
    with enabled("cpu"):
        dropcast.set_rules(rule)
        assert [precision_of(layer(torch.ones(16))) for layer in model] == [BF16, FP32]
