"""A segment: some whole recordings with their postings, in one file that never changes."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from cesura.retrieval.analyser import analyser_for
from cesura.retrieval.checks import DAMAGED, blaming, check_codes
from cesura.retrieval.contents import Contents
from cesura.retrieval.postings import ONCE, Postings, Terms
from cesura.retrieval.spellings import Spellings
from cesura.runtime.arrays import Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.ragged import owners_of, runs
from cesura.store.records import Record, read_record, write_record

_WORDED = ("tokens", "rivals")


@dataclass(frozen=True)
class Words:
    """A table's column of words."""

    codes: Ints
    spellings: Spellings


@dataclass(eq=False)
class Segment:
    contents: Contents
    spellings: dict[str, Spellings]
    postings: Postings
    path: Path | None = None

    @classmethod
    def build(cls, contents: Contents, language: str, subwords: bool) -> Self:
        analyser = analyser_for(language)
        spellings = {part: Spellings.of(contents.tables[part].strings("word"), analyser) for part in _WORDED}
        segment = cls(contents, spellings, Postings.__new__(Postings))
        segment.postings = Postings.of(segment.terms(np.arange(len(contents.cuts) - 1), subwords))
        return segment

    def write(self, path: Path) -> None:
        parts = {part: Record("spellings", arrays=vars(self.spellings[part])) for part in _WORDED}
        parts["contents"] = self.contents.to_record()
        write_record(Record("segment", arrays=vars(self.postings), parts=parts), path)

    @classmethod
    def open(cls, path: Path) -> Self:
        try:
            record = read_record(path)
        except CesuraError:
            raise CesuraError(DAMAGED, path) from None
        with blaming(path):
            contents = Contents.from_record(record.parts["contents"])
            spellings = {part: Spellings.from_arrays(record.parts[part].arrays) for part in _WORDED}
            return cls(contents, spellings, Postings.from_arrays(record.arrays, len(contents.cuts) - 1), path)

    @cached_property
    def tokens(self) -> Words:
        return self._words("tokens")

    @cached_property
    def rivals(self) -> Words:
        return self._words("rivals")

    def _words(self, part: str) -> Words:
        with blaming(self.path):
            codes = np.require(self.contents.tables[part].cells("word"), np.int32, ["C", "A", "W"])
            return Words(check_codes(codes, len(self.spellings[part])), self.spellings[part])

    @cached_property
    def owners(self) -> Ints:
        """Each passage's recording."""
        return self.contents.owners("passages")

    @cached_property
    def rival_rows(self) -> Ints:
        """For each rival, its token among all of the segment's."""
        contents = self.contents
        rows = contents.tables["rivals"].cells("row") + contents.bounds["tokens"][contents.owners("rivals")]
        if len(rows) and (rows[0] < 0 or rows[-1] >= contents.cuts[-1] or (np.diff(rows) < 0).any()):
            raise CesuraError(DAMAGED, self.path)
        return rows

    @cached_property
    def rival_positions(self) -> Ints:
        """Positions on one scale, with a wide gap before each utterance."""
        rivals = self.contents.tables["rivals"]
        earlier = self.contents.bounds["utterances"][self.contents.owners("rivals")]
        return ((earlier + rivals.cells("utterance")) << 32) + rivals.cells("position")

    def passage_of(self, rows: Ints) -> Ints:
        return np.searchsorted(self.contents.cuts, rows, "right") - 1

    def terms(self, passages: Ints, subwords: bool) -> Terms:
        firsts, stops = self.contents.cuts[passages], self.contents.cuts[passages + 1]
        found = self.tokens.spellings.terms(self.tokens.codes, firsts, stops, subwords)
        best = Terms(*found, np.empty(0, np.int8))
        return self._expected(best, passages, subwords) if len(self.rival_rows) else best

    def _expected(self, best: Terms, passages: Ints, subwords: bool) -> Terms:
        """Each rival counts by its posterior, and the best path's words then count only as rivals.

        Terms that span words stay those of the best path.
        """
        firsts, stops = self.contents.cuts[passages], self.contents.cuts[passages + 1]
        columns = [(best.keys, best.rows, best.owners, best.all_shares)]

        def add(words: Words, firsts: Ints, stops: Ints, shares: Ints, rows: Ints) -> None:
            entries, owners = runs(firsts, stops - firsts), owners_of(stops - firsts)
            entries, owners = entries[shares[entries] != 0], owners[shares[entries] != 0]
            keys, found, bounds = words.spellings.terms(words.codes, entries, entries + 1, subwords)
            columns.append(
                (keys, rows[found].astype(np.int32), owners.repeat(np.diff(bounds)), shares[found])
            )

        first_rivals, rival_stops = np.searchsorted(self.rival_rows, [firsts, stops])
        add(self.rivals, first_rivals, rival_stops, self._shares, self.rival_rows)
        has_rivals = np.diff(self.contents.bounds["rivals"])[self.owners[passages]] > 0
        everywhere = np.broadcast_to(np.int8(-ONCE), len(self.tokens.codes))
        add(self.tokens, firsts, np.where(has_rivals, stops, firsts), everywhere, np.arange(len(everywhere)))
        keys, rows, owners, shares = map(np.concatenate, zip(*columns, strict=True))
        order = np.argsort(owners << 32 | rows, kind="stable")
        bounds = np.searchsorted(owners[order], np.arange(len(passages) + 1))
        return Terms(keys[order], rows[order], bounds, shares[order])

    @cached_property
    def posteriors(self) -> np.ndarray:
        return np.nan_to_num(self.contents.tables["rivals"].cells("posterior")).clip(0, 1).astype(np.float32)

    @cached_property
    def _shares(self) -> Ints:
        return np.rint(ONCE * self.posteriors).astype(np.int8)
