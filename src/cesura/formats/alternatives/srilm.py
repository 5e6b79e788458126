"""SRILM's N-best lists and word meshes, with a file for each utterance."""

import re
from collections.abc import Iterator
from math import inf, isfinite, log, nan
from pathlib import Path
from typing import Any

from cesura.formats.parsing.file_names import stem
from cesura.formats.parsing.text_lines import bad_line, numbered_lines
from cesura.hypotheses.graph import is_word, of_slots
from cesura.hypotheses.hypothesis import Hypothesis
from cesura.hypotheses.lattice import Lattice
from cesura.runtime.errors import CesuraError

LM_WEIGHT = 8.0  # SRILM's own default for three columns
_BYTELOG, _LOG10 = 1024 * log(1.0001), log(10)
_TOTAL = re.compile(r"\(\s*(\S+?)\s*\)(.*)")
_FIELDS_A_WORD = 11
_IMPOSSIBLE = -1e9


def read_list(path: Path, encoding: str | None) -> list[Hypothesis]:
    """Three columns have no total, so their `score` is NaN."""
    lines = [(number, line) for number, line in numbered_lines(path, encoding) if line.strip()]
    header = lines[0][1].strip() if lines else ""
    parse, wanted = {
        "NBestList1.0": (_totalled, "(score) and words"),
        "NBestList2.0": (_timed, "(score), and each word with its ( st: et: g: a: )"),
    }.get(header, (_three_columns, "an acoustic score, a language score, the number of words, and the words"))
    hypotheses = []
    for number, line in lines if parse is _three_columns else lines[1:]:
        try:
            hypotheses.append(parse(line.strip()))
        except ValueError:
            raise bad_line(wanted, line, path, number) from None
    return hypotheses


def _three_columns(line: str) -> Hypothesis:
    acoustic, language, count, *tokens = line.split()
    words = tuple(filter(is_word, tokens))
    if int(count) > len(tokens) + 2:  # Some tools count the sentence's ends, and none counts more.
        raise ValueError
    return Hypothesis(words, nan, _LOG10 * _number(acoustic), _LOG10 * _number(language))


def _total(line: str) -> tuple[float, list[str]]:
    if not (found := _TOTAL.fullmatch(line)):
        raise ValueError
    return _BYTELOG * _number(found[1]), found[2].split()


def _totalled(line: str) -> Hypothesis:
    score, tokens = _total(line)
    return Hypothesis(tuple(filter(is_word, tokens)), score)


def _timed(line: str) -> Hypothesis:
    """Phones and states are known by lying inside the word before them."""
    score, fields = _total(line)
    words: list[tuple[str, float, float]] = []
    language, last_end = 0.0, -inf
    for first in range(0, len(fields), _FIELDS_A_WORD):
        token, _, _, start, _, end, _, grammar, _, _, closing = fields[first : first + _FIELDS_A_WORD]
        if closing != ")":
            raise ValueError
        if _number(end) > last_end:
            language, last_end = language + _BYTELOG * _number(grammar), float(end)
            words += [(token, _number(start), last_end)] if is_word(token) else []
    tokens, starts, ends = zip(*words, strict=True) if words else ((), (), ())
    return Hypothesis(tokens, score, score - language, language, starts, ends)


def _number(text: str) -> float:
    if (value := float(text)) != -inf and not isfinite(value):
        raise ValueError
    return max(value, _IMPOSSIBLE)


def read_mesh(path: Path, encoding: str | None) -> Iterator[tuple[dict[str, Any], Lattice]]:
    """A slot has the times of its likeliest word that has an `info` line."""
    name, promised = stem(path), None
    slots: dict[int, list[tuple[str, float]]] = {}
    times: dict[tuple[int, str], tuple[float, float]] = {}
    for number, line in numbered_lines(path, encoding):
        try:
            match line.split():
                case ["name", given]:
                    name = given
                case ["numaligns", count]:
                    promised = int(count)
                case ["align", slot, *rest] if int(slot) not in slots:
                    pairs = zip(rest[::2], map(_number, rest[1::2]), strict=True)
                    slots[int(slot)] = [(word, log(mass) if mass else -inf) for word, mass in pairs]
                case ["info", slot, word, start, duration, *_]:
                    times[int(slot), word] = _number(start), float(start) + _number(duration)
                case [] | ["posterior" | "reference" | "hyps" | "transposterior" | "time", *_]:
                    pass
                case _:
                    raise ValueError
        except ValueError:
            raise bad_line("a line of one word mesh", line, path, number) from None
    if promised != len(slots):
        raise CesuraError(f"numaligns is {promised}, but there are {len(slots)} slots; copy it again", path)
    found, clock = [], 0.0 if times else nan
    for place, rivals in sorted(slots.items()):
        spans = (times.get((place, word)) for word, _ in sorted(rivals, key=lambda rival: -rival[1]))
        onset, clock = next(filter(None, spans), (clock, clock))
        found.append((onset, clock, rivals))
    yield {"id": name}, of_slots(found)
