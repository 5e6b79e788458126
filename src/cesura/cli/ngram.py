"""`train ngram`, and the commands that work on models: `mix`, `prune`, `convert`, `predict` and `info`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from cesura.cli.app import CorpusReader, Result, aligned_lines, command, train_app
from cesura.cli.options import CorpusPaths, DevPaths, ModelName, Order, OutputFile, Seed, VocabSize
from cesura.runtime.errors import CesuraError
from cesura.runtime.progress import log

Number = TypeVar("Number", int, float)


@command("ngram", train_app, spreads=True)
def train_ngram(
    corpus: CorpusPaths,
    output: OutputFile,
    read: CorpusReader,
    dev: DevPaths = None,
    order: Order = 3,
    smoothing: Annotated[str, typer.Option(help="kneser-ney, witten-bell or good-turing.")] = "kneser-ney",
    vocab_size: VocabSize = None,
    vocab: Annotated[Path | None, typer.Option(help="A file with the vocabulary, a word to a line.")] = None,
    cutoffs: Annotated[
        str | None, typer.Option(help="By order, drop n-grams seen at most this often, as 0,0,1.")
    ] = None,
    prune: Annotated[float, typer.Option(help="A threshold for entropy pruning, such as 1e-7.")] = 0.0,
    memory: Annotated[str | None, typer.Option(help="A bound such as 2G; the rest goes to TMPDIR.")] = None,
) -> Result:
    """A back-off n-gram model. X.arpa and X.arpa.gz are written as ARPA; - is standard input or output."""
    from cesura.tasks import models, ngram

    format, encoding = read.options.get("format"), read.options.get("encoding")
    files = ngram.corpus_files(corpus, format, encoding)
    held_out = read(dev) if dev else None  # Even with no paths, `read` imports Polars.
    model = ngram.train_ngram(
        list(files) if ngram.is_plain_text(files) else read(corpus),
        order=order,
        smoothing=smoothing,
        vocab_size=vocab_size,
        vocab=vocab,
        cutoffs=_numbers(cutoffs, int, "--cutoffs", "0,0,1") or (),
        prune=prune,
        memory=memory,
        format=format,
        encoding=encoding,
    )
    models.save(model, output)
    return _summary(model, held_out, output)


@command("mix")
def mix(
    models: Annotated[list[str], typer.Argument(metavar="MODEL...", help="Two or more models.")],
    output: OutputFile,
    read: CorpusReader,
    dev: DevPaths = None,
    weights: Annotated[str | None, typer.Option(help="One for each model, as 0.7,0.3.")] = None,
    merge: Annotated[
        bool, typer.Option("--merge", help="Make one n-gram model, as ARPA output does.")
    ] = False,
) -> Result:
    """Mix models linearly, with weights fitted on --dev. Their vocabularies may differ."""
    from cesura.tasks.mix import mix
    from cesura.tasks.models import as_ngram, is_arpa_name, save

    held_out = read(dev) if dev else None
    mixture = mix(models, dev=held_out, weights=_numbers(weights, float, "--weights", "0.7,0.3"))
    model = as_ngram(mixture, "merged") if merge or is_arpa_name(output) else mixture
    save(model, output)
    return _summary(model, held_out, output, weights=mixture.describe()["weights"])


@command("prune")
def prune(
    model: ModelName,
    output: OutputFile,
    read: CorpusReader,
    threshold: Annotated[
        float | None, typer.Option(help="The rise in perplexity that an n-gram must prevent, such as 1e-7.")
    ] = None,
    size: Annotated[int | None, typer.Option(min=1, help="Keep at most this many n-grams.")] = None,
    dev: DevPaths = None,
) -> Result:
    """Make an n-gram model smaller by entropy pruning."""
    from cesura.tasks import models, ngram

    held_out = read(dev) if dev else None
    smaller = ngram.prune(model, threshold, size=size)
    models.save(smaller, output)
    return _summary(smaller, held_out, output)


@command("convert")
def convert(model: ModelName, output: OutputFile) -> Result:
    """Write a model as ARPA (X.arpa, X.arpa.gz, X.lm) or as a memory-mapped file (any other name)."""
    from cesura.tasks.ngram import convert

    convert(model, output)
    return None


def _show_predictions(result: dict[str, Any]) -> str:
    if "samples" in result:
        return "\n".join(result["samples"])
    return "\n".join(f"{entry['probability']:.6f}\t{entry['word']}" for entry in result["next"])


@command("predict", show=_show_predictions)
def predict(
    model: ModelName,
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[WORDS]...", help="How the utterance starts.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="How many next words to list.")] = 10,
    sample: Annotated[int, typer.Option(min=0, help="Draw this many whole utterances instead.")] = 0,
    max_words: Annotated[int, typer.Option(min=1, help="The most words to add to a sample.")] = 100,
    seed: Seed = 0,
) -> Result:
    """List the likeliest next words, or sample utterances."""
    from cesura.tasks.predict import predict

    return predict(model, " ".join(words or []), top=top, sample=sample, max_words=max_words, seed=seed)


@command("info")
def info(model: ModelName) -> Result:
    """Describe a model."""
    from cesura.tasks.models import info

    return info(model)


def _summary(model: Any, held_out: Any, output: Path, **more: Any) -> Result:
    from cesura.tasks.models import STDOUT, info

    summary = more | info(model)
    if held_out is not None:
        from cesura.tasks.evaluate import evaluate

        scores = evaluate(model, held_out)
        summary["dev"] = {key: scores[key] for key in ("words", "oov", "perplexity", "word_perplexity")}
    if str(output) in STDOUT:
        log.info(aligned_lines(summary))
        return None
    return summary


def _numbers(
    text: str | None, kind: Callable[[str], Number], option: str, example: str
) -> list[Number] | None:
    try:
        return None if text is None else [kind(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise CesuraError(f"{option} takes numbers between commas, as {example}") from None
