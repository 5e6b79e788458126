"""Reading many files into one table of rows, in which no two files share a conversation by accident."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from cesura.corpus.build import as_rows
from cesura.formats.assembly.clips import lay_clips
from cesura.formats.assembly.recordings import Recordings
from cesura.formats.parsing.file_names import names_from_paths
from cesura.formats.transcripts.registry import module_of
from cesura.formats.transcripts.transcript import Transcript, voices_of
from cesura.runtime.errors import CesuraError


def gather(formats: dict[Path, str], recordings: Recordings, encoding: str | None) -> Transcript:
    """The files' rows, with all the columns of `ROWS`."""
    parts = []
    for kind in dict.fromkeys(formats.values()):
        part = module_of(kind).read([path for path in formats if formats[path] == kind], encoding)
        part = replace(part, tokens=as_rows(part.tokens))
        parts.append(lay_clips(part, recordings) if part.in_clips else part)
    whole = Transcript.concat(parts)
    voices = voices_of(whole.tokens)
    unnamed = voices.filter(pl.col("conversation").is_null())["file"].unique(maintain_order=True)
    if len(unnamed):
        by_file = pl.col("file").replace_strict(names_from_paths(unnamed.to_list()), default=None)
        name = pl.col("conversation").fill_null(by_file)
        phones = whole.phones.with_columns(name) if "file" in whole.phones.columns else whole.phones
        whole = replace(
            whole,
            tokens=whole.tokens.with_columns(name),
            phones=phones,
            listed=whole.listed.with_columns(name),
        )
        voices = voices.with_columns(name, alone=pl.col("conversation").is_null())
    _refuse_collisions(voices)
    return whole


def _refuse_collisions(voices: pl.DataFrame) -> None:
    """Files may share a conversation only by naming it and holding different speakers."""
    shared = voices.filter(pl.col("file").n_unique().over("conversation") > 1)
    unclear = pl.col("speaker").is_null() | (pl.col("file").n_unique().over("conversation", "speaker") > 1)
    clashes = shared.filter(unclear | pl.col("alone") if "alone" in shared.columns else unclear)
    if not clashes.is_empty():
        file, name = clashes.select("file", "conversation").row(0)
        rivals = [
            table.filter(pl.col("file") != file, conversation=name)["file"] for table in (clashes, shared)
        ]
        message = f"holds the conversation {name!r}, and so does {pl.concat(rivals)[0]}"
        raise CesuraError(f"{message}; rename one, or leave it out", file)
