"""Training an events model, part by part."""

from dataclasses import asdict

import numpy as np
import polars as pl

from cesura.corpus.events import SENTENCE
from cesura.corpus.table import Corpus
from cesura.corpus.vocabulary import Vocabulary
from cesura.lm.events.completion import complete, first_events
from cesura.lm.events.cues import prosodic_cues
from cesura.lm.events.detector import BOOSTED, TREE, Detector
from cesura.lm.events.disguise import disguise
from cesura.lm.events.labels import MARKS, allowed_events, event_names, gold
from cesura.lm.events.lexicon import Lexicon, learn_names
from cesura.lm.events.model import EventsModel, Facts
from cesura.lm.events.reparanda import fit_reach
from cesura.lm.events.settings import Settings
from cesura.lm.events.sound import PhoneNorms, fit_phone_norms, with_sound
from cesura.lm.events.streams import Streams, streams_of
from cesura.lm.events.tagger import Tagger
from cesura.lm.events.trees import Trees, cue_matrix, is_timed
from cesura.lm.events.tuning import tune
from cesura.lm.ngram.recipe import Recipe
from cesura.lm.ngram.train import fit_ngram
from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.progress import log

_FEWEST_TIMED_GAPS, _MOST_TIMED_GAPS = 100, 200_000


def fit_events(
    train: Corpus, dev: Corpus, vocabulary: Vocabulary, settings: Settings, note: str | None = None
) -> EventsModel:
    """Conversations of `train` with no labels teach the n-gram, by EM, and the tagger's first embeddings."""
    events, rng = event_names(train), np.random.default_rng(settings.seed)
    labels = gold(train, events)
    targets = [name for name in (*events[1:], *MARKS) if labels[name].any()]
    if not set(targets) & set(events):
        raise CesuraError("the words to train on have no events; give more, with punctuation, tags or markup")
    norms = fit_phone_norms(train)
    streams, held_out = (
        _labelled(corpus, table, norms, settings.prosody)
        for corpus, table in ((train, labels), (dev, gold(dev, events)))
    )
    lexicon = Lexicon.fit(vocabulary, streams, learn_names(train, labels))
    ids, allowed = lexicon.ids(streams.types)[streams["type"]], allowed_events(streams.table, events)

    first, seed = first_events(allowed, streams.bounds)
    known = np.bincount(streams["talk"], ~allowed.all(axis=1))[streams["talk"]] > 0
    streams = streams.changed(event=first, seed=seed)
    taught = streams.filter(known)
    trees = _grow(taught, lexicon, len(events), settings.disguise, rng)
    likelihoods: Floats = np.ones(allowed.shape, np.float32)
    if trees and (allowed.sum(axis=1) > 1).any():
        likelihoods = trees[BOOSTED].likelihoods(prosodic_cues(streams, lexicon.usual_seconds(streams)))
    recipe = Recipe(settings.order, prune=settings.prune)
    hidden, drawn = complete(
        ids, streams.last, allowed, likelihoods, vocabulary, recipe, settings.em_rounds, rng
    )
    ending = _ending(drawn, np.diff(streams["utterance"], append=-1) != 0, len(events))

    tagger = _tagger(taught, targets, lexicon, ids, settings)
    detector = tune(Detector(events, lexicon, hidden, fit_reach(streams), trees, tagger), held_out)
    counts = {name: int(labels[name].sum()) for name in targets}
    notes = {
        "words": len(train),
        "labelled_words": len(taught),
        "labels": counts,
        "settings": asdict(settings),
    }
    facts = Facts(
        ending, norms, train.language, notes | ({"note": note} if note else {}), hears_prosody=bool(trees)
    )
    return EventsModel(detector, facts, None if settings.prune else fit_ngram(train, vocabulary))


def _labelled(corpus: Corpus, labels: pl.DataFrame, norms: PhoneNorms, prosody: bool) -> Streams:
    streams = streams_of(corpus)
    streams = with_sound(streams, corpus, norms) if prosody else streams.without_times()
    return Streams(
        streams.table.hstack(labels[streams["position"]].cast(pl.Int8).fill_null(-1)), streams.types
    )


def _grow(
    streams: Streams, lexicon: Lexicon, count: int, disguised: bool, rng: np.random.Generator
) -> dict[str, Trees]:
    """From the wholly labelled streams if those have times, and else from what the others' labels say."""
    timed = ~np.isnan(streams["pause"])
    chosen = timed & streams["seed"] if (timed & streams["seed"]).sum() >= _FEWEST_TIMED_GAPS else timed
    if chosen.sum() < _FEWEST_TIMED_GAPS or not np.ptp(streams["event"][chosen]):
        return {}
    from cesura.lm.events.growing import grow_boosted, grow_cart

    log.info("Growing the prosodic trees")
    talks = np.unique(streams["talk"][chosen])
    talks = rng.permutation(talks)[: max(1, len(talks) * _MOST_TIMED_GAPS // int(chosen.sum()))]
    streams = streams.filter(np.isin(streams["talk"], talks))
    # The plain copy keeps a corpus of few conversations from drawing no times at all.
    copies = [streams, disguise(streams, lexicon, rng)] if disguised else [streams]
    cues = [prosodic_cues(copy, lexicon.usual_seconds(copy)) for copy in copies]
    names = [name for name, values in cues[0].items() if not np.isnan(values).all()]
    rows = [is_timed(each) for each in cues]
    values = np.vstack([cue_matrix(each, names, kept) for each, kept in zip(cues, rows, strict=True)])
    events = np.concatenate([copy["event"][kept] for copy, kept in zip(copies, rows, strict=True)])
    return {
        TREE: grow_cart(values, events, names, count),
        BOOSTED: grow_boosted(values, events, names, count),
    }


def _tagger(
    streams: Streams, targets: list[str], lexicon: Lexicon, text: Ints, settings: Settings
) -> Tagger | None:
    if settings.epochs == 0:
        return None
    from cesura.lm.events.descent import train_tagger

    return train_tagger(
        streams, [SENTENCE, *(name for name in targets if name != SENTENCE)], lexicon, text, settings
    )


def _ending(events: Ints, ends_utterance: Bools, count: int) -> list[float]:
    """For each event, the probability that an utterance ends in its gap."""
    ended, seen = np.bincount(events, ends_utterance, count), np.bincount(events, minlength=count)
    return ((ended + 0.5) / (seen + 1)).tolist()
