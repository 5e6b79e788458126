"""Events that are written among a transcript's words, as tags or markup, to labels on those words."""

from collections.abc import Collection

import polars as pl

from cesura.corpus.build import build_corpus, corpus_rows
from cesura.corpus.events import DELETION, FILLED_PAUSE, NONE, REPAIR, REPETITION, SENTENCE, is_punctuated
from cesura.corpus.spelling import spell
from cesura.corpus.table import WORD_KINDS, Corpus
from cesura.formats.transcripts import markup
from cesura.runtime.progress import log

_SPELLINGS = {
    NONE: "0 o no - no_event",
    SENTENCE: "sent su sb seg boundary sentence_end sentence_boundary eos",
    FILLED_PAUSE: "fp filler",
    REPETITION: "rep repeat",
    DELETION: "del restart",
    REPAIR: "rpr sub ins revision",
}
_NAMES = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_TAG = r"^<([\pL][\w-]*)/?>$"
_NOISES = r"noise|music|cough|applause|click|static|throat|sniff|sneez|beep|ring|foreign|other"
_VOICE = ("conversation", "speaker")
_text, _event = pl.col("text"), pl.col("event")


def respelled(corpus: Corpus) -> Corpus:
    """Plain text is read as it stands; this parts its words from their case and punctuation."""
    return _rebuilt(corpus, corpus_rows(corpus)) if _has_raw_words(corpus) else corpus


def with_labels(corpus: Corpus, tags: Collection[str] | None = None) -> Corpus:
    """Take tags such as `<repair>`, and markup, out of the words, and put them in `event` and `disfluent`.

    `tags` names the tags that are events. By default all are, but for noises such as `<cough>`.
    """
    types = corpus.tokens["text"].unique()
    tagged = _events_of(types.filter(types.str.contains(_TAG)), tags)
    if not (tagged or corpus.tokens["event"].count() or types.str.contains(r"^\{[A-Z]|\+").any()):
        return respelled(corpus)
    rows = corpus_rows(corpus).with_columns(marked=markup.is_marked_up(), event=_name(_event))
    if rows["marked"].any():
        parsed, faults = markup.parse(rows.filter("marked"))
        order = pl.col("conversation").cast(pl.Enum(rows["conversation"].unique(maintain_order=True)))
        rows = pl.concat([rows.filter(~pl.col("marked")), parsed], how="diagonal").sort(
            order, maintain_order=True
        )
        for fault in faults:
            log.warning("%s", fault)
    rows = _take_tags(rows, tagged) if tagged else rows
    # Whoever writes down some events, and never "none", means none by an empty cell.
    by_omission = (_event.count() > 0).over("conversation") & ~(_event == NONE).any().over("conversation")
    return _rebuilt(
        corpus, rows.with_columns(event=pl.when(by_omission).then(_event.fill_null(NONE)).otherwise(_event))
    )


def with_lines_as_sentences(corpus: Corpus, *, unlabelled_too: bool) -> Corpus:
    """In untimed text with no other sign of sentences, such as a sentence a line or `<s>` between them."""
    is_word = pl.col("kind").is_in(WORD_KINDS)
    wanted = (
        ((_event.count() > 0) | unlabelled_too)
        & ~(_event == SENTENCE).any()
        & pl.col("start").is_null().all()
    ).over("conversation") & ~is_punctuated()
    closes = is_word & (is_word.cum_sum(reverse=True).over("utterance") == 1)
    event = (
        pl.when(wanted & closes)
        .then(pl.lit(SENTENCE))
        .when(wanted)
        .then(_event.fill_null(NONE))
        .otherwise(_event)
    )
    tokens = corpus.tokens.with_columns(event=event)
    return Corpus(tokens, corpus.utterances, corpus.phones, corpus.audio, corpus.language)


def _name(written: pl.Expr) -> pl.Expr:
    return (
        written.str.to_lowercase().str.strip_chars("<>/ ").str.replace_all(r"\b[\s-]+\b", "_").replace(_NAMES)
    )


def _events_of(written: pl.Series, wanted: Collection[str] | None) -> dict[str, str]:
    table = pl.DataFrame({"text": written}).with_columns(event=_name(_text))
    if wanted is not None:
        names = pl.DataFrame({"text": list(wanted)}, {"text": pl.String}).select(_name(_text)).to_series()
        return dict(table.filter(_event.is_in([*names, SENTENCE])).rows())
    rows = table.filter(~_event.str.contains(f"^(.*_)?({_NOISES})")).rows()
    return {tag: name for tag, name in rows if spell(tag)[1] == "noise"}


def _take_tags(rows: pl.DataFrame, events: dict[str, str]) -> pl.DataFrame:
    """A tag labels the gap after its speaker's last word. Of several in one gap, a sentence end counts."""
    tag, host = pl.col("tag"), pl.col("host")
    is_word = tag.is_null() & _text.str.contains(r"\w") & ~_text.str.contains(r"^[<\[].*[>\]]$")
    rows = rows.with_columns(tag=_text.replace_strict(events, default=None, return_dtype=pl.String))
    rows = rows.with_row_index("row").with_columns(
        host=pl.when(is_word).then("row").forward_fill().over(_VOICE)
    )
    taken = (
        rows.drop_nulls("tag")
        .group_by(host)
        .agg(taken=tag.sort_by(tag != SENTENCE, maintain_order=True).first())
    )
    rows = rows.filter(tag.is_null()).join(
        taken, left_on="row", right_on="host", how="left", maintain_order="left"
    )
    return rows.with_columns(event=pl.coalesce("taken", "event")).drop("row", "host")


def _has_raw_words(corpus: Corpus) -> bool:
    raw = corpus.words.filter(pl.col("word") == _text)["word"].unique()
    raw = raw.filter(~raw.str.contains(r"^\p{Ll}+$"))
    return any(spell(word) not in ((word, "word"), (word, "fragment")) for word in raw)


def _rebuilt(corpus: Corpus, rows: pl.DataFrame) -> Corpus:
    settled = ~((pl.col("word") == _text) & pl.col("kind").is_in(WORD_KINDS))
    rows = rows.with_columns(pl.when(settled).then(name).alias(name) for name in ("word", "kind"))
    return build_corpus(rows, audio=corpus.audio, phones=corpus.phones, language=corpus.language)
