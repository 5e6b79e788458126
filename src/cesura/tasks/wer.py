"""`wer`: the word errors of one system, or of two with a test of their difference."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from cesura.formats.alternatives.keyed_text import Texts, read_speakers
from cesura.hypotheses.hypothesis import scored_form
from cesura.hypotheses.scoring import Alignment, differences
from cesura.hypotheses.words import Splitter
from cesura.metrics.choices import MARKS, Rules
from cesura.metrics.percent import percent
from cesura.metrics.word_errors import bootstrap_p_value, resampled_totals
from cesura.runtime.arrays import Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike, check_writable
from cesura.runtime.paths import spare_inputs
from cesura.tasks.pairing import paired
from cesura.tasks.sides import Side

_SPEAKER_IN_ID = re.compile(r"[^-_]+(?=[-_])|.{0,3}", re.DOTALL)  # as sclite's spu_id and wsj ids
_FEWEST_TO_RESAMPLE = 10
_MARKS_AS_WORDS = {mark: f"\\{mark}" for mark in MARKS}


def wer(
    reference: Any,
    hypothesis: Any,
    other: Any = None,
    *,
    cer: bool = False,
    by_speaker: bool = False,
    whole: bool = False,
    exact: bool = False,
    optional: bool = False,
    fragments: bool = False,
    html: PathLike | None = None,
    format: str | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """Each side is a path, a list of strings, a dict from ids to strings, a `Corpus` or N-best lists.

    Rates are in percent, and None where the references have no words. With `other`, the result also has
    that system's figures as `second`, and a paired bootstrap. `exact` ignores case and nothing else, and
    `whole` aligns whole recordings, however each side is cut into utterances.
    """
    spelling = str.lower if exact else scored_form

    def form(token: str) -> str:
        word = spelling(token)
        return _MARKS_AS_WORDS.get(word, word)

    splitter = Splitter(form)
    truth = Side(reference, splitter, True, format, encoding)
    sides = [
        Side(each, splitter, False, format, encoding) for each in (hypothesis, other) if each is not None
    ]
    if html is not None:
        check_writable(html)
        files = [side.path for side in (truth, *sides) if side.path and side.path.is_file()]
        spare_inputs(files, [Path(html)])
    results, alignments, names, speakers = [], [], None, None
    for side in sides:
        said, heard, pairing = paired(truth, side, whole)
        if not len(heard):
            raise CesuraError(f"{truth}: holds no utterances; check that it was written in full")
        if names not in (None, said.names) and said.names:
            raise CesuraError(f"{side}: is not cut into the same utterances as {sides[0]}; give one format")
        names = said.names
        try:
            alignments.append(Alignment.of(said.words, heard, names or [], Rules(optional, fragments)))
        except CesuraError as error:
            raise CesuraError(f"{side} against {truth}: {error}") from None
        speakers = _speakers(said, truth) if by_speaker or html else None
        results.append(_figures(alignments[-1], cer, speakers) | pairing)
    result = results[0] | ({"second": results[1]} | _comparison(*alignments) if other is not None else {})
    if html is not None:
        from cesura.reports.word_errors import write_report

        write_report(html, result, alignments, [str(side) for side in (truth, *sides)], names)
    if not by_speaker:  # The page alone needed them.
        for figures in (result, *results):
            figures.pop("speakers", None)
    return result


def _summary(counts: Ints) -> dict[str, Any]:
    correct, substituted, deleted, inserted = np.einsum("ij->j", counts).tolist()
    words, errors = correct + substituted + deleted, substituted + deleted + inserted
    return {
        "wer": percent(errors, words),
        "errors": errors,
        "words": words,
        "correct": correct,
        "substitutions": substituted,
        "deletions": deleted,
        "insertions": inserted,
        "utterances": len(counts),
        "wrong_utterances": int(np.count_nonzero(counts[:, 1] + counts[:, 2] + counts[:, 3])),
    }


def _figures(alignment: Alignment, cer: bool, speakers: list[str] | None) -> dict[str, Any]:
    result = _summary(alignment.errors.counts)
    if cer:
        letters = alignment.characters()
        result |= {"cer": letters.rate, "character_errors": letters.errors, "characters": letters.words}
    if speakers is not None:
        rows: dict[str, list[int]] = {}
        for row, speaker in enumerate(speakers):
            rows.setdefault(speaker, []).append(row)
        result["speakers"] = {name: _summary(alignment.errors.counts[rows[name]]) for name in sorted(rows)}
    return result


def _speakers(said: Texts, side: Side) -> list[str]:
    """From the reference, or from a utt2spk beside it, or else from the start of each id."""
    if said.names is None:
        return ["all"] * len(said.words)
    table = side.path.with_name("utt2spk") if side.path and side.kind == "kaldi" else None
    listed = read_speakers(table, side.encoding) if table and table.is_file() else {}
    prefixes = [_SPEAKER_IN_ID.findall(name.lower())[0] for name in said.names]
    guesses = said.recordings if said.recordings and len(set(prefixes)) == 1 else prefixes
    given = said.speakers or map(listed.get, said.names)
    return [speaker or guess for speaker, guess in zip(given, guesses, strict=True)]


def _comparison(first: Alignment, second: Alignment) -> dict[str, Any]:
    changes, words = differences(first, second), len(first.said.ids)
    enough = len(changes) >= _FEWEST_TO_RESAMPLE
    ends = np.percentile(resampled_totals(changes), [2.5, 97.5]).tolist()
    return {
        "difference": percent(int(changes.sum()), words),
        "difference_interval": [percent(end, words) for end in ends] if words and enough else None,
        "p_value": bootstrap_p_value(changes),
    }
