"""Word classes: each line names a class and then some of its words, parted by spaces or as cells."""

import re

from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.runtime.text import read_text

_FIELD = re.compile(r'[^\s,;:|"]+')


def read_classes(path: PathLike) -> dict[str, list[str]]:
    classes: dict[str, list[str]] = {}
    for line in read_text(path).splitlines():
        if len(fields := _FIELD.findall(line)) > 1 and not fields[0].startswith("#"):
            classes.setdefault(fields[0].strip("<>").lower(), []).extend(fields[1:])
    if not classes:
        raise CesuraError("holds no classes; write lines such as `day monday tuesday`", path)
    return classes
