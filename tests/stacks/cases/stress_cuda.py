"""Foreign kernels, streams, graphs, threads, ranks and memory on one GPU."""

import concurrent.futures
import io
import multiprocessing
import os
import queue
import subprocess
import sys
import tempfile
import threading

import torch
import torch.distributed as dist
import torch.nn.functional as F
from support import gradients
from torch import nn
from torch.utils.checkpoint import checkpoint

from cases.common import MIB, PEAK, in_own_process, join_one_rank, limit_gpu_memory, needs, only_on


def _randn(*shape):
    return torch.randn(*shape).cuda()


def _mlp(width=1024):
    layers = [
        nn.Linear(width, width),
        nn.GELU(),
        nn.Linear(width, width),
        nn.LayerNorm(width),
        nn.Tanh(),
    ]
    return nn.Sequential(*layers, nn.Linear(width, width)).cuda()


def _block(width=256):
    return nn.Sequential(
        nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Linear(width, width)
    ).cuda()


def _cnn():
    layers = [nn.Conv2d(16, 32, 3, padding=1, bias=False), nn.BatchNorm2d(32), nn.SiLU()]
    return nn.Sequential(*layers, nn.Conv2d(32, 16, 3, padding=1)).cuda()


def _weights(model):
    return torch.cat([p.detach().flatten() for p in model.parameters()]).cpu()


@only_on("cuda")
@needs("triton")
@torch.no_grad()
def case_triton_overwrites_what_pending_tensors_read(device):
    """Triton rewrites a layer's result and a reused buffer, while earlier readers of both wait."""
    from cases.triton_axpy import axpy

    layer, head, results = nn.Linear(1024, 1024).cuda(), nn.Linear(1024, 64).cuda(), {}
    buffer = _randn(8192, 1024)
    for turn in range(3):
        y = layer(buffer)
        rectified, mixed, sums = y.relu(), y * 2 + buffer, y.sum(0)
        axpy(0.5, buffer, y, y)
        axpy(-0.5, mixed, buffer, buffer)
        parts = [rectified, mixed, F.layer_norm(y, (1024,)), head(y), head(buffer)]
        results |= {f"part_{turn}_{i}": part[::64].clone() for i, part in enumerate(parts)} | {
            f"sums_{turn}": sums
        }
    return results


@only_on("cuda")
@needs("cupy")
@torch.no_grad()
def case_cupy_keeps_aliases(device):
    """CuPy holds a convolution's result and a weight, and both libraries write to them in turn."""
    import cupy

    conv, results = nn.Conv2d(32, 32, 3, padding=1).cuda(), {}
    y = conv(_randn(8, 32, 64, 64)).float()
    early = y * 2
    image, weight = cupy.asarray(y), cupy.asarray(conv.weight.detach())
    for turn in range(3):
        before = y + 1
        image[:, turn] *= 3
        weight *= -0.9
        y.mul_(0.5)
        results |= {f"before_{turn}": before, f"next_{turn}": conv(F.group_norm(y, 4))}
        results[f"seen_{turn}"] = torch.from_numpy(cupy.asnumpy(image[0]))
    return results | {"early": early}


@only_on("cuda")
def case_prefetcher_with_record_stream(device):
    """A side stream uploads and normalises the next batch while the last one trains."""
    model, side = _cnn(), torch.cuda.Stream()
    batches = [
        torch.randint(0, 64 + 16 * i, (16, 16, 64, 64), dtype=torch.uint8).pin_memory()
        for i in range(12)
    ]
    optimizer, start, losses, means = (
        torch.optim.SGD(model.parameters(), 0.05),
        _weights(model),
        [],
        [],
    )

    def preload(batch):
        with torch.cuda.stream(side):
            return batch.cuda(non_blocking=True).float().sub_(100).div_(50)

    coming = preload(batches[0])
    for batch in [*batches[1:], batches[0]]:
        torch.cuda.current_stream().wait_stream(side)
        x = coming
        x.record_stream(torch.cuda.current_stream())
        coming = preload(batch)
        torch.cuda._sleep(20_000_000)
        loss = F.mse_loss(model(x * 0.5), x)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.detach())
        means.append((x * x).mean((0, 2, 3)))
    torch.cuda.synchronize()
    return {
        "losses": torch.stack(losses),
        "means": torch.stack(means),
        "change": _weights(model) - start,
    }


@only_on("cuda")
@torch.no_grad()
def case_two_buffers_and_events(device):
    """Uploads, work and downloads use three streams and two buffers, ordered by events."""
    layer, up, down, main = (
        nn.Linear(1024, 1024).cuda(),
        torch.cuda.Stream(),
        torch.cuda.Stream(),
        torch.cuda.current_stream(),
    )
    inputs = [torch.randn(8192, 1024).pin_memory() for _ in range(5)]
    outputs = [torch.zeros(8192, 1024).pin_memory() for _ in inputs]
    buffers = [torch.zeros(8192, 1024, device="cuda") for _ in range(2)]
    free = [main.record_event(), main.record_event()]
    for turn, (given, taken) in enumerate(zip(inputs, outputs, strict=True)):
        buffer = buffers[turn % 2]
        with torch.cuda.stream(up):
            up.wait_event(free[turn % 2])
            buffer.copy_(given, non_blocking=True)
        main.wait_stream(up)
        torch.cuda._sleep(50_000_000)
        y = layer(buffer).relu() + buffer
        free[turn % 2] = main.record_event()
        with torch.cuda.stream(down):
            down.wait_event(free[turn % 2])
            taken.copy_(y, non_blocking=True)
            y.record_stream(down)
    down.synchronize()
    return {f"out_{i}": taken[::64] for i, taken in enumerate(outputs)}


@only_on("cuda")
def case_activations_offloaded_on_a_side_stream(device):
    """Saved tensors go to pinned memory on a side stream, and come back for the backward pass."""
    side, cnn, mlp = torch.cuda.Stream(), _cnn(), _mlp()

    def pack(tensor):
        if tensor.numel() < 2**18:
            return tensor.detach()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side), torch.no_grad():
            host = torch.empty_like(tensor, device="cpu", pin_memory=True).copy_(
                tensor, non_blocking=True
            )
        tensor.record_stream(side)
        return host, side.record_event()

    def unpack(packed):
        if isinstance(packed, torch.Tensor):
            return packed
        torch.cuda.current_stream().wait_event(packed[1])
        return packed[0].to("cuda", non_blocking=True)

    for _ in range(2):
        with torch.autograd.graph.saved_tensors_hooks(pack, unpack):
            loss = mlp(cnn(_randn(128, 16, 64, 64)).reshape(8192, 1024)).square().mean()
        loss.backward()
    return {"cnn": gradients(cnn), "mlp": gradients(mlp)}


@only_on("cuda")
def case_checkpoints_input_saved_on_the_cpu(device):
    """save_on_cpu offloads the input of a checkpointed block that begins with a layer norm."""
    stem, block = nn.Linear(256, 256).cuda(), _block()
    with torch.autograd.graph.save_on_cpu(pin_memory=True):
        loss = checkpoint(block, stem(_randn(8, 128, 256)), use_reentrant=False).square().mean()
    loss.backward()
    return {"stem": gradients(stem), "block": gradients(block)}


@only_on("cuda")
@in_own_process
def case_pin_thread_and_checkpoint_thread(device):
    """During training, a loader forks and pins, and a thread saves clones of the weights."""
    model, jobs, saved, expected = _mlp(), queue.Queue(), [], []
    optimizer, start = (
        torch.optim.SGD(model.parameters(), 0.5, momentum=0.5, foreach=True),
        _weights(model),
    )
    loader = torch.utils.data.DataLoader(
        torch.randn(8 * 256, 1024), 256, num_workers=2, pin_memory=True
    )

    def save():
        while (state := jobs.get()) is not None:
            file = io.BytesIO()
            torch.save(state, file)
            file.seek(0)
            saved.append(torch.load(file, map_location="cpu")["5.weight"])

    saver = threading.Thread(target=save, daemon=True)
    saver.start()
    for _ in range(2):
        for batch in loader:
            x = batch.cuda(non_blocking=True)
            F.mse_loss(model(x), x).backward()
            optimizer.step()
            optimizer.zero_grad()
            jobs.put({name: value.clone() for name, value in model.state_dict().items()})
            expected.append(model[5].weight.detach().double())
    jobs.put(None)
    saver.join()
    same = torch.equal(torch.stack(saved).double(), torch.stack(expected).cpu())
    return {"change": _weights(model) - start, "saved_in_time": same}


@only_on("cuda")
@in_own_process
@torch.no_grad()
def case_memory_pool(device):
    """Results that are made inside `use_mem_pool` lie in that pool."""
    layer, x, pool = nn.Linear(1024, 1024).cuda(), _randn(1024, 1024), torch.cuda.MemPool()
    layer(x)
    with torch.cuda.use_mem_pool(pool):
        y = layer(x) * 2
    address = y.data_ptr()
    inside = any(
        each["address"] <= address < each["address"] + each["total_size"]
        for each in pool.snapshot()
    )
    values = y.cpu()
    del y
    return {"y": values, "inside": inside}


@only_on("cuda")
def case_captured_step_with_eager_evaluation(device):
    """A whole step is replayed, and eager code clones its output and evaluates between replays."""
    model, x, probe, side = _mlp(), _randn(1024, 1024), _randn(64, 1024), torch.cuda.Stream()
    optimizer, start = (
        torch.optim.SGD(model.parameters(), 1.0, momentum=0.5, foreach=True),
        _weights(model),
    )

    def step():
        out = model(x)
        F.mse_loss(out, x).backward()
        optimizer.step()
        return out.detach()

    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            optimizer.zero_grad()
            step()
    torch.cuda.current_stream().wait_stream(side)
    optimizer.zero_grad()
    graph, outputs, probes, snapshots = torch.cuda.CUDAGraph(), [], [], []
    with torch.cuda.graph(graph):
        out = step()
    for fresh in _randn(4, 1024, 1024):
        x.copy_(fresh * 0.5 + 0.1)
        graph.replay()
        with torch.no_grad():
            outputs.append(out.clone())
            probes.append(model(probe))
            snapshots.append(model[5].bias.clone())
    stacks = {
        "outputs": torch.stack(outputs),
        "probes": torch.stack(probes),
        "snapshots": torch.stack(snapshots),
    }
    return stacks | {"change": _weights(model) - start}


@only_on("cuda")
@in_own_process
@torch.no_grad()
def case_capture_while_another_thread_serves(device):
    """One thread captures in thread-local mode while another serves on the default stream."""
    served, graphed, x, side = _mlp(256), _mlp(256), _randn(64, 256), torch.cuda.Stream()
    warm, begun, done, answers = threading.Event(), threading.Event(), threading.Event(), []

    @torch.no_grad()
    def serve():
        try:
            answers.append(served(x) * 2)
            warm.set()
            begun.wait(20)
            answers.extend(served(x + turn) * 2 + answers[0] for turn in range(4))
        finally:
            warm.set()
            done.set()

    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        graphed(x)
    server, graph = threading.Thread(target=serve, daemon=True), torch.cuda.CUDAGraph()
    server.start()
    warm.wait(20)
    with torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):
        out = graphed(x)
        begun.set()
        done.wait(20)
    server.join()
    graph.replay()
    assert len(answers) == 5, "the serving thread raised"
    return {"out": out, "answers": torch.stack(answers)}


@only_on("cuda")
def case_compiled_function_writes_its_input(device):
    """Compiled code updates a state that pending eager results read, between two eager layers."""
    stem, head, state, kept = (
        nn.Linear(256, 256).cuda(),
        nn.Linear(256, 256).cuda(),
        _randn(512, 256),
        [],
    )

    @torch.compile
    def mix(hidden, state):
        state.mul_(0.5).add_(hidden.detach())
        return hidden.sin() * 2

    for x in _randn(4, 512, 256):
        kept.append(state * 3)
        hidden = stem(x)
        kept.append(hidden.detach() + state)
        (head(mix(hidden, state)) + head(state.clone())).square().mean().backward()
    return {
        "kept": torch.stack(kept),
        "state": state,
        "stem": gradients(stem),
        "head": gradients(head),
    }


@only_on("cuda")
@in_own_process
@torch.no_grad()
def case_out_of_memory_falls_back_to_chunks(device):
    """All pairs' differences do not fit, so the handler takes them in chunks."""
    limit_gpu_memory(1024)
    layer = nn.Linear(64, 64).cuda()
    a, b = layer(_randn(4096, 64)), layer(_randn(4096, 64))
    try:
        differences = a[:, None] - b[None]  # 4 GiB
        nearest = differences.abs().amax(-1).amin(-1)
    except torch.OutOfMemoryError:
        nearest = torch.cat(
            [(part[:, None] - b[None]).abs().amax(-1).amin(-1) for part in a.split(128)]
        )
    return {"nearest": nearest.cpu()}


@only_on("cuda")
@in_own_process
def case_loss_is_printed_before_backward(device):
    """`loss.item()` comes before `backward()`, and the peak must not pass fp32's."""
    model = nn.Sequential(
        *[part for _ in range(16) for part in (nn.Linear(512, 512), nn.ReLU())]
    ).cuda()
    x, losses = _randn(32768, 512), []
    for _ in range(2):
        loss = model(x).square().mean()
        losses.append(loss.item())
        loss.backward()
    return {"losses": torch.tensor(losses), PEAK: torch.cuda.max_memory_allocated() / MIB}


@only_on("cuda")
@in_own_process
@torch.no_grad()
def case_statistics_of_many_small_batches(device):
    """Row means of 1,500 uploaded batches of 750 KiB are collected; the batches must be freed."""
    nn.Linear(64, 64).cuda()(_randn(64, 64))
    batches = [torch.rand(64, 3000).pin_memory() for _ in range(10)]
    means = [batches[turn % 10].cuda(non_blocking=True).mean(1) for turn in range(1500)]
    return {"means": torch.stack(means), PEAK: torch.cuda.max_memory_allocated() / MIB}


@only_on("cuda")
def case_threads_with_streams_share_a_model(device):
    """Four threads on four streams serve one model and one feature map between updates."""
    stem, model, results = nn.Conv2d(16, 16, 1).cuda(), _cnn().eval(), {}
    streams = [torch.cuda.default_stream(), *(torch.cuda.Stream() for _ in range(3))]

    def serve(index, shared):
        with torch.cuda.stream(streams[index]), torch.inference_mode():
            streams[index].wait_stream(torch.cuda.default_stream())
            return torch.stack(
                [model(shared * (turn + 1))[0] + model(shared)[index] for turn in range(6)]
            ).cpu()

    with concurrent.futures.ThreadPoolExecutor(4) as pool, torch.no_grad():
        for turn in range(5):
            x = _randn(8, 16, 64, 64)
            torch.cuda._sleep(50_000_000)
            torch._foreach_mul_(list(model.parameters()), -1.1)
            shared = stem(x).relu()
            results[f"turn_{turn}"] = torch.stack(list(pool.map(serve, range(4), [shared] * 4)))
    return results


@only_on("cuda")
@in_own_process
def case_forked_child_fits_a_model_on_the_cpu(device):
    """A child is forked while results are pending, and takes optimizer steps on the CPU."""
    layer, x, probe = nn.Linear(256, 256).cuda(), _randn(512, 256), nn.Linear(8, 1)
    fitted, optimizer = torch.zeros(1, 8).share_memory_(), torch.optim.SGD(probe.parameters(), 0.1)

    def fit():
        for _ in range(3):
            probe.weight.grad = probe.weight.detach() - 1
            optimizer.step()
        fitted.copy_(probe.weight.detach())

    with torch.no_grad():
        features = layer(x) * x + x.flip(0)
    child = multiprocessing.get_context("fork").Process(target=fit)
    child.start()
    child.join(10)
    child.kill()
    assert child.exitcode == 0, f"the child ended with {child.exitcode}"
    return {"fitted": fitted, "features": features}


@only_on("cuda")
@in_own_process
def case_full_disk_and_exit_while_pending(device):
    """A job whose kernel cache takes no file over 1 KiB answers, and exits with work pending."""
    program = """
import resource, torch
torch.manual_seed(0)
layer, x = torch.nn.Linear(1024, 1024).cuda(), torch.randn(8192, 1024).cuda()
resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024))
print(float((layer(x).relu() * x).abs().mean()), float(layer(x).tanh().square().mean()))
left, more = layer(x).relu(), x.sin() + x.cos()
"""
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | {
            "DROPCAST_KERNEL_CACHE": f"{folder}/kernels",
            "CUDA_CACHE_DISABLE": "1",
        }
        job = subprocess.run(
            [sys.executable, "-c", program],
            env=variables,
            capture_output=True,
            text=True,
            timeout=60,
        )
    assert job.returncode == 0, f"exit {job.returncode}: {job.stderr[-120:]}"
    return {"printed": torch.tensor([float(word) for word in job.stdout.split()])}


@only_on("cuda")
@in_own_process
def case_ddp_with_accumulation(device):
    """DDP with bucket views, `no_sync`, clipping, a list optimizer and a reduced metric."""
    join_one_rank("cuda")
    model, metrics = _mlp(), []
    wrapped = nn.parallel.DistributedDataParallel(
        model, device_ids=[0], gradient_as_bucket_view=True, bucket_cap_mb=4
    )
    optimizer, start = (
        torch.optim.SGD(model.parameters(), 1.0, momentum=0.5, foreach=True),
        _weights(model),
    )
    for _ in range(4):
        first, second = _randn(2, 8192, 1024)
        with wrapped.no_sync():
            F.mse_loss(wrapped(first), first).backward()
        out = wrapped(second)
        metric = out.detach().abs().mean(0)
        work = dist.all_reduce(metric, async_op=True)
        F.mse_loss(out, second).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.1, foreach=True)
        optimizer.step()
        optimizer.zero_grad(set_to_none=False)
        work.wait()
        metrics.append(metric)
    results = {"metrics": torch.stack(metrics).cpu(), "change": _weights(model) - start}
    dist.destroy_process_group()
    return results


@only_on("cuda")
@in_own_process
def case_fsdp2_with_checkpoints(device):
    """FSDP2 frees and refills the weights of checkpointed blocks, and evaluates between steps."""
    from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import checkpoint_wrapper
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    join_one_rank("cuda")
    mesh, probes = init_device_mesh("cuda", (1,)), []
    model = nn.Sequential(
        nn.Linear(1024, 1024), *(checkpoint_wrapper(_block(1024)) for _ in range(2))
    ).cuda()
    start = _weights(model)
    for module in (model[1], model[2], model):
        fully_shard(module, mesh=mesh, reshard_after_forward=True)
    optimizer = torch.optim.SGD(model.parameters(), 1.0, momentum=0.5, foreach=True)
    for _ in range(3):
        x = _randn(8, 1024, 1024)
        F.mse_loss(model(x), x).backward()
        optimizer.step()
        optimizer.zero_grad()
        with torch.no_grad():
            probes.append(model(x)[0, :64] * 2)
    end = torch.cat(
        [value.full_tensor().detach().flatten() for value in model.state_dict().values()]
    ).cpu()
    results = {"probes": torch.stack(probes).cpu(), "change": end - start}
    dist.destroy_process_group()
    return results


@only_on("cuda")
@torch.no_grad()
def case_events_time_the_work_between_them(device):
    """The time between two events covers all the work that was asked for there."""
    layer, x, times = nn.Linear(4096, 4096).cuda(), _randn(8192, 4096), []
    for _ in range(4):
        marks = [torch.cuda.Event(enable_timing=True) for _ in range(3)]
        torch.cuda._sleep(100_000_000)  # so the host is ahead, and only the GPU's time counts
        marks[0].record()
        y = layer(x).relu() * 2
        marks[1].record()
        corner = y[:8, :8].flip(0)
        marks[2].record()
        marks[2].synchronize()
        times.append((marks[0].elapsed_time(marks[1]), marks[1].elapsed_time(marks[2])))
    work, later = times[-1]
    assert work > 0.2 and later < work / 4, (
        f"{work:.3f} ms between the events, and {later:.3f} ms after"
    )
    return {"corner": corner}


@only_on("cuda")
def case_random_state_around_a_pending_dropout(device):
    """States are saved, restored and reseeded between a dropout and its first reader."""
    x, weight = _randn(1024, 1024), _randn(1024, 1024).requires_grad_()
    nn.Linear(1024, 1024).cuda()(x)
    state = torch.cuda.get_rng_state()
    first = F.dropout(x * 2, 0.3)
    noise = torch.rand(4096, device="cuda")
    torch.cuda.set_rng_state(state)
    again = F.dropout(x * 2, 0.3)
    with torch.random.fork_rng(devices=[0]):
        torch.manual_seed(7)
        forked = F.dropout(x + 1, 0.5)
    after = F.dropout(x[:, :1000], 0.1)
    checkpoint(lambda w: F.dropout(w * x, 0.4).sin(), weight, use_reentrant=False).sum().backward()
    torch.cuda.manual_seed(1)
    masks = {"first": first, "noise": noise, "forked": forked, "after": after, "grad": weight.grad}
    return masks | {"repeats": torch.equal(first, again)}
