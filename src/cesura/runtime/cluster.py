"""Per-recording work, on this machine's threads or on a Dask cluster."""

from cesura.runtime.threads import parallel_map

cluster_map = parallel_map
