"""N-best lists in JSON Lines as a corpus: what was really said in each turn, and the prompt before it."""

from pathlib import Path
from typing import Any

import msgspec

from cesura.formats.parsing.json_text import laid_out
from cesura.formats.transcripts.transcript import Transcript, table_of


class _Hypothesis(msgspec.Struct, gc=False):
    text: str = ""
    score: float | None = None


class _Turn(msgspec.Struct, gc=False):
    hyps: list[_Hypothesis | str] = []
    id: str | int | None = None
    conversation: str | int | None = None
    speaker: str | int | None = None
    start: float | None = None
    end: float | None = None
    prompt: str | None = None
    ref: str | None = None


def from_records(records: list[Any], path: Path) -> Transcript:
    """Hypotheses stand in only if no turn has a reference, so that a recogniser's errors are not mixed in."""
    turns = laid_out(records, list[_Turn], "N-best lists", path)
    missing = sum(turn.ref is None for turn in turns)
    repairs: tuple[str, ...] = ()
    if missing == len(turns):
        repairs = (f"N-best lists with no `ref`, read as their best hypotheses: {path}",)
    elif missing:
        repairs = (f"N-best lists with no `ref`, left out: {missing:,} in {path}",)
    rows = [
        (turn.conversation, turn.speaker, turn.id, number, turn.start, turn.end, turn.prompt, text)
        for number, turn in enumerate(turns)
        if (text := _best(turn.hyps) if missing == len(turns) else turn.ref)
    ]
    columns = ("conversation", "speaker", "name", "utterance", "start", "end", "prompt", "text")
    return Transcript(table_of(rows, columns, path), repairs=repairs)


def _best(listed: list[_Hypothesis | str]) -> str:
    hypotheses = [_Hypothesis(each) if isinstance(each, str) else each for each in listed]
    scored = [each for each in hypotheses if each.score is not None] or hypotheses[:1]
    return max(scored, key=lambda each: each.score or 0.0, default=_Hypothesis()).text
