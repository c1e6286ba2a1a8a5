"""The twenty workloads and the five held-out ones, by name."""

import argparse

import held_out
import more_workloads
import torch
import workloads

WORKLOADS = workloads.WORKLOADS | more_workloads.WORKLOADS
# For FP8 and for upsampling's gradient. They are in no mean.
EXTRA = {f.__name__: f for f in (workloads.wide_llama_train, workloads.deeplab_train)}
GROUPS = {
    "all twenty": WORKLOADS,
    "first ten": workloads.WORKLOADS,
    "other ten": more_workloads.WORKLOADS,
    "held out": held_out.WORKLOADS,
}


def build(name: str, device: str) -> workloads.Workload:
    torch.manual_seed(0)
    with torch.device(device):
        return (WORKLOADS | EXTRA | held_out.WORKLOADS)[name]()


def add_only_option(parser: argparse.ArgumentParser, names=tuple(WORKLOADS)) -> None:
    choices = list(dict.fromkeys([*names, *EXTRA, *held_out.WORKLOADS]))
    parser.add_argument("--only", nargs="+", choices=choices, default=names, metavar="WORKLOAD")
