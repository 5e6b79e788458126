"""Reads ARPA files as KenLM, SRILM, IRSTLM and the CMU toolkits write them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from operator import itemgetter

import numpy as np

from cesura.corpus.lexicon import NOT_LISTED, Lexicon, Tokens
from cesura.corpus.vocabulary import BEGIN, END, MARKERS, Vocabulary
from cesura.formats.arpa.lines import may_hold_heading, parse_lines
from cesura.lm.ngram.building import Batch, TrieBuilder
from cesura.lm.ngram.model import NgramModel
from cesura.lm.ngram.trie import LN10, NEVER
from cesura.runtime.arrays import Floats
from cesura.runtime.blocks import NotText, text_blocks
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.runtime.progress import log
from cesura.runtime.threads import parallel_map

_HEADER = re.compile(rb"^[ \t]*\\data\\((?:\s+ngram\s+\d+\s*=\s*\d+)*)\s+\\1-grams:[ \t]*$", re.MULTILINE)
_SECTION = re.compile(rb"\s*\\(\d+)-grams:\s*")
_UNLISTED_MARKER = -100 * LN10  # as in KenLM


@dataclass(frozen=True)
class _Parsed:
    """The n-grams of a piece of a section, up to the first line that is not one."""

    words: Tokens
    values: Floats
    lines: int
    stopped_at: bytes | None


def read_arpa(path: PathLike) -> NgramModel:
    try:
        return _Reader(path).read()
    except NotText:
        raise CesuraError(
            "is neither a Cesura model nor text; if it is ARPA, save it as UTF-8", path
        ) from None


class _Reader:
    def __init__(self, path: PathLike):
        self.path, self.line, self.ended = path, 1, False

    def read(self) -> NgramModel:
        blocks = text_blocks(self.path)
        opening = next(blocks)
        if not (header := _HEADER.search(opening)):
            fault = "is cut short" if b"\\data\\\n" in opening else "is not a Cesura model or an ARPA file"
            raise CesuraError(f"{fault}; give one that `cesura train` or another toolkit wrote", self.path)
        self.line += opening.count(b"\n", 0, header.end())
        sections = groupby(_sections(chain([opening[header.end() :]], blocks)), itemgetter(0))
        builder, listed = self._unigrams(b"".join(piece for _, piece in next(sections)[1]))
        counts = [listed]
        for order, pieces in sections:
            if self.ended:
                break
            if order != len(counts) + 1:
                fault = f"has {order}-grams where the {len(counts) + 1}-grams should start; copy it again"
                raise CesuraError(fault, self.path, self.line)
            batches = self._batches(builder, order, (piece for _, piece in pieces))
            counts.append(sum(len(batch.words) for batch in batches))
            builder.add_order(batches)
        if not self.ended:
            raise CesuraError("is cut short: it has no \\end\\ line; copy it again", self.path)
        declared = [int(count) for count in re.findall(rb"=\s*(\d+)", header[1])]
        if np.trim_zeros(declared, "b") != np.trim_zeros(counts, "b"):
            log.warning("%s: its header counts %s n-grams, but it lists %s", self.path, declared, counts)
        return NgramModel(self.vocabulary, builder.finish())

    def _unigrams(self, section: bytes) -> tuple[TrieBuilder, int]:
        parsed = _parse(section, 1)
        self._move_on(parsed, 1)
        spelled = Lexicon(" ".join(MARKERS + tuple(map(str.upper, MARKERS))).encode()).find(parsed.words)
        present = np.isin(np.arange(2 * len(MARKERS)), spelled[spelled >= 0]).reshape(2, -1)
        markers = [
            m.upper() if upper and not lower else m for m, lower, upper in zip(MARKERS, *present, strict=True)
        ]
        self.lexicon = Lexicon(" ".join(markers).encode())
        ids = self.lexicon.add(parsed.words)
        values = np.zeros((len(self.lexicon), 2), np.float32)
        values[: END + 1, 0] = _UNLISTED_MARKER
        values[BEGIN, 0] = NEVER
        values[ids] = parsed.values
        usual = np.frombuffer("\n".join(MARKERS).encode(), np.uint8)
        self.vocabulary = Vocabulary.from_array(np.append(usual, self.lexicon.spellings[len(usual) :]))
        return TrieBuilder(values), len(ids)

    def _batches(self, builder: TrieBuilder, order: int, pieces: Iterable[bytes]) -> list[Batch]:
        def prepare(piece: bytes) -> tuple[_Parsed, Batch | None]:
            parsed = _parse(piece, order)
            ids = self.lexicon.find(parsed.words)
            if (ids == NOT_LISTED).any():
                return parsed, None
            return parsed, builder.batch(np.ascontiguousarray(ids.reshape(-1, order).T), parsed.values)

        batches = []
        for parsed, batch in parallel_map(prepare, pieces, f"Reading megabytes of {order}-grams"):
            if batch is None:
                raise self._unlisted_word(parsed.words)
            batches.append(batch)
            self._move_on(parsed, order)
            if self.ended:
                break
        return batches

    def _unlisted_word(self, words: Tokens) -> CesuraError:
        words = words[self.lexicon.find(words) == NOT_LISTED]
        text, start = words.text.tobytes(), words.starts[0]
        fault = f"{text[start : start + words.lengths[0]].decode()!r} is not among the 1-grams"
        remedy = "add it there, or copy the file again if it is cut short"
        return CesuraError(f"{fault}; {remedy}", self.path, self.line + text.count(b"\n", 0, start))

    def _move_on(self, parsed: _Parsed, order: int) -> None:
        self.line += parsed.lines
        if parsed.stopped_at is None:
            return
        if parsed.stopped_at.strip() != b"\\end\\":
            expected = f"a log probability, {order} word{'s' * (order > 1)} and perhaps a back-off weight"
            found = parsed.stopped_at[:80].decode(errors="replace")
            remedy = "the file is cut short or damaged, so copy it again or mend the line"
            raise CesuraError(f"expected {expected}, but found {found!r}; {remedy}", self.path, self.line)
        self.ended = True


def _sections(blocks: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """Pieces of whole lines, each with its section's order. Of a heading, only the line feed is left."""
    order = 1
    for block in blocks:
        start = searched = 0
        suspect = may_hold_heading(np.frombuffer(block, np.uint8))
        while suspect and (hit := block.find(b"-grams:", searched)) >= 0:
            first, searched = block.rfind(b"\n", 0, hit) + 1, block.find(b"\n", hit) % (len(block) + 1)
            if heading := _SECTION.fullmatch(block, first, searched):
                yield order, block[start:first]
                order, start = int(heading[1]), searched
        yield order, block[start:]


def _parse(piece: bytes, order: int) -> _Parsed:
    tokens = Tokens.split(piece)
    lines = len(tokens.lengths) - np.count_nonzero(tokens.lengths)
    values = np.empty((lines, 2), np.float32)
    rows, stop = parse_lines(tokens.text, tokens.starts, tokens.lengths, order, values)
    if stop < 0:
        return _Parsed(tokens[: rows * order], values[:rows], int(lines) - 1, None)
    line = piece[stop:].partition(b"\n")[0]
    return _Parsed(tokens[: rows * order], values[:rows], piece.count(b"\n", 0, stop), line)
