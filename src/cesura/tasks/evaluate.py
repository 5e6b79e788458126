"""`eval`: perplexities, and the cut against the model's own reference trigram."""

from __future__ import annotations

from os import PathLike as AnyPath
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from cesura.corpus.vocabulary import UNKNOWN
from cesura.lm.ngram.model import NgramModel
from cesura.lm.protocol import Model, Scores
from cesura.metrics.perplexity import cut, perplexity
from cesura.runtime.arrays import Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.tasks.models import load
from cesura.tasks.ngram import corpus_files, is_plain_text, score_plain_text

if TYPE_CHECKING:
    from cesura.corpus.table import Corpus
    from cesura.lm.forest.model import ForestModel
    from cesura.tasks.corpora import Source


def evaluate(
    model: Model | PathLike,
    corpus: Source,
    per_word: PathLike | None = None,
    *,
    no_prosody: bool = False,
    method: str | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """Score a corpus. `cut`, `cut_interval` and `helped` are percentages, or None without a reference.

    `per_word` names a table for each word's log probability; `reading` is passed to `read`. An events
    model adds `events`: the precision, recall and F1 of its `method` for whatever the corpus labels.
    """
    model = load(model).without_prosody() if no_prosody else load(model)
    if method is not None and model.kind != "events":
        raise CesuraError(f"--method is for events models, and this is a {model.kind} model; leave it out")
    paths = [corpus] if isinstance(corpus, str | AnyPath) else corpus
    if isinstance(model, NgramModel) and isinstance(paths, list) and per_word is None:
        files = corpus_files(paths, reading.get("format"), reading.get("encoding"))
        if is_plain_text(files):
            return _perplexities(model, *score_plain_text(model, files, reading.get("encoding")))

    # Imported here because plain text is scored without Polars, which is slow to start.
    from cesura.formats.tables import write_table
    from cesura.tasks.corpora import read, refuse_inputs

    corpus = read(corpus, **reading)
    if per_word is not None:
        refuse_inputs(corpus, [Path(per_word)], reading)
    if corpus.has_audio and model.without_prosody() is not model and not no_prosody:
        from cesura.tasks.align import with_times

        corpus = with_times(corpus)
    check_needs(model, corpus)
    events: dict[str, Any] = {}
    if model.kind == "events":
        from cesura.tasks.events import evaluate_events

        corpus, events = evaluate_events(model, corpus, method)
    scores = model.score(corpus)
    result, terms = _perplexities(model, scores, model.vocabulary.encode(corpus)), scores.given_a_word
    if model.kind == "forest":
        result["joint_perplexity"] = cast("ForestModel", model).joint_perplexity(corpus)
    if model.reference is not None:
        reference = model.reference.score(corpus).given_a_word
        made = cut(terms - reference, corpus.conversation_ids)
        result |= {
            "reference_word_perplexity": perplexity(reference.sum(dtype=float), len(corpus)),
            "cut": made.percent,
            "cut_interval": list(made.interval),
            "resampled": made.resampled,
            "helped": made.helped,
        }
    if per_word is not None:
        words = corpus.words.select("conversation", "speaker", "start", "end", "word")
        write_table(words.with_columns(logprob=np.asarray(terms, float)), per_word)
    return result | events


def _perplexities(model: Model, scores: Scores, ids: Ints) -> dict[str, Any]:
    if not len(ids):
        raise CesuraError("the corpus holds no words to score")
    known = ids != UNKNOWN
    words, utterances, known_words = len(ids), len(scores.ends), int(known.sum())
    known_total = scores.words[known].sum(dtype=float) + scores.ends.sum(dtype=float)
    return {
        "words": words,
        "utterances": utterances,
        "oov": words - known_words,
        "perplexity": perplexity(known_total + scores.words[~known].sum(dtype=float), words + utterances),
        "srilm_ppl": perplexity(known_total, known_words + utterances),
        "srilm_ppl1": perplexity(known_total, known_words),
        "word_perplexity": perplexity(scores.given_a_word.sum(dtype=float), words),
        "look_ahead": model.look_ahead,
        "hears_word": model.hears_word,
    } | dict.fromkeys(("reference_word_perplexity", "cut", "cut_interval", "resampled", "helped"))


def check_needs(model: Model, corpus: Corpus) -> None:
    """Explain what a model lacks in a corpus, rather than let it score without it."""
    if not len(corpus):
        raise CesuraError("the corpus holds no words to score")
    if "times" in model.needs and not corpus.has_times:
        raise CesuraError(f"this {model.kind} model needs word times; give a timed transcript, such as a CTM")
    if "audio" in model.needs and not corpus.has_audio:
        raise CesuraError(
            f"this {model.kind} model needs audio; put each recording beside its transcript, or give --audio"
        )
