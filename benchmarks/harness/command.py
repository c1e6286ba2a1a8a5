"""What the benchmarks' commands share."""

import argparse
import sys

import torch


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return number


def add_runs_option(parser: argparse.ArgumentParser, default: int) -> None:
    parser.add_argument(
        "--runs", type=positive, default=default, help="timed runs; the median is shown"
    )


def gpu_and_torch() -> str:
    """For a table's title. It ends the command if there is no GPU."""
    if not torch.cuda.is_available():
        sys.exit("The benchmark needs a CUDA GPU.")
    return f"{torch.cuda.get_device_name()}, torch {torch.__version__}"
