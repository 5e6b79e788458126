"""`features`: a row of prosody for each word."""

from pathlib import Path
from typing import Any

import polars as pl

from cesura.formats.tables import table_suffix, write_table
from cesura.prosody.layout import Layout
from cesura.prosody.measure import measurable, measure
from cesura.prosody.word_table import word_table
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.runtime.progress import log
from cesura.tasks.align import with_times
from cesura.tasks.corpora import Source, read, refuse_inputs


def features(
    source: Source, output: PathLike | None = None, *, layout: Layout | PathLike | None = None, **reading: Any
) -> pl.DataFrame:
    """The table of each word's timing and, with audio, its pitch and energy; also written to `output`.

    A `layout` appends its window features, as a model sees them. `reading` is passed to `read`.
    """
    if output is not None:
        table_suffix(output)
        refuse_inputs(source, [Path(output)], reading)
    layout = None if layout is None else Layout.load(layout)
    corpus = with_times(read(source, **reading))
    if not corpus.has_times:
        raise CesuraError("the corpus has no word times; give its recordings, or a timed transcript")
    table = word_table(corpus)
    if layout is not None:
        kept = measurable(layout, corpus, look_ahead=True)
        if left_out := len(layout) - len(kept):
            log.warning("Left out %d of the layout's windows, which need audio or a second speaker", left_out)
        windows = dict(zip(kept.names, measure(corpus, kept).T, strict=True))
        table = table.hstack(pl.DataFrame(windows, nan_to_null=True))
    if output is not None:
        write_table(table, output)
    return table
