"""Programs that can tell whether dtypes, strides, pointers or PyTorch's flags are what fp32 has.

`_Extension` stands in for a C++ extension: it calls libtorch's stable C interface, as one does.
"""

import ctypes
import io
import os
import pickle
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import numpy as np
import torch
import torch._dynamo
import torch.distributed as dist
import torch.nn.functional as F
from support import gradients
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

from cases.common import in_own_process, limit_gpu_memory, needs, only_on, randn, tanh_mlp


def _linear(device, n_in=32, n_out=32, **options):
    return nn.Linear(n_in, n_out, **options).to(device)


def _saved_bytes(tensor):
    torch.save(tensor, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue())).element_size()


class _Extension:
    """What C++ code learns of a tensor, with no Python method of the tensor."""

    torch_library = ctypes.CDLL(str(Path(torch.__file__).parent / "lib/libtorch_cpu.so"))

    @classmethod
    def _ask(cls, function, tensor, answer):
        handle = ctypes.c_void_p(tensor._cdata)
        assert getattr(cls.torch_library, function)(ctypes.byref(handle), ctypes.byref(answer)) == 0
        return answer.value

    @classmethod
    def data_ptr(cls, tensor):
        return cls._ask("torch_get_mutable_data_ptr", tensor, ctypes.c_void_p())

    @classmethod
    def const_data_ptr(cls, tensor):
        return cls._ask("torch_get_const_data_ptr", tensor, ctypes.c_void_p())

    @classmethod
    def is_contiguous(cls, tensor):
        return cls._ask("aoti_torch_is_contiguous", tensor, ctypes.c_bool())


def _driver(function, *arguments):
    status = getattr(ctypes.CDLL("libcuda.so.1"), function)(*arguments)
    if status:
        raise RuntimeError(f"{function} returned {status}")


def _write(device, address, values):
    """A foreign kernel, on the default stream, stores floats at an address."""
    values = np.ascontiguousarray(values, np.float32)
    if device == "cpu":
        ctypes.memmove(address, values.ctypes.data, values.nbytes)
    else:
        _driver(
            "cuMemcpyHtoD_v2",
            ctypes.c_uint64(address),
            ctypes.c_void_p(values.ctypes.data),
            ctypes.c_size_t(values.nbytes),
        )


def _read(device, address, count):
    values = np.empty(count, np.float32)
    if device == "cpu":
        ctypes.memmove(values.ctypes.data, address, values.nbytes)
    else:
        _driver(
            "cuMemcpyDtoH_v2",
            ctypes.c_void_p(values.ctypes.data),
            ctypes.c_uint64(address),
            ctypes.c_size_t(values.nbytes),
        )
    return torch.from_numpy(values)


def _two_ranks(program):
    """Runs the program on two gloo ranks, and gives rank 1's result."""
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        rank = 1 if os.fork() else 0
        try:
            dist.init_process_group(
                "gloo", f"file://{folder}/store", timedelta(seconds=10), 2, rank
            )
            result = program(rank)
            dist.barrier()
            return result
        finally:
            if rank == 0:
                os._exit(0)


def case_seeded_dropout(device):
    """A seeded run with dropout after a layer is repeated."""
    h = _linear(device, 64, 256)(randn(device, 256, 64))
    torch.manual_seed(1)
    return {"kept": F.dropout(h, 0.5)}


def _checkpointed_block(device):
    block = nn.Sequential(nn.Linear(64, 64), nn.LayerNorm(64), nn.GELU(), nn.Linear(64, 64)).to(
        device
    )
    return block, randn(device, 4, 16, 64).requires_grad_()


def case_flops_of_a_checkpointed_forward(device):
    """The forward pass's FLOPs are counted, in a model with a non-reentrant checkpoint."""
    block, x = _checkpointed_block(device)
    with FlopCounterMode(display=False):
        loss = checkpoint(block, x, use_reentrant=False).square().mean()
    loss.backward()
    return {"grads": gradients(block)}


def case_flops_of_a_checkpointed_wide_mlp(device):
    """The forward pass's FLOPs are counted, and the checkpoint's layers are not square."""
    block, x = tanh_mlp(device, 64, 256, 64), randn(device, 40, 64).requires_grad_()
    with FlopCounterMode(display=False):
        loss = checkpoint(block, x, use_reentrant=False).square().mean()
    loss.backward()
    return {"grads": gradients(block)}


@torch.no_grad()
def case_ids_written_into_a_result(device):
    """A detector writes each row's image id into a spare column of its head's output."""
    rows = _linear(device, 32, 8)(randn(device, 256, 32))
    ids = torch.arange(5000, 5256, device=device)
    rows[:, 0] = ids.float()
    return {"right": (rows[:, 0].long() == ids).sum()}


def case_many_readers_gradient(device):
    """A context vector is read at each of 2,000 steps of a decoder."""
    encoder = _linear(device)
    context, loss = encoder(randn(device, 4, 32)), 0
    for _ in range(2000):
        loss = loss + (context * (1 + torch.rand(4, 32).to(device))).sum()
    loss.backward()
    return {"grads": gradients(encoder)}


def case_product_with_and_without_gradients(device):
    """PPO asserts that its first ratio is 1: the same product under no_grad and with gradients."""
    scale = nn.Parameter(torch.ones(32, device=device))
    queries, keys = randn(device, 4, 16, 32), randn(device, 4, 16, 32)

    def log_probabilities():
        return ((queries * scale) @ keys.mT).log_softmax(-1)

    with torch.no_grad():
        old = log_probabilities()
    ratio = (log_probabilities() - old).exp()
    assert torch.allclose(ratio, torch.ones_like(ratio), atol=1e-3), "the first ratio is not 1"
    return {"ratio": ratio}


@needs("torchvision")
def case_video_convolutions(device):
    """torchvision's R(2+1)D takes a step. Some of oneDNN's 16-bit kernels give NaN there."""
    from torchvision.models.video import r2plus1d_18

    torch.manual_seed(0)
    net = r2plus1d_18().to(device)
    net(randn(device, 2, 3, 4, 32, 32)).square().mean().backward()
    return {"is_finite": gradients(net).isfinite().all()}


def case_assert_on_dtype(device):
    """A job asserts that its model's output is float32."""
    out = _linear(device)(randn(device, 4, 32))
    assert out.dtype == torch.float32, out.dtype
    return {"out": out}


@torch.no_grad()
def case_data_follows_dtype(device):
    """Timesteps take the hidden states' dtype before their sine."""
    hidden = _linear(device)(randn(device, 50, 32))
    return {"sines": torch.linspace(999, 20, 50, device=device).to(hidden.dtype).float().sin()}


@torch.no_grad()
def case_as_tensor(device):
    """A helper calls `torch.as_tensor` on a prediction, and adds a baseline of 1,013."""
    out = torch.as_tensor(_linear(device)(randn(device, 4, 32)))
    return {"change": (out + 1013.0).float() - 1013}


@needs("safetensors")
@torch.no_grad()
def case_saved_features(device):
    """Features are stored with torch.save, pickle and safetensors. The files must hold fp32."""
    from safetensors.torch import load, save

    layer, x = _linear(device), randn(device, 64, 32)
    return {
        "torch_save": _saved_bytes(layer(x)),
        "pickled": pickle.loads(pickle.dumps(layer(x))).element_size(),
        "safetensors": load(save({"x": layer(x)}))["x"].element_size(),
    }


@in_own_process
@only_on("cpu")
@torch.no_grad()
def case_sent_to_another_process(device):
    """A layer's output is pickled as a torch.multiprocessing queue does it."""
    from multiprocessing.reduction import ForkingPickler

    out = _linear(device)(randn(device, 64, 32))
    return {"bytes": pickle.loads(ForkingPickler.dumps(out)).element_size()}


@torch.no_grad()
def case_raw_pointer(device):
    """A kernel for floats gets `out.data_ptr()`."""
    out = _linear(device)(randn(device, 64, 32))
    return {"first_half": _read(device, out.data_ptr(), out.numel() // 2)}


@torch.no_grad()
def case_write_through_float(device):
    """`logits.float()[:, 0] = -9` bans a token, since `.float()` is the tensor itself."""
    logits = _linear(device)(randn(device, 64, 32))
    logits.float()[:, 0] = -9
    return {"logits": logits}


def case_saved_activation_gradient(device):
    """An activation's gradient is moved to the host and saved, as for attributions."""
    h = _linear(device)(randn(device, 64, 32))
    (gradient,) = torch.autograd.grad(_linear(device)(h).square().sum(), h)
    return {"bytes": _saved_bytes(gradient.cpu())}


def _bank_bytes(features):
    module = nn.Module()
    module.register_buffer("bank", features.detach().clone())
    return _saved_bytes(module.state_dict()["bank"])


def case_compiled_output_as_state(device):
    """A compiled model's output becomes a buffer. The checkpoint must hold fp32."""
    out = torch.compile(tanh_mlp(device), backend="aot_eager")(randn(device, 64, 32))
    return {"bytes": _bank_bytes(out)}


def case_func_outputs_as_state(device):
    """The outputs of torch.func.vjp and jvp become buffers. The checkpoint must hold fp32."""
    net, x = tanh_mlp(device), randn(device, 64, 32)
    out, tangent = torch.func.jvp(net, (x,), (x,))
    return {
        "vjp": _bank_bytes(torch.func.vjp(net, x)[0]),
        "jvp": _bank_bytes(out),
        "tangent": _bank_bytes(tangent),
    }


@torch.no_grad()
def case_scripted_output_as_state(device):
    """A TorchScript model's output, after its fuser has warmed up, becomes a buffer."""
    net = torch.jit.script(nn.Sequential(nn.Linear(32, 64), nn.Tanh(), nn.ReLU()).to(device))
    return {"bytes": _bank_bytes([net(randn(device, 64, 32)) for _ in range(5)][-1])}


@torch.no_grad()
def case_alias_into_compiled_code(device):
    """A layer's output gets a residual in place, and an earlier view goes to compiled code."""
    double = torch.compile(lambda x: x * 2, backend="aot_eager" if device == "cpu" else "inductor")
    h = _linear(device)(randn(device, 64, 32))
    flat = h.view(-1)
    h += 5 * randn(device, 64, 32)
    return {"twice": double(flat)}


def _conv_net(device):
    layers = nn.Conv2d(16, 16, 3, padding=1), nn.Tanh(), nn.Conv2d(16, 16, 3, padding=1), nn.Tanh()
    return nn.Sequential(*layers).to(device), randn(device, 4, 16, 32, 32)


def _step_with_hooks(device, pack, unpack):
    net, x = _conv_net(device)
    with torch.autograd.graph.saved_tensors_hooks(pack, unpack):
        loss = net(x).square().sum()
    loss.backward()
    return {"grads": gradients(net)}


def case_saved_tensor_hook_flattens(device):
    """An offloading hook flattens what autograd saves with `.view(-1)`."""
    return _step_with_hooks(
        device,
        lambda t: (t.detach().view(-1).cpu().clone(), t.shape),
        lambda packed: packed[0].to(device).view(packed[1]),
    )


def case_saved_tensor_hook_through_numpy(device):
    """An offloading hook stores saved tensors as NumPy arrays."""
    return _step_with_hooks(
        device,
        lambda t: t.detach().cpu().numpy().copy(),
        lambda array: torch.from_numpy(array).to(device),
    )


@torch.no_grad()
def case_extension_checks_contiguity(device):
    """An extension has the usual CHECK_CONTIGUOUS on a convolution's activations."""
    net, x = _conv_net(device)
    out = net(x)
    assert _Extension.is_contiguous(out), "input must be contiguous"
    return {"out": out}


@torch.no_grad()
def case_extension_refills_its_buffer(device):
    """A simulator in C++ keeps the pointer to its observations, and refills them at each step."""
    observations, frames = torch.zeros(4096, device=device), []
    address = _Extension.data_ptr(observations)
    for step in range(1, 4):
        _write(device, address, np.full(4096, step))
        frames.append(observations / 255)
    return {"frames": torch.stack(frames)}


@torch.no_grad()
def case_python_keeps_an_address(device):
    """A buffer is refilled through an address that Python took."""
    observations, frames = torch.zeros(4096, device=device), []
    address = observations.data_ptr()
    for step in range(1, 4):
        _write(device, address, np.full(4096, step))
        frames.append(observations / 255)
    return {"frames": torch.stack(frames)}


@torch.no_grad()
def case_extension_reads_after_an_operator(device):
    """C++ code takes a pointer to a layer's output, calls `relu_`, and reads the pointer."""
    out = _linear(device, 32, 64)(randn(device, 64, 32))
    address = _Extension.data_ptr(out)
    out.relu_()
    return {"first_half": _read(device, address, out.numel() // 2)}


def case_address_kept_across_foreach(device):
    """An optimizer keeps an address, calls `_foreach_mul_`, and then runs its own kernel."""
    weight = nn.Parameter(torch.ones(2**20, device=device))
    address = weight.data_ptr()

    class Fused(torch.optim.Optimizer):
        @torch.no_grad()
        def step(self):
            torch._foreach_mul_([weight], 0.5)
            _write(device, address, _read(device, address, weight.numel()).numpy() - 2)

    Fused([weight], {}).step()
    return {"weight": weight}


@only_on("cuda")
@torch.no_grad()
def case_extension_with_its_own_stream(device):
    """An extension has CUDA make its stream wait for the default one, and then takes pointers."""
    x, out = torch.ones(2**28, device=device), torch.zeros(4096, device=device)
    stream, event = ctypes.c_void_p(), ctypes.c_void_p()
    _driver("cuStreamCreate", ctypes.byref(stream), 1)  # non-blocking
    _driver("cuEventCreate", ctypes.byref(event), 2)
    for factor in (2.0, 7.0):  # the first round warms up
        torch.cuda._sleep(200_000_000)
        y = x * factor
        _driver("cuEventRecord", event, None)
        _driver("cuStreamWaitEvent", stream, event, 0)
        tail = _Extension.const_data_ptr(y) + 4 * (y.numel() - 4096)
        _driver(
            "cuMemcpyDtoDAsync_v2",
            ctypes.c_uint64(_Extension.data_ptr(out)),
            ctypes.c_uint64(tail),
            ctypes.c_size_t(4 * 4096),
            stream,
        )
        _driver("cuStreamSynchronize", stream)
        torch.cuda.synchronize()
        del y
    return {"out": out}


@only_on("cuda")
@torch.no_grad()
def case_timing_loop(device):
    """A benchmark calls a layer 50 times and drops the results. No card does 3,000 TFLOP/s."""
    layer, x = _linear(device, 8192, 8192), randn(device, 8192, 8192)
    for _ in range(2):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(50):
            layer(x)
        torch.cuda.synchronize()
    rate = 50 * 2 * 8192**3 / (time.perf_counter() - start) / 1e12
    assert rate < 3000, f"it measured {rate:.0f} TFLOP/s"
    return {"is_possible": 1}


@in_own_process
@only_on("cuda")
@torch.no_grad()
def case_out_of_memory_is_caught(device):
    """A job tries all pairs at once, and goes by chunks if that line runs out of memory."""
    limit_gpu_memory(1024)
    a, b = randn(device, 2**15, 1), randn(device, 1, 2**14)
    try:
        pairs = a - b
    except torch.OutOfMemoryError:
        return {"largest": torch.cat([(part - b).max(1).values for part in a.split(1024)])}
    return {"largest": pairs.max(1).values}


@torch.no_grad()
def case_weights_swapped_through_a_kept_address(device):
    """A server keeps its weights' addresses, and writes new weights there between requests."""
    layer, x = _linear(device, 64, 64), randn(device, 64, 64)
    address = layer.weight.data_ptr()
    layer(x).sum().item()
    _write(device, address, torch.randn(64, 64).numpy())
    return {"out": layer(x)}


@torch.no_grad()
def case_extension_updates_a_frozen_weight(device):
    """A fused EMA extension is given the teacher's weight at each call, and writes to it."""
    teacher, x = _linear(device, 64, 64).requires_grad_(False), randn(device, 64, 64)
    teacher(x).sum().item()
    _write(device, _Extension.data_ptr(teacher.weight), torch.randn(64, 64).numpy())
    return {"out": teacher(x)}


@in_own_process
@only_on("cuda")
@torch.no_grad()
def case_empty_cache_frees_what_fp32_frees(device):
    """After inference and `empty_cache()`, only the weights take memory."""
    net = nn.Sequential(*(nn.Linear(4096, 4096, device=device) for _ in range(16)))  # 1 GiB
    x = randn(device, 64, 4096)
    out = [net(x).cpu() for _ in range(8)][-1]
    torch.cuda.empty_cache()
    assert (held := torch.cuda.memory_reserved() / 2**20) < 1024 + 128, f"{held:.0f} MiB are held"
    return {"out": out}


@torch.no_grad()
def case_encoder_padding_is_zeros(device):
    """nn.TransformerEncoder's fast path gives zeros at padding, which the job sums over."""
    layer = nn.TransformerEncoderLayer(32, 4, 64, batch_first=True)
    encoder, x = nn.TransformerEncoder(layer, 2).to(device).eval(), randn(device, 4, 16, 32)
    lengths = torch.tensor([16, 9, 5, 3], device=device)
    padding = torch.arange(16, device=device) >= lengths[:, None]
    return {"pooled": encoder(x, src_key_padding_mask=padding).sum(1) / lengths[:, None]}


@torch.no_grad()
def case_job_asks_whether_autocast_is_on(device):
    """A module that supports AMP casts its positions to autocast's dtype if autocast is on."""
    _linear(device)(randn(device, 4, 32))
    positions = torch.arange(2000, device=device).float()
    if torch.is_autocast_enabled(device):
        positions = positions.to(torch.get_autocast_dtype(device))
    return {"sines": positions.float().sin()}


class _FencedHead(nn.Module):
    def __init__(self, device):
        super().__init__()
        self.head, self.is_cuda = nn.Linear(32, 8), device != "cpu"
        nn.init.constant_(self.head.bias, 1013)

    def forward(self, x):
        if self.is_cuda:
            with torch.autocast("cuda", enabled=False):
                out = self.head(x)
        else:
            with torch.autocast("cpu", enabled=False):
                out = self.head(x)
        return out


@torch.no_grad()
def case_fence_in_torchscript(device):
    """A scripted model keeps its head in fp32 with `torch.autocast(enabled=False)`."""
    return {
        "change": torch.jit.script(_FencedHead(device).to(device))(randn(device, 64, 32)).float()
        - 1013
    }


@torch.no_grad()
def case_fence_in_eager_code(device):
    """A model keeps its head in fp32 with `torch.autocast(enabled=False)`."""
    return {"change": _FencedHead(device).to(device)(randn(device, 64, 32)).float() - 1013}


def case_compiled_autograd(device):
    """An eager model's backward pass runs under compiled autograd."""
    net = tanh_mlp(device)
    loss = net(randn(device, 64, 32)).square().mean()
    with torch._dynamo.compiled_autograd._enable(torch.compile(backend="eager")):
        loss.backward()
    return {"grads": gradients(net)}


@torch._dynamo.config.patch(compiled_autograd=True)
def case_compiled_autograd_by_config(device):
    """A training step is compiled with `compiled_autograd = True`, as in PyTorch's tutorial."""
    net = tanh_mlp(device)

    @torch.compile(backend="aot_eager")
    def step(x):
        net(x).square().mean().backward()

    step(randn(device, 64, 32))
    return {"grads": gradients(net)}


@in_own_process
@only_on("cpu")
def case_rank_without_data(device):
    """One rank reduces a layer's output, and one with no data gives zeros of the same dtype."""

    def program(rank):
        out = nn.Linear(16, 16)(torch.randn(16)).detach()
        total = out if rank == 0 else torch.zeros(16, dtype=out.dtype)
        dist.all_reduce(total)
        return {"total": total}

    return _two_ranks(program)


def _heads(device, heads, width):
    return (
        _linear(device, 64, heads * width)(randn(device, 2, 64, 64))
        .view(2, 64, heads, width)
        .transpose(1, 2)
    )


@only_on("cuda")  # the CPU fuses it in fp32 too, and that view fails
def case_grouped_queries_then_view(device):
    """Grouped-query attention's result is viewed with batch and heads merged."""
    q, k, v = _heads(device, 8, 32), _heads(device, 2, 32), _heads(device, 2, 32)
    return {"out": F.scaled_dot_product_attention(q, k, v, enable_gqa=True).view(16, 64, 32)}


@only_on("cuda")
def case_attention_penalty_under_sdpa_kernel(device):
    """Attention with dropout runs under `sdpa_kernel`, and a gradient penalty outside it."""
    layer, x = _linear(device, 32, 96), randn(device, 4, 64, 32).requires_grad_()
    with sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        out = F.scaled_dot_product_attention(*layer(x).chunk(3, -1), dropout_p=0.1)
    (slope,) = torch.autograd.grad(out.square().sum(), x, create_graph=True)
    slope.square().sum().backward()
    return {"is_finite": gradients(layer).isfinite().all()}


@torch.no_grad()
def case_sampling_from_4d_softmax(device):
    """A policy over batch, time and agents is sampled with NumPy."""
    probabilities = _linear(device, 32, 8)(randn(device, 2, 4, 3, 32)).softmax(-1).cpu().numpy()
    for row in probabilities.reshape(-1, 8):
        np.random.choice(8, p=row)
    return {"probabilities": probabilities}


@torch.no_grad()
def case_norm_after_an_offset(device):
    """A small branch is added to a constant, and a layer norm takes the constant away again."""
    h = _linear(device)(randn(device, 4, 16, 32))
    return {"out": F.layer_norm(1 + 0.01 * h, (32,))}


@torch.no_grad()
def case_sentinel_filled_in_place(device):
    """Scores are masked in place with -1e9, and the job later counts those over -1e9."""
    scores = _linear(device)(randn(device, 64, 32))
    scores.masked_fill_(torch.arange(32, device=device) >= 8, -1e9)
    return {"valid": (scores > -1e9).sum(1)}


@only_on("cuda")
@torch.no_grad()
def case_graph_output_gets_an_offset(device):
    """A CUDA graph's output gets an fp32 baseline of 1,013 in place."""
    layer, x, graph = _linear(device), randn(device, 64, 32), torch.cuda.CUDAGraph()
    layer(x)
    with torch.cuda.graph(graph):
        out = layer(x)
    graph.replay()
    out += torch.full((64, 32), 1013.0, device=device)
    return {"change": out.float() - 1013}
