"""The numba decorators. Every compiled function is serial and releases the GIL."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from numba.core.caching import UserWideCacheLocator
from numba.core.compiler_lock import global_compiler_lock

from drm_core.utils.directories import get_user_directory
from drm_core.utils.fingerprint import compute_fingerprint


class FingerprintLocator(UserWideCacheLocator):
    """Caches compiled code by fingerprint: numba's own key misses edits to callees' files."""

    def __init__(self, function: Callable[..., Any], source_file: str) -> None:
        self._root = Path(os.environ.get("NUMBA_CACHE_DIR") or get_user_directory("numba"))
        self._fingerprint, self._py_file = compute_fingerprint(function.__module__), source_file

    def get_cache_path(self) -> str:
        return str(self._root / self._fingerprint)

    def get_source_stamp(self) -> str:
        return self._fingerprint

    def get_disambiguator(self) -> str:
        return "kernel"


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """An entry point from Python, cached on disk if the user's directory is writable."""
    locator = FingerprintLocator.from_function(function, __file__)
    previous_locators = numba.config.CACHE_LOCATOR_CLASSES
    numba.config.CACHE_LOCATOR_CLASSES = f"{__name__}.{FingerprintLocator.__name__}"
    try:
        dispatcher = numba.njit(function, cache=bool(locator), nogil=True, error_model="numpy")
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = previous_locators
    if locator:
        _serialise_compilation(dispatcher, Path(locator.get_cache_path(), function.__name__))
    return dispatcher


def _serialise_compilation(dispatcher: Any, lock_path: Path) -> None:
    """Let one process compile a kernel, while the others wait and then load it from the cache."""
    compile_signature = dispatcher.compile

    def compile_once(signature: Any) -> Any:
        with global_compiler_lock, FileLock(lock_path):  # in this order, threads cannot deadlock
            return compile_signature(signature)

    dispatcher.compile = compile_once


def _compile_internal[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    return numba.njit(
        function, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, **options
    )


def step[Function: Callable[..., Any]](function: Function) -> Function:
    """A part of a kernel that may allocate arrays."""
    return _compile_internal(function)


def inner[Function: Callable[..., Any]](function: Function) -> Function:
    """A part of a kernel that allocates nothing, so needs no reference counting."""
    return _compile_internal(function, _nrt=False)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """An `inner` function that is too small, or has too many arrays, to be worth a call."""
    return _compile_internal(function, _nrt=False, forceinline=True)


def vectorised[Function: Callable[..., Any]](function: Function) -> Function:
    """An `inner` function whose sums may be reordered for SIMD. Infinities stay safe."""
    return _compile_internal(function, _nrt=False, fastmath={"reassoc", "contract"})
