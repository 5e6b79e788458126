"""sumy's summarisers, given Cesura's own cleaned sentences."""

import re
from importlib import import_module
from types import SimpleNamespace

import numpy as np

SUMY = {"Luhn": "luhn", "Lsa": "lsa", "TextRank": "text_rank"}


def sumy(name, budget):
    """A function from a meeting to the rows of its best sentences that fit the budget."""
    from sumy.models.dom import ObjectDocumentModel, Paragraph, Sentence
    from sumy.nlp.stemmers import Stemmer
    from sumy.utils import get_stop_words

    summariser = getattr(import_module(f"sumy.summarizers.{SUMY[name]}"), f"{name}Summarizer")(
        Stemmer("english")
    )
    summariser.stop_words = get_stop_words("english")
    tokeniser = SimpleNamespace(to_words=re.compile(r"[\w']+").findall)

    def pick(meeting):
        table, rows = meeting.sentences.table, []

        def within_budget(ranked):
            left = budget
            for each in ranked:
                if table["size"][each.order] <= left:
                    left -= table["size"][each.order]
                    rows.append(each.order)
            return []

        sentences = [Sentence(text, tokeniser) for text in table["text"]]
        summariser(ObjectDocumentModel([Paragraph(sentences)]), within_budget)
        return table[np.sort(rows)]

    return pick
