"""AMI's meetings with what its annotators wrote and picked: abstracts, extracts, and named topics."""

import re
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from lxml import etree

import cesura
from benchmarks.harness import data, work
from cesura.corpus.parts import Parts
from cesura.formats.display.readable import shown_tokens
from cesura.metrics.rouge import rouge_tokens
from cesura.retrieval.analyser import analyser_for
from cesura.retrieval.summaries.sentences import sentences_of
from cesura.tasks.views import word_views

_NITE = "{http://nite.sourceforge.net/}"


@cache
def _elements(folder, name):
    elements = list(etree.parse(data("ami") / folder / name).getroot())
    return elements, {element.get(f"{_NITE}id"): row for row, element in enumerate(elements)}


def _pointed(child, folder):
    name, ids = child.get("href").split("#")
    (elements, rows), ends = _elements(folder, name), re.findall(r"id\((.*?)\)", ids)
    return elements[rows[ends[0]] : rows[ends[-1]] + 1]


def _spans(children):
    """The speaker, start and end of each pointer to words."""
    rows = []
    for child in children:
        words = _pointed(child, "words")
        rows.append((child.get("href").split(".")[1], words[0].get("starttime"), words[-1].get("endtime")))
    return [(speaker, float(start), float(end)) for speaker, start, end in rows if start and end]


def share_inside(table, spans):
    """For each sentence, the share of its time that the spans of its speaker cover."""
    start, end = (table[column].fill_null(0).to_numpy()[:, None] for column in ("start", "end"))
    speakers, starts, ends = map(np.array, zip(*spans, strict=True))
    overlaps = (np.minimum(end, ends) - np.maximum(start, starts)).clip(0)
    overlaps *= table["speaker"].to_numpy()[:, None] == speakers
    return (overlaps.sum(axis=1) / np.maximum(end - start, 0.01)[:, 0]).clip(0, 1)


@dataclass
class Meeting:
    name: str
    corpus: cesura.Corpus

    @cached_property
    def sentences(self):
        return sentences_of(
            shown_tokens(self.corpus, word_views(self.corpus), clean=True), analyser_for("en")
        )

    @cached_property
    def abstract(self):
        """All four sections."""
        tree = etree.parse(data("ami") / "abstractive" / f"{self.name}.abssumm.xml")
        return " ".join(sentence.text or "" for sentence in tree.iter("sentence"))

    @cached_property
    def reference(self):
        return rouge_tokens(self.abstract)

    @cached_property
    def extract(self):
        """The spans of the dialogue acts that were picked. Empty for a few meetings."""
        path = data("ami") / "extractive" / f"{self.name}.extsumm.xml"
        children = etree.parse(path).iter(f"{_NITE}child") if path.exists() else ()
        acts = (act for child in children for act in _pointed(child, "dialogueActs"))
        return _spans(act.find(f"{_NITE}child") for act in acts)

    @cached_property
    def topics(self):
        """The spans of each topic that has a description of its own."""
        path, topics = data("ami") / "topics" / f"{self.name}.topic.xml", {}
        for topic in etree.parse(path).iter("topic") if path.exists() else ():
            if description := topic.get("other_description"):
                topics.setdefault(description, []).extend(_spans(topic.iter(f"{_NITE}child")))
        return {description: spans for description, spans in topics.items() if spans}


@cache
def meetings(split):
    """Those that have an abstract."""
    folder = work(f"ami-summaries-{split}")
    if not folder.exists():
        corpus = cesura.read(data("ami") / f"{split}.txt")
        names = {path.name.split(".")[0] for path in (data("ami") / "abstractive").iterdir()}
        cesura.import_corpus(corpus.select(names.intersection(corpus.conversations)), folder)
    return [Meeting(part.conversations[0], part) for part in Parts(cesura.read(folder))]
