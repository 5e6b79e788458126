"""The decorators for compiled loops: cached on disk, and free of the GIL so that threads can share them."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from cesura.runtime.progress import log

Function = TypeVar("Function", bound=Callable[..., object])


class _QuickCache(FunctionCache):
    """Loads a compiled kernel without importing Numba's compiler, which takes 0.35 s and is not needed."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            compiled = self._load_overload(sig, target_context)
        if compiled is None:
            _announce(self._py_func.__module__.removeprefix("cesura.").rpartition(".")[0])
        return compiled

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # A full disk only costs the next run time.
            super().save_overload(sig, data)


@cache
def _announce(package: str) -> None:
    log.info("Compiling the loops of %s, for this first run only", package)


@cache
def _warn_uncached() -> None:
    log.warning("Compiling, as on every run: to keep the result, set NUMBA_CACHE_DIR to a writable folder")


def _compiled(function: Function, **options: Any) -> Function:
    dispatcher = njit(nogil=True, error_model="numpy", **options)(function)
    try:
        dispatcher._cache = _QuickCache(function)
    except RuntimeError:
        _warn_uncached()
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    return _compiled(function)


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered into SIMD lanes. NaN and infinity keep their meaning."""
    return _compiled(function, fastmath={"reassoc", "contract", "arcp", "nsz"})
