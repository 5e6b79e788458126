"""SRT and WebVTT. No cue holds parts of two sentences, and a long sentence breaks at commas and pauses."""

from collections.abc import Iterator
from html import escape
from itertools import accumulate
from pathlib import Path

import polars as pl

from cesura.corpus.table import Corpus
from cesura.formats.display.readable import shown_tokens
from cesura.formats.parsing.text_lines import save_text
from cesura.runtime.errors import CesuraError

LINE_LETTERS, CUE_SECONDS = 42, 7.0
_SHORTEST_SECONDS = 0.8  # for which a cue is shown, if the next leaves it room
_NOT_TAGS = str.maketrans("<>{}", "\u2039\u203a()")  # SRT has no escapes.


def write(corpus: Corpus, words: pl.DataFrame, clean: bool, path: Path) -> None:
    if (count := len(corpus.conversations)) > 1:
        remedy = f"for a file each, write to 'FOLDER/{{conversation}}{path.suffix}'"
        raise CesuraError(f"subtitles hold one conversation, and there are {count:,}; {remedy}", path)
    if untimed := words["start"].null_count():
        raise CesuraError(
            f"subtitles need times, and {untimed:,} words have none; write .txt, or align them", path
        )
    web, tokens = path.suffix.lower() == ".vtt", shown_tokens(corpus, words, clean).drop_nulls("start")
    named = web or tokens["speaker"].n_unique() > 1
    cues = []
    table = tokens.group_by("passage", maintain_order=True).agg(
        pl.col("speaker").first(), "start", "end", "text"
    )
    for _, speaker, starts, ends, texts in table.iter_rows():
        label = " ".join(speaker.split()) if speaker and named else ""
        texts[0] = f"{label}: {texts[0]}" if label and not web else texts[0]
        for span in _cues(starts, ends, texts):
            lines = "\n".join(_lines(texts[span]))
            voice = f"<v {escape(label, quote=False)}>" if label else ""
            body = voice + escape(lines, quote=False) if web else lines.translate(_NOT_TAGS)
            cues.append((min(starts[span]), max(ends[span]), body))
    cues.sort(key=lambda cue: cue[0])
    blocks = ["WEBVTT\n\n"] if web else []
    for number, (start, end, body) in enumerate(cues, 1):
        room = cues[number][0] if number < len(cues) else float("inf")
        times = (
            _clock(time, "." if web else ",")
            for time in (start, max(end, min(start + _SHORTEST_SECONDS, room), start + 0.001))
        )
        blocks.append(f"{number}\n{' --> '.join(times)}\n{body}\n\n")
    save_text("".join(blocks), path)


def _cues(starts: list[float], ends: list[float], texts: list[str]) -> Iterator[slice]:
    first, letters = 0, [0, *accumulate(len(text) + 1 for text in texts)]

    def fits(stop: int) -> bool:
        brief = ends[stop - 1] - starts[first] <= CUE_SECONDS
        return brief and max(map(len, _lines(texts[first:stop]))) <= LINE_LETTERS

    def merit(stop: int) -> float:
        """A natural break, that leaves neither this cue nor the rest very short."""
        fill = (
            min(letters[stop] - letters[first], letters[-1] - letters[stop], 1.5 * LINE_LETTERS)
            / LINE_LETTERS
        )
        return (
            fill + 0.7 * texts[stop - 1].endswith((",", ";", ":")) + min(starts[stop] - ends[stop - 1], 0.6)
        )

    while first < len(texts):
        stop = first + 1
        while stop < len(texts) and fits(stop + 1):
            stop += 1
        stop = stop if stop == len(texts) else max(range(stop, first, -1), key=merit)
        yield slice(first, stop)
        first = stop


def _lines(texts: list[str]) -> list[str]:
    """One line, or two as even as can be."""
    line = " ".join(texts)
    if len(line) <= LINE_LETTERS or len(texts) == 1:
        return [line]
    cut = min(accumulate(len(text) + 1 for text in texts[:-1]), key=lambda cut: abs(2 * cut - len(line) - 1))
    return [line[: cut - 1], line[cut:]]


def _clock(seconds: float, point: str) -> str:
    whole, thousandths = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{thousandths:03}"
