"""The index that is being served, with its latest recordings kept ready."""

import threading
from contextlib import suppress
from functools import lru_cache

from cesura.retrieval.index import Index
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.server.recording import Recording
from cesura.tasks.search import search

_KEPT_RECORDINGS = 6


class Archive:
    def __init__(self, path: PathLike):
        self._path, self._lock = path, threading.Lock()
        self._open()

    @property
    def index(self) -> Index:
        """As it is now, since `cesura index` may add recordings while the browser is open."""
        with self._lock:
            if self._index.is_stale:
                self._open()
            return self._index

    def recording(self, name: str) -> Recording | None:
        return self._recording(name) if name in self.index.recordings["name"] else None

    def warm_up(self) -> None:
        """Load what searches need, while the reader is still typing."""
        with suppress(CesuraError):
            for query in ("people thinking", '"people think"'):
                search(self.index, query)

    def _open(self) -> None:
        self._index = index = Index(self._path)
        self._recording = lru_cache(_KEPT_RECORDINGS)(lambda name: Recording(index.corpus(name)))
