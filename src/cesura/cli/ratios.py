"""`train ratios`."""

from typing import Annotated

import typer

from cesura.cli import options
from cesura.cli.app import CorpusReader, Result, command, train_app
from cesura.cli.training import train_and_save

Exponent = Annotated[float | None, typer.Option(help="Fix every exponent k, as 0.3. [default: tuned]")]
Bins = Annotated[int | None, typer.Option(help="Quantile bins. [default: 4 to 12, by the corpus's size]")]
MinCount = Annotated[int | None, typer.Option(help="Rarer words share their ratios. [default: by size]")]
Pseudocount = Annotated[float | None, typer.Option(help="Added to each count. [default: 5]")]
Marginal = Annotated[bool, typer.Option("--marginal", help="Ignore the previous word in expected counts.")]


@command("ratios", train_app)
def train_ratios(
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
    basis: Annotated[str | None, typer.Option(help="raw, components, or both. [default: both]")] = None,
    components: Annotated[int | None, typer.Option(help="Keep this many, the best alone.")] = None,
    exponent: Exponent = None,
    bins: Bins = None,
    min_count: MinCount = None,
    pseudocount: Pseudocount = None,
    marginal: Marginal = False,
    frames: Annotated[int, typer.Option(help="Fit the components on this many word onsets.")] = 100_000,
) -> Result:
    """Scale an n-gram by how often each word comes with such prosody."""
    return train_and_save("ratios", **locals())
