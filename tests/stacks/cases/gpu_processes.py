"""Threads, forks, exits and ranks on one GPU."""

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
from torch import nn

from cases.common import in_own_process, join_one_rank, only_on
from cases.gpu_models import flat_weights, gpu_block, gpu_cnn, gpu_mlp, gpu_randn


@only_on("cuda")
@in_own_process
def case_pin_thread_and_checkpoint_thread(device):
    """During training, a loader forks and pins, and a thread saves clones of the weights."""
    model, jobs, saved, expected = gpu_mlp(), queue.Queue(), [], []
    optimizer, start = (
        torch.optim.SGD(model.parameters(), 0.5, momentum=0.5, foreach=True),
        flat_weights(model),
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
    return {"change": flat_weights(model) - start, "saved_in_time": same}


@only_on("cuda")
def case_threads_with_streams_share_a_model(device):
    """Four threads on four streams serve one model and one feature map between updates."""
    stem, model, results = nn.Conv2d(16, 16, 1).cuda(), gpu_cnn().eval(), {}
    streams = [torch.cuda.default_stream(), *(torch.cuda.Stream() for _ in range(3))]

    def serve(index, shared):
        with torch.cuda.stream(streams[index]), torch.inference_mode():
            streams[index].wait_stream(torch.cuda.default_stream())
            return torch.stack(
                [model(shared * (turn + 1))[0] + model(shared)[index] for turn in range(6)]
            ).cpu()

    with concurrent.futures.ThreadPoolExecutor(4) as pool, torch.no_grad():
        for turn in range(5):
            x = gpu_randn(8, 16, 64, 64)
            torch.cuda._sleep(50_000_000)
            torch._foreach_mul_(list(model.parameters()), -1.1)
            shared = stem(x).relu()
            results[f"turn_{turn}"] = torch.stack(list(pool.map(serve, range(4), [shared] * 4)))
    return results


@only_on("cuda")
@in_own_process
def case_forked_child_fits_a_model_on_the_cpu(device):
    """A child is forked while results are pending, and takes optimizer steps on the CPU."""
    layer, x, probe = nn.Linear(256, 256).cuda(), gpu_randn(512, 256), nn.Linear(8, 1)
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
    model, metrics = gpu_mlp(), []
    wrapped = nn.parallel.DistributedDataParallel(
        model, device_ids=[0], gradient_as_bucket_view=True, bucket_cap_mb=4
    )
    optimizer, start = (
        torch.optim.SGD(model.parameters(), 1.0, momentum=0.5, foreach=True),
        flat_weights(model),
    )
    for _ in range(4):
        first, second = gpu_randn(2, 8192, 1024)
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
    results = {"metrics": torch.stack(metrics).cpu(), "change": flat_weights(model) - start}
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
        nn.Linear(1024, 1024), *(checkpoint_wrapper(gpu_block(1024)) for _ in range(2))
    ).cuda()
    start = flat_weights(model)
    for module in (model[1], model[2], model):
        fully_shard(module, mesh=mesh, reshard_after_forward=True)
    optimizer = torch.optim.SGD(model.parameters(), 1.0, momentum=0.5, foreach=True)
    for _ in range(3):
        x = gpu_randn(8, 1024, 1024)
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
