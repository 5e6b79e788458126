"""Training the models that follow the topic."""

from typing import Annotated

import typer

from cesura.cli import options
from cesura.cli.app import CorpusReader, Result, command, train_app
from cesura.cli.training import train_and_save

Linear = Annotated[bool, typer.Option("--linear", help="Interpolate with the base, rather than scale it.")]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Leave out the history's own words.")]


@command("relevance", train_app)
def train_relevance(
    corpus: options.CorpusPaths,
    output: options.OutputFile,
    read: CorpusReader,
    dev: options.DevPaths = None,
    vocab_size: options.VocabSize = None,
    order: options.Order = 3,
    base: options.Base = None,
    method: Annotated[
        str | None, typer.Option(help="tprm, prm, trm or rm. [default: the better of the first two]")
    ] = None,
    size: Annotated[
        int | None,
        typer.Option(help="Topics [default: 8 to 128]; for prm, partners [100]; for rm, passages [32]."),
    ] = None,
    linear: Linear = False,
    no_cache: NoCache = False,
    no_prosody: options.NoProsody = False,
    seed: options.Seed = 0,
) -> Result:
    """Follow the topic through the training passages that the conversation so far resembles."""
    return train_and_save("relevance", **locals())


@command("topics", train_app)
def train_topics(
    corpus: options.CorpusPaths,
    output: options.OutputFile,
    read: CorpusReader,
    dev: options.DevPaths = None,
    vocab_size: options.VocabSize = None,
    order: options.Order = 3,
    base: options.Base = None,
    method: Annotated[str, typer.Option(help="plsa or lda.")] = "plsa",
    size: Annotated[int | None, typer.Option(help="Topics. [default: 8 to 128, by the corpus]")] = None,
    linear: Linear = False,
    no_cache: NoCache = False,
    no_prosody: options.NoProsody = False,
    seed: options.Seed = 0,
) -> Result:
    """Follow the topic by inferring a mixture of PLSA or LDA topics."""
    return train_and_save("topics", **locals())


@command("cache", train_app)
def train_cache(
    corpus: options.CorpusPaths,
    output: options.OutputFile,
    read: CorpusReader,
    dev: options.DevPaths = None,
    vocab_size: options.VocabSize = None,
    order: options.Order = 3,
    base: options.Base = None,
    linear: Linear = False,
    no_prosody: options.NoProsody = False,
) -> Result:
    """Raise the words that the conversation has used lately."""
    return train_and_save("cache", **locals())


@command("triggers", train_app)
def train_triggers(
    corpus: options.CorpusPaths,
    output: options.OutputFile,
    read: CorpusReader,
    dev: options.DevPaths = None,
    vocab_size: options.VocabSize = None,
    order: options.Order = 3,
    base: options.Base = None,
    size: Annotated[int | None, typer.Option(help="The most words that one triggers. [default: 100]")] = None,
    linear: Linear = False,
    no_cache: NoCache = False,
    no_prosody: options.NoProsody = False,
) -> Result:
    """Raise the words that tend to follow those that the conversation has used lately."""
    return train_and_save("triggers", **locals())
