"""What every `train` command does once its options are parsed."""

from pathlib import Path
from typing import Any

from cesura.cli.app import CorpusReader, Result
from cesura.runtime.errors import CesuraError


def train_and_save(kind: str, corpus: list[Path], output: Path, read: CorpusReader, **choices: Any) -> Result:
    """For any kind but `ngram`. The command's parameters are named as its task's, so it passes `locals()`."""
    from cesura.tasks.models import info, is_arpa_name, save
    from cesura.tasks.train import train

    if is_arpa_name(output):
        raise CesuraError("only n-gram models can be written as ARPA; end the name in .cesura", output)
    training = read(corpus)
    if "dev" in choices:
        choices["dev"] = read(choices["dev"])
    model = train(kind, training, **choices)
    save(model, output)
    return info(model)
