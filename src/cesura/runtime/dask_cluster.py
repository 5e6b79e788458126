"""Both ends of work on a Dask cluster. Payloads travel as bytes, as Dask would read tuples as tasks."""

import logging
import pickle
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import lru_cache
from importlib.metadata import version
from typing import Any

import cloudpickle
import dask.config
from distributed import Client, Future, KilledWorker
from distributed.comm import CommClosedError

from cesura.runtime.errors import CesuraError
from cesura.runtime.progress import log
from cesura.runtime.threads import Item, Result, jobs

_PATIENCE_SECONDS = 10
_JOBS_WAITING_A_THREAD = 4
_QUIET = {"distributed.admin.large-graph-warning-threshold": "100GB"}
_opening = threading.Lock()


@contextmanager
def connected(address: str) -> Iterator["Cluster"]:
    with dask.config.set(_QUIET):
        try:
            client = Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False, name="cesura")
        except (OSError, ValueError) as error:
            raise CesuraError(
                "no Dask scheduler answers here; give the address that it printed", address
            ) from error
        try:
            yield Cluster(client, address)
        finally:
            client.close()


class Cluster:
    def __init__(self, client: Client, address: str):
        self._client, self._address = client, address

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """In order, with few results waiting at a time. Workers that join later are put to work too."""
        # A task's result, unlike scattered data, is made again when its worker dies.
        shared = self._client.submit(bytes, cloudpickle.dumps(function), pure=False)
        waiting: deque[Future] = deque()
        room = 0
        try:
            for item in items:
                waiting.append(
                    self._client.submit(_run, _version(), shared, cloudpickle.dumps(item), pure=False)
                )
                if len(waiting) > room:
                    room = _JOBS_WAITING_A_THREAD * max(self._threads(), 1)
                while len(waiting) > room:
                    yield self._result(waiting.popleft())
            while waiting:
                yield self._result(waiting.popleft())
        except KilledWorker as error:
            raise CesuraError(
                "one job killed each worker that tried it; give them more memory", self._address
            ) from error
        except (CancelledError, ConnectionError, CommClosedError) as error:
            raise CesuraError("the scheduler stopped answering; start it again", self._address) from error

    def _threads(self) -> int:
        return sum(self._client.nthreads().values())

    def _result(self, future: Future) -> Any:
        while True:
            try:
                payload, warnings = future.result(timeout=_PATIENCE_SECONDS)
                break
            except TimeoutError:
                if not self._threads():
                    log.warning("The cluster has no workers; waiting for `dask worker %s`", self._address)
        for warning in warnings:
            log.warning("%s", warning)
        return pickle.loads(payload)


class _Warnings(logging.Handler):
    """Collects what this thread warns of, for the user who is not at the worker's terminal."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []
        self._thread = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.messages.append(record.getMessage())


@lru_cache(maxsize=1)
def _opened(function: bytes) -> Callable[[Any], Any]:
    """A worker's threads share one copy of the function's models."""
    return pickle.loads(function)


def _run(client_version: str, function: bytes, item: bytes) -> tuple[bytes, list[str]]:
    if (own := _version()) != client_version:
        raise CesuraError(f"a worker has Cesura {own} and this machine {client_version}; install one on all")
    warnings = _Warnings()
    log.addHandler(warnings)
    try:
        with jobs(1):
            with _opening:
                opened = _opened(function)
            return cloudpickle.dumps(opened(pickle.loads(item))), warnings.messages
    finally:
        log.removeHandler(warnings)


@lru_cache
def _version() -> str:
    return version("cesura")
