"""Seeded damage to text, bytes, JSON values and arrays, and the loop that tries each damaged copy."""

import copy
import json
import os
import random
import re
import traceback
import warnings
from pathlib import Path

import numpy as np
import pytest

from cesura import CesuraError

LONG_RUN = "CESURA_FUZZ" in os.environ
long_run_only = pytest.mark.skipif(not LONG_RUN, reason="scripts/fuzz runs this")
TOKENS = ["", "0", "-1", "-0", "0.5", "7", "255", "40000", "1e309", "nan", "inf", "1e-320", "9" * 25, "1,5"]
TOKENS += ["٣", "²", '"', "'", "<", ">", "&", "&#0;", "&#xD800;", *"\\{}[]|;\t\n", "\n\n", "\x1c"]
TOKENS += ["-->", "<v>", "<s>", "<ALT>", "*", "^a$", "$1", "..", "/", "é", "\u2028", "x" * 300]
VALUES = [None, True, 0, -1, 1, 2, 300, 2**31, 2**70, 10**400, 0.5, -1e9, 1e308, float("nan"), float("inf")]
VALUES += ["", " ", "x", "1", "\ud800", [], {}, [[]], [None], [1], ["x"], [{}], {"x": 1}]


def damaged_bytes(content, rng):
    place = rng.randrange(min(len(content), rng.choice([64, 1024, len(content)])))
    piece = rng.choice([rng.randbytes(1), rng.randbytes(4), b"\xff\xff\xff\x7f", bytes(4), None])
    return content[:place] if piece is None else content[:place] + piece + content[place + len(piece) :]


def damaged_text(text, rng):
    if rng.random() < 0.15:
        return damaged_bytes(text.encode(), rng)
    parts = re.findall(rng.choice([r".*\n?", r"[\w.]+|\W", r"[\w.]+|\W", r"\S+|\s+"]), text)
    for _ in range(rng.choice([1, 1, 2, 4])):
        place = rng.randrange(len(parts))
        parts[place] = rng.choice([*rng.sample(TOKENS, 3), "", rng.choice(parts), parts[place] * 2])
    return "".join(parts).encode()


def damaged_value(value, rng):
    """A copy with one value, at any depth, replaced, removed or repeated."""
    holder = [copy.deepcopy(value)]
    places = list(_places(holder))
    parent, key = rng.choice(places)
    action = rng.random()
    if action < 0.15 and parent is not holder:
        del parent[key]
    elif action < 0.25:
        other, name = rng.choice(places)
        parent[key] = copy.deepcopy(other[name])
    elif action < 0.3 and isinstance(parent, list):
        parent.append(parent[key])
    else:
        parent[key] = copy.deepcopy(rng.choice(VALUES))
    return holder[0]


def _places(value):
    keys = value if isinstance(value, dict) else range(min(len(value), 4)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from _places(value[key])


def damaged_file(content, rng):
    """Text, or JSON in one value or one a line."""
    text = content if isinstance(content, str) else json.dumps(content)
    if text[0] not in "[{" or rng.random() < 0.2:
        return damaged_text(text, rng)
    values = json.loads("[" + re.sub(r"\}\n?\{", "},{", text) + "]")
    place = rng.randrange(len(values))
    for _ in range(rng.choice([1, 1, 2])):
        values[place] = damaged_value(values[place], rng)
    return "\n".join(map(json.dumps, values)).encode()


def damaged_array(array, rng):
    action = rng.random()
    if action < 0.1:
        return array.astype(rng.choice(["i1", "u1", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "?"]))
    if action < 0.3 or not array.size:
        flat = array.reshape(-1)
        shapes = [flat, flat[:0], flat[:1], flat[:1].reshape(-1, 1), array[None], np.tile(array, 2), array.T]
        return rng.choice([*shapes, array[..., :-1], array[1:], array[::-1]] if array.ndim else shapes)
    array = np.array(array, order="C")
    flat = array.reshape(-1)
    place = rng.choice([0, -1, rng.randrange(flat.size), rng.randrange(flat.size), slice(None)])
    if array.dtype.kind == "f":
        flat[place] = rng.choice([np.nan, np.inf, -np.inf, 0, -1, 6e4, -6e4])
    else:
        top = int(flat.max())
        value = rng.choice([0, -1, 1, top + 1, top + 2, 2 * top, 2**31 - 1, 2**31, 2**62, -(2**40)])
        flat[place] = np.array(value % 2**64, np.uint64).astype(array.dtype)
    return array


def fuzz(name, rounds, attempt):
    """`attempt(rng)` damages a file and uses it, or gets a `CesuraError`. Returns how many got one."""
    first, faults, refused = int(os.environ.get("CESURA_FUZZ_SEED", 0)), {}, 0
    for seed in range(first, first + int(os.environ.get("CESURA_FUZZ", rounds))):
        if note := os.environ.get("CESURA_FUZZ_NOTE"):  # It outlives a crash.
            Path(note).write_text(f"{name}, seed {seed}\n")
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                attempt(random.Random(f"{name} {seed}"))
        except CesuraError:
            refused += 1
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # A panic in Rust is no `Exception`.
            frames = traceback.extract_tb(error.__traceback__)
            ours = [frame for frame in frames if f"{os.sep}cesura{os.sep}" in frame.filename] or frames
            place = f"{Path(*Path(ours[-1].filename).parts[-2:])}:{ours[-1].lineno}"
            faults.setdefault(place, f"seed {seed}, {place}: {error!r:.200}")
    if faults:
        pytest.fail("\n".join(faults.values()), pytrace=False)
    return refused
