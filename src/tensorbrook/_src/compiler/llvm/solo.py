"""Marking a thread whose native calls do not use the pool. The pool's code reads the mark."""

import ctypes

_allocate_key = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_tss_alloc", ctypes.pythonapi))
# The address of a key to thread-local storage.
KEY: int = _allocate_key()
ctypes.pythonapi.PyThread_tss_create(ctypes.c_void_p(KEY))


def work_alone() -> None:
    """From now on, the calling thread does all of its tasks itself."""
    ctypes.pythonapi.PyThread_tss_set(ctypes.c_void_p(KEY), ctypes.c_void_p(1))
