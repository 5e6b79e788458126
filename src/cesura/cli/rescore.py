"""`rescore`."""

from pathlib import Path
from typing import Annotated

import typer

from cesura.cli import options
from cesura.cli.app import Result, command
from cesura.runtime.errors import CesuraError

_MODEL_ENDINGS = (".cesura", ".arpa", ".lm")


@command("rescore", spreads=True)
def rescore(
    hypotheses: Annotated[
        list[str], typer.Argument(metavar="HYPS...", help="N-best lists, lattices or confusion networks.")
    ],
    output: Annotated[Path, options.output_option("-o", "--output", help=".txt, .trn, .ctm or .jsonl.")],
    model: Annotated[
        list[str] | None, typer.Option(help="A model file, an ARPA file, 'en' or hf:NAME. May be repeated.")
    ] = None,
    tune: Annotated[
        list[Path] | None, typer.Option(help="Lists with references, to fit the weights on.")
    ] = None,
    weights: Annotated[Path | None, typer.Option(help="A JSON file: written with --tune, else read.")] = None,
    weight: Annotated[
        list[str] | None, typer.Option(metavar="NAME=NUMBER", help="Set a weight by hand. May be repeated.")
    ] = None,
    rerank: Annotated[
        list[Path] | None, typer.Option(help="Lists with references, to train a reranker on.")
    ] = None,
    propose: Annotated[
        bool, typer.Option("--propose", help="Let the reranker add similar utterances' references too.")
    ] = False,
    ref: Annotated[
        Path | None, typer.Option(help="References for --tune and --rerank, if they lack them.")
    ] = None,
    audio: Annotated[Path | None, typer.Option(help="A folder with the recordings.")] = None,
    no_prosody: Annotated[
        bool, typer.Option("--no-prosody", help="Let the models hear the words alone.")
    ] = False,
    language: Annotated[str, typer.Option(help="A code such as de; picks the fillers.")] = "en",
    passes: Annotated[int, typer.Option(min=1, help="Each pass hears the choices of the one before.")] = 2,
    nbest: Annotated[int, typer.Option(min=1, help="The paths taken from each lattice.")] = 100,
    beam: Annotated[
        float | None, typer.Option(help="Drop hypotheses so many nats below their list's best, to save time.")
    ] = None,
    words: Annotated[Path | None, typer.Option(help="Kaldi's words.txt.")] = None,
    lm_weight: Annotated[float | None, typer.Option(help="Replaces the recogniser's own.")] = None,
    word_penalty: Annotated[float | None, typer.Option(help="Replaces the recogniser's own.")] = None,
    encoding: options.Encoding = None,
) -> Result:
    """Choose better transcripts from a recogniser's alternatives, with any number of models."""
    from cesura.tasks.rescore import rescore

    if weight and weights:
        raise CesuraError("give --weights or --weight, not both; the file is JSON, and can be edited")
    further = [name for name in hypotheses[1:] if model and _names_a_model(name)]  # as in --model a b
    result = rescore(
        [name for name in hypotheses if name not in further],
        [*(model or ()), *further],
        output,
        tune=tune or None,
        ref=ref,
        rerank=rerank or None,
        propose=propose,
        weights=dict(map(_weight, weight)) if weight else weights,
        audio=audio,
        no_prosody=no_prosody,
        language=language,
        passes=passes,
        nbest=nbest,
        beam=beam,
        words=words,
        lm_weight=lm_weight,
        word_penalty=word_penalty,
        encoding=encoding,
    )
    counts = {"utterances": len(result), "hypotheses": result.hypotheses.height, "changed": result.changed}
    return counts | {"weights": result.weights, "tuning": result.tuning}


def _names_a_model(name: str) -> bool:
    from cesura.store.records import is_record_file
    from cesura.tasks.rescore_inputs import is_pretrained

    path = Path(name)
    if is_pretrained(name) or set(path.suffixes) & set(_MODEL_ENDINGS):
        return True
    return is_record_file(path) if path.is_file() else name in ("en", "en-events")


def _weight(setting: str) -> tuple[str, float]:
    name, _, number = setting.rpartition("=")
    try:
        return name, float(number)
    except ValueError:
        raise CesuraError(f"--weight takes NAME=NUMBER, such as words=0.5, not {setting!r}") from None
