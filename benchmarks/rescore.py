"""Rescoring: word errors on DSTC2 and LibriSpeech, tuned on dev; and speed against KenLM and transformers."""

import sys
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

import cesura
from benchmarks import harness
from benchmarks.harness import best_times, data, table, work
from cesura.hypotheses.nbest import NBestLists
from cesura.metrics.word_errors import bootstrap_p_value

NEURAL = "hf:HuggingFaceTB/SmolLM2-135M"
READ_SPEECH = ("librispeech/train-clean-5", "librispeech/dev-clean")


def trained(kind: str, name: str, *corpora: str, **options: object) -> Path:
    path = work(f"rescore-{name}-{kind}.cesura")
    if not path.exists():
        cesura.save(cesura.train(kind, [data(corpus) for corpus in corpora], **options), path)
    return path


def errors_of(lists) -> np.ndarray:
    return lists.keep(lists.bounds[:-1]).errors()


def rate(errors: np.ndarray, lists) -> str:
    return f"{100 * errors.sum() / lists.reference_sizes.sum():.2f}"


def oracle(lists) -> str:
    return rate(np.minimum.reduceat(lists.errors(), lists.bounds[:-1]), lists)


def p_value(before: np.ndarray, after: np.ndarray) -> str:
    value = bootstrap_p_value(before - after)
    return "< 0.001" if value < 0.001 else f"{value:.2g}"


def dstc2() -> None:
    """Each system is one call with default settings. The p-value is against the row that it names."""
    train, dev, test = (data(f"nbest/dstc2/{split}.jsonl") for split in ("train", "dev", "test"))
    kinds = ("ngram", "cache", "relevance", "conversation")
    ngram, cached, relevance, talk = (trained(kind, "dstc2", "nbest/dstc2/train.jsonl") for kind in kinds)
    systems = {
        "Trigram, untuned": ("First pass", {"models": ngram}),
        "Trigram": ("First pass", {"models": ngram, "tune": dev}),
        "Cache": ("Trigram", {"models": cached, "tune": dev}),
        "Relevance": ("Trigram", {"models": relevance, "tune": dev}),
        "Conversation": ("Trigram", {"models": talk, "tune": dev}),
        "Reranker": ("Trigram", {"tune": dev, "rerank": train}),
        "Conversation and reranker": ("Conversation", {"models": talk, "tune": dev, "rerank": train}),
        "The same with `--propose`": (
            "Conversation and reranker",
            {"models": talk, "tune": dev, "rerank": train, "propose": True},
        ),
    }
    lists, tuning = cesura.read_hypotheses(test), cesura.read_hypotheses(dev)
    found = {"First pass": errors_of(lists)}
    rows = [("First pass", rate(errors_of(tuning), tuning), rate(found["First pass"], lists), "", "", "")]
    for name, (rival, options) in systems.items():
        began = time.process_time()
        result = cesura.rescore(test, **options)
        found[name], seconds = errors_of(result), f"{time.process_time() - began:.1f}"
        on_dev = f"{result.tuning['wer']:.2f}" if result.tuning else ""
        rows.append(
            (name, on_dev, rate(found[name], lists), rival, p_value(found[rival], found[name]), seconds)
        )
    rows.append(("Oracle of the lists", oracle(tuning), oracle(lists), "", "", ""))
    table("DSTC2", ("System", "Dev", "Test", "Against", "p", "CPU s"), rows)


@cache
def read_speech(split: str):
    """Tuning takes every second chapter of dev-other, which halves the neural model's work there."""
    lists = cesura.read_hypotheses(data(f"nbest/librispeech/{split}.jsonl"))
    chapters = lists.utterances["conversation"].rle_id().to_numpy()
    return lists.take(np.flatnonzero(chapters % 2 == 0)) if split == "dev-other" else lists


def scores(split: str, group: str) -> pl.DataFrame:
    """A group of models' columns, computed once, with the first pass's best as the history."""
    path = work(f"rescore-{split}-{group}.parquet")
    if not path.exists():
        models, options = {"neural": NEURAL}, {"beam": 4}
        if group == "words":
            kinds = ("ngram", "cache", "relevance", "conversation")
            models = {kind: trained(kind, "read", *READ_SPEECH) for kind in kinds} | {"events": "en-events"}
            options = {"no_prosody": True}
        elif group == "prosody":
            models = {"listener": trained("conversation", "read", *READ_SPEECH), "timed events": "en-events"}
            options = {"audio": data(f"librispeech/{split}")}
        began = time.process_time()
        result = cesura.rescore(read_speech(split), models, weights=dict.fromkeys(models, 0), **options)
        print(f"{split}, {group}: {time.process_time() - began:.0f} CPU s", file=sys.stderr)
        keys = ["utterance", "text"]
        found = result.hypotheses.select(*keys, *result.columns).drop("first_pass")
        every = read_speech(split).hypotheses.select(keys)
        every.join(found, keys, "left", maintain_order="left").drop(keys).write_parquet(path)
    return pl.read_parquet(path)


def read_speech_scores() -> None:
    for group in ("words", "prosody"):
        for split in ("dev-other", "test-other"):
            scores(split, group)


def librispeech() -> None:
    """Each row adds its source to those above it, and is tuned afresh."""
    steps = {
        "Trigram": ["ngram"],
        "Conversation context": ["cache", "relevance", "conversation"],
        "Hidden events": ["events"],
        "Prosody": ["listener", "timed events"],
        "Neural model": ["neural"],
    }

    def with_columns(split: str, names: list[str]):
        every = pl.concat(
            [scores(split, group) for group in ("words", "prosody", "neural")], how="horizontal"
        )
        columns = [column for column in every if column.name.removesuffix(":unknown") in names]
        return replace(read_speech(split), hypotheses=read_speech(split).hypotheses.hstack(columns))

    def row(title: str, names: list[str], before: np.ndarray) -> np.ndarray:
        result = cesura.rescore(with_columns("test-other", names), tune=with_columns("dev-other", names))
        errors, kept = errors_of(result), ", ".join(name for name in names if result.weights[name])
        tests = p_value(before, errors), p_value(first, errors)
        rows.append((title, f"{result.tuning['wer']:.2f}", rate(errors, test), *tests, kept))
        return errors

    dev, test = read_speech("dev-other"), read_speech("test-other")
    before = first = errors_of(test)
    rows, names = [("First pass", rate(errors_of(dev), dev), rate(first, test), "", "", "")], []
    for title, added in steps.items():
        before = row(f"+ {title}", names := names + added, before)
    for title, alone in steps.items():
        row(f"{title} alone", alone, first)
    rows.append(("Oracle", oracle(dev), oracle(test), "", "", ""))
    table("LibriSpeech", ("Sources", "Dev", "Test", "p, step", "p, first pass", "Weighted"), rows)


_KENLM_LOOP = """
import json, sys, kenlm
score = kenlm.Model(sys.argv[2]).score
with open(sys.argv[1]) as lists, open(sys.argv[3], "w") as output:
    for line in lists:
        utterance = json.loads(line)
        best = max(utterance["hyps"], key=lambda h: h["score"] + 0.3 * 2.302585 * score(h["text"].lower()))
        print(utterance["id"], best["text"], file=output)
"""


def million() -> Path:
    """Constructed: LibriSpeech's three sets of lists, twelve times over."""
    path = work("rescore-million.jsonl")
    if not path.exists():
        lines = [line for file in sorted(data("nbest/librispeech").glob("*.jsonl")) for line in file.open()]
        with path.open("w") as file:
            for copy in range(12):
                file.writelines(line.replace('{"id": "', f'{{"id": "{copy}-', 1) for line in lines)
    return path


def speed() -> None:
    """One ARPA trigram for both, with equal weights; they must choose alike."""
    import kenlm

    arpa, path, ours, theirs = work("rescore.arpa"), million(), work("ours.txt"), work("theirs.txt")
    cesura.save(cesura.load(trained("ngram", "read", *READ_SPEECH)), arpa)
    weights = ("--weight", "rescore=0.3")
    runs = {
        "Cesura": lambda: harness.cesura("rescore", path, "--model", arpa, *weights, "-o", ours),
        "kenlm": lambda: harness.process(sys.executable, "-c", _KENLM_LOOP, path, arpa, theirs),
    }
    rows = []
    for name, run in runs.items():
        best = min((run() for _ in range(2)), key=lambda each: each.wall)
        rows.append(("File to file", name, f"{best.wall:.2f}", f"{best.cpu:.2f}", f"{best.megabytes:.0f}"))
    same = np.mean([a == b for a, b in zip(ours.open(), theirs.open(), strict=True)])

    lists, model, peer = cesura.read_hypotheses(path), cesura.load(arpa), kenlm.Model(str(arpa))
    texts = lists.hypotheses["text"].str.to_lowercase().to_list()
    strings = NBestLists(lists.utterances, lists.hypotheses)
    calls = {
        "Cesura, from strings": lambda: cesura.rescore(strings, model, weights={"ngram": 0.3}),
        "Cesura, from `read_hypotheses`": lambda: cesura.rescore(lists, model, weights={"ngram": 0.3}),
        "kenlm, scores alone": lambda: [peer.score(text) for text in texts],
    }
    rows += [
        ("In memory", name, *(f"{each:.2f}" for each in best_times(call)), "") for name, call in calls.items()
    ]
    title = f"{len(texts):,} hypotheses; the same choice in {100 * same:.2f}% of lists"
    table(title, ("Job", "Tool", "Wall s", "CPU s", "MB"), rows)


def neural_speed() -> None:
    """Eight lists, against transformers with a padded batch for each list."""
    import torch

    from cesura.lm.pretrained import PretrainedModel, Turn, as_sentence

    lists, model = read_speech("dev-other").take(range(8)), PretrainedModel(NEURAL)
    turns = [
        Turn(texts)
        for texts in lists.hypotheses.group_by("utterance", maintain_order=True).agg("text")["text"].to_list()
    ]

    def padded(context: int) -> list[float]:
        totals, said = [], []
        for turn in turns:
            rivals = model.tokenizer([*map(as_sentence, turn.texts)], add_special_tokens=False)["input_ids"]
            before = [model.opening, *said[max(0, len(said) - context) :]]
            tokens = torch.tensor([before + own + [0] * (max(map(len, rivals)) - len(own)) for own in rivals])
            logits = model.network(tokens, logits_to_keep=tokens.shape[1] - len(before) + 1).logits[:, :-1]
            terms = logits.log_softmax(2).gather(2, tokens[:, len(before) :, None])
            totals += [row[: len(own)].sum().item() for row, own in zip(terms, rivals, strict=True)]
            said += rivals[0]
        return totals

    calls = {
        "Cesura, with the earlier turns": lambda: model.score_turns(turns),
        "Padded batches, with the earlier turns": lambda: padded(512),
        "Padded batches, with no context": lambda: padded(0),
    }
    rows, found = [], []
    for name, call in calls.items():
        began = time.process_time()
        with torch.inference_mode():
            found.append(np.array(call()))
        rows.append((name, f"{time.process_time() - began:.1f}", f"{np.abs(found[-1] - found[0]).max():.4f}"))
    table(f"{len(found[0])} hypotheses", ("Scorer", "CPU s", "Largest difference, nats"), rows)


PARTS = {
    "dstc2": dstc2,
    "read-speech-scores": read_speech_scores,
    "librispeech": librispeech,
    "speed": speed,
    "neural-speed": neural_speed,
}
