"""Gives a job a process of its own, forked from one that has already imported torch."""

import ctypes
import multiprocessing
import os
import runpy
import sys
import tempfile
import traceback
from pathlib import Path
from subprocess import CompletedProcess

import dropcast

SERVER = multiprocessing.get_context("forkserver")
SERVER.set_forkserver_preload(["torch", "torch._dynamo"])  # every optimizer imports the second


def become_job(arguments, cwd, environment, streams):
    import torch

    for descriptor, path in enumerate(streams, start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    torch.set_num_threads(1)
    torch.ops.load_library(dropcast.library_path())
    code = 0
    try:
        if arguments[0] == "-c":
            sys.argv = ["-c", *arguments[2:]]
            exec(arguments[1], {"__name__": "__main__"})
        else:
            sys.argv = arguments
            runpy.run_path(arguments[0], run_name="__main__")
    except Exception:
        traceback.print_exc()
        code = 1
    # multiprocessing would skip the exit handlers, and one of them writes the report.
    ctypes.pythonapi.Py_Exit(code)


def run_forked(arguments, cwd=None, timeout=300, **variables):
    """Like `python ARGUMENTS...` with the library loaded, which then obeys the variables."""
    arguments = list(map(str, arguments))
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdout", "stderr")]
        job = SERVER.Process(
            target=become_job,
            args=(arguments, cwd or Path.cwd(), {**os.environ, **variables}, streams),
        )
        job.start()
        job.join(timeout)
        job.kill()
        job.join()
        printed = [stream.read_text(errors="replace") for stream in streams]
    return CompletedProcess(arguments, job.exitcode, *printed)
