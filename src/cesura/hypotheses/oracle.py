"""The fewest word errors that any path of a lattice makes."""

import numpy as np

from cesura.hypotheses.hypothesis import scored_form
from cesura.hypotheses.lattice import Lattice
from cesura.runtime.arrays import Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.kernels import kernel

MOST_CELLS = 200_000_000


def oracle_errors(lattice: Lattice, reference: str) -> int:
    """By plain edit distance."""
    ids = {"": 0}
    said = [ids.setdefault(word, len(ids)) for word in map(scored_form, reference.split()) if word]
    keys = np.array([*(ids.setdefault(scored_form(word), len(ids)) for word in lattice.words), 0], np.int64)
    if len(lattice.times) * len(said) > MOST_CELLS:
        raise CesuraError("is too large to search for its oracle path; give --beam, or cut the speech up")
    errors = np.full((len(lattice.times), len(said) + 1), len(said) + len(lattice.times), np.int32)
    errors[0] = np.arange(len(said) + 1)
    _spread(*lattice.ends, keys[lattice.labels], np.array(said, np.int64), errors)
    return int(errors[-1, -1])


@kernel
def _spread(sources: Ints, targets: Ints, keys: Ints, said: Ints, errors: Ints) -> None:
    for arc in range(len(keys)):
        source, target, key = sources[arc], targets[arc], keys[arc]
        errors[target, 0] = min(errors[target, 0], errors[source, 0] + (key != 0))
        for place in range(len(said)):
            unpaired = min(errors[source, place + 1] + (key != 0), errors[target, place] + 1)
            paired = errors[source, place] + (key != said[place])
            errors[target, place + 1] = min(errors[target, place + 1], min(paired, unpaired))
