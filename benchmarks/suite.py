"""The twenty workloads and the five held-out ones, by name."""

import argparse

import held_out
import more_workloads
import torch
import workloads

WORKLOADS = workloads.WORKLOADS | more_workloads.WORKLOADS
WIDE = {"wide_llama_train": workloads.wide_llama_train}  # for FP8, and in no mean over the twenty
GROUPS = {
    "all twenty": WORKLOADS,
    "first ten": workloads.WORKLOADS,
    "other ten": more_workloads.WORKLOADS,
    "held out": held_out.WORKLOADS,
}


def build(name: str, device: str) -> workloads.Workload:
    torch.manual_seed(0)
    with torch.device(device):
        return (WORKLOADS | WIDE | held_out.WORKLOADS)[name]()


def add_only_option(parser: argparse.ArgumentParser, names=tuple(WORKLOADS)) -> None:
    choices = list(dict.fromkeys([*names, *WIDE, *held_out.WORKLOADS]))
    parser.add_argument("--only", nargs="+", choices=choices, default=names, metavar="WORKLOAD")
