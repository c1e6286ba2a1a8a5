"""The twenty workloads, by name."""

import argparse

import more_workloads
import torch
import workloads

GROUPS = {"tuned on": workloads.WORKLOADS, "not tuned on": more_workloads.WORKLOADS}
WORKLOADS = {name: make for group in GROUPS.values() for name, make in group.items()}


def build(name: str, device: str) -> workloads.Workload:
    torch.manual_seed(0)
    with torch.device(device):
        return WORKLOADS[name]()


def add_only_option(parser: argparse.ArgumentParser, names=tuple(WORKLOADS)) -> None:
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="WORKLOAD")
