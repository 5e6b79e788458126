"""Each word's sentence, and its two views. A transcript that marks its own sentences needs no model."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import polars as pl

from cesura.corpus.casing import capitalised
from cesura.corpus.events import SENTENCE, ends_clause, ends_sentence, is_punctuated, without_marks
from cesura.corpus.table import Corpus

_COLUMNS = ("conversation", "speaker", "start", "end", "sentence", "verbatim", "clean")
_VOICE = ("conversation", "speaker")
_LONGEST_UNMARKED, _MOST_UNMARKED_SHARE = 40, 0.25
_LONGEST_REPEAT = 4
_NOTATION = r"[\[{]|_\d|\(\d\)"
# Said twice on purpose: in numbers, in spelling, and for emphasis.
_MEANT_TWICE = (
    r"\d|^([b-hj-z]|zero|oh|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen"
    r"|(twen|thir|for|fif|six|seven|eigh|nine)ty(-\w+)?|very|really|many|had|bye)$"
)
_text, _word, _sentence = pl.col("text"), pl.col("word"), pl.col("sentence")


def word_views(corpus: Corpus) -> pl.DataFrame:
    """For each position of one conversation, the columns of `annotate` that `shown_tokens` needs."""
    labelled = (pl.col("event") == SENTENCE).fill_null(False)
    words = corpus.words.with_columns(closes=labelled | (is_punctuated() & ends_sentence(_text)))
    run = (pl.col("closes") | ends_clause(_text)).shift(fill_value=False).cum_sum().over(_VOICE)
    unmarked = words.with_columns(run=run).select(pl.len().over("speaker", "run") > _LONGEST_UNMARKED)
    if words.is_empty() or (words["closes"].any() and unmarked.mean().item() <= _MOST_UNMARKED_SHARE):
        return _as_marked(words, corpus.language).select(_COLUMNS)
    unheard = replace(corpus, audio=corpus.audio.clear())  # Listening would take far longer.
    return _tagger()(unheard).select(_COLUMNS)


@cache
def _tagger() -> Callable[[Corpus], pl.DataFrame]:
    """It is within half a point of the default method, and far quicker to start."""
    from cesura.tasks.annotate import BUNDLED, decide, load_events

    return partial(decide, load_events(BUNDLED), method="tagger")


def _as_marked(words: pl.DataFrame, language: str) -> pl.DataFrame:
    opens = pl.col("closes").shift(fill_value=True).over(_VOICE)
    written = pl.when(_text.str.contains(_NOTATION)).then(_word).otherwise(_text)
    written = written.str.replace_all(r"(\p{Lu})_", "$1").str.replace(r"([.?!])[.,]$", "$1")
    words = words.with_row_index("row").with_columns(opens=opens, text=written)
    unstopped = pl.col("closes") & ~ends_sentence(_text)
    words = words.with_columns(
        sentence=pl.when("opens").then("row").forward_fill().over(_VOICE).cast(pl.Int64),
        text=pl.when(unstopped).then(_text.str.strip_chars_end(",;:") + ".").otherwise(_text),
        whole=(pl.col("kind") == "word") | _text.str.contains("--"),
    )
    whole = words.filter("whole").sort("sentence", "row")
    repeated = whole.filter(_is_repeated() if language == "en" else False)["row"]
    kept = pl.col("whole") & ~pl.col("disfluent").fill_null(pl.col("row").is_in(repeated.implode()))
    words = words.with_columns(kept=kept).with_columns(place=pl.col("kept").cum_sum().over(_sentence))
    place = pl.col("place")
    stop = _text.last().over(_sentence).str.extract(r"[.?!。\uff01\uff1f]*$", 0)
    left_last = (place == place.max().over(_sentence)) & ~pl.col("closes")
    text = pl.when(left_last).then(without_marks(_text) + stop).otherwise(_text)
    text = pl.when((place == 1) & ~_text.str.contains(r"\p{Lu}")).then(capitalised(text)).otherwise(text)
    return words.with_columns(verbatim=_text, clean=pl.when("kept").then(text))


def _is_repeated() -> pl.Expr:
    """Among a sentence's whole words: the first of two equal runs, as in "we could, we could go"."""
    name = _text.str.contains(r"^\p{Lu}\p{Ll}") & _text.shift(-1).str.contains(r"^\p{Lu}\p{Ll}")
    free = ~(_word.str.contains(_MEANT_TWICE) | name.fill_null(False))
    covered = []
    for length in range(1, _LONGEST_REPEAT + 1):
        echoed = free & (_word == _word.shift(-length)) & (_sentence == _sentence.shift(-length))
        begins = pl.all_horizontal(echoed.shift(-step).fill_null(False) for step in range(length))
        covered += [begins.shift(step, fill_value=False) for step in range(length)]
    return pl.any_horizontal(covered)
