"""`train forest`."""

from typing import Annotated

import typer

from cesura.cli import options
from cesura.cli.app import CorpusReader, Result, command, train_app
from cesura.cli.training import train_and_save

Levels = Annotated[
    int | None, typer.Option(help="Levels of break: 2, 3, 12, or 0 for none. [default: 12, given word times]")
]
Labels = Annotated[bool, typer.Option("--break-labels", help="Take breaks from the corpus's ToBI indices.")]
Classifier = Annotated[str | None, typer.Option(help="The events model for breaks. [default: en-events]")]
JointForm = Annotated[
    str | None, typer.Option(help="tuples or decomposed: predict breaks, and sum them out.")
]
Mask = Annotated[list[str] | None, typer.Option(help="A position to hide, as word2 or break1. Repeatable.")]
AddDev = Annotated[bool, typer.Option("--add-dev", help="Add --dev to the counts once the trees are pruned.")]
LookAhead = Annotated[
    bool,
    typer.Option("--look-ahead", help="Use --layout's future windows, or else let breaks hear the word."),
]


@command("forest", train_app)
def train_forest(
    corpus: options.CorpusPaths,
    output: options.OutputFile,
    read: CorpusReader,
    dev: options.DevPaths = None,
    vocab_size: options.VocabSize = None,
    order: options.Order = 3,
    trees: Annotated[int, typer.Option(help="How many; 0 leaves Kneser-Ney.")] = 100,
    breaks: Levels = None,
    break_labels: Labels = False,
    classifier: Classifier = None,
    joint: JointForm = None,
    layout: options.LayoutName = None,
    bins: Annotated[int, typer.Option(help="Quantile bins for each window of --layout.")] = 8,
    mask: Mask = None,
    look_ahead: LookAhead = False,
    no_prosody: options.NoProsody = False,
    add_dev: AddDev = False,
    seed: options.Seed = 0,
) -> Result:
    """Grow a random forest over the last words, and the prosodic breaks between them."""
    return train_and_save("forest", **locals())
