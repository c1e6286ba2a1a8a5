"""torch.compile, CUDA graphs and ONNX. TorchScript and export are in test_leaving_the_model."""

import copy
import json
import sys

import dropcast
import pytest
import torch
from support import BF16, FP16, FP32, assert_agrees, enabled, error, gradients, mlp, output_of, run
from torch import nn
from torch._dynamo.testing import CompileCounterWithBackend


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


class Mixed(nn.Module):
    """It has a layer of each kind that dropcast treats apart."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.GELU())
        self.block = nn.TransformerEncoderLayer(16, 2, 32, 0.0, "gelu", batch_first=True)
        self.head = nn.Linear(16, 8)

    def forward(self, x):
        return self.head(self.block(self.stem(x).flatten(2).transpose(1, 2))).log_softmax(-1)


def images(device, count=4):
    return torch.randn(count, 3, 10, 10, device=device)


def test_no_more_graphs_than_in_fp32(device, dtype):
    def program():
        torch.compiler.reset()
        model, counter = Mixed().to(device), CompileCounterWithBackend("aot_eager")
        compiled = torch.compile(model, backend=counter, fullgraph=True)
        optimizer = torch.optim.SGD(model.parameters(), 0.01)
        for count in (4, 4, 5, 6, 64):
            optimizer.zero_grad()
            compiled(images(device, count)).square().mean().backward()
            optimizer.step()
        counts.append(counter.frame_count)
        return [gradients(model)]

    counts = []
    assert_agrees(program, device, dtype, 0.05)
    assert 0 < counts[1] <= counts[0]


def test_a_compiled_function_follows_the_setting_and_the_weights(device):
    layer, x = nn.Linear(8, 8, bias=False).to(device), torch.ones(4, 8, device=device)
    compiled = torch.compile(layer, backend="aot_eager")
    for value, setting in enumerate(["off", BF16, FP16, "off", BF16], start=1):
        dropcast.enable(setting, device)
        layer.weight.data.fill_(value)
        result = compiled(x)
        assert result.dtype == (FP32 if setting == "off" else setting)
        assert result[0, 0] == 8 * value
    with dropcast.autocast(enabled=False):
        assert compiled(x).dtype == FP32


CACHED = """
import json, sys, torch
from torch._dynamo.utils import counters
layer, x = torch.nn.Linear(8, 8).to(sys.argv[1]), torch.ones(4, 8).to(sys.argv[1])
dtypes = []
for dtype in sys.argv[2:]:
    import dropcast
    dropcast.enable(dtype, sys.argv[1])
    torch.compiler.reset()
    with torch.no_grad():
        dtypes.append(str(torch.compile(layer)(x).dtype))
print(json.dumps([dtypes, counters["aot_autograd"]["autograd_cache_hit"]]))
"""


def test_inductors_disk_cache_serves_only_graphs_of_the_same_settings(device, tmp_path):
    def compiled(*dtypes, **settings):
        command = [sys.executable, "-c", CACHED, device, *dtypes]
        settings |= {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path), "TORCHINDUCTOR_COMPILE_THREADS": "1"}
        settings["TORCHINDUCTOR_VEC_ISA_OK"] = "0"  # or it first compiles a probe for each ISA
        return json.loads(output_of(run(command, **settings)))

    assert compiled("bf16", "fp16", "bf16") == [[str(BF16), str(FP16), str(BF16)], 1]
    assert compiled("bf16", DROPCAST_RULES="linear=fp32") == [[str(FP32)], 0]


def test_a_whole_training_step_in_a_cuda_graph(gpu):
    def program():
        model, x = Mixed().to(gpu), images(gpu)
        before = nn.utils.parameters_to_vector(model.parameters()).detach()
        optimizer = torch.optim.SGD(model.parameters(), 0.02, momentum=0.5)

        def step():
            loss = model(x)[..., 0].square().mean()
            loss.backward()
            optimizer.step()
            return loss.detach()

        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            step()
        torch.cuda.current_stream().wait_stream(side)
        optimizer.zero_grad()
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            loss = step()
        losses, outputs = [], []
        for _ in range(4):
            x.copy_(images(gpu))
            graph.replay()
            losses.append(loss.clone())
            with torch.no_grad():
                outputs.append(model(x))
        change = nn.utils.parameters_to_vector(model.parameters()) - before
        assert losses[-1] < 0.7 * losses[0]
        return torch.stack(losses), torch.stack(outputs), change

    assert_agrees(program, gpu, tolerance=0.05)


def test_graphed_callables(gpu, dtype):
    def program():
        model, x = mlp(gpu), torch.randn(32, 16, device=gpu)
        before = model[0].weight.detach().clone()
        graphed = torch.cuda.make_graphed_callables(model, (x,))
        optimizer = torch.optim.SGD(model.parameters(), 0.5)
        for _ in range(5):
            optimizer.zero_grad()
            output = graphed(torch.randn_like(x))
            output.square().mean().backward()
            optimizer.step()
        return output, model[0].weight - before

    assert_agrees(program, gpu, dtype)


@pytest.mark.parametrize("dynamo", [True, False])
@pytest.mark.filterwarnings("ignore")
def test_an_onnx_export_is_fp32(device, tmp_path, dynamo):
    import onnxruntime

    model, x, file = Mixed().to(device).eval(), images(device), tmp_path / "model.onnx"
    want = copy.deepcopy(model).cpu()(x.cpu())
    with enabled(device):
        model(x)
        torch.onnx.export(model, (x,), file, input_names=["x"], dynamo=dynamo)
    session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    (got,) = session.run(None, {"x": x.cpu().numpy()})
    assert got.dtype == "float32" and error(torch.from_numpy(got), want) < 1e-5
