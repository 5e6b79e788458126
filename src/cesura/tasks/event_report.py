"""`event-report`: how often each class of event comes, and how much it says about the words."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from cesura.corpus.background import CLASSES, event_stream, event_tags
from cesura.corpus.vocabulary import Vocabulary
from cesura.lm.phrases.entropies import Texts, class_row, entropy_row, tokenised
from cesura.lm.phrases.tokens import number_words
from cesura.runtime.errors import CesuraError
from cesura.runtime.threads import parallel_map
from cesura.tasks.corpora import Source, read
from cesura.tasks.phrases import held_apart, read_both

_TAGS_SHOWN = 5


def event_report(
    corpus: Source,
    *,
    dev: Source | None = None,
    test: Source | None = None,
    tags: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Under `classes`, each one's `count`, `tags`, `I`, `G` and `KL`; under `entropy`, the paper's table.

    Phrases are chosen on `dev`, or a tenth of the corpus. Entropies are in bits, on `test` or else on that.
    """
    corpus, dev = read_both(corpus, dev)
    parts = [read(part) for part in (corpus, dev, test) if part is not None]
    labels = event_tags(corpus, tags or {})
    numbers = number_words(pl.concat(part.words["word"] for part in parts), corpus.language)
    whole, *more = (event_stream(part, labels, numbers) for part in parts)
    streams = [*held_apart(corpus, whole), *more] if dev is None else [whole, *more]
    known = streams[0].filter(pl.col("event").is_null() & ~pl.col("word").is_in(numbers))["word"]
    vocabulary = Vocabulary(known.unique().sort())
    tables = [tokenised(stream, vocabulary, numbers) for stream in streams]
    if any(table.is_empty() for table in tables):
        raise CesuraError("the training and held-out text must each hold words that are no events; give more")
    texts = Texts(tables[0], tables[1], tables[-1], len(vocabulary) + 1)
    entropy = {
        "word_bigram": entropy_row(texts, phrases=False),
        "phrase_bigram": entropy_row(texts, phrases=True),
    }

    def row(name: str) -> dict[str, Any]:
        written = whole.filter(pl.col("event") == name)["word"]
        commonest = written.value_counts().sort("count", "word", descending=[True, False])["word"]
        counted = {"count": len(written), "tags": commonest[:_TAGS_SHOWN].to_list()}
        return counted | class_row(texts, name, entropy["word_bigram"]["H"])

    return {
        "words": whole["event"].null_count(),
        "utterances": len(corpus.bounds) - 1,
        "classes": dict(zip(CLASSES, parallel_map(row, CLASSES), strict=True)),
        "entropy": entropy,
    }
