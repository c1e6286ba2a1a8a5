"""Follows a trial's processes with ptrace, and tells the journal before each change."""

import contextlib
import ctypes
import errno
import os
import re
import signal
import socket
import struct
from pathlib import Path

from dropcast.shield import libc, system_calls
from dropcast.shield.journal import Journal
from dropcast.shield.system_calls import BY_NUMBER, PROCESSOR, Change

_TRACE_ME, _CONTINUE, _SET_OPTIONS, _GET_REGISTERS = 0, 7, 0x4200, 0x4204
# Follow fork, vfork, clone, exec and seccomp's stops, and kill the trial if its tracer dies.
_OPTIONS = 0x2 | 0x4 | 0x8 | 0x10 | 0x80 | 0x100000
_SECCOMP_EVENT, _GENERAL_REGISTERS = 7, 1
_CURRENT_FOLDER, _LONGEST_PATH = -100, 4096
_OWN_DESCRIPTORS = re.compile("^/(proc/self|proc/thread-self|dev(?=/fd/))/")


def be_traced() -> None:
    """For a child that is about to exec."""
    libc.call("ptrace", _TRACE_ME, 0, 0, 0)
    system_calls.stop_at_changes()


def attach(job: int) -> None:
    """To such a child, which stops as it has exec'd."""
    os.waitpid(job, 0)
    libc.call("ptrace", _SET_OPTIONS, job, 0, _OPTIONS)
    libc.call("ptrace", _CONTINUE, job, 0, 0)


def _registers_of(thread: int) -> list[int]:
    registers = (ctypes.c_int64 * 64)()
    place = (ctypes.c_uint64 * 2)(ctypes.addressof(registers), ctypes.sizeof(registers))
    libc.call("ptrace", _GET_REGISTERS, thread, _GENERAL_REGISTERS, place)
    return list(registers)


def _memory_of(thread: int, address: int) -> bytes:
    with Path(f"/proc/{thread}/mem").open("rb", buffering=0) as memory:
        try:
            return os.pread(memory.fileno(), _LONGEST_PATH, address)
        except OSError as error:
            if error.errno != errno.EIO:
                raise
            return b""  # a null or bad pointer


def _paths_of(thread: int, letters: str, arguments: list[int], change: Change) -> list[Path]:
    """As this process can reach them. Their folders are real ones, not links."""
    paths = []
    for place in re.finditer("dp?|p", letters):
        descriptor = ctypes.c_int(arguments[place.start()]).value
        is_from_here = place[0] == "p" or descriptor == _CURRENT_FOLDER
        start = f"/proc/{thread}/" + ("cwd" if is_from_here else f"fd/{descriptor}")
        text = _memory_of(thread, arguments[place.end() - 1]) if "p" in place[0] else b""
        if change is Change.SOCKET:
            text = text[2:] if text.startswith(struct.pack("H", socket.AF_UNIX)) else b""
        name = _OWN_DESCRIPTORS.sub(f"/proc/{thread}/", os.fsdecode(text.partition(b"\0")[0]))
        path = Path(start, name)
        is_named = name and path.name != ".."
        real = os.path.realpath(path.parent if is_named else path)
        paths.append(Path(real, path.name if is_named else ""))
    return paths


def _note_change(thread: int, journal: Journal) -> None:
    registers = _registers_of(thread)
    _, change, letters = BY_NUMBER[registers[PROCESSOR.number_register]]
    arguments = [registers[each] for each in PROCESSOR.argument_registers]
    first, *others = _paths_of(thread, letters, arguments, change)
    target = Path(os.path.realpath(first))  # if it is a link, most calls change what it leads to
    if change is Change.CONTENTS:
        flags = arguments[letters.index("f")] if "f" in letters else 0
        journal.before_writing(target, is_emptied=flags & (os.O_TRUNC | os.O_EXCL) == os.O_TRUNC)
    elif change is Change.RENAME:
        journal.before_renaming(first, others[0])
    elif change is Change.ATTRIBUTES:
        journal.before_touching(first, target)
    elif change is Change.LINK:
        journal.before_touching(first, target)
        journal.before_naming(others[0])
    else:
        journal.before_naming(first)
    journal.sync()


def _is_alive(thread: int) -> bool:
    try:
        return bool(_registers_of(thread))
    except ProcessLookupError:
        return False


def resume(thread: int, status: int, journal: Journal) -> None:
    """Of a thread that has stopped. If it raises OSError, the change must not be let through."""
    event, stop_signal = status >> 16, os.WSTOPSIG(status)
    if event == _SECCOMP_EVENT:
        try:
            _note_change(thread, journal)
        except OSError:
            if _is_alive(thread):
                raise
    # Each new thread starts with a SIGSTOP, which is meant for its tracer.
    passed_on = 0 if event or stop_signal == signal.SIGSTOP else stop_signal
    with contextlib.suppress(ProcessLookupError):
        libc.call("ptrace", _CONTINUE, thread, 0, passed_on)
