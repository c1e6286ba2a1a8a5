"""The commands' options, and what each may hold."""

import argparse
import functools
from collections.abc import Sequence
from pathlib import Path

from dropcast import _installation
from dropcast._settings import OFF, ON, folded

_DTYPES = ("bf16", "fp16", "fp8", "auto", *ON, *OFF)
_LONG_DTYPES = {
    "bfloat16": "bf16",
    "float16": "fp16",
    "half": "fp16",
    "float8": "fp8",
    "float8_e4m3fn": "fp8",
}
DEFAULT_STEPS = 50


def _dtype(text: str) -> str:
    word = folded(text).removeprefix("torch.")
    return _LONG_DTYPES.get(word, word)


def _devices(text: str) -> str:
    if not set(folded(text).split(",")) <= {"cuda", "cpu"}:
        raise argparse.ArgumentTypeError(f"{text!r} is not valid: use cuda, cpu or cuda,cpu")
    return folded(text)


def _count(least: int, text: str) -> int:
    if not text.strip().isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(f"{text!r} is not valid: use a whole number from {least}")
    return int(text)


def _folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text!r} is not a folder")
    return Path(text).resolve()


def _add_rules(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rules",
        action="append",
        default=[],
        help="softmax=fp32,module:head=fp32, or a rule file; adds to DROPCAST_RULES",
    )


def _add_job_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dtype",
        type=_dtype,
        choices=_DTYPES,
        metavar="{bf16,fp16,fp8,auto,off}",
        help="default: DROPCAST, or else auto (bf16 where the GPU has it)",
    )
    parser.add_argument(
        "--devices",
        type=_devices,
        metavar="DEVICES",
        help="cuda, cpu or cuda,cpu; default: DROPCAST_DEVICES, or else cuda",
    )
    parser.add_argument(
        "--outputs",
        type=folded,
        choices=("lowered", "fp32"),
        help="what layers hand back; default: DROPCAST_OUTPUTS, or else fp32",
    )
    parser.add_argument(
        "--apex", action="store_true", help="make the job's apex.amp imports use dropcast.amp"
    )
    _add_rules(parser)
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="-- COMMAND")


def _add_insight_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--report",
        nargs="?",
        const="1",
        metavar="FILE",
        help="at the end, print what was cast, or write it to FILE as JSON",
    )
    parser.add_argument(
        "--check", action="store_true", help="find the lines that lose digits, or make Inf or NaN"
    )


def _add_trial_arguments(parser: argparse.ArgumentParser, picture: str) -> None:
    parser.add_argument(
        "--metric",
        metavar="REGEX",
        help="finds the result in the job's output, as 'loss (\\S+)'; default: its loss or outputs",
    )
    parser.add_argument(
        "--steps",
        type=functools.partial(_count, 2),
        help=f"where the job is stopped; default: {DEFAULT_STEPS}, or with --metric its own end",
    )
    parser.add_argument(
        "--better",
        type=folded,
        choices=("higher", "lower"),
        help="a result on that side is no miss; default: it must be close on both sides",
    )
    parser.add_argument(
        "--seeds",
        type=functools.partial(_count, 1),
        metavar="N",
        help="how many seeds each setting runs with; default: 1, and up to 5 if that one misses",
    )
    parser.add_argument(
        "--unshielded",
        type=_folder,
        action="append",
        default=[],
        metavar="FOLDER",
        help="keep what the job writes there, as for a cache of its own; can be repeated",
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help=f"also draw {picture}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dropcast", description="Mixed precision for PyTorch jobs that nobody has to edit."
    )
    parser.add_argument(
        "--version", action="version", version=f"dropcast {_installation.version()}"
    )
    actions = parser.add_subparsers(dest="action", required=True)

    run = actions.add_parser("run", help="run a command with dropcast on")
    _add_insight_arguments(run)
    _add_job_arguments(run)

    twice = actions.add_parser("compare", help="run a job's first steps without and with dropcast")
    _add_trial_arguments(twice, "the loss curves")
    _add_job_arguments(twice)

    tune = actions.add_parser("tune", help="find few rules that bring back fp32's result")
    _add_trial_arguments(tune, "error against speed")
    tune.add_argument(
        "--budget",
        help="the error allowed: a share of fp32's result, or a plain number; default: 1%%",
    )
    tune.add_argument("--output", type=Path, metavar="FILE", help="default: dropcast.rules")
    _add_insight_arguments(tune)
    _add_job_arguments(tune)

    actions.add_parser("restore", help="put files back after compare or tune was killed")

    report = actions.add_parser("report", help="show saved reports, merged")
    report.add_argument("files", nargs="+", type=Path, metavar="FILE")
    report.add_argument("--json", action="store_true", help="print the merged report as JSON")

    rule = actions.add_parser("explain", help="print an operator's rule")
    subject = rule.add_mutually_exclusive_group(required=True)
    subject.add_argument(
        "operator", nargs="?", help="such as aten::cat, torch.softmax or nn.Linear"
    )
    subject.add_argument("--all", action="store_true", help="print the built-in tables")
    _add_rules(rule)

    path = actions.add_parser("path", help="print the library's path, for LD_PRELOAD")
    path.add_argument("--cmake", action="store_true", help="print the CMAKE_PREFIX_PATH instead")

    doctor = actions.add_parser("doctor", help="check the installation")
    doctor.add_argument(
        "--patches", action="store_true", help="also list the patched functions of PyTorch"
    )

    build = actions.add_parser("build", help="compile a backend for a torch that has none")
    build.add_argument(
        "--torch",
        type=_folder,
        metavar="FOLDER",
        help="the folder of a torch package, or of a libtorch; default: this Python's torch",
    )
    return parser


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    """Exits with a message if they are not valid. Only a command that runs a job has `command`."""
    parser = _parser()
    options = parser.parse_args(argv)
    if "command" in options:
        command, name = options.command, options.action
        options.command = command[1:] if command[:1] == ["--"] else command
        if not options.command:
            parser.error(f"{name} needs a command, as in: dropcast {name} -- python train.py")
    return options
