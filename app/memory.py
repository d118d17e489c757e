"""How a process that holds long lists keeps its memory."""

import ctypes
import gc
import platform
from functools import cache

_M_ARENA_MAX = -8
_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


@cache
def freeze_loaded_objects() -> None:
    """Once, when the libraries are loaded."""
    gc.freeze()  # Or making a long list would walk all that they hold, several times over.
    if _glibc:  # It would give many threads a heap each, and keep them all after a burst.
        _glibc.mallopt(_M_ARENA_MAX, 1)


def release_free_memory() -> None:
    if _glibc:
        _glibc.malloc_trim(0)
