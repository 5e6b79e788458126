"""`eval` and `layout`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cesura.cli.app import CorpusReader, Result, aligned_lines, command
from cesura.cli.events import Method
from cesura.cli.options import CorpusPaths, ModelName, NoProsody, output_option


def _show_evaluation(result: dict[str, Any]) -> str:
    lines = {
        "words": f"{result['words']:,} in {result['utterances']:,} utterances, {result['oov']:,} unknown",
        "perplexity": f"{result['perplexity']:.2f} (as KenLM: words and utterance ends)",
        "SRILM's": ", ".join(
            f"{key} {result[f'srilm_{key}'] or float('nan'):.2f}" for key in ("ppl", "ppl1")
        ),
        "word perplexity": f"{result['word_perplexity']:.2f}",
        "looks ahead": "yes: it hears the prosody after each word" if result["look_ahead"] else "no: causal",
    }
    if joint := result.get("joint_perplexity"):
        lines["joint perplexity"] = f"{joint:.2f} (words, utterance ends and breaks)"
    if result["cut"] is not None:
        low, high = result["cut_interval"]
        lines |= {
            "its trigram's": f"{result['reference_word_perplexity']:.2f}",
            "cut": f"{result['cut']:.2f}% (95% interval {low:.2f} to {high:.2f}, over {result['resampled']})",
            "words helped": f"{result['helped']:.1f}%",
        }
    if result["hears_word"]:
        lines["looks ahead"] = "yes: it hears the words themselves, so it reports no cut; see --no-prosody"
    return "\n".join([aligned_lines(lines), *_event_lines(result.get("events", {}))])


def _event_lines(events: dict[str, dict[str, Any]]) -> list[str]:
    rows = [["", "count", "precision", "recall", "F1"]] if events else []
    for name, scores in events.items():
        shares = (scores[key] for key in ("precision", "recall", "f1"))
        rows.append([name, f"{scores['count']:,}", *("-" if x is None else f"{x:.1f}" for x in shares)])
    return [f"{name:15}" + "".join(f"{cell:>11}" for cell in cells) for name, *cells in rows]


@command("eval", show=_show_evaluation)
def evaluate(
    model: ModelName,
    corpus: CorpusPaths,
    read: CorpusReader,
    per_word: Annotated[Path | None, output_option(help="Write each word's log probability here.")] = None,
    no_prosody: NoProsody = False,
    method: Method = None,
) -> Result:
    """Perplexity, and how much of a trigram's the model cuts. For events, precision, recall and F1."""
    from cesura.tasks.evaluate import evaluate

    return evaluate(model, corpus, per_word, no_prosody=no_prosody, method=method, **read.options)


@command("layout", show=lambda result: result["toml"].rstrip())
def layout(
    name: Annotated[str, typer.Argument(help="A built-in name, such as thesis, or a file.")] = "default",
) -> Result:
    """Print a layout of feature windows, to edit."""
    from cesura.prosody.layout import Layout

    chosen = Layout.load(name)
    return {"features": chosen.names, "toml": chosen.to_toml()}
