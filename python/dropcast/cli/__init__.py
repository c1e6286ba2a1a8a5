"""The `dropcast` command."""

import argparse
import contextlib
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from dropcast import _installation
from dropcast.cli import arguments, doctor, explain, launcher
from dropcast.output import saved_reports
from dropcast.output.merging import merged
from dropcast.shield import undo


def _start_job(options: argparse.Namespace) -> int:
    environment = launcher.environment_for(
        os.environ, Path(_installation.library_path()), options.dtype, options.devices
    )
    if options.apex:
        environment["PYTHONPATH"] = launcher.with_apex(os.environ.get("PYTHONPATH"))
    if options.rules:
        environment["DROPCAST_RULES"] = launcher.with_rules(os.environ, options.rules)
    if options.outputs:
        environment["DROPCAST_OUTPUTS"] = options.outputs
    if options.action != "run":
        # Importing this at the top would slow the start of every job.
        from dropcast.cli import trial_commands

        return trial_commands.main(options, environment)
    with contextlib.suppress(OSError):  # this is no reason to keep a job from starting
        if undo.abandoned():
            print(f"dropcast: {undo.ABANDONED}", file=sys.stderr)
    if options.report:
        environment["DROPCAST_REPORT"] = launcher.report_setting(options.report)
    if options.check:
        environment["DROPCAST_CHECK"] = "1"
    return launcher.run(options.command, environment)


def _answer(options: argparse.Namespace) -> str:
    if options.action == "path":
        library = Path(_installation.library_path())
        return str(library.parent.parent if options.cmake else library)
    if options.action == "build":
        from dropcast.cli import build  # which would slow the start of every job

        return build.main(options.torch)
    if options.action == "restore":
        return undo.undo_abandoned()
    if options.action == "report":
        report = merged([saved_reports.load(each) for each in options.files])
        return json.dumps(report) if options.json else saved_reports.layout(report)
    rules = launcher.with_rules(os.environ, options.rules)
    for name in [each for each in os.environ if each.startswith("DROPCAST")]:
        del os.environ[name]  # this process is no job, and must not write a job's report
    os.environ["DROPCAST_RULES"] = rules
    return explain.reference() if options.all else explain.explain(options.operator)


def main(argv: Sequence[str] | None = None) -> int:
    options = arguments.parse(argv)
    if options.action == "doctor":
        return doctor.main(options.patches)
    try:
        if "command" not in options:
            print(_answer(options))
            return 0
        return _start_job(options)
    except (ValueError, RuntimeError, OSError) as error:
        print(f"dropcast: {str(error).removeprefix('dropcast: ')}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
