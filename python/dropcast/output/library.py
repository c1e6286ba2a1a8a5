"""Opens libdropcast_output.so, which has the code that a job uses for its own report.

It needs no torch, and switches nothing on. Its functions are in dispatcher/report/output.
"""

import ctypes
import functools

from _dropcast_autoload import library

TextTaker = ctypes.CFUNCTYPE(None, ctypes.c_char_p)


@functools.cache
def load() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(library.path("libdropcast_output.so")))
    loaded.dropcast_write_file.argtypes = (ctypes.c_char_p, ctypes.c_char_p, ctypes.c_size_t)
    loaded.dropcast_lay_out.restype = ctypes.c_bool
    loaded.dropcast_is_stream.restype = ctypes.c_bool
    loaded.dropcast_may_put_report_at.restype = ctypes.c_bool
    return loaded
