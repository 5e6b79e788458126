"""The page of alignments that `wer --html` writes."""

from collections import Counter
from typing import Any

import numpy as np

from cesura.hypotheses.scoring import Alignment
from cesura.metrics.edit_paths import CORRECT, DELETION, INSERTION, SUBSTITUTION
from cesura.reports.page import write_page
from cesura.runtime.files import PathLike

MOST_WORDS = 200_000
_COMMONEST = 15
_KINDS = {SUBSTITUTION: "Substitutions", DELETION: "Deletions", INSERTION: "Insertions"}


def write_report(
    path: PathLike,
    result: dict[str, Any],
    alignments: list[Alignment],
    titles: list[str],
    names: list[str] | None,
) -> None:
    """Shows the utterances with errors, in order; past MOST_WORDS, those with the most."""
    errors = np.sum([each.errors.per_pair for each in alignments], axis=0)
    worst = np.argsort(-errors, kind="stable")[: np.count_nonzero(errors)]
    sizes = np.diff(alignments[0].errors.bounds)[worst]
    rows = np.sort(worst[np.cumsum(sizes) - sizes < MOST_WORDS]).tolist()
    utterances = [
        (names[row] if names else f"line {row + 1}", [_runs(each, row) for each in alignments])
        for row in rows
    ]
    write_page(
        "wer.html",
        path,
        result=result,
        reference=titles[0],
        systems=list(zip(titles[1:], (result, result.get("second")), strict=False)),
        commonest=_commonest(alignments[0]),
        utterances=utterances,
        wrong=len(worst),
    )


def _runs(alignment: Alignment, row: int) -> list[tuple[int, str, str]]:
    """Each error, and each run of correct words."""
    runs: list[tuple[int, list[str], str]] = []
    for edit, said, heard in alignment.steps(row):
        if edit == CORRECT and runs and runs[-1][0] == CORRECT:
            runs[-1][1].append(said)
        else:
            runs.append((edit, [said], heard))
    return [(edit, " ".join(said), heard) for edit, said, heard in runs]


def _commonest(alignment: Alignment) -> dict[str, list[tuple[str, int]]]:
    edits, types = alignment.errors.edits, alignment.said.types
    said, heard = edits[edits != INSERTION], edits[edits != DELETION]
    found = {}
    for edit, title in _KINDS.items():
        sides = (alignment.said.ids[said == edit].tolist(), alignment.heard.ids[heard == edit].tolist())
        counts = Counter(zip(*filter(None, sides), strict=True)).most_common(_COMMONEST)
        found[title] = [(" → ".join(types[word] for word in words), count) for words, count in counts]
    return found
