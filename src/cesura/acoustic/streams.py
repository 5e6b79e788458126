"""Which tokens to look for in which channel of which file, and roughly when."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from cesura.acoustic.graph import NEVER
from cesura.audio.tracks import FRAMES_PER_SECOND
from cesura.corpus.build import build_corpus, corpus_rows
from cesura.corpus.spelling import spell
from cesura.corpus.table import WORD_KINDS, Corpus
from cesura.runtime.arrays import Floats, Ints, Seconds

SLACK_SECONDS = 0.5  # how far from its given time a word may lie at no cost
_OVERLAP_SECONDS = 0.3  # recognisers' turns overlap this much without anyone talking over another


@dataclass(frozen=True)
class Stream:
    """Tokens that follow one another in one channel."""

    path: str
    channel: int | None
    offset: Seconds
    duration: Seconds
    rows: Ints  # of the corpus's tokens
    words: list[str]
    spans: Floats  # two rows: the frames within which each token is said to lie, or NaN

    @property
    def timed(self) -> bool:
        return not np.isnan(self.spans).all()

    @property
    def windows(self) -> Ints:
        slack = SLACK_SECONDS * FRAMES_PER_SECOND
        widened = self.spans + np.array([[-slack], [slack]])
        return np.where(np.isnan(self.spans), [[-NEVER], [NEVER]], widened).astype(np.int32)


def respelled(corpus: Corpus) -> Corpus:
    """Plain text is read as it stands. Here `Well,` becomes the word `well`, and `[noise]` a noise."""
    word = pl.col("word")
    untouched = (word == pl.col("text")) & pl.col("kind").is_in(WORD_KINDS) & pl.col("start").is_null()
    types = corpus.tokens.filter(untouched)["word"].unique()
    odd = [text for text in types if spell(text) not in ((text, "word"), (text, "fragment"))]
    if not odd:
        return corpus
    rows = corpus_rows(corpus).with_columns(
        pl.when(~(untouched & word.is_in(odd))).then(pl.col("word", "kind"))
    )
    built = build_corpus(rows, audio=corpus.audio, phones=corpus.phones, language=corpus.language)
    return replace(built, repairs=corpus.repairs)


def streams_by_file(corpus: Corpus, wanted: pl.Expr) -> dict[str, list[Stream]]:
    """The streams of the `wanted` tokens that have a recording."""
    files = file_of_each_utterance(corpus)
    estimated = pl.col("timing") == "estimated"
    tokens = (
        corpus.tokens.with_row_index("row")
        .filter(wanted)
        .join(files, on="utterance", maintain_order="left")
        .with_columns(
            earliest=pl.when(estimated).then(pl.min_horizontal("opens", "start")).otherwise("start"),
            latest=pl.when(estimated).then(pl.max_horizontal("closes", "end")).otherwise("end"),
        )
        .with_columns((pl.col("earliest", "latest") - pl.col("offset")) * FRAMES_PER_SECOND)
    )
    groups = tokens.group_by(
        "conversation", "path", "side", "offset", "duration", "lane", maintain_order=True
    ).agg("row", "word", "earliest", "latest")
    streams: dict[str, list[Stream]] = {}
    for _, path, channel, offset, duration, _, rows, words, *spans in groups.iter_rows():
        stream = Stream(path, channel, offset, duration, np.array(rows), words, np.array(spans, np.float64))
        streams.setdefault(path, []).append(stream)
    return streams


def file_of_each_utterance(corpus: Corpus) -> pl.DataFrame:
    """A speaker's only file, or the clip named like the utterance, or the one playing when it starts."""
    voice = ["conversation", "speaker"]
    utterances = corpus.utterances.with_row_index("utterance").rename({"start": "opens", "end": "closes"})
    stems = pl.Series([Path(path).stem.lower() for path in corpus.audio["path"]], dtype=pl.String)
    audio = corpus.audio.rename({"channel": "side"}).with_columns(stem=stems)
    named = utterances.with_columns(stem=pl.col("name").str.to_lowercase())
    by_name = named.join(audio, on=[*voice, "stem"], nulls_equal=True).drop("stem")
    speaker = pl.col("speaker").fill_null("")
    rest = utterances.join(by_name, on="utterance", how="anti").with_columns(who=speaker)
    by_time = (
        rest.with_columns(at=pl.col("opens").fill_null(0.0) + 1e-6)
        .sort("at")
        .join_asof(
            audio.with_columns(who=speaker).drop("speaker").sort("offset"),
            left_on="at",
            right_on="offset",
            by=["conversation", "who"],
            check_sortedness=False,
        )
        .drop_nulls("path")
    )
    files = pl.concat([by_name, by_time.select(by_name.columns)])
    files = files.unique("utterance", keep="first").sort("utterance")
    return files.select(
        "utterance", "opens", "closes", "path", "side", "offset", "duration", lane=_lanes(files)
    )


def _lanes(files: pl.DataFrame) -> pl.Series:
    """Speakers who talk over each other into one microphone are aligned apart."""
    busy: dict[tuple[str, int | None], list[tuple[float, str | None]]] = {}
    chosen = []
    utterances = files.select("path", "side", "speaker", "opens", "closes")
    for path, side, speaker, opens, closes in utterances.iter_rows():
        lanes, lane = busy.setdefault((path, side), []), 0
        if opens is not None:
            allowed = min(_OVERLAP_SECONDS, (closes - opens) / 2)
            free = (n for n, (end, who) in enumerate(lanes) if end <= opens + allowed or who == speaker)
            lane = next(free, len(lanes))
            lanes[lane : lane + 1] = [(closes, speaker)]
        chosen.append(lane)
    return pl.Series(chosen, dtype=pl.Int32)
