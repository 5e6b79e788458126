"""`train conversation`."""

from typing import Annotated

import typer

from cesura.cli import options
from cesura.cli.app import CorpusReader, Result, command, train_app
from cesura.cli.training import train_and_save

Without = Annotated[
    list[str] | None, typer.Option(help="Leave out: cache, history or others. May be repeated.")
]


@command("conversation", train_app)
def train_conversation(
    corpus: options.CorpusPaths,
    output: options.OutputFile,
    read: CorpusReader,
    dev: options.DevPaths = None,
    vocab_size: options.VocabSize = None,
    order: options.Order = 3,
    base: options.Base = None,
    layout: options.LayoutName = None,
    look_ahead: options.LookAhead = False,
    no_prosody: options.NoProsody = False,
    seed: options.Seed = 0,
    epochs: Annotated[
        int | None, typer.Option(help="The most passes. [default: 6, or 4 from 1.5M words]")
    ] = None,
    width: Annotated[int | None, typer.Option(help="Units in each layer. [default: 224]")] = None,
    dropout: Annotated[float | None, typer.Option(help="[default: 0.1]")] = None,
    without: Without = None,
    note: Annotated[str | None, typer.Option(help="Text for `info` to show, such as credits.")] = None,
) -> Result:
    """Train the best model: a network that hears the conversation and its prosody.

    An interrupted run resumes when the same command is given again.
    """
    without = without or None
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    result = train_and_save("conversation", **locals())
    checkpoint.unlink(missing_ok=True)
    return result
