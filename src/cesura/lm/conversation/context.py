"""What has been said, and by whom, at each word's onset."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from cesura.corpus.spelling import normalise
from cesura.corpus.table import Corpus
from cesura.corpus.vocabulary import BEGIN, UNKNOWN, Vocabulary
from cesura.lm.spelling import SHARED_ROWS, shared_row
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.kernels import kernel

HORIZON = 2_000  # words of the conversation that are remembered one by one
OTHERS_WORDS = 16
CUES = 8
PROMPTER = -1


class Heard(NamedTuple):
    """Words in the order in which they ended, and for each position the range that precedes its onset."""

    words: Ints
    voices: Ints
    histories: Ints  # shape (words, 2): the two words before each in its utterance
    rows: Ints  # of the embedding table
    first: Ints
    stop: Ints
    place: Ints  # where each position's own word stands
    fork: Ints  # A rival's own words start here, and its range leaves out the `gap` words before that.
    gap: Ints


class Context:
    def __init__(self, corpus: Corpus, vocabulary: Vocabulary, *, hears_others: bool = True):
        self.words, self.voices = vocabulary.encode(corpus), corpus.voice_ids
        onsets, ends = _clock(corpus)
        self.order = np.lexsort((onsets, self.voices))  # each voice's positions, as spoken
        follows = np.diff(self.voices[self.order]) == 0
        earlier, later = self.order[:-1][follows], self.order[1:][follows]
        ends[earlier] = np.minimum(ends[earlier], onsets[later])

        self.previous = np.full(len(corpus), BEGIN, np.int32)  # across utterances
        self.previous[later] = self.words[earlier]
        self.in_voice = np.empty(len(corpus), np.int64)
        self.in_voice[self.order] = count_within(self.voices[self.order])
        self.in_utterance = count_within(corpus.words["utterance"].to_numpy())

        spoken = pl.DataFrame(
            {
                "room": corpus.conversation_ids if hears_others else self.voices,
                "time": ends,
                "position": np.arange(len(corpus)),
                "word": self.words,
                "voice": self.voices,
                "in_utterance": self.in_utterance,
                "row": SHARED_ROWS + self.words,
            }
        )
        asked = spoken.with_columns(time=onsets)
        prompts = _prompts(corpus, vocabulary, asked) if hears_others else spoken.clear()
        self.heard = _merge(prompts, asked, spoken)

    @property
    def has_dialogue(self) -> bool:
        """Whether anyone hears a word that is not their own."""
        heard = self.heard
        return bool(((heard.first < heard.stop) & (heard.voices[heard.stop - 1] != self.voices)).any())

    def surroundings(self, positions: Ints) -> tuple[Ints, Floats]:
        """The embedding rows of the others' last words, latest first or else -1; and cues to the turn."""
        others = np.full((len(positions), OTHERS_WORDS), -1, np.int32)
        fresh = np.zeros(len(positions), np.int64)
        _last_of_others(self.heard, positions, self.voices, others, fresh)
        in_utterance, in_voice = self.in_utterance[positions], self.in_voice[positions]
        flags = [in_utterance == 0, in_utterance == 1, fresh > 0, fresh == OTHERS_WORDS, others[:, 0] >= 0]
        counts = np.log1p([np.minimum(in_utterance, 50), np.minimum(in_voice, 300), fresh]) / 3
        return others, np.column_stack([*flags, *counts]).astype(np.float32)


def _clock(corpus: Corpus) -> tuple[Floats, Floats]:
    """Onsets and ends. A word with no times takes no time, just after the row before it."""
    before = pl.col("end").forward_fill().over("conversation").fill_null(0.0)
    times = corpus.words.select(pl.col("start", "end").fill_null(before))
    return times["start"].to_numpy(), times["end"].to_numpy(writable=True)


def count_within(runs: Ints) -> Ints:
    index = np.arange(len(runs))
    return index - np.maximum.accumulate(np.where(np.diff(runs.astype(np.int64), prepend=-1) != 0, index, 0))


def prompt_words(corpus: Corpus, vocabulary: Vocabulary, firsts: Ints) -> tuple[Ints, Ints, Ints]:
    """For each word of the prompts that those positions answer: the position, its id and its row."""
    texts = corpus.utterances["prompt"].gather(corpus.words["utterance"].gather(firsts))
    prompted = texts.is_not_null().to_numpy()
    spoken = {text: [*filter(None, map(normalise, text.split()))] for text in texts.drop_nulls().unique()}
    prompts = [spoken[text] for text in texts.drop_nulls()]
    words = [word for prompt in prompts for word in prompt]
    ids = vocabulary.lookup(words)
    # A system's words are often ones that no user says, so unknown ones are told apart by a hash.
    rows = np.where(ids == UNKNOWN, [shared_row(word) for word in words], SHARED_ROWS + ids)
    return np.repeat(firsts[prompted], [len(prompt) for prompt in prompts]), ids, rows


def _prompts(corpus: Corpus, vocabulary: Vocabulary, asked: pl.DataFrame) -> pl.DataFrame:
    """A prompt's words, as heard just before the utterance that answers it."""
    answers, ids, rows = prompt_words(corpus, vocabulary, corpus.bounds[:-1])
    columns: dict[str, Any] = {
        "word": ids,
        "voice": PROMPTER,
        "in_utterance": count_within(answers),
        "row": rows,
    }
    return asked[answers].with_columns(**columns).cast(asked.schema)


def _merge(prompts: pl.DataFrame, asked: pl.DataFrame, spoken: pl.DataFrame) -> Heard:
    """Sort ends among onsets. Ties keep the order of the rows, so no word precedes its own onset."""
    word, depth = pl.col("word"), pl.col("in_utterance")
    histories = {f"back_{n}": pl.when(depth >= n).then(word.shift(n)).otherwise(BEGIN) for n in (1, 2)}
    events = (
        pl.concat(
            table.with_columns(heard=table is not asked, **histories) for table in (prompts, asked, spoken)
        )
        .sort("room", "time", "position", maintain_order=True)
        .with_columns(stop=pl.col("heard").cum_sum() - pl.col("heard"))
        .with_columns(first=pl.col("stop").first().over("room"))
    )
    heard, onsets = events.filter("heard"), events.filter(~pl.col("heard")).sort("position")
    places = heard.filter(pl.col("voice") != PROMPTER).sort("position")["stop"]
    columns = heard["word"], heard["voice"], heard["back_1", "back_2"], heard["row"]
    arrays = (column.to_numpy() for column in (*columns, onsets["first"], onsets["stop"], places))
    unforked = np.zeros((2, len(places)), np.int32)
    return Heard(*(np.array(array, np.int32, order="C") for array in (*arrays, *unforked)))


@kernel
def _last_of_others(heard: Heard, positions: Ints, voices: Ints, others: Ints, fresh: Ints) -> None:
    """`fresh` counts those of the others' words that ended after the speaker's own last word."""
    for index, position in enumerate(positions):
        found, own_seen = 0, False
        stop, fork, gap = heard.stop[position], heard.fork[position], heard.gap[position]
        for step in range(stop - 1, max(heard.first[position] + gap, stop - HORIZON) - 1, -1):
            place = step - gap * (step < fork)
            if heard.voices[place] == voices[position]:
                own_seen = True
                continue
            others[index, found] = heard.rows[place]
            fresh[index] += not own_seen
            found += 1
            if found == OTHERS_WORDS:
                break
