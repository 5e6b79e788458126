"""`align` and `train acoustic`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cesura.cli.app import CorpusReader, Result, command, train_app
from cesura.cli.options import CorpusPaths, OutputFile
from cesura.cli.training import train_and_save

LexiconFile = Annotated[Path | None, typer.Option(help="A file with a word and its phones on each line.")]


@command("align", spreads=True)
def align(
    corpus: CorpusPaths,
    output: OutputFile,
    read: CorpusReader,
    model: Annotated[str, typer.Option(help="An acoustic model.")] = "en-acoustic",
    lexicon: LexiconFile = None,
) -> Result:
    """Find the times of words and phones in their recordings.

    The output's ending picks its format, as for export. Phones are written to .TextGrid.
    """
    from cesura.tasks.align import align, summary

    return summary(align(corpus, output, model=model, lexicon=lexicon, **read.options))


@command("acoustic", train_app)
def train_acoustic(
    corpus: CorpusPaths,
    output: OutputFile,
    read: CorpusReader,
    lexicon: LexiconFile = None,
    letters: Annotated[bool, typer.Option("--letters", help="Letters as units, even for English.")] = False,
    whole_words: Annotated[str, typer.Option(help="Words that get a unit each, as one,two,three.")] = "",
    events: Annotated[bool, typer.Option(help="Give each labelled event class a unit.")] = True,
    states: Annotated[int | None, typer.Option(min=0, help="0 keeps monophones. [default: by size]")] = None,
    gaussians: Annotated[int | None, typer.Option(min=1, help="The most in a state. [default: 16]")] = None,
) -> Result:
    """Train Gaussian-mixture HMMs on transcripts and their recordings."""
    choices: dict[str, Any] = locals() | {"whole_words": whole_words.replace(",", " ").split()}
    return train_and_save("acoustic", **choices)
