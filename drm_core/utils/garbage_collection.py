"""Tuning the garbage collector and the allocator in the processes that drm starts."""

import ctypes
import gc
import platform


def defer_garbage_collection() -> None:
    """Imports and numba create millions of long-lived objects, which collections only rescan."""
    gc.set_threshold(200_000)


def release_free_memory() -> None:
    """glibc keeps a fragmented heap's free pages, which are over 1 GB after a large task."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
