"""Memory upkeep for a process that holds long lists."""

import ctypes
import gc
import platform
from functools import cache

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


@cache
def freeze_loaded_objects() -> None:
    """Exempt all that exists now from garbage collection. Only the first call does anything.

    Call it when the libraries are loaded. Or making a long list would walk all that they hold, several times over.
    """
    gc.freeze()


def release_free_memory() -> None:
    """Return the heap's free memory to the system. Without glibc, do nothing."""
    if _glibc:
        _glibc.malloc_trim(0)
