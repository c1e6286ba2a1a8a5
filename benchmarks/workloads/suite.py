"""The twenty workloads and the five held-out ones, by name."""

import argparse

import torch

from workloads import first_ten, held_out, other_ten

WORKLOADS = first_ten.WORKLOADS | other_ten.WORKLOADS
# For FP8 and for upsampling's gradient. They are in no mean.
EXTRA = {f.__name__: f for f in (first_ten.wide_llama_train, first_ten.deeplab_train)}


def build(name: str, device: str) -> first_ten.Workload:
    torch.manual_seed(0)
    with torch.device(device):
        return (WORKLOADS | EXTRA | held_out.WORKLOADS)[name]()


def add_only_option(parser: argparse.ArgumentParser, names=tuple(WORKLOADS)) -> None:
    choices = list(dict.fromkeys([*names, *EXTRA, *held_out.WORKLOADS]))
    parser.add_argument("--only", nargs="+", choices=choices, default=names, metavar="WORKLOAD")
