"""`demo`: the bundled call aligned, predicted, rescored, annotated and summarised."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from cesura.audio.cache import channel_tracks
from cesura.corpus.build import build_corpus
from cesura.corpus.table import Corpus
from cesura.corpus.vocabulary import END, MARKERS, UNKNOWN
from cesura.lm.protocol import Model, NormalisedModel
from cesura.metrics.perplexity import cut, perplexity
from cesura.reports.demo import write_demo
from cesura.runtime.arrays import Floats
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike, check_writable
from cesura.runtime.progress import log
from cesura.tasks.align import align
from cesura.tasks.annotate import annotate
from cesura.tasks.corpora import read
from cesura.tasks.hypotheses import read_hypotheses
from cesura.tasks.models import load
from cesura.tasks.rescore import rescore
from cesura.tasks.summarize import summarize
from cesura.tasks.wer import wer

SAMPLE = Path(__file__).parents[1] / "bundled" / "sample.csv"
_LISTS = SAMPLE.with_name("sample-nbest.jsonl")
_GUESSES, _SUMMARY_WORDS = 5, 50


def demo(output: PathLike, model_name: PathLike = "en") -> dict[str, Any]:
    """Write the page, and return its figures."""
    if Path(output).resolve() == Path(model_name).resolve():
        raise CesuraError("is the model; write the page to another name", output)
    check_writable(output)
    model, given = load(model_name), read(SAMPLE)
    log.info("1/4 Aligning the call's words with its audio")
    corpus = align(without_times(given))
    log.info("2/4 Predicting each word, with and without prosody")
    deaf = model.without_prosody()
    heard, unheard = (each.score(corpus).given_a_word.astype(float) for each in (model, deaf))
    terms = {"without_prosody": unheard, "with_prosody": heard}
    if model.reference is not None:
        terms = {"trigram": model.reference.score(corpus).given_a_word} | terms
    perplexities = {
        label: perplexity(values.sum(dtype=float), len(corpus)) for label, values in terms.items()
    }
    words = corpus.words.select("speaker", "utterance", "start", "end", "text").with_columns(
        known=model.vocabulary.encode(corpus) != UNKNOWN,
        heard=np.exp(heard),
        unheard=np.exp(unheard),
        heard_guesses=_guesses(model, corpus),
        unheard_guesses=_guesses(deaf, corpus),
    )
    sides = corpus.audio.sort("speaker").select("speaker", "path", "channel").rows()
    tracks = {speaker: channel_tracks(path, channel, causal=False) for speaker, path, channel in sides}
    figures: dict[str, Any] = {
        "look_ahead": model.look_ahead,
        "helped": cut(heard - unheard, corpus.conversation_ids).helped,
    }
    summary = figures | {"perplexities": perplexities, "model": Path(model_name).name, "kind": model.kind}
    summary["hears"] = _hears(model, corpus, heard, unheard)
    summary["shift"] = np.median(np.abs([corpus.starts - given.starts, corpus.ends - given.ends]))
    log.info("3/4 Rescoring a recogniser's alternatives")
    errors, summary["changes"] = _rescored(model, given)
    log.info("4/4 Finding the sentences, and summarising them")
    summary |= {"errors": errors, "extract": summarize(corpus, _SUMMARY_WORDS).to_dicts()}
    write_demo(output, SAMPLE.with_suffix(".mp3").read_bytes(), tracks, words, annotate(corpus), summary)
    return {
        "page": str(Path(output).absolute()),
        "words": len(corpus),
        "word_perplexity": perplexities,
        "wer": errors,
    } | figures


def without_times(corpus: Corpus) -> Corpus:
    return build_corpus(corpus.tokens.drop("start", "end", "timing"), audio=corpus.audio)


def _rescored(model: Model, corpus: Corpus) -> tuple[dict[str, float], list[tuple[str, str, str]]]:
    """Word error rates under the default weights; and what was said, heard and chosen where those differ."""
    said = corpus.words.group_by("utterance", maintain_order=True).agg(pl.col("text").str.join(" "))["text"]
    lists = read_hypotheses(_LISTS)
    heard, chosen = lists.best, rescore(lists, [model]).best
    scored = wer(said.to_list(), heard, chosen)
    changes = [row for row in zip(said, heard, chosen, strict=True) if row[1] != row[2]]
    return {"first_pass": scored["wer"], "rescored": scored["second"]["wer"]}, changes


def _hears(model: Model, corpus: Corpus, heard: Floats, unheard: Floats) -> str:
    """Found by trial, since a model may use audio without needing it."""
    if np.array_equal(heard, unheard):
        return "words"
    if "audio" in model.needs:
        return "audio"
    muted = model.score(replace(corpus, audio=corpus.audio.clear())).given_a_word
    return "times" if np.array_equal(muted, heard) else "audio"


def _guesses(model: Model, corpus: Corpus) -> pl.Series:
    """At each position, the likeliest words, given that a word comes."""
    if not isinstance(model, NormalisedModel):
        return pl.Series([None] * len(corpus))
    predict, words, guesses = model.predictor(corpus), model.vocabulary.words, []
    for position, said in enumerate(model.vocabulary.encode(corpus).tolist()):
        (row,) = predict(np.array([position]))
        row /= 1 - row[END]
        best = (len(MARKERS) + np.argsort(-row[len(MARKERS) :])[:_GUESSES]).tolist()
        guesses.append([{"word": words[w], "probability": float(row[w]), "right": w == said} for w in best])
    return pl.Series(guesses)
