"""Kaldi's archives of lattices: text, compact or not, and binary compact ones."""

import struct
from collections.abc import Iterator
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from cesura.formats.parsing.text_lines import bad_line, numbered_lines
from cesura.hypotheses.graph import labelled, numbered, sorted_nodes
from cesura.hypotheses.lattice import Lattice
from cesura.runtime.errors import CesuraError
from cesura.runtime.text import read_bytes, read_text

FST_MAGIC = b"\xd6\xfd\xb2\x7e"
LM_WEIGHT = 10.0  # the inverse of Kaldi's usual acoustic scale
_FINAL = -1  # the target of an arc that stands for a final weight
Arc = tuple[int, int, str, float, float, int]  # source, target, word, graph cost, acoustic cost, frames


def read_symbols(path: Path, encoding: str | None) -> dict[str, str]:
    """Each id of a `words.txt`, with its word."""
    table = {}
    for number, line in numbered_lines(path, encoding):
        if len(fields := line.split()) == 2 and fields[1].isdecimal():
            table[fields[1]] = fields[0]
        elif fields:
            raise CesuraError(
                f"expected a word and its id, but found {line[:80]!r}; give words.txt", path, number
            )
    return table


def read_kaldi(
    path: Path, encoding: str | None, symbols: dict[str, str] | None, frame_seconds: float
) -> Iterator[tuple[dict[str, Any], Lattice]]:
    binary = FST_MAGIC in read_bytes(path, 1024)
    entries = _binary(read_bytes(path), path) if binary else _text(read_text(path, encoding), path)
    for name, line, start, arcs in entries:
        try:
            yield {"id": name}, _lattice(start, arcs, symbols, frame_seconds)
        except CesuraError as error:
            raise CesuraError(f"the lattice {name} {error}", path, line) from None


def _text(text: str, path: Path) -> Iterator[tuple[str, int | None, int, list[Arc]]]:
    """A name, a line for each arc and final state, and an empty line."""
    name, first = None, 0
    arcs: list[Arc] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        fields = line.split()
        if name is None:
            name, first, arcs = " ".join(fields) or None, number, []
        elif not fields:
            yield name, first, arcs[0][0] if arcs else 0, arcs
            name = None
        else:
            try:
                arcs.append(_arc(fields))
            except ValueError:
                raise bad_line("an arc or a final state", line, path, number) from None


def _arc(fields: list[str]) -> Arc:
    weighted = len(fields) in (2, 5) or (len(fields) == 4 and "," in fields[3])
    graph, acoustic, *rest = fields.pop().split(",") if weighted else ("0", "0")
    frames = rest[0].count("_") + 1 if rest and rest[0] else 0
    source, target = int(fields[0]), int(fields[1]) if len(fields) > 1 else _FINAL
    if len(fields) > 4 or not 0 <= source < 1 << 31 or not (0 <= target < 1 << 31 or len(fields) == 1):
        raise ValueError
    frames += len(fields) == 4 and fields[2] != "0"
    return source, target, fields[-1] if len(fields) > 1 else "", float(graph), float(acoustic), frames


def _binary(content: bytes, path: Path) -> Iterator[tuple[str, int | None, int, list[Arc]]]:
    """After each name comes an OpenFst vector FST."""
    offset = 0

    def take(layout: str) -> tuple[Any, ...]:
        nonlocal offset
        values = struct.unpack_from("<" + layout, content, offset)
        offset += struct.calcsize("<" + layout)
        return values

    def weight() -> tuple[float, float, int]:
        graph, acoustic, frames = take("ffI")
        take(f"{4 * frames}x")
        return graph, acoustic, frames

    try:
        while offset < len(content):
            header = content.index(FST_MAGIC, offset)
            name = content[offset:header].removesuffix(b"\0B").decode().strip()
            offset = header + len(FST_MAGIC)
            if [take(f"{take('I')[0]}s")[0] for _ in range(2)] != [b"vector", b"compactlattice44"]:
                raise CesuraError(
                    "holds other FSTs than compact lattices; convert it with lattice-copy", path
                )
            start, states = take("16xqq8x")
            arcs: list[Arc] = []
            for state in range(states):
                if (final := weight())[0] != inf:
                    arcs.append((state, _FINAL, "", *final))
                for _ in range(take("Q")[0]):
                    word, costs = take("4xi")[0], weight()
                    arcs.append((state, range(states)[take("I")[0]], str(word), *costs))
            yield name, None, start, arcs
    except (struct.error, ValueError, IndexError):
        raise CesuraError("is cut short or damaged; copy it again", path) from None


def _lattice(start: int, arcs: list[Arc], symbols: dict[str, str] | None, frame_seconds: float) -> Lattice:
    if not any(arc[1] == _FINAL for arc in arcs):
        raise CesuraError("has no final state; check that the file is whole, or remove this lattice")
    columns = list(zip(*arcs, strict=True))
    names, ends = np.unique([start, *columns[0], *columns[1]], return_inverse=True)
    sources, targets = ends[1:].reshape(2, -1)
    numbers = sorted_nodes(names, sources, targets, int(ends[0]), int(np.searchsorted(names, _FINAL)))
    labels, words = labelled(_words(columns[2], symbols))
    graph, acoustic, frames = np.array(columns[3:])
    order, clock = np.argsort(numbers[targets]), [0.0] * len(names)
    for source, target, length in zip(
        *(each[order].tolist() for each in (sources, targets, frames)), strict=True
    ):
        clock[target] = clock[source] + length
    times = np.array(clock) * (frame_seconds if frames.any() else np.nan)
    return numbered(numbers, times, (sources, targets, labels, -acoustic, -graph), words, (LM_WEIGHT, 0.0))


def _words(tokens: tuple[str, ...], symbols: dict[str, str] | None) -> list[str]:
    if not all(token.isdecimal() for token in set(tokens) - {""}):
        return list(tokens)
    if symbols is None and set(tokens) - {"", "0"}:
        raise CesuraError(
            "has ids for words; give their table as --words words.txt, or put it beside the file"
        )
    try:
        return [(symbols or {})[token] if token not in ("", "0") else "" for token in tokens]
    except KeyError as error:
        raise CesuraError(f"has the id {error}, which the table of words lacks; check --words") from None


def kaldi_lines(lattice: Lattice, name: str, ids: dict[str, str] | None) -> Iterator[str]:
    """A compact lattice without frames, whose costs rank paths as ours do at Kaldi's usual acoustic scale.

    Its labels are words, or their `ids` if there is a table.
    """
    try:
        words = [*(ids[word] if ids else word for word in lattice.words), "0" if ids else "<eps>"]
    except KeyError as error:
        raise CesuraError(f"the table of words lacks {error}, which {name} has; check --words") from None
    graph = lattice.scale * (lattice.acoustic - lattice.scores) + 0.0  # Adding zero turns -0 into 0.
    acoustic = -lattice.scale * LM_WEIGHT * lattice.acoustic + 0.0
    order = np.argsort(lattice.sources, kind="stable")
    columns = (column[order].tolist() for column in (*lattice.ends, lattice.labels, graph, acoustic))
    yield "_".join(name.split()) + "\n"
    for source, target, label, *costs in zip(*columns, strict=True):
        yield f"{source} {target} {words[label]} {costs[0]:.5f},{costs[1]:.5f},\n"
    yield f"{len(lattice.times) - 1} 0,0,\n\n"
