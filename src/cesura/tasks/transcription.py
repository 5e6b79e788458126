"""What `transcribe` returns, gathered from the pieces of its recordings."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mode

import polars as pl

from cesura.corpus.build import build_corpus
from cesura.corpus.table import AUDIO, Corpus
from cesura.hypotheses.hypothesis import Hypothesis
from cesura.hypotheses.nbest import NBestLists
from cesura.runtime.arrays import Seconds
from cesura.runtime.progress import log

_ROWS = pl.Schema(
    {
        **dict.fromkeys(("conversation", "speaker", "language", "timing", "text"), pl.String()),
        "channel": pl.Int16(),
        **dict.fromkeys(("start", "end"), pl.Float64()),
    }
)


@dataclass(frozen=True)
class Part:
    """One piece of a recording, without its samples."""

    path: Path
    channel: int | None
    start: Seconds
    end: Seconds
    whole: bool
    hypotheses: list[Hypothesis]
    language: str | None
    rough_times: bool

    @property
    def speaker(self) -> str | None:
        """The channel's letter, as in CTM."""
        if self.channel is None:
            return None
        return chr(ord("A") + self.channel) if self.channel < 26 else str(self.channel)

    @property
    def name(self) -> str:
        """The file's stem, then the channel and the onset in hundredths where they are needed."""
        onset = None if self.whole else f"{round(100 * self.start):07d}"
        return "-".join(filter(None, ("_".join(self.path.stem.split()), self.speaker, onset)))


@dataclass(frozen=True)
class Transcription:
    corpus: Corpus  # the best words, with a conversation for each recording
    nbest: NBestLists  # a list for each piece

    @property
    def text(self) -> str:
        """A line for each utterance, after its recording and its speaker where there are several."""
        several = self.nbest.utterances.select(pl.col("conversation", "speaker").n_unique() > 1)
        keys = [pl.col(key).first() for key in several.columns if several[key].item()]
        lines = self.corpus.words.group_by("utterance", maintain_order=True).agg(
            *keys, pl.col("text").str.join(" ")
        )
        return "\n".join("\t".join(filter(None, row[1:])) for row in lines.iter_rows())

    @classmethod
    def of(
        cls, parts: Sequence[Part], durations: dict[Path, Seconds], language: str | None
    ) -> "Transcription":
        """`durations` holds the files that are audio."""
        order = {path: place for place, path in enumerate(dict.fromkeys(part.path for part in parts))}
        parts = sorted(parts, key=lambda part: (order[part.path], part.start))
        spoken = {part.path for part in parts if part.hypotheses[0].text}
        for path in (path for path in order if path not in spoken):
            log.warning("%s: no speech was heard", path)
        utterances = [
            {"id": part.name, "conversation": part.path.stem, "speaker": part.speaker}
            | {"channel": part.channel, "start": part.start, "end": part.end}
            for part in parts
        ]
        lists = NBestLists.of(utterances, (part.hypotheses for part in parts))
        return cls(_corpus(parts, durations, language), lists)


def _corpus(parts: Sequence[Part], durations: dict[Path, Seconds], language: str | None) -> Corpus:
    rows, audio = [], {}
    for part in parts:
        best, voice = part.hypotheses[0], (part.path.stem, part.speaker)
        shared = (*voice, language or part.language, "estimated" if part.rough_times else "aligned")
        timed = zip(best.tokens, best.starts or (), best.ends or (), strict=True)
        rows += [(*shared, text, part.channel, start, min(end, part.end)) for text, start, end in timed]
        if best.tokens and part.path in durations:
            audio[voice] = (*voice, str(part.path.absolute()), part.channel, 0.0, durations[part.path])
    return build_corpus(
        pl.DataFrame(rows, _ROWS, orient="row"),
        audio=pl.DataFrame(list(audio.values()), AUDIO, orient="row"),
        language=language or mode([part.language for part in parts if part.language] or ["en"]),
    )
