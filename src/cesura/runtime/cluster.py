"""The executor for per-recording work: this machine's threads, or a Dask cluster inside `scheduler`."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from typing import TYPE_CHECKING

from cesura.runtime.errors import CesuraError
from cesura.runtime.progress import track
from cesura.runtime.threads import Item, Result, parallel_map

if TYPE_CHECKING:
    from cesura.runtime.dask_cluster import Cluster

_cluster: ContextVar["Cluster | None"] = ContextVar("cluster", default=None)


@contextmanager
def scheduler(address: str | None) -> Iterator[None]:
    """Send per-recording work inside the block to the Dask scheduler at `address`. None keeps it here."""
    if address is None:
        yield
        return
    if not find_spec("distributed"):
        raise CesuraError("a scheduler needs Dask; install Cesura with its extra: pip install '.[cluster]'")
    from cesura.runtime.dask_cluster import connected

    with connected(address) as cluster:
        token = _cluster.set(cluster)
        try:
            yield
        finally:
            _cluster.reset(token)


def cluster_map(
    function: Callable[[Item], Result], items: Iterable[Item], label: str | None = None
) -> Iterator[Result]:
    """As `parallel_map`, but the work may run elsewhere, and more than once if a worker dies.

    So the function, the items and the results must pickle, and the function must write nothing.
    """
    cluster = _cluster.get()
    if cluster is None:
        return parallel_map(function, items, label)
    results = cluster.map(function, items)
    return track(results, label, len(items) if isinstance(items, Sized) else None) if label else results
