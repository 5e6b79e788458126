"""The demo's page: a call to play, with its tracks and each word's probability."""

from typing import Any

import polars as pl

from cesura.audio.tracks import FRAMES_PER_SECOND, Tracks
from cesura.reports.lanes import GEOMETRY, lane
from cesura.reports.page import data_url, write_page
from cesura.runtime.files import PathLike

_FULL_TINT_RATIO = 4


def write_demo(
    path: PathLike,
    mp3: bytes,
    tracks: dict[str, Tracks],
    words: pl.DataFrame,
    annotated: pl.DataFrame,
    summary: dict[str, Any],
) -> None:
    """`words` has speaker, utterance, start, end, text, known, and for `heard` and `unheard` prosody the
    word's probability and the model's best guesses (`heard_guesses`, `unheard_guesses`). `annotated` is
    the table of `annotate`."""
    ratio = pl.col("heard") / pl.col("unheard")
    pause = pl.col("start") - pl.col("end").shift().over("speaker")
    words = words.with_row_index().with_columns(
        ratio=ratio, tint=ratio.log(_FULL_TINT_RATIO).clip(-1, 1), pause=pause.round(2)
    )
    rows = words.to_dicts()
    turns = annotated.sort("sentence", maintain_order=True).with_columns(turn=pl.col("speaker").rle_id())
    write_page(
        "demo.html",
        path,
        audio=data_url(mp3, "audio/mpeg"),
        lanes=[lane(name, each, each.energy.max()) for name, each in tracks.items()],
        seconds=max(len(each.f0) for each in tracks.values()) / FRAMES_PER_SECOND,
        words=rows,
        utterances=[part.to_dicts() for part in words.partition_by("utterance")],
        turns=[part.to_dicts() for part in turns.partition_by("turn")],
        **GEOMETRY,
        **summary,
    )
