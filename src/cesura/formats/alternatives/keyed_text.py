"""Transcripts with a line for each utterance: plain, Kaldi's `id words`, and NIST's TRN, `words (id)`."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cesura.corpus.lexicon import Lexicon, Tokens
from cesura.corpus.splitting import split_text
from cesura.formats.parsing.file_names import opening_of, stem
from cesura.formats.parsing.json_lines import line_blocks
from cesura.formats.parsing.text_lines import numbered_lines
from cesura.hypotheses.words import Splitter, Words, spoken_words, token_blocks
from cesura.metrics.choices import MARKS
from cesura.runtime.errors import CesuraError
from cesura.runtime.text import read_text

Form = Callable[[str], str]
_TAGS = re.compile(r"(?<=[^\\]);.*")
_CHOICES = re.compile(r"\{.*\}|[{}]")


@dataclass(frozen=True)
class Texts:
    """One side of a comparison."""

    words: Words
    names: list[str] | None = None  # None if the texts are known only by their order
    speakers: list[str | None] | None = None
    recordings: list[str] | None = None


def looks_like_trn(path: Path) -> bool:
    lines = [line.rstrip() for line in opening_of(path).split("\n") if line.strip() and line[:2] != ";;"]
    whole = lines[:-1] or lines
    return bool(whole) and all(re.search(r"\([^\s()]+( -?\d+)?\)$", line) for line in whole)


def read_plain(path: Path, splitter: Splitter, encoding: str | None) -> Texts:
    """An empty line is an utterance with no words. Those at the file's end may or may not be."""
    blocks = (split_text(block[:-1]) for _, block in line_blocks(path, encoding) if block)
    return Texts(splitter.split(blocks))


def read_kaldi_text(path: Path, splitter: Splitter, encoding: str | None) -> Texts:
    names = Lexicon()

    def without_ids() -> Iterator[Tokens]:
        for first_line, block in line_blocks(path, encoding):
            tokens = split_text(block)
            firsts = np.append(0, np.flatnonzero(tokens.lengths == 0)[:-1] + 1)
            lines, known = np.flatnonzero(tokens.lengths[firsts]), len(names)
            repeats = np.flatnonzero(names.add(tokens[firsts[lines]]) != known + np.arange(len(lines)))
            if len(repeats):
                name = block.split(b"\n")[line := int(lines[repeats[0]])].split()[0].decode()
                remedy = "give each line its own, or give --format lines if there are no ids"
                raise CesuraError(f"has the id {name} twice; {remedy}", path, first_line + line)
            kept = np.ones(len(tokens.starts), bool)
            kept[firsts] = False  # Each line's id, or the end of an empty line.
            yield tokens[kept]

    words = splitter.split(without_ids())
    return Texts(words, names.spellings.tobytes().decode().split("\n") if len(names) else [])


def read_trn(path: Path, splitter: Splitter, encoding: str | None) -> Texts:
    """Sphinx puts a score after the id."""
    texts: dict[str, str] = {}
    for number, line in numbered_lines(path, encoding):
        if (line := line.strip()) and not line.startswith(";;"):
            text, bracket, name = line.rpartition("(")
            if not bracket or name[-1:] != ")" or not (name := name[:-1].strip().partition(" ")[0]):
                raise CesuraError("expected words and then (id); mend or remove the line", path, number)
            if name in texts:
                raise CesuraError(f"has the id {name} twice; give each line its own", path, number)
            texts[name] = text
    return Texts(nist_words(list(texts.values()), splitter.form), list(texts))


def nist_words(texts: list[str], form: Form) -> Words:
    """Keeps the marks of choices, as tokens of their own, and drops the tags after a semicolon."""

    def spaced(choices: re.Match[str]) -> str:
        return re.sub("[{/}]", r" \g<0> ", choices[0])

    def untagged(token: str) -> str:
        if token in MARKS:
            return token
        return form(_TAGS.sub("", token).replace("\\;", ";") if ";" in token else token)

    return spoken_words(
        [_CHOICES.sub(spaced, text) if "{" in text or "}" in text else text for text in texts], untagged
    )


def read_nlp(paths: list[Path], splitter: Splitter, encoding: str | None) -> Texts:
    """Rev's references, with a file for each recording and a line for each token."""
    texts = []
    for path in paths:
        header, *lines = read_text(path, encoding).strip().split("\n")
        if not header.lower().startswith("token|"):
            raise CesuraError("lacks the header token|speaker|...; add it", path, 1)
        texts.append(" ".join(line.partition("|")[0] for line in lines))
    return Texts(splitter.split(token_blocks(texts)), list(map(stem, paths)))


def read_speakers(path: Path, encoding: str | None) -> dict[str, str]:
    """Kaldi's utt2spk."""
    rows = (line.split() for _, line in numbered_lines(path, encoding))
    return {fields[0]: fields[1] for fields in rows if len(fields) > 1}
