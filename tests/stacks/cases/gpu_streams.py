"""Side streams, events, CUDA graphs and the random state on one GPU."""

import threading

import torch
import torch.nn.functional as F
from support import gradients
from torch import nn
from torch.utils.checkpoint import checkpoint

from cases.common import in_own_process, only_on
from cases.gpu_models import flat_weights, gpu_block, gpu_cnn, gpu_mlp, gpu_randn


@only_on("cuda")
def case_prefetcher_with_record_stream(device):
    """A side stream uploads and normalises the next batch while the last one trains."""
    model, side = gpu_cnn(), torch.cuda.Stream()
    batches = [
        torch.randint(0, 64 + 16 * i, (16, 16, 64, 64), dtype=torch.uint8).pin_memory()
        for i in range(12)
    ]
    optimizer, start, losses, means = (
        torch.optim.SGD(model.parameters(), 0.05),
        flat_weights(model),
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
        "change": flat_weights(model) - start,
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
    side, cnn, mlp = torch.cuda.Stream(), gpu_cnn(), gpu_mlp()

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
            loss = mlp(cnn(gpu_randn(128, 16, 64, 64)).reshape(8192, 1024)).square().mean()
        loss.backward()
    return {"cnn": gradients(cnn), "mlp": gradients(mlp)}


@only_on("cuda")
def case_checkpoints_input_saved_on_the_cpu(device):
    """save_on_cpu offloads the input of a checkpointed block that begins with a layer norm."""
    stem, block = nn.Linear(256, 256).cuda(), gpu_block()
    with torch.autograd.graph.save_on_cpu(pin_memory=True):
        loss = checkpoint(block, stem(gpu_randn(8, 128, 256)), use_reentrant=False).square().mean()
    loss.backward()
    return {"stem": gradients(stem), "block": gradients(block)}


@only_on("cuda")
def case_captured_step_with_eager_evaluation(device):
    """A whole step is replayed, and eager code clones its output and evaluates between replays."""
    model, x, probe, side = (
        gpu_mlp(),
        gpu_randn(1024, 1024),
        gpu_randn(64, 1024),
        torch.cuda.Stream(),
    )
    optimizer, start = (
        torch.optim.SGD(model.parameters(), 1.0, momentum=0.5, foreach=True),
        flat_weights(model),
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
    for fresh in gpu_randn(4, 1024, 1024):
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
    return stacks | {"change": flat_weights(model) - start}


@only_on("cuda")
@in_own_process
@torch.no_grad()
def case_capture_while_another_thread_serves(device):
    """One thread captures in thread-local mode while another serves on the default stream."""
    served, graphed, x, side = gpu_mlp(256), gpu_mlp(256), gpu_randn(64, 256), torch.cuda.Stream()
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
@torch.no_grad()
def case_events_time_the_work_between_them(device):
    """The time between two events covers all the work that was asked for there."""
    layer, x, times = nn.Linear(4096, 4096).cuda(), gpu_randn(8192, 4096), []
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
    x, weight = gpu_randn(1024, 1024), gpu_randn(1024, 1024).requires_grad_()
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
