"""Earnings-21's punctuated references, aligned with its recognised words. The alignment uses no times."""

import re

import numpy as np
import polars as pl
from rapidfuzz.distance import Levenshtein

from cesura.acoustic.english.numbers import spoken_forms
from cesura.corpus.build import build_corpus
from cesura.corpus.spelling import normalise


def sentence_ends(recognised, reference, *, by_letter=True, spoken=False):
    """Whether a reference sentence ends after each recognised word, and how many the reference has.

    Each end goes to the nearest gap in an alignment of letters, or of whole words, which misplaces more of
    them where words are wrong. Two ends in one gap can earn only one hit. Unless numerals are `spoken`,
    as the recogniser writes them, an end after "8.7%" falls somewhere inside "eight point seven per cent".
    """
    words, stops = _reference(reference)
    if spoken:
        words = [" ".join(spoken_forms(word)[0]) if re.search("[0-9]", word) else word for word in words]
    ends = np.zeros(len(recognised), bool)
    ends[_gaps(words, recognised, by_letter)[stops]] = True
    return ends, int(stops.sum())


def reference_words(corpus, reference):
    """What a recogniser with no errors might give: the reference's words, each ending where its gap begins.

    Words that fall to one gap share the time before it. Also returns the sentence ends.
    """
    words, stops = _reference(reference)
    gaps = _gaps(words, corpus.words["word"].to_list(), True)
    firsts = np.append(0, gaps[:-1] + 1)[np.searchsorted(gaps, gaps)]
    place, count = np.arange(len(gaps)) - np.searchsorted(gaps, gaps), np.bincount(gaps)[gaps]
    start, share = corpus.starts[firsts], (corpus.ends[gaps] - corpus.starts[firsts]) / count
    times = {"start": start + place * share, "end": start + (place + 1) * share}
    return build_corpus(pl.DataFrame({"text": words, "word": words, "utterance": 0} | times)), stops


def _reference(path):
    table = pl.read_csv(path, separator="|", quote_char=None, infer_schema=False)
    stops = table["punctuation"].is_in([".", "?", "!"]).fill_null(False).to_numpy()
    # Labels such as <inaudible> stand as words, so that every end keeps its place.
    return [normalise((token or "").strip("<>[]")) or "unk" for token in table["token"]], stops


def _gaps(words, recognised, by_letter):
    """For the gap after each reference word, the recognised word that it follows."""
    if by_letter:
        source, target = ("".join(f"{word} " for word in side) for side in (words, recognised))
        own, theirs = (np.cumsum([len(word) + 1 for word in side]) - 1 for side in (words, recognised))
    else:
        source, target, own, theirs = words, recognised, np.arange(len(words)), np.arange(len(recognised))
    places = np.zeros(len(source), np.int64)
    for step in Levenshtein.opcodes(source, target):
        moved = step.dest_start + np.arange(step.src_end - step.src_start)
        places[step.src_start : step.src_end] = step.dest_start - 1 if step.tag == "delete" else moved
    return np.searchsorted((theirs[1:] + theirs[:-1]) / 2, places[own])
