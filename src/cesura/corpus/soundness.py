"""Whether stored tables are a `Corpus`. Kernels follow its order and its times without checking them."""

import polars as pl

from cesura.corpus.table import Corpus
from cesura.corpus.times import LONGEST_CLOCK_HOURS

_start, _end = pl.col("start"), pl.col("end")
_LATEST = 2 * LONGEST_CLOCK_HOURS * 3600  # with room for estimates past the limit
_SPANS = ((_start >= 0) & (_start <= _end) & (_end <= _LATEST)).fill_null(_start.is_null() & _end.is_null())


def is_sound(corpus: Corpus) -> bool:
    tokens, utterances = corpus.tokens, corpus.utterances
    number, word = pl.col("utterance"), pl.col("word")
    placed = pl.col("offset", "duration").is_between(0, _LATEST)
    checks = (
        (
            tokens,
            [pl.col("conversation", "utterance", "timing", "text", "word", "kind").is_not_null(), _SPANS],
        ),
        (tokens, [number < utterances.height, number >= number.shift(), word.str.len_bytes() > 0]),
        (utterances, [pl.col("conversation", "after_join").is_not_null(), _SPANS]),
        (corpus.phones, [_SPANS]),
        (
            corpus.audio,
            [pl.col("conversation", "path", "offset").is_not_null(), placed, pl.col("channel") >= 0],
        ),
    )
    if not all(table.select(pl.all_horizontal(tests).all()).item() for table, tests in checks):
        return False
    runs = tokens.select("conversation", "utterance").filter(number.ne_missing(number.shift()))
    names = utterances["conversation"]
    return (
        names.rle().struct.field("value").is_unique().all()
        and tokens["conversation"].rle().struct.field("value").is_unique().all()
        and runs["conversation"].equals(names.gather(runs["utterance"]))
        and not tokens["word"].str.join("").str.contains_any([" ", "\n"]).any()
    )
