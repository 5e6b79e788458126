"""From the text of queries to hits, or to rankings of recordings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from cesura.retrieval.detection import detect
from cesura.retrieval.hits import Hit, occurrence_hits, passage_hits
from cesura.retrieval.index import Index
from cesura.retrieval.proximity import CANDIDATES, reranked
from cesura.retrieval.queries import QUOTATION_MARKS, Queries, analysed, quoted
from cesura.retrieval.ranking import Ranking, rank, total_length
from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.threads import job_count, parallel_map, spans

if TYPE_CHECKING:
    from cesura.retrieval.concepts import Concepts

RANKINGS = ("bm25", "kl", "plsa", "lda")
FEEDBACK = ("rm", "rm+nr", "trm", "trm+nr")
_SURE = 0.5  # the confidence from which a passage counts as holding a quoted phrase
# A batch of queries is bounded by its results, the stems that it reads again, and its scores of concepts.
_RANKED, _REREAD, _DENSE_CELLS = 1 << 17, 1 << 19, 1 << 23


@dataclass(frozen=True)
class Searcher:
    index: Index
    ranking: str = "bm25"
    feedback: str | None = None
    proximity: bool = True
    least: float = 0.1  # the confidence from which an occurrence is listed

    def __post_init__(self) -> None:
        if self.ranking not in RANKINGS:
            raise CesuraError(f"--ranking must be one of {', '.join(RANKINGS)}, not {self.ranking!r}")
        if self.feedback not in (None, *FEEDBACK):
            raise CesuraError(f"--feedback must be one of {', '.join(FEEDBACK)}, not {self.feedback!r}")
        if not 0 <= self.least <= 1:
            raise CesuraError(f"--min-confidence must lie between 0 and 1, not {self.least}")

    def hits(self, text: str, limit: int, among: Bools | None = None) -> list[Hit]:
        """Occurrences if the query is all quotations; else passages, which must hold what it quotes."""
        phrases, alone = quoted(text)
        query = self._analysed([text])
        if not (query.keys > 0).any() and not phrases:
            phrases, alone = [text], True  # It is all stop words.
        if alone:
            return occurrence_hits(self.index, *detect(self.index, phrases, self.least, limit))
        among = self._holding(phrases) if phrases else among
        # Some passages will prove to share nothing but stray sub-words.
        query, ranking = self._rank(query, limit + CANDIDATES, grouped=False, among=among)
        found = ranking.passages[0] >= 0
        passages, scores = ranking.passages[0, found], ranking.scores[0, found]
        marked_only = self.ranking in ("bm25", "kl") and not phrases

        def hits_among(part: slice) -> list[Hit]:
            return passage_hits(self.index, text, query, passages[part], scores[part], marked_only)

        hits = hits_among(slice(limit))
        if len(hits) < limit < len(passages):
            hits += hits_among(slice(limit, None))
        return hits[:limit]

    def run(self, texts: Sequence[str], depth: int) -> pl.DataFrame:
        """`query` (its place), `recording`, `rank` and `score`, which is that of its best passage."""
        size = min(_RANKED // depth, -(-len(texts) // job_count()))
        if self.proximity or self.feedback:
            length = max(total_length(self.index) / max(len(self.index.owners), 1), CANDIDATES)
            size = min(size, int(_REREAD / (CANDIDATES * length)))
        if self._topics:
            size = min(size, _DENSE_CELLS // len(self.index.owners))

        def run_batch(span: slice) -> pl.DataFrame:
            ranking = self._rank_recordings(texts[span], depth)
            queries, places = np.nonzero(ranking.passages >= 0)
            recordings = self.index.table["name"].gather(self.index.owners[ranking.passages[queries, places]])
            columns = {"query": queries + span.start, "recording": recordings, "rank": places + 1}
            return pl.DataFrame(columns | {"score": ranking.scores[queries, places]})

        return pl.concat(parallel_map(run_batch, spans(len(texts), max(size, 1)), "Searching"))

    def _rank_recordings(self, texts: Sequence[str], depth: int) -> Ranking:
        """Recordings that hold a query's quotations come before those that do not."""
        _, ranking = self._rank(self._analysed(texts), depth, grouped=True)
        for text, passages, scores in zip(texts, ranking.passages, ranking.scores, strict=True):
            if QUOTATION_MARKS.search(text) and quoted(text)[0]:
                found, merits = self._quoting(text, passages[passages >= 0], scores[passages >= 0], depth)
                kept = self.index.first_of_each_recording(found)[: len(passages)]
                passages[:], scores[:] = -1, -np.inf
                passages[: len(kept)], scores[: len(kept)] = found[kept], merits[kept]
        return ranking

    def _quoting(self, text: str, passages: Ints, scores: Floats, depth: int) -> tuple[Ints, Floats]:
        phrases, alone = quoted(text)
        if alone:
            passages, occurrences = detect(self.index, phrases, self.least)
            return passages, occurrences.confidences
        query = self._analysed([text])
        first = self._rank(query, depth, grouped=True, among=self._holding(phrases))[1]
        held = first.passages >= 0
        lift = max(scores.max(initial=-np.inf) - first.scores[held].min(initial=np.inf) + 1, 0)
        return np.append(first.passages[held], passages), np.append(first.scores[held] + lift, scores)

    def _rank(
        self, queries: Queries, depth: int, *, grouped: bool, among: Bools | None = None
    ) -> tuple[Queries, Ranking]:
        """Also returns the queries as they were last run."""

        def once(queries: Queries, depth: int, among: Bools | None) -> Ranking:
            if self._concepts:
                return self._concepts.rank(self.index, queries, depth, grouped, among)
            return rank(self.index, queries, depth, kl=self.ranking == "kl", grouped=grouped, among=among)

        if self.feedback:
            from cesura.retrieval import feedback

            first = once(queries, feedback.DEPTH, among)
            first = reranked(self.index, queries, first) if self.proximity else first
            topics = self._topics if self._is_topical else None
            queries = feedback.expanded(self.index, queries, first, topics, self.feedback.endswith("+nr"))
        ranking = once(queries, max(depth, CANDIDATES * self.proximity), among)
        ranking = reranked(self.index, queries, ranking) if self.proximity else ranking
        return queries, Ranking(ranking.passages[:, :depth], ranking.scores[:, :depth])

    def _analysed(self, texts: Sequence[str]) -> Queries:
        return analysed(texts, self.index.analyser, self.index.subwords)

    def _holding(self, phrases: list[str]) -> Bools:
        holding = np.ones(len(self.index.owners), bool)
        for phrase in dict.fromkeys(phrases):
            holding &= np.bincount(detect(self.index, [phrase], _SURE)[0], minlength=len(holding)) > 0
        return holding

    @cached_property
    def _concepts(self) -> Concepts | None:
        """Those that rank."""
        return self._topics if self.ranking in ("plsa", "lda") else None

    @cached_property
    def _topics(self) -> Concepts | None:
        if not (self.ranking in ("plsa", "lda") or self._is_topical) or not self.index.lengths.any():
            return None
        from cesura.retrieval.concepts import Concepts

        return Concepts.of(self.index, "lda" if self.ranking == "lda" else "plsa")

    @property
    def _is_topical(self) -> bool:
        return self.feedback in ("trm", "trm+nr")
