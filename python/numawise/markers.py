"""Regions, through libnumawise-marker. Without `perfctr -m` the library is not even loaded."""

from __future__ import annotations

import ctypes
import functools
import os
import warnings
from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def _load_library() -> ctypes.PyDLL | None:
    if not os.environ.get("NUMAWISE_MARKER_FILE"):
        return None
    try:
        # PyDLL keeps the GIL, so that a region does not include the wait to get it back.
        library = ctypes.PyDLL(os.environ.get("NUMAWISE_MARKER_LIBRARY") or "libnumawise-marker.so.1")
    except OSError as error:
        warnings.warn(f"numawise measures no region: {error}", RuntimeWarning, stacklevel=2)
        return None
    library.numawise_marker_work.argtypes = [ctypes.c_char_p, ctypes.c_double, ctypes.c_double]
    return library


_library = _load_library()


def _encoded(name: str) -> bytes:
    return name.encode(errors="backslashreplace")


class Region:
    """A context manager and a decorator. This one measures nothing."""

    __slots__ = ()

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        pass

    def __call__(self, function: Function) -> Function:
        return function


class _MeasuredRegion(Region):
    __slots__ = ("library", "name")

    def __init__(self, library: ctypes.PyDLL, name: str) -> None:
        self.library = library
        self.name = _encoded(name)

    def __enter__(self) -> None:
        self.library.numawise_marker_start(self.name)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.library.numawise_marker_stop(self.name)

    def __call__(self, function: Function) -> Function:
        @functools.wraps(function)
        def measured(*arguments: Any, **options: Any) -> Any:
            with self:
                return function(*arguments, **options)

        return cast(Function, measured)


_UNMEASURED = Region()


def region(name: str) -> Region:
    """Use it as `with region("solve"):`, or as `@region("solve")` before a function."""
    # Checked either way, so that a mistake does not wait for the first measurement.
    if not isinstance(name, str):
        raise TypeError('a region needs a name, as in @numawise.region("solve")')
    return _UNMEASURED if _library is None else _MeasuredRegion(_library, name)


def work(name: str, flops: float = 0, size_bytes: float = 0) -> None:
    """Declares flops and bytes that this thread has done in the region. They add up."""
    if _library is not None:
        _library.numawise_marker_work(_encoded(name), flops, size_bytes)
