"""The `Corpus`: a row for each token, with side tables for utterances, phones and audio."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.runtime.errors import CesuraError

WORD_KINDS = ("word", "filler", "fragment")
KINDS = (*WORD_KINDS, "unknown_speech", "laughter", "breath", "lip_smack", "noise")
TIMINGS = ("none", "estimated", "given", "aligned")

# Times are seconds on the conversation's one clock, and null when unknown.
TOKENS = pl.Schema(
    {
        "conversation": pl.String(),
        "speaker": pl.String(),  # null: unknown
        "channel": pl.Int16(),  # from 0; null: not stated
        "utterance": pl.UInt32(),  # a row of `utterances`
        "start": pl.Float64(),
        "end": pl.Float64(),
        "timing": pl.Enum(TIMINGS),
        "text": pl.String(),  # as written
        "word": pl.String(),  # as models see it
        "kind": pl.Enum(KINDS),
        "confidence": pl.Float32(),
        "event": pl.String(),  # in the gap after the token; null: unlabelled; "none": no event
        "disfluent": pl.Boolean(),  # the word is in a reparandum; null: unlabelled
    }
)
UTTERANCES = pl.Schema(
    {
        "conversation": pl.String(),
        "speaker": pl.String(),
        "name": pl.String(),  # the source's own id, if any
        "start": pl.Float64(),
        "end": pl.Float64(),
        "after_join": pl.Boolean(),  # it opens a clip, so the pause before it is unknown
        "prompt": pl.String(),  # what another party said just before, outside the token table
    }
)
PHONES = pl.Schema(
    {
        "conversation": pl.String(),
        "speaker": pl.String(),
        "start": pl.Float64(),
        "end": pl.Float64(),
        "phone": pl.String(),
    }
)
# A row for each speaker and file. Speakers who share a microphone have rows with the same path and channel.
AUDIO = pl.Schema(
    {
        "conversation": pl.String(),
        "speaker": pl.String(),
        "path": pl.String(),  # absolute
        "channel": pl.Int16(),  # null: the mean of all channels
        "offset": pl.Float64(),  # the time of the file's first sample
        "duration": pl.Float64(),
    }
)


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Transcripts as tables.

    Each conversation's rows are adjacent, its utterances are in the order in which they begin, and each
    utterance's tokens are adjacent and in spoken order. A *position* is a row of `words`.
    """

    tokens: pl.DataFrame
    utterances: pl.DataFrame
    phones: pl.DataFrame = field(default_factory=PHONES.to_frame)
    audio: pl.DataFrame = field(default_factory=AUDIO.to_frame)
    language: str = "en"
    repairs: tuple[str, ...] = ()  # what reading had to mend, for `check`
    sources: tuple[Path, ...] = ()  # what it was read from, which no output may replace

    def __len__(self) -> int:
        return self.words.height

    def __repr__(self) -> str:
        return f"<Corpus of {len(self):,} words in {len(self.conversations):,} conversations>"

    @cached_property
    def words(self) -> pl.DataFrame:
        """The tokens that language models predict: fillers and fragments, but no noises."""
        return self.tokens.filter(pl.col("kind").is_in(WORD_KINDS))

    @cached_property
    def conversations(self) -> list[str]:
        """The names of the conversations that hold words, in order."""
        return self.words["conversation"].unique(maintain_order=True).to_list()

    @cached_property
    def conversation_ids(self) -> Ints:
        """For each position, its index in `conversations`."""
        return self.words["conversation"].rle_id().to_numpy().astype(np.int64)

    @cached_property
    def voice_ids(self) -> Ints:
        """For each position, a number from 0 for its (conversation, speaker) pair, by first appearance."""
        first_row = pl.col("index").first().over("conversation", "speaker")
        ranks = self.words.with_row_index().select(first_row.rank("dense")).to_series()
        return ranks.to_numpy().astype(np.int64) - 1

    @cached_property
    def bounds(self) -> Ints:
        """The first position of each utterance that holds words, and then `len(self)`."""
        utterance = self.words["utterance"].to_numpy().astype(np.int64)
        return np.append(np.flatnonzero(np.diff(utterance, prepend=-1)), len(self))

    @cached_property
    def starts(self) -> Floats:
        """For each position, its onset in seconds, or NaN."""
        return self.words["start"].to_numpy(writable=True)

    @cached_property
    def ends(self) -> Floats:
        return self.words["end"].to_numpy(writable=True)

    @property
    def has_times(self) -> bool:
        return self.words["start"].null_count() < len(self)

    @property
    def has_audio(self) -> bool:
        return not self.audio.is_empty()

    def select(self, conversations: str | Iterable[str]) -> "Corpus":
        """The named conversations, in this corpus's order."""
        names = [conversations] if isinstance(conversations, str) else list(conversations)
        if unknown := set(names).difference(self.utterances["conversation"].unique()):
            raise CesuraError(f"the corpus has no conversation {min(unknown)!r}; see its `conversations`")
        return self._with_tokens(self.tokens.filter(pl.col("conversation").is_in(names)))

    def filter(self, positions: Bools | slice) -> "Corpus":
        """The words at the chosen positions, without the noises between them."""
        chosen = self.words[positions] if isinstance(positions, slice) else self.words.filter(positions)
        return self._with_tokens(chosen)

    def _with_tokens(self, tokens: pl.DataFrame) -> "Corpus":
        utterances = self.utterances[tokens["utterance"].unique(maintain_order=True)]
        kept = pl.col("conversation").is_in(utterances["conversation"].unique().implode())
        tokens = tokens.with_columns(pl.col("utterance").rle_id())
        phones, audio = self.phones.filter(kept), self.audio.filter(kept)
        return Corpus(tokens, utterances, phones, audio, self.language, sources=self.sources)

    @staticmethod
    def concat(parts: Sequence["Corpus"]) -> "Corpus":
        """One corpus after another. Only the last conversation of a part may go on in the next."""
        firsts = np.cumsum([0, *(part.utterances.height for part in parts[:-1])]).tolist()
        tokens = [
            part.tokens.with_columns(pl.col("utterance") + first)
            for part, first in zip(parts, firsts, strict=True)
        ]
        return Corpus(
            pl.concat(tokens),
            pl.concat(part.utterances for part in parts),
            pl.concat(part.phones for part in parts),
            pl.concat(part.audio for part in parts).unique(maintain_order=True),
            parts[0].language,
            tuple(repair for part in parts for repair in part.repairs),
            tuple(dict.fromkeys(source for part in parts for source in part.sources)),
        )
