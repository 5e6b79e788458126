"""`background`: Rose and Riccardi's three recognisers, compared on any corpus with labelled events."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import polars as pl
from threadpoolctl import threadpool_limits

from cesura.acoustic.examples import gather_examples
from cesura.acoustic.streams import respelled
from cesura.corpus.spelling import fillers
from cesura.corpus.table import TOKENS, Corpus
from cesura.corpus.vocabulary import Vocabulary
from cesura.decode.hmm import HMM_SETTINGS, hmm_network
from cesura.decode.search import Search
from cesura.decode.sweep import Point, Trial, sweep, tuned
from cesura.lm.ngram.model import NgramModel
from cesura.lm.ngram.train import fit_ngram
from cesura.metrics.word_errors import paired_p_value
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike, check_writable
from cesura.runtime.progress import log
from cesura.tasks.acoustic import NO_AUDIO, train_acoustic
from cesura.tasks.corpora import Source, read

_IS_WORD = pl.col("kind") == "word"
_HELD_OUT = 10  # one conversation in this many, when there is no dev corpus


def background(
    corpus: Source,
    test: Source,
    output: PathLike | None = None,
    *,
    dev: Source | None = None,
    lexicon: PathLike | None = None,
    whole_words: Iterable[str] = (),
    order: int = 3,
) -> dict[str, Any]:
    """Train the systems `silence`, `loop` and `model`, tune each on `dev`, and sweep its beam on `test`.

    Only ordinary words are scored: fillers, fragments and noises may be written or missed freely.
    """
    if output is not None:
        check_writable(output)
        if not str(output).lower().endswith((".html", ".htm")):
            raise CesuraError("the report is a web page; give a name that ends in .html", output)
    train = respelled(read(corpus))
    if train.tokens["kind"].is_in(["word", "fragment", "unknown_speech"]).all():
        raise CesuraError(
            "the corpus labels no events; write them in its transcripts, as in: uh [noise] [breath]"
        )
    train, held_out = (train, respelled(read(dev))) if dev is not None else _split(train)
    tuning, testing = _trial(held_out), _trial(respelled(read(test)))
    whole = list(whole_words)
    unlabelled, labelled = (
        train_acoustic(train, lexicon=lexicon, whole_words=whole, events=events) for events in (False, True)
    )
    if not labelled.events:
        raise CesuraError("no event is labelled often enough to get a unit of its own; label more recordings")
    words, with_events = (_ngram(train, events, order) for events in ((), labelled.events))
    systems = {"silence": (unlabelled, words), "loop": (labelled, words), "model": (labelled, with_events)}

    sweeps, settings = {}, {}
    with threadpool_limits(1):
        for name, (model, ngram) in systems.items():
            log.info("System: %s", name)
            search = tuned(Search(hmm_network(model, ngram, name), ngram, HMM_SETTINGS), model, tuning)
            sweeps[name], settings[name] = sweep(search, model, testing), search.settings
    baseline = sweeps["silence"][-1].errors
    result = {
        "words": baseline.words,
        "events": list(labelled.events),
        "systems": {
            name: _facts(points[-1])
            | {"p_value": None if name == "silence" else paired_p_value(baseline, points[-1].errors)}
            | {"lm_weight": settings[name].lm_weight, "word_penalty": settings[name].word_penalty}
            | {"sweep": [_facts(point) for point in points]}
            for name, points in sweeps.items()
        },
    }
    if output is not None:
        from cesura.reports.background import write_background

        write_background(result, output)
    return result


def _split(corpus: Corpus) -> tuple[Corpus, Corpus]:
    held_out = corpus.conversations[1::_HELD_OUT]
    if not held_out:
        raise CesuraError("one conversation leaves none to tune on; give another as --dev")
    return corpus.select(set(corpus.conversations) - set(held_out)), corpus.select(held_out)


def _trial(corpus: Corpus) -> Trial:
    """All tokens mark out the stretches, so that each holds its events' sound."""
    if not corpus.has_audio:
        raise CesuraError(NO_AUDIO)
    cepstra, examples = gather_examples(corpus, pl.lit(True))
    counted = set(corpus.tokens.filter(_IS_WORD)["word"])
    return Trial(
        [cepstra[example.first : example.first + example.length] for example in examples],
        [[word for word in example.words if word in counted] for example in examples],
        frozenset(fillers(corpus.language)),
    )


def _ngram(corpus: Corpus, events: Iterable[str], order: int) -> NgramModel:
    """Of the ordinary words, with these events among them as words."""
    tokens = corpus.tokens.filter(_IS_WORD | pl.col("word").is_in(list(events)))
    text = replace(corpus, tokens=tokens.with_columns(kind=pl.lit("word", TOKENS["kind"]), text="word"))
    return fit_ngram(text, Vocabulary.most_frequent(text), order)


def _facts(point: Point) -> dict[str, Any]:
    _, substitutions, deletions, insertions = point.errors.counts.sum(axis=0).tolist()
    counts = {"substitutions": substitutions, "deletions": deletions, "insertions": insertions}
    return {"accuracy": 100 - (point.errors.rate or 0.0), **counts, "beam": point.beam, "cpu": point.cpu}
