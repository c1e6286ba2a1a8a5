"""The `dropcast` command."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from dropcast import _build, doctor, explain, launcher, saved_reports

DTYPES = ("bf16", "fp16", "auto", "1", "on", "true", "off", "0", "false")


def _folded(text: str) -> str:
    return "".join(text.split()).lower()


def _devices(text: str) -> str:
    if not set(_folded(text).split(",")) <= {"cuda", "cpu"}:
        raise argparse.ArgumentTypeError(f"{text!r} is not valid: use cuda, cpu or cuda,cpu")
    return _folded(text)


def _steps(text: str) -> int:
    if not text.strip().isdecimal() or int(text) < 2:
        raise argparse.ArgumentTypeError(f"{text!r} is not valid: use a whole number from 2")
    return int(text)


def _add_rules(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rules",
        action="append",
        default=[],
        help="softmax=fp32,model.py:120=fp32, or a rule file; adds to DROPCAST_RULES",
    )


def _add_job_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dtype",
        type=_folded,
        choices=DTYPES,
        metavar="{bf16,fp16,auto,off}",
        help="default: DROPCAST, or else auto (bf16 where the GPU has it)",
    )
    parser.add_argument(
        "--devices",
        type=_devices,
        metavar="DEVICES",
        help="cuda, cpu or cuda,cpu; default: DROPCAST_DEVICES, or else cuda",
    )
    parser.add_argument(
        "--apex", action="store_true", help="make the job's apex.amp imports use dropcast.amp"
    )
    _add_rules(parser)
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="-- COMMAND")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dropcast", description="Mixed precision for PyTorch jobs that nobody has to edit."
    )
    parser.add_argument("--version", action="version", version=f"dropcast {_build.info().version}")
    actions = parser.add_subparsers(dest="action", required=True)

    run = actions.add_parser("run", help="run a command with dropcast on")
    run.add_argument(
        "--report",
        nargs="?",
        const="1",
        metavar="FILE",
        help="at the end, print what was cast, or write it to FILE as JSON",
    )
    run.add_argument(
        "--check", action="store_true", help="find the lines that lose digits, or make Inf or NaN"
    )
    _add_job_arguments(run)

    twice = actions.add_parser("compare", help="run a job's first steps without and with dropcast")
    twice.add_argument("--steps", type=_steps, default=50, help="optimizer steps; default: 50")
    twice.add_argument("--plot", type=Path, metavar="FILE", help="also draw the loss curves")
    _add_job_arguments(twice)

    report = actions.add_parser("report", help="show saved reports, merged")
    report.add_argument("files", nargs="+", type=Path, metavar="FILE")
    report.add_argument("--json", action="store_true", help="print the merged report as JSON")

    rule = actions.add_parser("explain", help="print an operator's rule")
    subject = rule.add_mutually_exclusive_group(required=True)
    subject.add_argument("operator", nargs="?", help="such as aten::cat or torch.softmax")
    subject.add_argument("--all", action="store_true", help="print the built-in tables")
    _add_rules(rule)

    path = actions.add_parser("path", help="print the library's path, for LD_PRELOAD")
    path.add_argument("--cmake", action="store_true", help="print the CMAKE_PREFIX_PATH instead")
    actions.add_parser("doctor", help="check the installation")
    return parser


def _start_job(options: argparse.Namespace) -> int:
    environment = launcher.environment_for(
        os.environ, Path(_build.library_path()), options.dtype, options.devices
    )
    if options.apex:
        environment["PYTHONPATH"] = launcher.with_apex(os.environ.get("PYTHONPATH"))
    if options.rules:
        environment["DROPCAST_RULES"] = launcher.with_rules(os.environ, options.rules)
    if options.action == "compare":
        from dropcast import compare  # its imports would slow the start of every job

        return compare.main(options.command, environment, options.steps, options.plot)
    if options.report:
        environment["DROPCAST_REPORT"] = launcher.report_setting(options.report)
    if options.check:
        environment["DROPCAST_CHECK"] = "1"
    return launcher.run(options.command, environment)


def _answer(options: argparse.Namespace) -> str:
    if options.action == "path":
        library = Path(_build.library_path())
        return str(library.parent.parent if options.cmake else library)
    if options.action == "report":
        report = saved_reports.merged([saved_reports.load(each) for each in options.files])
        return json.dumps(report) if options.json else saved_reports.layout(report)
    rules = launcher.with_rules(os.environ, options.rules)
    for name in [each for each in os.environ if each.startswith("DROPCAST")]:
        del os.environ[name]  # this process is no job, and must not write a job's report
    os.environ["DROPCAST_RULES"] = rules
    return explain.reference() if options.all else explain.explain(options.operator)


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(argv)
    if options.action == "doctor":
        return doctor.main()
    try:
        if "command" not in options:
            print(_answer(options))
            return 0
        command = options.command
        options.command = command[1:] if command[:1] == ["--"] else command
        if not options.command:
            name = options.action
            parser.error(f"{name} needs a command, as in: dropcast {name} -- python train.py")
        return _start_job(options)
    except (ValueError, RuntimeError) as error:
        print(f"dropcast: {str(error).removeprefix('dropcast: ')}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
