"""Timed words as texts to score: by recording, or shared out among the segments of an STM file."""

from pathlib import Path

import numpy as np
import polars as pl

from cesura.corpus.table import Corpus
from cesura.formats.alternatives.keyed_text import Form, Texts, nist_words
from cesura.formats.parsing.line_tables import refuse_lines, seconds, split_fields
from cesura.formats.transcripts.ctm import channel_of, uncommented_lines
from cesura.hypotheses.words import spoken_words
from cesura.runtime.errors import CesuraError
from cesura.runtime.progress import log

_CHOICE_MARKS = {"<ALT_BEGIN>": "{", "<ALT>": "/", "<ALT_END>": "}"}
_VOICE = ("conversation", "channel")


def read_ctm_words(path: Path, encoding: str | None) -> pl.DataFrame:
    """Unlike a corpus, it keeps alternatives. All the words of one have the time of the last."""
    lines = uncommented_lines([path], encoding)
    lines = split_fields(lines, "conversation", "label", "start", "duration", "text", "rest")
    lines = lines.with_columns(middle=seconds("start") + seconds("duration") / 2)
    text, middle = pl.col("text"), pl.col("middle")
    marked = text.is_in(list(_CHOICE_MARKS))
    faulty = text.is_null() | ~(middle.is_finite().fill_null(False) | marked)
    refuse_lines(lines, faulty, "a recording, a channel, a start, a duration and a word")
    lines = lines.with_columns(onset=seconds("start"))
    if lines.select(marked.any()).item():
        opened = (text == "<ALT_BEGIN>").cum_sum()
        closed = (text == "<ALT_END>").cum_sum().shift(fill_value=0)
        lines = lines.with_columns(choice=pl.when(opened > closed).then(opened))
        inside = pl.col("choice").is_not_null()
        lines = lines.with_columns(
            text.replace(_CHOICE_MARKS),
            middle=pl.when(inside).then(middle.max().over("choice")).otherwise(middle).fill_null(0),
            onset=pl.when(inside).then(pl.col("onset").min().over("choice")).otherwise("onset"),
        )
    return _with_channel(lines).sort("onset", maintain_order=True).select(*_VOICE, "middle", "text")


def corpus_words(corpus: Corpus) -> pl.DataFrame:
    return _in_time_order(corpus.words)


def list_words(utterances: pl.DataFrame, best: pl.DataFrame) -> pl.DataFrame:
    """The words of one hypothesis for each utterance; or its whole text, unless all have times."""
    rows = utterances.select(*_VOICE).hstack(best.select("text", start="starts", end="ends"))
    if rows["start"].has_nulls():
        return _in_time_order(rows.with_columns(start=pl.lit(None, pl.Float64), end=pl.lit(None, pl.Float64)))
    rows = rows.with_columns(pl.col("text").str.extract_all(r"\S+")).filter(pl.col("text").list.len() > 0)
    return _in_time_order(rows.explode("text", "start", "end"))


def segment_words(segments: pl.DataFrame) -> pl.DataFrame:
    return _in_time_order(_with_channel(segments.filter(~pl.col("ignored"))))


def _in_time_order(rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows if rows["start"].has_nulls() else rows.sort("start", maintain_order=True)
    channel, middle = pl.col("channel").cast(pl.String).fill_null("0"), (pl.col("start") + pl.col("end")) / 2
    return rows.select("conversation", channel, middle.alias("middle"), "text")


def _with_channel(rows: pl.DataFrame) -> pl.DataFrame:
    """So that `A`, `a` and `1` agree."""
    sides = rows.select("conversation", "label").unique()
    sides = sides.with_columns(
        channel=channel_of().cast(pl.String).fill_null(pl.col("label").str.to_lowercase())
    )
    return rows.join(sides, on=["conversation", "label"], maintain_order="left")


def by_recording(words: pl.DataFrame, form: Form) -> Texts:
    texts = words.group_by("conversation").agg(pl.col("text").str.join(" ")).sort("conversation")
    return Texts(nist_words(texts["text"].to_list(), form), texts["conversation"].to_list())


def by_channel(sides: list[pl.DataFrame], form: Form) -> list[Texts]:
    """Where both sides tell channels apart, so that overlapping speech is not shuffled; else by recording."""
    if all(side.n_unique(_VOICE) > side["conversation"].n_unique() for side in sides):
        sides = [side.with_columns(conversation=pl.format("{}-{}", *_VOICE)) for side in sides]
    return [by_recording(side, form) for side in sides]


def corpus_texts(corpus: Corpus, form: Form) -> Texts:
    """By utterance if they all have names of their own, as in Kaldi's folders and LibriSpeech."""
    utterances = corpus.utterances
    if utterances["name"].has_nulls() or utterances["name"].n_unique() < utterances.height:
        return by_recording(corpus_words(corpus), form)
    texts = corpus.tokens.group_by("utterance").agg(pl.col("text").str.join(" "))
    rows = utterances.with_row_index("row").join(
        texts, left_on="row", right_on="utterance", how="left", maintain_order="left"
    )
    return Texts(
        spoken_words(rows["text"], form),
        *(rows[key].to_list() for key in ("name", "speaker", "conversation")),
    )


def segment_texts(segments: pl.DataFrame, form: Form) -> Texts:
    scored = segments.filter(~pl.col("ignored"))
    names = scored.select(pl.format("{} {} {}-{}", "conversation", "label", "start", "end")).to_series()
    columns = (names, scored["speaker"], scored["conversation"])
    return Texts(nist_words(scored["text"].to_list(), form), *(column.to_list() for column in columns))


def by_segment(words: pl.DataFrame, segments: pl.DataFrame, form: Form, source: object) -> Texts:
    """As in sclite, a word goes to the first segment that ends after its middle, or else to the last."""
    if words["middle"].has_nulls():
        raise CesuraError(f"{source}: an STM reference needs a hypothesis with word times; give a CTM")
    lowered = pl.col("conversation").str.to_lowercase()
    voices = (
        _with_channel(segments).with_columns(lowered).with_row_index("row").sort("start", maintain_order=True)
    )
    words = words.with_columns(lowered)
    parts = voices.select(*_VOICE, "row", "end").partition_by(*_VOICE, as_dict=True)
    texts, strays = [""] * segments.height, []
    for voice, heard in words.partition_by(*_VOICE, as_dict=True).items():
        if (part := parts.pop(voice, None)) is None:
            strays.append(voice)
            continue
        ends = np.maximum.accumulate(part["end"].to_numpy().astype(np.float32))  # sclite's precision
        places = np.searchsorted(ends[:-1], np.maximum.accumulate(heard["middle"].to_numpy()), "right")
        tokens, bounds = heard["text"].to_list(), np.searchsorted(places, np.arange(part.height + 1)).tolist()
        for row, first, last in zip(part["row"].to_list(), bounds, bounds[1:], strict=False):
            texts[row] = " ".join(tokens[first:last])
    if strays and (not any(texts) or {name for name, _ in strays} & set(voices["conversation"])):
        name, channel = strays[0]
        raise CesuraError(
            f"{source}: the reference has no channel {channel} (from 0) of {name}; name them alike"
        )
    for left, fate in (strays, "have no reference, and are not scored"), (list(parts), "have no words"):
        if left:
            log.warning("%s: %d channels, such as one of %s, %s", source, len(left), left[0][0], fate)
    return Texts(nist_words(pl.Series(texts).filter(~segments["ignored"]).to_list(), form))
