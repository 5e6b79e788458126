"""The alternatives in a recogniser's JSON: Amazon's, Google's, Azure's, Deepgram's and Vosk's."""

from dataclasses import replace
from math import inf, log
from pathlib import Path

from cesura.formats.parsing.file_names import stem
from cesura.formats.services import Reading, read_stretches
from cesura.hypotheses.hypothesis import Hypothesis, spoken_form
from cesura.hypotheses.nbest import NBestLists
from cesura.runtime.errors import CesuraError


def read_cloud(path: Path, encoding: str | None) -> NBestLists:
    """Each stretch of speech is an utterance, named by the file and its place in time."""
    stretches = read_stretches(path, encoding)
    if stretches is None:
        raise CesuraError("is JSON without alternatives; give the recogniser's whole result", path)
    stretches = [stretch for stretch in stretches if stretch.readings]
    if all(stretch.start is not None for stretch in stretches):
        stretches.sort(key=lambda stretch: stretch.start or 0)
    utterances = [
        {"id": f"{'_'.join(stem(path).split())}-{place:04d}", "conversation": stem(path)}
        | {key: getattr(stretch, key) for key in ("speaker", "channel", "start", "end")}
        for place, stretch in enumerate(stretches)
    ]
    return NBestLists.of(utterances, (_rivals(stretch.readings) for stretch in stretches))


def _rivals(readings: list[Reading]) -> list[Hypothesis]:
    """A score is the log of a confidence, unless that is a log, as Vosk's are. Google's 0 means none."""
    logs = any(not 0 <= (reading.confidence or 0) <= 1 for reading in readings)
    rivals = []
    for reading in readings:
        score = -inf if not reading.confidence else reading.confidence if logs else log(reading.confidence)
        tokens = tuple(filter(spoken_form, reading.text.split()))
        timed = [word for word in reading.words for token in word.text.split() if spoken_form(token)]
        starts = tuple(word.start for word in timed if word.start is not None)
        ends = tuple(word.end for word in timed if word.end is not None)
        times = (starts, ends) if len(starts) == len(ends) == len(tokens) else (None, None)
        rivals.append(Hypothesis(tokens, score, None, None, *times))
    return [replace(rivals[0], score=max(rival.score for rival in rivals)), *rivals[1:]]  # Its choice stays.
