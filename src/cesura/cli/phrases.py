"""`train phrases`, the list of what it learned, and the report on labelled events."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cesura.cli import options
from cesura.cli.app import CorpusReader, Result, command, train_app
from cesura.cli.training import train_and_save
from cesura.runtime.errors import CesuraError

Tags = Annotated[list[str] | None, typer.Option("--tag", help="As '[mn]=breath' or oh=none. Repeatable.")]
Events = Annotated[str, typer.Option(help="keep: events are tokens, and join phrases. drop: they do not.")]
Classes = Annotated[Path | None, typer.Option(help="A file of lines such as `day monday tuesday`.")]
Numbers = Annotated[
    bool | None, typer.Option("--numbers/--no-numbers", help="One class for numbers. [default: if it helps]")
]
Test = Annotated[list[Path] | None, typer.Option("--test", help="The text to measure on. [default: dev]")]


def _tags(pairs: list[str] | None) -> dict[str, str]:
    if bare := [pair for pair in pairs or () if "=" not in pair]:
        raise CesuraError(f"--tag {bare[0]} names no class; write it as {bare[0]}=noise")
    return {tag: name for tag, _, name in (pair.rpartition("=") for pair in pairs or ())}


@command("phrases", train_app)
def train_phrases(
    corpus: options.CorpusPaths,
    output: options.OutputFile,
    read: CorpusReader,
    dev: options.DevPaths = None,
    vocab_size: options.VocabSize = None,
    order: options.Order = 2,
    events: Events = "keep",
    tags: Tags = None,
    classes: Classes = None,
    numbers: Numbers = None,
    max_phrases: Annotated[int, typer.Option(help="Acquire at most this many.")] = 20_000,
    no_prosody: options.NoProsody = False,
) -> Result:
    """Learn phrases, with word classes and labelled events in them, and an n-gram over them."""
    return train_and_save("phrases", **dict[str, Any](locals(), tags=_tags(tags)))


def _phrase_lines(result: dict[str, Any]) -> str:
    lines = [f"{row['count']:7}  {row['phrase']}" for row in result["phrases"]]
    return "\n".join(lines) or "It has no phrases."


@command("phrases", show=_phrase_lines)
def list_phrases(model: options.ModelName) -> Result:
    """List the phrases that a model learned, with their counts."""
    from cesura.lm.phrases.model import PhraseModel
    from cesura.tasks.models import load

    if not isinstance(loaded := load(model), PhraseModel):
        raise CesuraError(f"is a {loaded.kind} model; give one from `train phrases`", model)
    return {"phrases": loaded.phrases.to_dicts()}


def _report_lines(result: dict[str, Any]) -> str:
    def cells(values: Any, width: int) -> str:
        shown = (f"{value:.3f}" if isinstance(value, float) else value for value in values)
        return "".join(f"{'-' if value is None else value:>{width}}" for value in shown)

    measures = ("count", "I", "G", "KL")
    lines = [f"{result['words']:,} words in {result['utterances']:,} utterances. Measures are in bits.", ""]
    lines.append(f"{'event':18}{cells(measures, 8)}  tags")
    for name, row in result["classes"].items():
        lines.append(f"{name:18}{cells(map(row.get, measures), 8)}  {' '.join(row['tags'])}".rstrip())
    headings = ("H(W)", "H(W'|d)", "G", "H(W|d)", "I", "phrases", "with events")
    lines += ["", f"{'':14}{cells(headings, 12)}"]
    for name, row in result["entropy"].items():
        lines.append(f"{name.replace('_', ' '):14}{cells(row.values(), 12)}")
    return "\n".join(lines)


@command("event-report", show=_report_lines)
def event_report(
    corpus: options.CorpusPaths,
    read: CorpusReader,
    dev: options.DevPaths = None,
    test: Test = None,
    tags: Tags = None,
) -> Result:
    """Count fillers, breaths and other labelled events, and measure what they say about the words."""
    from cesura.tasks.event_report import event_report

    return event_report(read(corpus), dev=read(dev), test=read(test), tags=_tags(tags))
