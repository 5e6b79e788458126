"""Random forests: the Penn Treebank, Su and Jelinek's tables on Switchboard, and mixing.

Trained models are kept in the work folder and reused; delete one to train it again.
"""

import json
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cesura
from benchmarks import conversation, harness
from benchmarks.harness import data, table, work

VARIANTS = {
    "words": ["--no-prosody"],
    "2": ["--breaks", 2],
    "3": ["--breaks", 3],
    "12": [],
    "break1": ["--mask", "break2"],
    "break2": ["--mask", "break1"],
    "hearing": ["--look-ahead"],
    "timing": ["--layout", "timing", "--trees", 30],
    "tuples": ["--joint", "tuples"],
    "tuples-kn": ["--joint", "tuples", "--trees", 0],
    "decomposed": ["--joint", "decomposed"],
    "decomposed-kn": ["--joint", "decomposed", "--trees", 0],
}


def trained(name: str, *arguments: object) -> tuple[Path, harness.Run]:
    path, report = work(f"forest-{name}.cesura"), work(f"forest-{name}.json")
    if not path.exists():
        run = harness.cesura("train", "forest", *arguments, "-o", path, "--json")
        report.write_text(json.dumps(asdict(run)))
    return path, harness.Run(**json.loads(report.read_text()))


def penn_text(split: str) -> Path:
    import treebank

    work(f"penn-{split}.txt").write_text(treebank.penn[split])
    return work(f"penn-{split}.txt")


def penn() -> None:
    train, valid, test = map(penn_text, ("train", "valid", "test"))
    rows = []
    for name, more in (("penn", []), ("penn-add-dev", ["--add-dev"])):
        path, training = trained(name, train, "--dev", valid, *more)
        scoring = harness.cesura("eval", path, test, "--json")
        plain = cesura.evaluate(cesura.load(path).reference, test)
        figures = (plain["perplexity"], scoring.json["perplexity"], training.wall, training.cpu)
        sizes = (training.megabytes, path.stat().st_size / 1e6)
        speeds = (scoring.json["words"] / seconds for seconds in (scoring.wall, scoring.cpu))
        rows.append([name, *(f"{x:.1f}" for x in figures), *(f"{x:,.0f}" for x in (*sizes, *speeds))])
    header = ["Model", "Kneser-Ney", "Forest", "Training, s", "CPU s", "Peak MB", "File MB"]
    table("Penn Treebank test perplexity", [*header, "`eval`, words/s", "Words a CPU second"], rows)


def on_switchboard(name: str, *options: object) -> tuple[Path, harness.Run]:
    return trained(name, data("switchboard/train"), "--dev", data("switchboard/dev"), *options)


def scored(variant: str) -> dict[str, Any]:
    path, training = on_switchboard(f"switchboard-{variant}", "--vocab-size", 10_000, *VARIANTS[variant])
    model, test = cesura.load(path), cesura.read(data("switchboard/test"))
    began = time.process_time()
    result = cesura.evaluate(model, test)
    return result | {"training": training.cpu, "speed": len(test) / (time.process_time() - began)}


def _report(title: str, variants: list[str]) -> None:
    rows = []
    for variant in variants:
        found = scored(variant)
        names = ("perplexity", "word_perplexity", "reference_word_perplexity", "joint_perplexity", "cut")
        interval = " to ".join(f"{edge:.1f}" for edge in found["cut_interval"] or ())
        figures = ("" if found.get(name) is None else f"{found[name]:.1f}" for name in names)
        rows.append([variant, *figures, interval, f"{found['training']:.0f}", f"{found['speed']:,.0f}"])
    header = ["Model", "Perplexity", "By word", "Trigram", "P(W, S)", "Cut", "95%", "Training CPU s"]
    table(title, [*header, "Words a CPU second"], rows)


def mixing() -> None:
    """With the causal conversation model, whose vocabulary is 5,000 words."""
    forest, _ = on_switchboard("switchboard-5000", "--vocab-size", 5_000)
    table("Mixed with the default model", *mixed_with_default(forest))


def mixed_with_default(path: Path) -> tuple[list[str], list[list[str]]]:
    """The weight is fitted on conversations that neither model was trained, tuned or pruned on."""
    default = conversation.trained("switchboard", "causal")
    fresh = cesura.read(sorted(data("switchboard/extra").iterdir())[:40])
    mixture, test = cesura.mix([default, path], dev=fresh), cesura.read(data("switchboard/test"))
    models = {"conversation": default, path.stem: path, "mixture": mixture}
    weights = (*mixture.weights, 1)
    rows = [
        [name, f"{weight:.2f}", f"{cesura.evaluate(model, test)['word_perplexity']:.2f}"]
        for (name, model), weight in zip(models.items(), weights, strict=True)
    ]
    return ["Model", "Weight", "Word perplexity"], rows


PARTS = {
    "penn": penn,
    "levels": lambda: _report("Switchboard: breaks given", ["words", "2", "3", "12"]),
    "masks": lambda: _report("Switchboard: one break masked", ["break1", "break2"]),
    "joint": lambda: _report("Switchboard: joint", ["tuples-kn", "tuples", "decomposed-kn", "decomposed"]),
    "more": lambda: _report("Switchboard: more prosody", ["hearing", "timing"]),
    "mixing": mixing,
}
