"""The application, and the decorator that gives every command its shared options."""

import inspect
import json
import os
from collections.abc import Callable
from functools import wraps
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from cesura.cli.options import Encoding, is_output
from cesura.runtime.cluster import scheduler
from cesura.runtime.errors import CesuraError
from cesura.runtime.threads import jobs

Result = dict[str, Any] | None

app = typer.Typer(
    help="Language models that listen: predict words from pauses, pitch, loudness and the other speaker.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 110, "help_option_names": ["-h", "--help"]},
)
train_app = typer.Typer(help="Train a model of one kind.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(train_app, name="train")

_COMMON_OPTIONS = {
    "jobs": (Annotated[int | None, typer.Option(min=1, help="Threads. [default: all cores]")], None),
    "as_json": (Annotated[bool, typer.Option("--json", help="Print one JSON object.")], False),
}
_CLUSTER_OPTIONS = {
    "scheduler": (
        Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to send the work to.")],
        None,
    )
}
_READING_OPTIONS = {
    "audio": (Annotated[Path | None, typer.Option(help="A folder with the recordings.")], None),
    "speakers": (Annotated[Path | None, typer.Option(help="An RTTM file of who spoke when.")], None),
    "language": (Annotated[str | None, typer.Option(help="A code such as de; picks the fillers.")], None),
    "format": (Annotated[str | None, typer.Option(help="The format, if it is not recognised.")], None),
    "encoding": (Encoding, None),
}
# Libraries size their own pools from these when first imported. XLA reads NPROC.
_THREAD_VARIABLES = ("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NPROC")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("cesura"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None: ...


class CorpusReader:
    """`cesura.read` with the reading options of this command line."""

    def __init__(self, options: dict[str, Any]):
        self.options = {name: value for name, value in options.items() if value is not None}

    def __call__(self, paths: Any) -> Any:
        from cesura.tasks.corpora import read

        return read(paths, **self.options) if paths else None


def command(
    name: str, group: typer.Typer = app, show: Callable[[Any], str] | None = None, spreads: bool = False
) -> Callable[[Callable[..., Result]], None]:
    """Register a command, adding --jobs and --json, and --scheduler if it `spreads` its work.

    A parameter called `read` receives a `CorpusReader`, and brings the reading options with it. The dict
    that the function returns is printed as JSON, or through `show`, or as one line for each key.
    """

    def register(function: Callable[..., Result]) -> None:
        parameters = dict(inspect.signature(function).parameters)
        reads = parameters.pop("read", None) is not None
        outputs = [key for key, parameter in parameters.items() if is_output(parameter.annotation)]

        @wraps(function)
        def run(**arguments: Any) -> None:
            count, as_json = arguments.pop("jobs"), arguments.pop("as_json")
            address = arguments.pop("scheduler", None)
            if count:
                os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(count)))
            if reads:
                arguments["read"] = CorpusReader({key: arguments.pop(key) for key in _READING_OPTIONS})
            if outputs:
                _protect_inputs(arguments, outputs)
            with jobs(count), scheduler(address):
                result = function(**arguments)
            if as_json:
                print(json.dumps(result or {}))
            elif result:
                print((show or aligned_lines)(result))

        shared = (_READING_OPTIONS if reads else {}) | (_CLUSTER_OPTIONS if spreads else {}) | _COMMON_OPTIONS
        added = [
            inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
            for key, (annotation, default) in shared.items()
        ]
        everything = [*parameters.values(), *added]
        run.__signature__ = inspect.Signature(everything)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in everything}
        group.command(name)(run)

    return register


def _protect_inputs(arguments: dict[str, Any], outputs: list[str]) -> None:
    """Refuse outputs that would replace a transcript, another file that the command names, or each other."""
    targets = [arguments[key] for key in outputs if arguments[key] is not None]
    reading = arguments["read"].options if "read" in arguments else {}
    if any(target.exists() for target in targets):
        from cesura.formats.assembly.overwriting import refuse_transcripts

        corpora = [path for key in ("corpus", "dev", "unlabelled") for path in arguments.get(key) or ()]
        refuse_transcripts(corpora, targets, reading)
    others = [value for key, value in (arguments | reading).items() if key not in outputs]
    values = chain.from_iterable(value if isinstance(value, list) else [value] for value in others)
    named = {Path(value).resolve() for value in values if isinstance(value, str | Path)}
    written = [target.resolve() for target in targets]
    for target, path in zip(targets, written, strict=True):
        if written.count(path) > 1 or (path in named and path.is_file()):
            raise CesuraError("is named twice in this command; write to another name", target)


def aligned_lines(result: dict[str, Any], indent: str = "") -> str:
    width = max(map(len, result), default=0)
    return "\n".join(
        f"{indent}{key.replace('_', ' ')}\n{aligned_lines(value, indent + '  ')}"
        if isinstance(value, dict)
        else f"{indent}{key.replace('_', ' '):{width}}  {_plain(value)}"
        for key, value in result.items()
        if value not in (None, [], {})
    )


def text_or_lines(result: dict[str, Any]) -> str:
    return result["text"] if "text" in result else aligned_lines(result)


def _plain(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(_plain, value))
    return f"{value:.5g}" if isinstance(value, float) else str(value)
