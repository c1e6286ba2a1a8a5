"""Ranks exchange backed and pending tensors through every kind of buffer, and assert what arrives.

Usage: messages.py DEVICE BACKEND RANKS FOLDER. A single rank sends to itself.
"""

import itertools
import os
import sys
from datetime import timedelta

import dropcast
import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn
from torch.distributed.pipelining import PipelineStage, ScheduleGPipe

DEVICE, BACKEND, RANKS, FOLDER = sys.argv[1], sys.argv[2], int(sys.argv[3]), sys.argv[4]
VALUES = torch.arange(128.0 * 256).view(128, 256) % 100


def lowered(values):
    result = F.prelu(values.to(DEVICE), torch.ones(1, device=DEVICE))
    assert dropcast.stored_as(result) == torch.bfloat16
    return result


def convolved(values):
    """Its backing is channels-last, so the elements lie in another order than they are sent in."""
    identity = nn.Parameter(torch.eye(16, device=DEVICE)[..., None, None])
    with torch.no_grad():
        return F.conv2d(values.to(DEVICE).view(8, 16, 16, 16), identity).view_as(values)


def exposed(values):
    tensor = F.prelu(values.to(DEVICE), torch.ones(1, device=DEVICE))
    torch.from_dlpack(tensor)
    return tensor


KINDS = {
    "lowered": lowered,
    "fp32": lambda values: values.to(DEVICE, copy=True),
    "pending": lambda values: lowered(values / 2) * 2,
    "convolved": convolved,
    "slice": lambda values: lowered(torch.stack([values, values]))[1],
    "exposed": exposed,
}


def assert_holds(tensor, values):
    assert tensor.dtype == torch.float32 and torch.equal(tensor.cpu(), values)


def send(rank, tensor):
    dist.send(tensor, 1) if rank == 0 else dist.recv(tensor, 0)


def send_early(rank, tensor):
    work = dist.isend(tensor, 1) if rank == 0 else dist.irecv(tensor, 0)
    dist.barrier()
    work.wait()


def broadcast_by_future(_rank, tensor):
    (result,) = dist.broadcast(tensor, 0, async_op=True).get_future().wait()
    assert result.dtype == tensor.dtype


def scatter(rank, tensor):
    dist.scatter(tensor, [tensor.clone() for _ in range(RANKS)] if rank == 0 else None)


EXCHANGES = [
    lambda _, tensor: dist.broadcast(tensor, 0),
    lambda _, tensor: dist.all_reduce(tensor),
    broadcast_by_future,
    scatter,
] + [send, send_early] * (RANKS > 1 and DEVICE == "cpu")


def every_pair_of_kinds(rank):
    for exchange, kinds in itertools.product(EXCHANGES, itertools.product(KINDS, repeat=RANKS)):
        tensor = KINDS[kinds[rank]](VALUES * (rank == 0))
        row = tensor[3]
        exchange(rank, tensor)
        assert_holds(tensor, VALUES)
        assert_holds(row, VALUES[3])


def pipeline(rank):
    def gradients(parts):
        return torch.cat([p.grad.flatten() for p in parts[rank].parameters()])

    torch.manual_seed(0)
    parts = nn.Sequential(nn.Sequential(nn.Linear(16, 16), nn.Tanh()), nn.Linear(16, 4))
    x, target = torch.randn(8, 16), torch.randn(8, 4)
    with dropcast.autocast(enabled=False):
        F.mse_loss(parts(x), target).backward()
    want = gradients(parts)
    parts.zero_grad()
    schedule = ScheduleGPipe(PipelineStage(parts[rank], rank, 2, x.device), 2, loss_fn=F.mse_loss)
    schedule.step(x) if rank == 0 else schedule.step(target=target)
    assert 0 < (gradients(parts) - want).norm() < 0.03 * want.norm()


def batched_sends(_rank):
    for sent, received in list(itertools.product(KINDS.values(), repeat=2)) * 2:
        k, v, got_k, got_v = sent(VALUES), sent(-VALUES), received(0 * VALUES), received(0 * VALUES)
        torch.cuda.synchronize()
        pairs = [(dist.isend, k), (dist.irecv, got_k), (dist.isend, v), (dist.irecv, got_v)]
        for work in dist.batch_isend_irecv([dist.P2POp(call, t, 0) for call, t in pairs]):
            work.wait()
        assert_holds(got_k, VALUES)
        assert_holds(got_v, -VALUES)


def reduce_on_a_side_stream(_rank):
    side = torch.cuda.Stream()
    for make in KINDS.values():
        tensor = make(VALUES)
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            torch.cuda._sleep(50_000_000)
            dist.all_reduce(tensor)
        others = [
            torch.full(VALUES.shape, 7.0, dtype=torch.bfloat16, device=DEVICE) for _ in range(64)
        ]
        torch.cuda.current_stream().wait_stream(side)
        assert_holds(tensor, VALUES)
        assert (torch.stack(others) == 7).all()


def reduce_a_graphs_output(_rank):
    x = lowered(VALUES)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        output = x * 2
    for value in range(3):
        x.fill_(value)
        graph.replay()
        dist.all_reduce(output)
        assert (output == 2 * value).all()


def main():
    rank = 0 if RANKS == 1 or os.fork() else 1
    os.environ |= {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    dropcast.enable(torch.bfloat16, DEVICE)
    torch.ops.dropcast.set_fusion("always")  # or no tensor on the CPU would be backed
    dist.init_process_group(BACKEND, f"file://{FOLDER}/store", timedelta(seconds=60), RANKS, rank)
    checks = [every_pair_of_kinds] + [pipeline] * (DEVICE == "cpu")
    if BACKEND == "nccl":
        checks += [batched_sends, reduce_on_a_side_stream, reduce_a_graphs_output]
    for check in checks:
        check(rank)
    dist.destroy_process_group()
    if rank == 0 and RANKS > 1:
        sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))


main()
