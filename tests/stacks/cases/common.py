"""What a case can ask of the runner, and what several cases use."""

import os

import torch
import torch.distributed as dist
from torch import nn

MIB = 2**20
PEAK = "peak memory in MiB"  # a result of this name may be smaller than in fp32


def only_on(device):
    def mark(case):
        case.device = device
        return case

    return mark


def within(tolerance):
    def mark(case):
        case.tolerance = tolerance
        return case

    return mark


def needs(package):
    def mark(case):
        case.package = package
        return case

    return mark


def in_own_process(case):
    """For a case that forks, measures the whole process, or changes it for good."""
    case.needs_process = True
    return case


def randn(device, *shape):
    """The same values on each device."""
    return torch.randn(*shape).to(device)


def tanh_mlp(device, n_in=32, n_hidden=32, n_out=32):
    layers = nn.Linear(n_in, n_hidden), nn.Tanh(), nn.Linear(n_hidden, n_out)
    return nn.Sequential(*layers).to(device)


def limit_gpu_memory(mib):
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(mib * MIB / total)


def join_one_rank(device):
    os.environ |= {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}
    if device == "cuda":
        torch.cuda.set_device(0)
    backend = "nccl" if device == "cuda" else "gloo"
    dist.init_process_group(backend, rank=0, world_size=1, store=dist.HashStore())
