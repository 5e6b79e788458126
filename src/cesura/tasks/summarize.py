"""`summarize`: the sentences of each recording that say the most."""

from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from cesura.corpus.events import STANDARD_EVENTS
from cesura.corpus.parts import Parts
from cesura.corpus.table import Corpus
from cesura.formats.display.readable import shown_tokens
from cesura.formats.display.summary_text import check_summary_name, write_summary
from cesura.formats.transcripts.labels import with_labels
from cesura.retrieval.analyser import analyser_for
from cesura.retrieval.summaries.choose import METHODS, SALIENCE, choose
from cesura.retrieval.summaries.divergence import query_focus
from cesura.retrieval.summaries.sentences import content_terms, sentences_of
from cesura.runtime.cluster import cluster_map
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.tasks.corpora import EACH, Source, file_for_each, read, refuse_inputs
from cesura.tasks.views import word_views

MOST_WORDS = 10_000


def summarize(
    source: Source,
    words: int = 200,
    *,
    query: str | None = None,
    method: str = SALIENCE,
    output: PathLike | None = None,
    times: bool = False,
    **reading: Any,
) -> pl.DataFrame:
    """At most `words` words of each conversation's own sentences, without their disfluencies.

    A row for each sentence, in spoken order: conversation, speaker, start, end and text. With a `query`,
    they are about it, and conversations that never mention it are left out. `output` is a table or text,
    with `times` if asked for, and its name may hold `{conversation}`. `reading` is passed to `read`.

    >>> print(*summarize("meeting.json", 100)["text"], sep="\\n")  # doctest: +SKIP
    """
    if not 1 <= words <= MOST_WORDS:
        raise CesuraError(f"a summary has from 1 to {MOST_WORDS:,} words, not {words:,}")
    if method not in METHODS:
        raise CesuraError(f"there is no method {method!r}; choose from {', '.join(METHODS)}")
    if output is not None:
        check_summary_name(Path(output))
    corpus = read(source, **reading)
    if query is not None and not content_terms(query, analyser_for(corpus.language)):
        raise CesuraError(f"the query {query!r} has only common words; name a subject")
    work = partial(_summarize_one, words=words, query=query, method=method)
    parts = (
        cluster_map(work, Parts(with_labels(corpus, STANDARD_EVENTS)), "Summarising") if len(corpus) else ()
    )
    summaries = [part for part in parts if part is not None]
    if not summaries:
        fault = f"never mentions {query!r}; try other words" if query else "holds no words to summarise"
        raise CesuraError(f"the corpus {fault}")
    summary = pl.concat(summaries).select("conversation", "speaker", "start", "end", "text")
    if output is not None:
        _write(summary, corpus, Path(output), times)
    return summary


def _write(summary: pl.DataFrame, corpus: Corpus, output: Path, times: bool) -> None:
    targets = {output: summary}
    if EACH in str(output):
        parts = summary.partition_by("conversation")
        targets = dict(
            zip(file_for_each((part["conversation"][0] for part in parts), output), parts, strict=True)
        )
    refuse_inputs(corpus, targets, {})
    for target, part in targets.items():
        write_summary(part, target, times)


def summary_of(
    corpus: Corpus, views: pl.DataFrame, words: int, query: str | None = None, method: str = SALIENCE
) -> pl.DataFrame | None:
    """One conversation's summary, with each sentence's first token as `row`. None if it is empty."""
    tokens, analyser = shown_tokens(corpus, views, clean=True), analyser_for(corpus.language)
    if tokens.is_empty():
        return None
    sentences, focus = sentences_of(tokens, analyser), None
    if query is not None and (focus := query_focus(sentences, query, analyser)) is None:
        return None
    return choose(sentences, words, focus, method).with_columns(conversation=pl.lit(corpus.conversations[0]))


def _summarize_one(corpus: Corpus, words: int, query: str | None, method: str) -> pl.DataFrame | None:
    return summary_of(corpus, word_views(corpus), words, query, method)
