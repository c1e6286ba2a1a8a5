"""The `dropcast` command."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from dropcast import _build, doctor, launcher

DTYPES = ("bf16", "fp16", "auto", "1", "on", "true", "off", "0", "false")


def _folded(text: str) -> str:
    return "".join(text.split()).lower()


def _devices(text: str) -> str:
    if not set(_folded(text).split(",")) <= {"cuda", "cpu"}:
        raise argparse.ArgumentTypeError(f"{text!r} is not valid: use cuda, cpu or cuda,cpu")
    return _folded(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dropcast", description="Mixed precision for PyTorch jobs that nobody has to edit."
    )
    parser.add_argument("--version", action="version", version=f"dropcast {_build.info().version}")
    actions = parser.add_subparsers(dest="action", required=True)

    run = actions.add_parser("run", help="run a command with dropcast on")
    run.add_argument(
        "--dtype",
        type=_folded,
        choices=DTYPES,
        metavar="{bf16,fp16,auto,off}",
        help="default: DROPCAST, or else auto (bf16 where the GPU has it)",
    )
    run.add_argument(
        "--devices",
        type=_devices,
        metavar="DEVICES",
        help="cuda, cpu or cuda,cpu; default: DROPCAST_DEVICES, or else cuda",
    )
    run.add_argument(
        "--apex", action="store_true", help="make the job's apex.amp imports use dropcast.amp"
    )
    run.add_argument("command", nargs=argparse.REMAINDER, metavar="-- COMMAND")

    path = actions.add_parser("path", help="print the library's path, for LD_PRELOAD")
    path.add_argument("--cmake", action="store_true", help="print the CMAKE_PREFIX_PATH instead")
    actions.add_parser("doctor", help="check the installation")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(argv)
    if options.action == "doctor":
        return doctor.main()
    if options.action == "path":
        library = Path(_build.library_path())
        print(library.parent.parent if options.cmake else library)
        return 0
    command = options.command[1:] if options.command[:1] == ["--"] else options.command
    if not command:
        parser.error("run needs a command, as in: dropcast run -- python train.py")
    return launcher.run(command, options.dtype, options.devices, options.apex)
