"""Switchboard's disfluency markup: `{F uh }`, `[ taken back + said instead ]`, and `/` after a sentence."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from cesura.corpus.events import DELETION, FILLED_PAUSE, NONE, REPAIR, REPETITION, SENTENCE
from cesura.corpus.spelling import normalise
from cesura.formats.transcripts import plain
from cesura.formats.transcripts.transcript import Transcript

_HEADER_END = r"^={10,}$"
# `A.12:`, or with a dialogue act before it, `sd A.12 utt3:`; or a bare `A:`.
_SPEAKER = re.compile(r"(?:\S+ )?@*([A-Z])\.\d+(?: utt\d+)?: ?|(?:Speaker)?([A-Z])\d*: ?")
_PIECE = re.compile(
    r"\[[\w-]+\]|<+[^<>]*>+|\*\[\[.*?\]\]|\{[A-Z](?!\w)|[\[\]{}+]|-?/(?!\w)|(?:(?!-?/(?!\w))[^\s\[\]{}+<])+"
)
_MARKS = re.compile(r"[.,;:?!]+")
_NO_WORD = re.compile(r"\W+|\*\[\[.*")
_text = pl.col("text")


@dataclass
class _Word:
    row: int
    text: str
    speaker: str | None
    event: str = NONE
    disfluent: bool = False
    filler: bool = False


@dataclass
class _Speaker:
    """Brackets may stay open across the other speaker's turn."""

    words: list[_Word] = field(default_factory=list)
    braces: list[str] = field(default_factory=list)
    brackets: list[list[int]] = field(default_factory=list)  # where each opened, and where its + was
    faults: int = 0

    def mark(self, piece: str) -> None:
        if piece[0] == "{":
            self.braces.append(piece)
        elif piece == "}" and self.braces:
            self.braces.pop()
        elif piece == "[":
            self.brackets.append([len(self.words)])
        elif piece == "+" and self.brackets:
            self.brackets[-1].append(len(self.words))
        elif piece == "]" and self.brackets:
            self._close(*self.brackets.pop())
        elif piece in "}+]":
            self.faults += 1
        elif piece.endswith("/") and self.words:
            self.words[-1].event = SENTENCE
        elif _MARKS.fullmatch(piece) and self.words:
            self.words[-1].text += piece

    def _close(self, first: int, *breaks: int) -> None:
        self.faults += not breaks
        edges = [first, *breaks, len(self.words)]
        for start, middle, stop in zip(edges, edges[1:], edges[2:], strict=False):
            taken_back, instead = self.words[start:middle], self.words[middle:stop]
            for word in taken_back:
                word.disfluent = True
            before, after = (
                [normalise(w.text) for w in part if not w.filler] for part in (taken_back, instead)
            )
            if taken_back:
                taken_back[-1].event = DELETION if not after else REPETITION if before == after else REPAIR


def read(paths: list[Path], encoding: str | None) -> Transcript:
    rows = plain.read(paths, encoding).tokens.with_columns(
        conversation=pl.col("file"), speaker=pl.lit(None, pl.String)
    )
    rule = _text.str.contains(_HEADER_END)
    rows, repairs = parse(rows.filter(rule.cum_sum(reverse=True).over("file") == 0))
    return Transcript(rows.drop("conversation"), repairs=repairs)


def is_marked_up() -> pl.Expr:
    def anywhere(pattern: str) -> pl.Expr:
        return _text.str.contains(pattern).any().over("conversation")

    return anywhere(r"^\{[FDECA]( |$)|^\[.* \+ .*\]") | (anywhere(r"^\+\]?$") & anywhere(r"^\[[^\]]*$"))


def parse(rows: pl.DataFrame) -> tuple[pl.DataFrame, tuple[str, ...]]:
    """Rows of tokens to rows of words with `event` and `disfluent`; and a note of unpaired brackets."""
    speakers: dict[tuple[str, str | None], _Speaker] = defaultdict(_Speaker)
    named: dict[str, str] = {}
    found: list[_Word] = []
    lines = rows.with_row_index("row").group_by("conversation", "speaker", "utterance", maintain_order=True)
    for conversation, name, _, numbers, texts in lines.agg("row", "text").iter_rows():
        line, skipped = " ".join(texts), 0
        if name is None and (prefix := _SPEAKER.match(line)):
            named[conversation], skipped = prefix[1] or prefix[2], prefix.end()
        name = name or named.get(conversation)
        speaker, token, reached = speakers[conversation, name], -1, 0
        for match in _PIECE.finditer(line, skipped):
            while reached <= match.start():
                token += 1
                reached += len(texts[token]) + 1
            piece = match[0]
            if piece[0] == "<" or (piece[0] == "[" and len(piece) > 1):
                found.append(_Word(numbers[token], f"[{piece.strip('<>[]')}]", name))
            elif piece[0] == "{" or _NO_WORD.fullmatch(piece):
                speaker.mark(piece)
            else:
                filler = "{F" in speaker.braces
                found.append(
                    _Word(numbers[token], piece, name, FILLED_PAUSE if filler else NONE, filler=filler)
                )
                speaker.words.append(found[-1])
    kinds = {"speaker": pl.String, "text": pl.String, "event": pl.String, "disfluent": pl.Boolean}
    columns = {
        name: pl.Series([getattr(word, name) for word in found], dtype=kind) for name, kind in kinds.items()
    }
    words = rows[pl.Series([word.row for word in found], dtype=pl.UInt32)].with_columns(**columns)
    faults = {
        key[0]: n for key, each in speakers.items() if (n := each.faults + len(each.brackets + each.braces))
    }
    notes = (
        f"conversations with unpaired markup, left unmarked: {len(faults):,} (the first is {name})"
        for name in list(faults)[:1]
    )
    return words.drop("word", "kind", strict=False), tuple(notes)
