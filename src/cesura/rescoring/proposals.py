"""Hypotheses that the recogniser missed: what was really said when it heard something similar before."""

from dataclasses import replace

import numpy as np
import polars as pl

from cesura.hypotheses.alternatives import Alternatives
from cesura.hypotheses.words import Words
from cesura.rescoring.cues import Evidence
from cesura.rescoring.lists import distances
from cesura.rescoring.neighbours import Examples
from cesura.rescoring.weights import PROPOSED
from cesura.runtime.arrays import Ints
from cesura.runtime.ragged import bounds_of, owners_of, runs

_PROPOSALS = 6  # for each list
_SHARPNESS = 8
_LETTERS_A_UNIT = 4  # so many changed letters cost a typical deficit
_MOST_COMPARED = 10  # of a list's own hypotheses


def with_proposals(
    lists: Alternatives, examples: Examples, unit: float, barred: tuple[Ints, Ints] | None = None
) -> Alternatives:
    """Add the references of each list's neighbours. Each scores as the hypothesis that it is nearest to in
    spelling, less a cost for the difference. The column PROPOSED holds their share of the neighbours' votes.
    """
    found, cosines = examples.nearest(Evidence(lists, unit), barred)
    shares, (owners, ranks) = np.exp(_SHARPNESS * cosines), np.nonzero(cosines)
    votes = {
        "utterance": owners.astype(np.uint32),
        "text": pl.Series(examples.references).gather(found[owners, ranks]),
        PROPOSED: (shares / shares.sum(axis=1, keepdims=True))[owners, ranks],
    }
    table = (
        pl.DataFrame(votes)
        .group_by("utterance", "text")
        .sum()
        .join(lists.hypotheses, on=["utterance", "text"], how="anti")
        .sort("utterance", PROPOSED, "text", descending=[False, True, False])
        .filter(pl.int_range(pl.len()).over("utterance") < _PROPOSALS)
    )
    if table.is_empty():
        return lists
    owners, scores = table["utterance"].to_numpy(), lists.hypotheses["score"].to_numpy()
    sizes = np.minimum(np.diff(lists.bounds), _MOST_COMPARED)[owners]
    rows, own = runs(lists.bounds[owners], sizes), owners_of(sizes)
    letters = distances(_letters(table["text"]).take(own), _letters(lists.hypotheses["text"]).take(rows))
    near = np.maximum.reduceat(scores[rows] - unit * (letters + 1) / _LETTERS_A_UNIT, bounds_of(sizes)[:-1])
    joined = pl.concat([lists.hypotheses, table.with_columns(score=near)], how="diagonal")
    return Alternatives.tidy(replace(lists, hypotheses=joined), scale=lists.scale)


def _letters(texts: pl.Series) -> Words:
    texts = texts.str.to_lowercase().str.replace_all(r"\W", "")
    points = np.frombuffer("".join(texts).encode("utf-32-le"), np.int32).copy()
    return Words([], points, bounds_of(texts.str.len_chars().to_numpy()))
