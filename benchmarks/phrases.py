"""Phrase models and labelled events: Rose and Riccardi's tables on the Map Task and DSTC 2."""

import string
import time

import numpy as np
import polars as pl

import cesura
from benchmarks import harness
from benchmarks.forest import mixed_with_default
from benchmarks.harness import data, table, work

CORPORA = ("Map Task", "DSTC 2")
MODELS = {
    "word bigram": ("ngram", {"order": 2}),
    "word trigram": ("ngram", {}),
    "phrase bigram, events dropped": ("phrases", {"events": "drop"}),
    "phrase bigram": ("phrases", {}),
    "phrase trigram": ("phrases", {"order": 3}),
}


def splits(name: str) -> list[cesura.Corpus]:
    """Train, dev and test."""
    if name == "DSTC 2":
        return [cesura.read(data(f"nbest/dstc2/{split}.jsonl")) for split in ("train", "dev", "test")]
    return [cesura.read(sorted(data("maptask/timed-units").glob(f"q[{quads}]*"))) for quads in ("1-6", 7, 8)]


def _bits(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def events() -> None:
    for name in CORPORA:
        train, dev, test = splits(name)
        report = cesura.event_report(train, dev=dev, test=test)
        rows = [
            [
                event,
                row["count"],
                *(_bits(row[measure]) for measure in ("I", "G", "KL")),
                " ".join(row["tags"]),
            ]
            for event, row in report["classes"].items()
        ]
        table(f"{name}: events", ["Class", "Count", "I", "G", "K-L", "Tags"], rows)
        rows = [[model, *(f"{x:.4g}" for x in row.values())] for model, row in report["entropy"].items()]
        table(f"{name}: entropy", ["Model", *report["entropy"]["word_bigram"]], rows)


def perplexity() -> None:
    for name in CORPORA:
        (train, dev, test), rows = splits(name), []
        for label, (kind, options) in MODELS.items():
            model = cesura.train(kind, train, **options, **({"dev": dev} if kind == "phrases" else {}))
            found, facts = cesura.evaluate(model, test), cesura.info(model)
            figures = (f"{found[key]:.2f}" for key in ("perplexity", "word_perplexity"))
            rows.append([label, *figures, facts.get("phrases", ""), facts.get("longest_phrase", "")])
        table(f"{name}: test", ["Model", "Perplexity", "Word perplexity", "Phrases", "Longest"], rows)


def switchboard() -> None:
    path, splits = (
        work("phrases-switchboard.cesura"),
        (data("switchboard/train"), "--dev", data("switchboard/dev")),
    )
    training = harness.cesura("train", "phrases", *splits, "--vocab-size", 5_000, "-o", path, "--json")
    model, text = cesura.load(path), cesura.read(data("switchboard/train"))
    began = time.process_time()
    model.score(text)
    speed = len(text) / (time.process_time() - began)
    cut = cesura.evaluate(model, data("switchboard/test"))["cut"]
    row = [
        training.json["phrases"],
        f"{cut:.1f}",
        f"{training.cpu:.0f}",
        f"{training.megabytes:.0f}",
        f"{speed:,.0f}",
    ]
    table("Switchboard", ["Phrases", "Cut", "Training CPU s", "Peak MB", "Words a CPU second"], [row])
    table("Mixed with the default model", *mixed_with_default(path))


def rescoring() -> None:
    """DSTC 2's 10-best lists. The weights are tuned on dev, so the models hold out part of train instead."""
    train, dev, test = (data(f"nbest/dstc2/{split}.jsonl") for split in ("train", "dev", "test"))
    kinds = {name: MODELS[name] for name in ("word bigram", "word trigram", "phrase bigram")}
    rows = [["first pass", f"{cesura.wer(test, test)['wer']:.1f}"]]
    for name, (kind, options) in (kinds | {"forest": ("forest", {})}).items():
        rescored = cesura.rescore(test, cesura.train(kind, train, **options), tune=dev)
        rows.append([name, f"{cesura.wer(test, rescored)['wer']:.1f}"])
    table("DSTC 2: rescoring", ["Model", "Test WER"], rows)


def decoding() -> None:
    """Constructed CTC scores: DSTC 2's test utterances, a letter and a blank at a time, in heavy noise."""
    (train, dev, test), labels = splits("DSTC 2"), ["<blank>", "|", *string.ascii_lowercase]
    lines = test.words.group_by("utterance", maintain_order=True).agg(pl.col("word").str.join(" "))["word"]
    said, generator = lines.filter(lines.str.contains("^[a-z ]+$")).to_list()[::2], np.random.default_rng(0)
    frames = ([n for letter in line.replace(" ", "|") for n in (labels.index(letter), 0)] for line in said)
    scores = [generator.normal(4 * np.eye(len(labels))[columns], 1.6) for columns in frames]
    rows = []
    for name in ("word bigram", "word trigram", "phrase bigram"):
        kind, options = MODELS[name]
        model = cesura.train(kind, train, **options, **({"dev": dev} if kind == "phrases" else {}))
        rows.append([name])
        for search in ({}, {"beam": 28, "max_active": 1000}):
            decoder = cesura.ctc_decoder(labels, model, lm_weight=1.0, unknown_rate=0, **search)
            decoder.text(scores[0])
            began = time.process_time()
            heard = [decoder.text(each) for each in scores]
            cpu, found = time.process_time() - began, cesura.wer(said, heard)
            rows[-1] += [f"{found['wer']:.1f}", f"{cpu:.1f}"]
    table("Decoding constructed CTC scores", ["Model", "WER", "CPU s", "WER, wide beam", "CPU s"], rows)


PARTS = {part.__name__: part for part in (events, perplexity, switchboard, rescoring, decoding)}
