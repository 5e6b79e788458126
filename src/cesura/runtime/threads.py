"""Threads: every parallel loop on this machine goes through `parallel_map`."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from cesura.runtime.errors import CesuraError
from cesura.runtime.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")
_limit: ContextVar[int | None] = ContextVar("jobs", default=None)


def job_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _limit.get() or cores or 1


@contextmanager
def jobs(count: int | None) -> Iterator[None]:
    """Bound Cesura's threads inside the block. None means all cores."""
    if count is not None and count < 1:
        raise CesuraError(f"jobs must be at least 1, not {count}")
    token = _limit.set(count)
    try:
        yield
    finally:
        _limit.reset(token)


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], label: str | None = None
) -> Iterator[Result]:
    """Yield `function(item)` in order, from threads, with few results waiting at a time.

    A label turns progress on. A `parallel_map` inside a worker runs on that worker's thread alone.
    """
    total = len(items) if isinstance(items, Sized) else None
    results = map(function, items) if job_count() == 1 or total == 1 else _threaded(function, items)
    return track(results, label, total) if label else results


def _threaded(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    workers = job_count()
    pool = ThreadPoolExecutor(workers, initializer=_limit.set, initargs=(1,))
    waiting: deque[Future[Result]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > 2 * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def spans(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into consecutive slices of at most `size`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
