"""`train events`, `annotate` and `tree`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cesura.cli import options
from cesura.cli.app import CorpusReader, Result, command, text_or_lines, train_app
from cesura.cli.training import train_and_save

Method = Annotated[
    str | None,
    typer.Option(
        help="For events: words, tree, boosted, paper, hidden, tagger or combined. [default: the best]"
    ),
]
_MODEL_HELP = "A model from `train events`, or the bundled one."


@command("events", train_app)
def train_events(
    corpus: options.CorpusPaths,
    output: options.OutputFile,
    read: CorpusReader,
    dev: options.DevPaths = None,
    unlabelled: Annotated[
        list[Path] | None, typer.Option(help="More text, whose events EM infers. May be repeated.")
    ] = None,
    vocab_size: options.VocabSize = None,
    order: options.Order = 3,
    no_prosody: options.NoProsody = False,
    tag: Annotated[
        list[str] | None,
        typer.Option(help="A tag that is an event. May be repeated. [default: all but noises]"),
    ] = None,
    em_rounds: Annotated[int, typer.Option(min=1, help="Rounds of EM over unlabelled gaps.")] = 2,
    epochs: Annotated[
        int | None, typer.Option(min=0, help="Passes of each tagger network; 0 for none. [default: by size]")
    ] = None,
    width: Annotated[int, typer.Option(min=1, help="Units in each of the tagger's layers.")] = 96,
    no_disguise: Annotated[
        bool, typer.Option("--no-disguise", help="Do not imitate recognition errors and other timings.")
    ] = False,
    prune: Annotated[float, typer.Option(min=0, help="Prune the n-gram by entropy, as with 1e-7.")] = 0.0,
    seed: options.Seed = 0,
    note: Annotated[str | None, typer.Option(help="Text for `info` to show, such as credits.")] = None,
) -> Result:
    """Learn sentence ends and disfluencies, from punctuation, tags, markup or AMI's layer."""
    return train_and_save("events", **dict[str, Any](locals(), unlabelled=read(unlabelled), tag=tag or None))


@command("annotate", show=text_or_lines, spreads=True)
def annotate(
    corpus: options.CorpusPaths,
    read: CorpusReader,
    output: Annotated[
        Path | None,
        options.output_option(
            "-o", "--output", help=".txt, .srt, .vtt, .TextGrid, .csv or .json. [default: print text]"
        ),
    ] = None,
    model: Annotated[str, typer.Option(help=_MODEL_HELP)] = "en-events",
    clean: Annotated[
        bool, typer.Option("--clean", help="Leave out fillers, fragments and reparanda.")
    ] = False,
    repunctuate: Annotated[
        bool, typer.Option("--repunctuate", help="Replace the input's punctuation.")
    ] = False,
    method: Method = None,
) -> Result:
    """Make a readable transcript: sentences, questions, capitals, fillers and repairs.

    An output name that holds {conversation} gives each conversation a file of its own.
    """
    from cesura.runtime.files import is_stream
    from cesura.tasks.annotate import annotate, readable_text

    if output is None:
        return {"text": readable_text(corpus, model, method, clean, repunctuate, read.options)}
    words = annotate(
        corpus, output, model=model, method=method, clean=clean, repunctuate=repunctuate, **read.options
    )
    columns = {
        "sentences": "sentence_end",
        "questions": "question",
        "fillers": "filler",
        "disfluent": "disfluent",
    }
    counts = {"words": words.height} | {name: int(words[column].sum()) for name, column in columns.items()}
    return None if is_stream(output) else counts


@command("tree", show=lambda result: "\n".join(result["lines"]))
def tree(model: Annotated[str, typer.Argument(metavar="MODEL", help=_MODEL_HELP)] = "en-events") -> Result:
    """Print an events model's decision tree over prosody."""
    from cesura.tasks.annotate import load_events

    return {"lines": load_events(model).tree_lines()}
