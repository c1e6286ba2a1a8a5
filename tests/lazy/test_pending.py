"""Pending tensors and their inputs, as all the ways round the operators see them."""

import copy
import ctypes
import io
import json
import os
import subprocess
import threading
from pathlib import Path

import dropcast
import pytest
import torch
from addresses import passing_writer
from dropcast.output import merging, saved_reports
from forked import run_forked
from fp8_support import ruled
from fusion import counting, fusing, is_held, launches_of
from support import LAUNCHER, ON_CPU, ON_GPU, output_of, raw_writer, run
from torch.utils import cpp_extension

pytestmark = pytest.mark.usefixtures("unguarded")


def pending_pair(device):
    """A pending tensor, and its input."""
    x = torch.arange(2048.0, device=device)
    with counting("operators") as recorded, counting("windows") as windows:
        y = x * 2 + 1
    assert (recorded(), windows()) == (2, 0)
    return y, x


WANT = torch.arange(1.0, 4096, 2)


def reloaded(y):
    torch.save(y, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()))


def as_data(y):
    weight = torch.nn.Parameter(torch.zeros_like(y))
    weight.data = y
    return weight


def on_another_thread(y):
    seen = []
    thread = threading.Thread(target=lambda: seen.append(y.flip(0).flip(0)))
    thread.start()
    thread.join()
    return seen[0]


def profiled(y):
    with torch.profiler.profile(record_shapes=True, profile_memory=True):
        return y.expand(1, -1)[0]


def swapped(y):
    other = torch.zeros_like(y)
    torch.utils.swap_tensors(other, y)
    return other


READERS = {
    "tolist": lambda y: torch.tensor(y.tolist()),
    "DLPack": torch.from_dlpack,
    "save": reloaded,
    "deepcopy": copy.deepcopy,
    "storage": lambda y: y.new_empty(0).set_(y.untyped_storage()),
    "set_": lambda y: y.new_empty(0).set_(y),
    ".data": as_data,
    "swap": swapped,
    "resize": lambda y: y.resize_(5000)[:2048],
    "out": lambda y: torch.flip(torch.cumsum(y[None], 0, out=torch.empty_like(y[None])), [0])[0],
    "bits": lambda y: y.view(torch.int32).flip(0).flip(0).view(torch.float32),
    "sparse": lambda y: y.to_sparse().to_dense(),
    "vmap": torch.vmap(lambda y: y + 0),
    "compile": torch.compile(lambda y: y + 0, backend="aot_eager"),
    "thread": on_another_thread,
    "profiler": profiled,
}


@pytest.mark.parametrize("reader", READERS)
def test_a_reader_gets_the_values(reader, device):
    with fusing(device):
        got = READERS[reader](pending_pair(device)[0]).cpu()
    assert torch.equal(got, WANT)


def zeroed_unseen(x):
    with torch._C._DisableAutocast():
        torch._foreach_zero_([x])


def stepped(x):
    x.grad = torch.ones_like(x)
    torch.optim.SGD([x], 1, fused=True).step()


WRITERS = {
    "in place": lambda x: x.mul_(3),
    "part": lambda x: x[5:9].zero_(),
    ".data": lambda x: x.data.fill_(1),
    "list": lambda x: torch._foreach_add_([x], 1),
    "list that is not fused": lambda x: torch._foreach_zero_([x]),
    "list with no casting": zeroed_unseen,
    "fused optimizer": stepped,
    "out": lambda x: torch.arange(5, 2053.0, out=x),
    "address": lambda x: raw_writer(x)(),
    "address that is not kept": lambda x: passing_writer(x)(),
    "DLPack": lambda x: torch.from_dlpack(x).zero_(),
    "freed": lambda x: x.untyped_storage().resize_(0),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_write_to_the_input_comes_after_the_read(writer, device):
    with fusing(device, "on" if device == "cuda" else "always"):
        y, x = pending_pair(device)
        WRITERS[writer](x)
        assert torch.equal(y.cpu(), WANT)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_write_after_the_scope_comes_after_the_read_too(writer, device):
    with dropcast.autocast(torch.bfloat16, device):
        y, x = pending_pair(device)
    WRITERS[writer](x)
    assert torch.equal(y.cpu(), WANT)


def test_an_input_whose_address_is_out_is_read_at_once(device):
    with fusing(device):
        x = torch.arange(2048.0, device=device)
        write = raw_writer(x)
        y = x * (torch.ones_like(x) + 1) + 1
        write()
        assert torch.equal(y.cpu(), WANT)


def test_an_update_of_memory_that_others_may_hold_is_not_put_off(device):
    with fusing(device), counting("windows") as windows:
        y, _ = pending_pair(device)
        torch.zeros_like(y).add_(y)
        assert windows() == 1


def test_a_forked_child_computes_for_itself():
    with fusing("cpu"):
        y, _ = pending_pair("cpu")
        if (child := os.fork()) == 0:
            os._exit(int(y.tolist() != WANT.tolist()))
        assert os.waitpid(child, 0)[1] == 0
        assert torch.equal(y, WANT)


def test_threads_share_the_window(device):
    def work(number):
        total = torch.zeros(2048, device=device)
        for _ in range(200):
            total = (total + shared).abs_() + number
            torch._foreach_mul_([total], 1)
            total[number].item()
        totals[number] = total.cpu()

    totals = {}
    with fusing(device):
        shared, _ = pending_pair(device)
        threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert all(torch.equal(totals[number], 200 * (WANT + number)) for number in range(4))


def test_a_small_slice_lets_go_of_its_tensor_at_the_next_other_operator(device):
    x = torch.ones(64, 1024, device=device)
    with fusing(device):
        part = x[:4] * 2
        assert is_held(x)
        x.new_zeros(1)
        assert not is_held(x) and part.min() == 2


@pytest.mark.parametrize("gathers", ["sums", "a total"])
def test_results_do_not_hold_large_inputs_for_long(gathers, device):
    inputs, results = [], [0]
    with fusing(device):
        for _ in range(30):
            inputs.append(x := torch.ones(512, 1024, device=device))
            results = [*results, x.sum(-1)] if gathers == "sums" else [results[0] + x]
        assert 0 < sum(map(is_held, inputs)) <= 13
        assert results[-1].max() == (1024 if gathers == "sums" else 30)


MOVES = {
    "clone": lambda x, _: x.clone(),
    "copy": lambda x, _: x.neg().copy_(x),
    "cat": lambda x, _: torch.cat([x.clone(), x], 1),
    "stack": lambda x, _: torch.stack([x] * 6),
    "transpose": lambda x, _: x.t().contiguous(),
    "padding": lambda x, _: torch.constant_pad_nd(x, (3, 1)),
    "rows": lambda x, order: x.index_select(0, order),
}


@pytest.mark.parametrize("name", MOVES)
def test_fp16_bits_are_copied_whole(device, name):
    bits = torch.arange(-(2**15), 2**15, device=device).short().view(256, 256)
    order = torch.randperm(256, device=device)
    with fusing(device):
        with counting("operators") as recorded:
            moved = MOVES[name](bits.view(torch.float16), order)
        assert recorded() > 0
    assert torch.equal(moved.view(torch.int16), MOVES[name](bits, order))


EXTENSION = """
#include <ATen/core/Tensor.h>
struct TensorObject { long references; void* type; at::Tensor tensor; };
extern "C" const void* to_read(TensorObject* x) { return x->tensor.const_data_ptr(); }
extern "C" void* to_write(TensorObject* x) { return x->tensor.mutable_data_ptr(); }
"""


def test_an_extension_that_is_loaded_later_meets_the_barrier(tmp_path):
    (tmp_path / "extension.cpp").write_text(EXTENSION)
    torch_folder = Path(torch.__file__).parent
    flags = ["-std=c++20", "-shared", "-fPIC", f"-L{torch_folder / 'lib'}", "-lc10"]
    flags += [f"-I{each}" for each in cpp_extension.include_paths()]
    subprocess.run(["c++", "extension.cpp", "-o", "extension.so", *flags], cwd=tmp_path, check=True)
    with fusing("cpu"):
        read, written = pending_pair("cpu"), pending_pair("cpu")
        extension = ctypes.PyDLL(tmp_path / "extension.so")
        extension.to_read.restype = extension.to_write.restype = ctypes.POINTER(ctypes.c_float)
        assert extension.to_read(ctypes.py_object(read[0]))[5] == 11
        extension.to_write(ctypes.py_object(written[1]))[5] = 0
        assert torch.equal(written[0], WANT)


WAITS = {
    "synchronize": torch.cuda.synchronize,
    "stream": lambda: torch.cuda.current_stream().synchronize(),
    "query": lambda: torch.cuda.current_stream().query(),
    "event": lambda: torch.cuda.Event(enable_timing=True).record(),
    "any device's event": lambda: torch.Event().record(),
    "any device's stream": lambda: torch.accelerator.current_stream().synchronize(),
    "any device": torch.accelerator.synchronize,
    "another stream waits": lambda: torch.cuda.Stream().wait_stream(torch.cuda.current_stream()),
}


@pytest.mark.parametrize("wait", WAITS)
def test_nothing_is_pending_past_an_event_or_a_wait(wait, gpu):
    with fusing(gpu):
        held = pending_pair(gpu)
        with counting("windows") as windows:
            WAITS[wait]()
        assert windows() == 1
        assert torch.equal(held[0].cpu(), WANT)


def test_a_side_stream_reads_and_overwrites_in_order(gpu):
    side = torch.cuda.Stream()
    with fusing(gpu):
        torch.cuda._sleep(50_000_000)
        y, x = pending_pair(gpu)
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side), counting("operators") as recorded:
            x.zero_()
            z = y + x
        side.synchronize()
        assert recorded() > 0
        assert torch.equal(z.cpu(), WANT)


def test_a_replay_comes_after_pending_reads_and_writes(gpu):
    graph, source = torch.cuda.CUDAGraph(), torch.zeros(2048, device=gpu)
    with fusing(gpu):
        with torch.cuda.graph(graph):
            result = source * 2
        kept = []
        for number in range(3):
            torch._foreach_copy_([source], [torch.ones_like(source) * number])
            graph.replay()
            kept.append(result + 1)
        assert [each[0].item() for each in kept] == [1, 3, 5]


def test_triton_and_cupy_read_and_write_the_right_bytes(gpu):
    triton, cupy = pytest.importorskip("triton"), pytest.importorskip("cupy")
    global tl
    import triton.language as tl

    @triton.jit
    def move(source, target):
        places = tl.arange(0, 2048)
        tl.store(target + places, tl.load(source + places))

    with fusing(gpu):
        (y, _), (later, x) = pending_pair(gpu), pending_pair(gpu)
        move[(1,)](y, x)
        assert torch.equal(x.cpu(), WANT) and torch.equal(later.cpu(), WANT)
        y, x = pending_pair(gpu)
        array = cupy.asarray(x)
        array[:] = 1
        z = x * 3
        array[:] = cupy.asarray(y + 0)
        assert torch.equal(x.cpu(), WANT) and z.min() == z.max() == 3


JOB = """
import hashlib, json, sys, torch, dropcast
torch.manual_seed(0)
layer, x = torch.nn.Linear(64, 64).to(sys.argv[1]), torch.randn(32, 64).to(sys.argv[1])
y = torch.nn.functional.dropout(layer(x.sin() * x.mean(-1, keepdim=True)).tanh())
digest = hashlib.sha1(str(y.tolist()).encode()).hexdigest()
print(json.dumps({"digest": digest, **dropcast.report()["fusion"]}))
"""


def test_the_setting_and_the_report():
    def job(**variables):
        return run_forked(["-c", JOB, "cpu"], **ON_CPU, **variables)

    assert json.loads(output_of(job()))["operators"] == 0
    fused = job(DROPCAST_FUSION=" Always", DROPCAST_REPORT="1", DROPCAST_RULES="linear=lower")
    report = json.loads(output_of(fused))
    assert report["operators"] > report["windows"] == sum(report["flush_reasons"].values()) > 0
    assert {"operator": "aten::linear", "file": "<string>", "line": 5, "windows": 1} in report[
        "flush_lines"
    ]
    assert f"Fusion: {report['operators']} operators" in fused.stderr
    twice = merging.merged([{"fusion": report}, {}, {"fusion": report}])
    assert f"Fusion: {2 * report['operators']} operators" in saved_reports.layout(twice)
    assert "2×  aten::linear at <string>:5" in saved_reports.layout(twice)
    refused = job(DROPCAST_FUSION="maybe")
    assert refused.returncode == 2 and "Valid values: on" in refused.stderr


def test_a_cold_warm_damaged_or_missing_cache_gives_the_same_bits(tmp_path, gpu):
    def job(folder, **variables):
        variables |= ON_GPU | {"DROPCAST_KERNEL_CACHE": str(folder)}
        return json.loads(output_of(run_forked(["-c", JOB, gpu], **variables)))

    cold, warm = job(tmp_path / "cache"), job(tmp_path / "cache")
    entry = next((tmp_path / "cache").iterdir())
    entry.write_bytes(entry.read_bytes()[:-9])
    damaged, missing = job(tmp_path / "cache"), job(entry / "below")
    assert cold["compiles"] == missing["compiles"] == warm["loaded_from_cache"] > 1
    assert (warm["compiles"], damaged["compiles"]) == (0, 1)
    assert len({each["digest"] for each in (cold, warm, damaged, missing)}) == 1
    assert job(tmp_path / "cache", DROPCAST_FUSION="off")["operators"] == 0


def test_doctor_says_why_fusion_is_slower(tmp_path):
    (tmp_path / "file").touch()
    variables = {"DROPCAST_FUSION": "off", "DROPCAST_KERNEL_CACHE": str(tmp_path / "file")}
    text = output_of(run([*LAUNCHER, "doctor"], **variables))
    assert "off, so jobs are slower: DROPCAST_FUSION is off" in text
    assert "it is not a folder, so each job compiles afresh" in text


@pytest.mark.usefixtures("needs_fp8")
@pytest.mark.parametrize("dtype", ["fp16", "fp8"])
def test_the_guards_own_wait_leaves_it_pending(gpu, dtype):
    layer, x = torch.nn.Linear(64, 64, device=gpu), torch.randn(64, 64, device=gpu)
    with ruled(gpu, {"linear": "fp8"} if dtype == "fp8" else None, dtype):
        kept = torch.randn(64, 64, device=gpu).sin()
        layer(x)
        assert launches_of(lambda: kept) == 1
