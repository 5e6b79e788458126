"""HTK's Standard Lattice Format. It is written with words on arcs and natural logs."""

import re
from collections.abc import Iterator
from math import e, isnan, log
from pathlib import Path
from typing import Any

import numpy as np

from cesura.formats.parsing.file_names import stem
from cesura.formats.parsing.text_lines import bad_line
from cesura.hypotheses.graph import labelled, numbered, sorted_nodes
from cesura.hypotheses.lattice import NO_WORD, Lattice
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike, atomic_path
from cesura.runtime.text import read_text

Fields = dict[str, str]
_SPECIAL = re.compile(r"""^['"]|\\""")
_WHITE_SPACE = re.compile(r"\s", re.ASCII)
# An apostrophe that nothing closes begins a word such as 'em.
_FIELD = re.compile(r"""([^\s=]+)=("(?:\\.|[^"\\])*"(?!\S)|'(?:\\.|[^'\\=])+'(?!\S)|\S*)|(\S+)""", re.ASCII)
_ESCAPE = re.compile(rb"\\(?:([0-3][0-7]{2})|(.))")
_SHORT_NAMES = {
    "UTTERANCE": "U", "NODES": "N", "LINKS": "L", "time": "t", "WORD": "W", "START": "S", "END": "E",
    "acoustic": "a", "language": "l", "posterior": "p",
}  # fmt: skip
_POCKETSPHINX_LM_WEIGHT = 9.5
_PIECE = re.compile(r"(.+?)(?:-([A-Z]))?(?:-(\d{7}))?")  # a recording, a channel and an onset
_FILE_ENDING = re.compile(r"\.(plp|mfcc?|fbk?|fea|htk|wav|sph|lat|slf)$")


def read_slf(path: Path, encoding: str | None) -> Iterator[tuple[dict[str, Any], Lattice]]:
    """A file may hold several lattices, one after another."""
    text = read_text(path, encoding)
    parts = list(_parts(text, path))
    for header, nodes, arcs in parts:
        name = _FILE_ENDING.sub("", _unescaped(header.get("U", "")).rpartition("/")[2]) or stem(path)
        try:
            lattice = _lattice(header, nodes, arcs, starts="PocketSphinx" in text[:200])
        except CesuraError as error:
            raise CesuraError(f"the lattice {name} {error}", path) from None
        except (ValueError, OverflowError) as error:
            raise CesuraError(f"the lattice {name} has a bad number ({error}); mend it", path) from None
        yield {"id": name} | _piece(name, lattice), lattice


def _piece(name: str, lattice: Lattice) -> dict[str, Any]:
    """Where the lattice lies in its recording, if its name and times agree as those from `transcribe` do."""
    found, start = _PIECE.fullmatch(name), float(lattice.times[0])
    if not found or not (found[2] or found[3]) or not abs(int(found[3] or 0) / 100 - start) < 0.011:
        return {}
    place = {"conversation": found[1], "start": start, "end": float(lattice.times[-1])}
    return place | ({"speaker": found[2], "channel": ord(found[2]) - ord("A")} if found[2] else {})


def _parts(text: str, path: Path) -> Iterator[tuple[Fields, list[Fields], list[Fields]]]:
    """Each lattice's header, nodes and arcs."""
    header: Fields = {}
    nodes: list[Fields] = []
    arcs: list[Fields] = []
    awkward = any(
        sign in text for sign in ('W="', "WORD=", "START=", "END=", "time=", "acoustic=", "language=")
    )
    for number, line in enumerate(text.split("\n"), 1):
        halves = iter(pieces := line.replace("=", " ").split())
        if not pieces or pieces[0][0] == "#" or pieces == ["."]:
            continue
        in_pairs = len(pieces) == 2 * line.count("=") and line[-1] != "="
        if in_pairs and line[:2] in ("I=", "J=") and not awkward:  # Most lines need no pattern.
            fields = dict(zip(halves, halves, strict=True))
        else:
            fields = {_SHORT_NAMES.get(key, key): value for key, value, _ in _FIELD.findall(line)}
        if not fields or ("" in fields and ("I" in fields or "J" in fields or len(fields) == 1)):
            raise bad_line("fields such as S=0", line, path, number)
        if "SUBLAT" in fields:
            raise CesuraError("has sub-lattices; expand them first, with HBuild -x", path, number)
        if "J" in fields:
            if "S" not in fields or "E" not in fields:
                raise CesuraError("the arc lacks its S= or E=; mend the line", path, number)
            arcs.append(fields)
        elif "I" in fields:
            nodes.append(fields)
        elif arcs:
            yield header, nodes, arcs
            header, nodes, arcs = fields, [], []
        else:
            header |= fields
    yield header, nodes, arcs


def _lattice(header: Fields, nodes: list[Fields], arcs: list[Fields], starts: bool) -> Lattice:
    """A word on a node ends at the node's time, or, from PocketSphinx, `starts` there."""
    if (int(header.get("N", len(nodes))), int(header.get("L", len(arcs)))) != (len(nodes), len(arcs)):
        promised = f"N={header.get('N')} L={header.get('L')}"
        raise CesuraError(f"has {len(nodes):,} nodes and {len(arcs):,} arcs, not {promised}; copy it again")
    if not arcs:
        raise CesuraError("has no arcs, and so no final node; write it again")
    places = {int(node["I"]): place for place, node in enumerate(nodes)}
    if len(places) < len(nodes):
        raise CesuraError("lists a node twice; remove one")
    sources, targets = (_places(places, [arc[key] for arc in arcs], "an arc's node") for key in "SE")
    start, end = (
        int(_places(places, [header[key]], f"its {role} node")[0]) if key in header else None
        for key, role in (("start", "first"), ("end", "final"))
    )
    numbers = sorted_nodes(np.array(list(places), object), sources, targets, start, end)
    owners = (sources if starts else targets).tolist()
    tokens = [arc.get("W") or nodes[node].get("W", "") for arc, node in zip(arcs, owners, strict=True)]
    spellings = {token: _unescaped(token) for token in set(tokens)}
    labels, words = labelled([spellings[token] for token in tokens])
    times = np.array([node.get("t", "nan") for node in nodes], float) * float(header.get("tscale", 1))
    base, lm_weight = float(header.get("base", e)), float(header.get("lmscale", 1))
    acoustic, language, pronunciation = (_scores(arcs, key, base) for key in "alr")
    acoustic = float(header.get("acscale", 1)) * acoustic + float(header.get("prscale", 1)) * pronunciation
    if all("p" in arc and "l" not in arc for arc in arcs):
        lm_weight = float(header.get("lmscale", 0)) or _POCKETSPHINX_LM_WEIGHT
        wanted = _from_posteriors(np.array([arc["p"] for arc in arcs], float), sources)
        language = wanted - acoustic / lm_weight
    penalty = float(header.get("wdpenalty", 0)) * (log(base) if base else 1)
    # HTK charges the penalty for <s> and its like too, where we see no word.
    marked = (labels == NO_WORD) & np.array([token not in ("", "!NULL") for token in tokens])
    columns = (sources, targets, labels, acoustic + penalty * marked, language)
    return numbered(numbers, times, columns, words, (lm_weight, penalty))


def _places(places: dict[int, int], names: list[str], role: str) -> Ints:
    try:
        return np.array([places[int(name)] for name in names], np.int64)
    except KeyError as error:
        raise CesuraError(f"does not list {role}, {error}; add the node, or copy the file again") from None


def _scores(arcs: list[Fields], key: str, base: float) -> Floats:
    """Base 0 means that scores are not logs."""
    values = np.array([arc.get(key, "0" if base else "1") for arc in arcs], float)
    return values * log(base) if base else np.log(np.maximum(values, np.finfo(float).tiny))


def _from_posteriors(posteriors: Floats, sources: Ints) -> Floats:
    """Scores that give these posteriors back, for lattices that lack the language scores behind them."""
    posteriors = np.maximum(posteriors, 1e-30)
    return np.log(posteriors / np.bincount(sources, posteriors)[sources])


def _unescaped(text: str) -> str:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":
        text = text[1:-1]
    if "\\" not in text:
        return text
    found = _ESCAPE.sub(lambda escape: escape[2] or bytes([int(escape[1], 8)]), text.encode())
    return found.decode(errors="replace")


def write_slf(lattice: Lattice, name: str, path: PathLike) -> None:
    with atomic_path(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(slf_lines(lattice, name))


def slf_lines(lattice: Lattice, name: str) -> Iterator[str]:
    words = [*map(_escaped, lattice.words), "!NULL"]
    columns = (lattice.sources, lattice.targets, lattice.labels, lattice.acoustic, lattice.language)
    arcs = zip(*(column.tolist() for column in columns), strict=True)
    yield f"VERSION=1.0\nUTTERANCE={_escaped(name)}\n"
    yield f"lmscale={lattice.lm_weight:g} wdpenalty={lattice.word_penalty:g}\n"
    yield f"start=0\nend={len(lattice.times) - 1}\nN={len(lattice.times)} L={len(lattice.sources)}\n"
    for node, time in enumerate(lattice.times.tolist()):
        yield f"I={node}\n" if isnan(time) else f"I={node} t={time:.3f}\n"
    for arc, (source, target, label, acoustic, language) in enumerate(arcs):
        yield f"J={arc} S={source} E={target} W={words[label]} a={acoustic:.4f} l={language:.4f}\n"


def _escaped(text: str) -> str:
    """HTK reads an opening quote as the start of a string, and a backslash with three digits as a byte."""
    return _WHITE_SPACE.sub(lambda space: f"\\{ord(space[0]):03o}", _SPECIAL.sub(r"\\\g<0>", text))
