"""An annotated transcript for people: as passages, as text, and as a TextGrid."""

from pathlib import Path

import polars as pl

from cesura.corpus.events import NONE
from cesura.corpus.table import WORD_KINDS, Corpus
from cesura.formats.parsing.text_lines import save_text
from cesura.formats.transcripts import textgrid_writer

_LONG_PAUSE_SECONDS = 3.0
_LONGEST_PARAGRAPH = 100  # words, after which the next sentence opens another
_VOICE = ("conversation", "speaker")
_start, _end, _text, _passage = pl.col("start"), pl.col("end"), pl.col("text"), pl.col("passage")


def shown_tokens(corpus: Corpus, words: pl.DataFrame, clean: bool) -> pl.DataFrame:
    """The tokens of one view, in reading order, numbered by `passage`.

    A passage is a sentence, cut where its speaker falls silent for long. The verbatim view has the noises.
    """
    silence = (_start - _end.shift().over(_VOICE)).fill_null(0) > _LONG_PAUSE_SECONDS
    interrupted = _start.is_null() & (pl.col("row").diff().over(_VOICE) > 1)
    opens = (pl.col("sentence").diff().over(_VOICE) != 0).fill_null(True) | silence | interrupted
    is_word = corpus.tokens["kind"].is_in(WORD_KINDS)
    words = words.with_row_index("row").with_columns(opens=opens).with_columns(row=is_word.arg_true())
    words = words.select(
        "row",
        shown="clean" if clean else "verbatim",
        passage=pl.when("opens").then("row").forward_fill().over(_VOICE),
    )
    tokens = corpus.tokens.with_row_index("row").join(words, on="row", how="left", maintain_order="left")
    tokens = tokens.with_columns(
        passage=_passage.forward_fill().backward_fill().fill_null(pl.col("row").first()).over("utterance"),
        text=pl.col("shown") if clean else pl.coalesce("shown", "text"),
        talk=pl.col("conversation").rle_id(),
    ).drop_nulls("text")
    began = _start.forward_fill().over("talk").first().over("passage")
    tokens = tokens.with_columns(began=began).sort("talk", "began", "passage", "row")
    return tokens.select(*_VOICE, "start", "end", "text", "row", _passage.rle_id())


def passages(tokens: pl.DataFrame) -> pl.DataFrame:
    return (
        tokens.group_by("passage", maintain_order=True)
        .agg(pl.col(_VOICE).first(), _start.min(), _end.max(), _text.str.join(" "))
        .drop("passage")
    )


def with_paragraphs(tokens: pl.DataFrame) -> pl.DataFrame:
    """Shown tokens with their `paragraph`: a turn, or the `part` of a long one, counted from 0."""
    tokens = tokens.with_columns(turn=pl.struct(_VOICE).rle_id())
    tokens = tokens.with_columns(part=pl.int_range(pl.len()).over("turn") // _LONGEST_PARAGRAPH)
    tokens = tokens.with_columns(pl.col("part").first().over(_passage))
    return tokens.with_columns(paragraph=pl.struct("turn", "part").rle_id())


def as_text(tokens: pl.DataFrame) -> str:
    """Several conversations get a heading each."""
    paragraphs = with_paragraphs(tokens).group_by("paragraph", maintain_order=True)
    table = paragraphs.agg(pl.col(*_VOICE, "part").first(), _text.str.join(" "))
    name = pl.col("conversation")
    heading = pl.when(name.is_first_distinct() & (name.n_unique() > 1)).then("# " + name + "\n\n")
    speaker = pl.when(pl.col("part") == 0).then(pl.col("speaker") + ": ")
    return "\n\n".join(table.select(pl.concat_str(heading, speaker, _text, ignore_nulls=True)).to_series())


def write_text(corpus: Corpus, words: pl.DataFrame, clean: bool, path: Path) -> None:
    save_text(as_text(shown_tokens(corpus, words, clean)) + "\n", path)


def write_textgrid(corpus: Corpus, words: pl.DataFrame, clean: bool, path: Path) -> None:
    """The corpus's own tiers, and for each speaker the sentences, the disfluent words, and the events."""
    label = (
        pl.when(pl.col("disfluent") == 1)
        .then(pl.lit("reparandum"))
        .when(pl.col("filler") == 1)
        .then(pl.lit("filler"))
    )
    layers = {
        "sentences": passages(shown_tokens(corpus, words, clean)),
        "disfluencies": words.with_columns(text=label).drop_nulls("text"),
        "events": words.filter(pl.col("event") != NONE).with_columns(text="event"),
    }
    textgrid_writer.write(corpus, path, layers)
