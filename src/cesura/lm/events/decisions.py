"""From posteriors to decisions, and to each word as a reader should see it."""

from collections.abc import Callable

import polars as pl

from cesura.corpus.casing import capitalised
from cesura.corpus.events import (
    FILLED_PAUSE,
    NONE,
    SENTENCE,
    STANDARD_EVENTS,
    ends_clause,
    ends_question,
    ends_sentence,
    is_cased,
    is_punctuated,
    without_marks,
)
from cesura.corpus.table import Corpus
from cesura.lm.events.labels import CAPITAL, COMMA, MARKS, QUESTION, REPARANDUM
from cesura.lm.events.model import EventsModel

_LONGEST_UNMARKED = 40  # words: a longer run in a punctuated transcript has lost its punctuation
# Above the thresholds of best F1, since each of these mistakes hinders a reader more than its opposite.
_SURE_COMMA, _SURE_NAME, _SURE_NEW_FILLER = 0.4, 0.8, 0.8
_NOTATION = r"[\[{]|_\d|\(\d\)"
_LEADING, _TRAILING = r"""^["“«(¿¡]*""", r"""(\s-|[\s.,;:?!…"”»)。、\uff01\uff0c\uff1f])*$"""
_VOICE = ("conversation", "speaker")
_DECIMALS = 4
_text, _free, _ends = pl.col("text"), pl.col("free"), pl.col("sentence_end")


def decide(
    model: EventsModel, corpus: Corpus, method: str | None = None, repunctuate: bool = False
) -> pl.DataFrame:
    """A row for each position. The transcript's own punctuation and case stand, unless `repunctuate`."""
    posteriors = model.posteriors(corpus, method)
    if corpus.language != model.facts.language:  # Pauses carry over to another language; words do not.
        posteriors = posteriors.select(
            SENTENCE, (corpus.words["kind"] == "filler").cast(float).alias(FILLED_PAUSE)
        )
    targets = dict.fromkeys([SENTENCE, FILLED_PAUSE, *model.events[1:], *MARKS])
    words = corpus.words.drop("event", "disfluent").with_columns(
        pl.lit(posteriors.to_dict().get(name, 0.0)).cast(pl.Float64).alias(f"p.{name}") for name in targets
    )

    def above(name: str) -> pl.Expr:
        return model.says(name, pl.col(f"p.{name}"), method)

    punctuated = is_punctuated() & (not repunctuate)
    words = words.with_columns(
        marked=(ends_sentence(_text) | ends_clause(_text)).shift(fill_value=False).cum_sum().over(_VOICE),
        given=punctuated & ends_sentence(_text),
        cased=is_cased(),
        punctuated=punctuated,
    )
    words = words.with_columns(
        free=~pl.col("punctuated") | (pl.len().over(*_VOICE, "marked") > _LONGEST_UNMARKED)
    )
    final = pl.int_range(pl.len()).over(_VOICE) == pl.len().over(_VOICE) - 1
    open_gap = _free & ~(pl.col("punctuated") & ends_clause(_text))
    words = words.with_columns(sentence_end=pl.col("given") | final | (open_gap & above(SENTENCE)))
    words = words.with_columns(opens=_ends.shift(fill_value=True).over(_VOICE))
    hum = pl.col("opens") & _ends  # Alone, "mm" is an answer.
    words = words.with_columns(
        disfluent=above(REPARANDUM),
        question=_ends & pl.when("given").then(ends_question(_text)).otherwise(_free & above(QUESTION)),
        comma=_free & ~_ends & (pl.col(f"p.{COMMA}") >= _SURE_COMMA),
        filler=pl.when(kind="filler")
        .then(~hum | above(FILLED_PAUSE))
        .otherwise(pl.col(f"p.{FILLED_PAUSE}") >= _SURE_NEW_FILLER),
        sentence=pl.col("opens").cast(pl.Int64).cum_sum().over("conversation"),
        **_names(model, corpus),
    ).with_columns(pl.when("opens").then("sentence").forward_fill().over(_VOICE))
    words = _with_views(
        words.with_columns(named=(pl.col("p.name") > 0) | (pl.col(f"p.{CAPITAL}") >= _SURE_NAME)), repunctuate
    )

    opening = pl.col(f"p.{SENTENCE}").shift(fill_value=1.0).over(_VOICE)
    own = [name for name in model.events[2:] if name != FILLED_PAUSE]
    shown = {
        "sentence_end": pl.col(f"p.{SENTENCE}"),
        "disfluent": pl.col(f"p.{REPARANDUM}"),
        "filler": pl.col(f"p.{FILLED_PAUSE}"),
        QUESTION: pl.col(f"p.{QUESTION}"),
        COMMA: pl.col(f"p.{COMMA}"),
        CAPITAL: opening + (1 - opening) * pl.max_horizontal(f"p.{CAPITAL}", "p.name"),
    } | {name: pl.col(f"p.{name}") for name in own}
    return words.select(
        *("conversation", "speaker", "start", "end", "word"),
        pl.col("sentence_end", "disfluent").cast(pl.Int8),
        *(values.round(_DECIMALS).alias(f"p_{name}") for name, values in shown.items()),
        pl.col("filler", "question").cast(pl.Int8),
        _event(own, above).alias("event"),
        pl.col("kind", "timing").cast(pl.String),
        *("sentence", "text", "verbatim", "clean"),
    )


def _event(names: list[str], above: Callable[[str], pl.Expr]) -> pl.Expr:
    """One a gap: the likeliest of the user's own, or else a sentence end, an interruption or a filler."""

    def likeliest(choices: list[str]) -> list[pl.Expr]:
        scores = [pl.when(above(name)).then(f"p.{name}") for name in choices]
        return [
            pl.when(s == pl.max_horizontal(scores)).then(pl.lit(n))
            for s, n in zip(scores, choices, strict=True)
        ]

    return pl.coalesce(
        *likeliest([name for name in names if name not in STANDARD_EVENTS]),
        pl.when(_ends).then(pl.lit(SENTENCE)),
        *(
            pl.when("disfluent").then(each)
            for each in likeliest([name for name in names if name in STANDARD_EVENTS])
        ),
        pl.when("filler").then(pl.lit(FILLED_PAUSE)),
        pl.lit(NONE),
    )


def _names(model: EventsModel, corpus: Corpus) -> dict[str, pl.Expr]:
    names = model.detector.lexicon.names if corpus.language == model.facts.language else {}
    forms, shares = ({word: entry[field] for word, entry in names.items()} for field in range(2))
    return {
        "form": pl.col("word").replace_strict(forms, default=None, return_dtype=pl.String),
        "p.name": pl.col("word").replace_strict(shares, default=0.0, return_dtype=pl.Float64),
    }


def _with_views(words: pl.DataFrame, repunctuate: bool) -> pl.DataFrame:
    """`verbatim` has every word. `clean` is null for fillers, fragments and reparanda, whose sentence's
    capital and stop move to the words that remain."""
    body, tail, kept = pl.col("body"), pl.col("tail"), pl.col("kept")
    bare = (
        pl.when(_text.str.contains(_NOTATION))
        .then("word")
        .otherwise(without_marks(_text).str.strip_suffix(" -"))
    )
    written = _text.str.extract(_TRAILING, 0)
    stale = (ends_sentence(_text) | ends_clause(_text)) & repunctuate
    opened = (ends_sentence(_text) & repunctuate).shift(fill_value=False).over(_VOICE) & ~bare.str.contains(
        r".\p{Lu}"
    )
    words = words.with_columns(
        lead=_text.str.extract(_LEADING, 0),
        body=pl.when(pl.col("cased") & ~opened).then(bare).otherwise(bare.str.to_lowercase()),
        tail=pl.when(stale).then(written.str.replace_all(r"[.,;:?!]", "")).otherwise(written),
        restyled=_free | ~pl.col("cased"),
    )
    plain = body == body.str.to_lowercase()
    named = pl.coalesce(pl.when(body == pl.col("word")).then("form"), capitalised(body))
    stop = pl.when("question").then(pl.lit("?")).otherwise(pl.lit("."))
    words = words.with_columns(
        body=pl.when(pl.col("restyled") & plain & pl.col("named")).then(named).otherwise(body),
        tail=pl.when(_ends & _free & ~pl.col("given"))
        .then(tail.str.strip_chars_end(".,") + stop)
        .when(pl.col("comma") & ~tail.str.contains(r"[,;:]"))
        .then(tail + ",")
        .otherwise(tail),
        kept=~(
            pl.col("filler")
            | pl.col("disfluent")
            | ((pl.col("kind") == "fragment") & ~_text.str.contains("--"))
        ),
    )
    sentence = ("conversation", "sentence")
    first, last = (kept & (kept.cum_sum(reverse=reverse).over(sentence) == 1) for reverse in (False, True))
    capital = pl.when(plain).then(capitalised(body)).otherwise(body)
    closing = pl.when(last & ~_ends).then(tail.str.strip_chars_end(",;:") + tail.last().over(sentence))
    moved = first & (pl.col("restyled") | ~pl.col("opens"))
    return words.with_columns(
        verbatim=pl.col("lead")
        + pl.when(pl.col("opens") & pl.col("restyled")).then(capital).otherwise(body)
        + tail,
        clean=pl.when(kept).then(
            pl.col("lead") + pl.when(moved).then(capital).otherwise(body) + closing.otherwise(tail)
        ),
    )
