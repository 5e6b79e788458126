"""`demo`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cesura.cli.app import Result, aligned_lines, command
from cesura.cli.options import OutputFile


def _show(result: dict[str, Any]) -> str:
    hearing = "looking ahead" if result["look_ahead"] else "causal"
    perplexities = {label: f"{value:.1f}" for label, value in result["word_perplexity"].items()}
    before, after = result["wer"].values()
    return (
        f"Word perplexity on a synthetic call of {result['words']} words ({hearing}; lower is better):\n"
        f"{aligned_lines(perplexities, '  ')}\n"
        f"A recogniser's word errors: {before:.1f}%, and {after:.1f}% after rescoring.\n"
        f"Open {result['page']} to listen, and to see what prosody did for each word."
    )


@command("demo", show=_show)
def demo(
    output: OutputFile = Path("cesura-demo.html"),
    model: Annotated[str, typer.Option(help="The model to show.")] = "en",
) -> Result:
    """Align, predict, rescore, annotate and summarise a sample call, and write a page to explore."""
    from cesura.tasks.demo import demo

    return demo(output, model)
