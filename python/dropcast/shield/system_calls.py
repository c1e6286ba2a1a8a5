"""Linux's system calls that change files, and a seccomp filter that stops a process at them."""

import ctypes
import enum
import errno
import os
import platform
import struct
from typing import NamedTuple

from dropcast.shield import libc


class Change(enum.Enum):
    CONTENTS = enum.auto()
    NAME = enum.auto()  # makes or removes one
    LINK = enum.auto()
    RENAME = enum.auto()
    ATTRIBUTES = enum.auto()
    SOCKET = enum.auto()  # its path is inside an address


class Call(NamedTuple):
    numbers: tuple[int | None, int | None]  # on x86-64, and on AArch64
    change: Change
    # A letter for each argument: a `d`escriptor, a `p`ath from that or else from the current
    # folder, the `f`lags of `open`, or `-` for any other.
    arguments: str


_CALLS = {
    "open": Call((2, None), Change.CONTENTS, "pf"),
    "openat": Call((257, 56), Change.CONTENTS, "dpf"),
    "creat": Call((85, None), Change.CONTENTS, "p"),
    "truncate": Call((76, 45), Change.CONTENTS, "p"),
    "unlink": Call((87, None), Change.NAME, "p"),
    "unlinkat": Call((263, 35), Change.NAME, "dp"),
    "rmdir": Call((84, None), Change.NAME, "p"),
    "mkdir": Call((83, None), Change.NAME, "p"),
    "mkdirat": Call((258, 34), Change.NAME, "dp"),
    "mknod": Call((133, None), Change.NAME, "p"),
    "mknodat": Call((259, 33), Change.NAME, "dp"),
    "symlink": Call((88, None), Change.NAME, "-p"),
    "symlinkat": Call((266, 36), Change.NAME, "-dp"),
    "link": Call((86, None), Change.LINK, "pp"),
    "linkat": Call((265, 37), Change.LINK, "dpdp"),
    "rename": Call((82, None), Change.RENAME, "pp"),
    "renameat": Call((264, 38), Change.RENAME, "dpdp"),
    "renameat2": Call((316, 276), Change.RENAME, "dpdp"),
    "chmod": Call((90, None), Change.ATTRIBUTES, "p"),
    "fchmod": Call((91, 52), Change.ATTRIBUTES, "d"),
    "fchmodat": Call((268, 53), Change.ATTRIBUTES, "dp"),
    "fchmodat2": Call((452, 452), Change.ATTRIBUTES, "dp"),
    "chown": Call((92, None), Change.ATTRIBUTES, "p"),
    "fchown": Call((93, 55), Change.ATTRIBUTES, "d"),
    "lchown": Call((94, None), Change.ATTRIBUTES, "p"),
    "fchownat": Call((260, 54), Change.ATTRIBUTES, "dp"),
    "utime": Call((132, None), Change.ATTRIBUTES, "p"),
    "utimes": Call((235, None), Change.ATTRIBUTES, "p"),
    "futimesat": Call((261, None), Change.ATTRIBUTES, "dp"),
    "utimensat": Call((280, 88), Change.ATTRIBUTES, "dp"),
    "setxattr": Call((188, 5), Change.ATTRIBUTES, "p"),
    "lsetxattr": Call((189, 6), Change.ATTRIBUTES, "p"),
    "fsetxattr": Call((190, 7), Change.ATTRIBUTES, "d"),
    "setxattrat": Call((463, 463), Change.ATTRIBUTES, "dp"),
    "removexattr": Call((197, 14), Change.ATTRIBUTES, "p"),
    "lremovexattr": Call((198, 15), Change.ATTRIBUTES, "p"),
    "fremovexattr": Call((199, 16), Change.ATTRIBUTES, "d"),
    "removexattrat": Call((466, 466), Change.ATTRIBUTES, "dp"),
    "bind": Call((49, 200), Change.SOCKET, "-p"),
}
# These could change a file unseen. Their users manage without them, as on an older kernel.
_REFUSED = {"io_uring_setup": (425, 425), "openat2": (437, 437), "open_by_handle_at": (304, 265)}


class _Processor(NamedTuple):
    column: int  # of the numbers above
    audit_code: int
    # Places among the registers that ptrace gives.
    number_register: int
    argument_registers: tuple[int, ...]


PROCESSOR = {
    "x86_64": _Processor(0, 0xC000003E, 15, (14, 13, 12, 7)),
    "aarch64": _Processor(1, 0xC00000B7, 8, (0, 1, 2, 3)),
}[platform.machine()]
BY_NUMBER = {number: call for call in _CALLS.values() if (number := call.numbers[PROCESSOR.column])}

# Instructions of the filter, the places of what it can load, and its answers.
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _ANSWER = 0x20, 0x15, 0x45, 0x06
_NUMBER, _AUDIT_CODE, _ARGUMENTS = 0, 4, 16
_ALLOW, _STOP, _REFUSE = 0x7FFF0000, 0x7FF00000, 0x50000 | errno.ENOSYS
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_MODE_FILTER = 22, 38, 2


def _instruction(code: int, value: int, skip_if_so: int = 0, skip_if_not: int = 0) -> list[bytes]:
    return [struct.pack("HBBI", code, skip_if_so, skip_if_not, value)]


def _when(test: int, value: int, block: list[bytes]) -> list[bytes]:
    return _instruction(test, value, skip_if_not=len(block)) + block


def _filter() -> list[bytes]:
    """Reading costs nothing, so a trial's data loader runs at its usual speed."""
    allow, stop, refuse = (_instruction(_ANSWER, each) for each in (_ALLOW, _STOP, _REFUSE))
    program = _instruction(_LOAD, _AUDIT_CODE)
    program += _instruction(_IF_EQUAL, PROCESSOR.audit_code, skip_if_so=1) + refuse
    program += _instruction(_LOAD, _NUMBER)
    for numbers in _REFUSED.values():
        program += _when(_IF_EQUAL, numbers[PROCESSOR.column], refuse)
    for number, call in BY_NUMBER.items():
        block = stop
        if "f" in call.arguments:
            flags = _instruction(_LOAD, _ARGUMENTS + 8 * call.arguments.index("f"))
            block = flags + _when(_IF_ANY_BIT, _WRITING, stop) + allow
        program += _when(_IF_EQUAL, number, block)
    return program + allow


def stop_at_changes() -> None:
    """From now on, in this process and its children. Its tracer is told of each."""
    program = _filter()
    code = ctypes.create_string_buffer(b"".join(program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    libc.set_process_option(_PR_SET_NO_NEW_PRIVS, 1)
    libc.set_process_option(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, header)
