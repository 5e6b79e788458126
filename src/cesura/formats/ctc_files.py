"""A CTC model's output as files: its labels, and NumPy arrays of its scores."""

from pathlib import Path
from typing import Any

import numpy as np

from cesura.formats.parsing.json_text import lenient_values
from cesura.runtime.arrays import Floats
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.runtime.text import read_text


def read_labels(path: PathLike) -> list[str]:
    """From a JSON list, a `vocab.json`, lines of `label column`, or a label on each line."""
    text = read_text(path)
    if Path(path).suffix.lower() == ".json" or text.lstrip().startswith(('{"', "{\n", '["')):
        found: Any = next(iter(lenient_values(text, path)), None)
        if isinstance(found, dict) and isinstance(found.get("labels"), list):
            found = found["labels"]
    else:
        lines = [line for line in text.split("\n") if line]
        pairs = [fields for line in lines if (fields := line.split())]
        if pairs and all(len(pair) == 2 and pair[1].isdecimal() for pair in pairs):
            found = {label: int(column) for label, column in pairs}
        else:
            found = [line.strip() or " " for line in lines]
    if isinstance(found, dict) and {str(n) for n in found.values()} == {str(n) for n in range(len(found))}:
        found = sorted(found, key=lambda label: int(found[label]))
    if not (isinstance(found, list) and len(found) > 1 and all(isinstance(label, str) for label in found)):
        raise CesuraError("does not give a label for each column from 0; give the model's vocab.json", path)
    return found


def read_scores(path: Path) -> Floats:
    """The array is mapped, not loaded, and never unpickled."""
    try:
        return np.lib.format.open_memmap(path, "r")
    except OSError as error:
        raise CesuraError(f"cannot be read: {error.strerror}; check the path", path) from error
    except (ValueError, EOFError) as error:
        raise CesuraError("is cut short or is no array of numbers; write it with numpy.save", path) from error
