"""What each rival hypothesis has heard."""

import numpy as np

from cesura.corpus.vocabulary import BEGIN, Vocabulary
from cesura.lm.conversation.context import PROMPTER, Context, Heard, count_within, prompt_words
from cesura.lm.rivals import Rivals
from cesura.lm.spelling import SHARED_ROWS
from cesura.runtime.arrays import Ints


class RivalContext(Context):
    """`heard` lists the prompts and chosen words turn by turn, and then every hypothesis's own words."""

    def __init__(self, rivals: Rivals, vocabulary: Vocabulary, *, hears_others: bool = True):
        corpus, owners, history = rivals.corpus, rivals.owners, rivals.history
        self.words, self.voices = vocabulary.encode(corpus), corpus.voice_ids
        self.in_utterance = count_within(owners)
        self.parents = np.arange(len(corpus)) - 1  # the position of the speaker's word before, or -1
        self.parents[corpus.bounds[:-1]] = np.append(history, -1)[rivals.last_spoken]
        self.previous = np.append(self.words, BEGIN)[self.parents].astype(np.int32)

        order = np.argsort(self.voices[history], kind="stable")
        said = np.zeros(len(history) + 1, np.int64)
        said[order] = count_within(self.voices[history[order]]) + 1
        self.in_voice = said[rivals.last_spoken][owners] + self.in_utterance
        self.heard = self._hear(rivals, vocabulary, hears_others)

    def _hear(self, rivals: Rivals, vocabulary: Vocabulary, hears_others: bool) -> Heard:
        corpus, history = rivals.corpus, rivals.history
        turns = np.cumsum(np.diff(rivals.turns, prepend=-1) != 0)
        rooms = corpus.conversation_ids if hears_others else self.voices
        openings = rooms * 2 * (len(turns) + 1)
        moments = openings + 2 * turns[rivals.owners] + 1  # A turn's prompt comes a moment before it.

        asked = corpus.bounds[:-1][np.diff(turns, prepend=0) != 0]
        answers, words, rows = prompt_words(corpus, vocabulary, asked if hears_others else asked[:0])
        prompts = words, np.full(len(words), PROMPTER), _two_before(words, count_within(answers)), rows
        spoken = self.words, self.voices, _two_before(self.words, self.in_utterance), SHARED_ROWS + self.words

        times = np.append(moments[answers] - 1, moments[history])
        order = np.argsort(times, kind="stable")
        columns = [
            np.concatenate([np.concatenate([prompt, own[history]])[order], own])
            for prompt, own in zip(prompts, spoken, strict=True)
        ]
        places = len(times) + np.arange(len(corpus))
        first, settled = np.searchsorted(times[order], [openings, moments])
        fork = places - self.in_utterance
        arrays = (*columns, first, places, places, fork, fork - settled)
        return Heard(*(np.array(array, np.int32, order="C") for array in arrays))


def _two_before(words: Ints, depths: Ints) -> Ints:
    return np.column_stack([np.where(depths >= back, np.roll(words, back), BEGIN) for back in (1, 2)])
