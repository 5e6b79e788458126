"""What summaries know of English: its closed classes of words, and its discourse markers."""

# ruff: noqa: SIM905

import polars as pl

# Articles, prepositions and conjunctions, which a written account keeps.
LINKS = frozenset("a about an and as be by for from in of on or the their to whether which will with".split())
GRAMMAR = frozenset(
    """all also are at been being but can could did do does had has have how if into is its may might more
    must not only other out should some such than that them then there these they this those too up was were
    what when who would""".split()
)
# Of the talk and not of its subject: the parties, hedges, courtesies, and signals of listening.
CHATTER = frozenset(
    """actually alright anything anyway basically because bit bye cause course else everything fine get go
    going gonna good goodbye got great guess he hello her here hey hi him i it just kay kind know let like
    lot lovely maybe me mean mine mm-hmm my nice no now oh ok okay one our ours please probably quite really
    right said say see she so something sorry sort stuff sure thank thanks thing things think thought uh-huh
    us very wanna want we welcome well yeah yep yes you your yours""".split()
)
CONTRACTION = r"^(\w+'(m|re|ve|ll|d|t)|(it|that|there|here|he|she|what|who|let)'s)$"

_SIGNALS = ["mm-hmm", "uh-huh", "oh"]
_OPENERS = ["and", "but", "so", "anyway", "alright", "kay", "yeah", "yep"]
_AMBIGUOUS_OPENERS = ["well", "okay", "ok", "right", "now"]
_OPENS_A_CLAUSE = r"^((i|you|we|they|he|she|if)('\w+)?|(it|that|there|let)'s)$"
_DETERMINERS = ["the", "this", "that", "it"]
_SO_THAT_MEANS = ["far", "many", "much", "long", "few", "little"]
_TAKES_A_CLAUSE = ["as", "did", "didn't", "do", "don't", "if", "let", "that", "what", "when", "would"]


def is_discourse_marker(word: pl.Expr, text: pl.Expr, sentence: pl.Expr) -> pl.Expr:
    """An opening "okay, so", or an aside such as "you know", where the sentence says the same without it."""

    def at(offset: int) -> pl.Expr:
        return pl.when(sentence.shift(-offset) == sentence).then(word.shift(-offset)).fill_null("")

    follows = at(1)
    stands_apart = (
        text.str.ends_with(",")
        | follows.str.contains(_OPENS_A_CLAUSE)
        | follows.is_in([*_OPENERS, *_AMBIGUOUS_OPENERS])
    )
    aside = (
        (at(-1) + " " + word).is_in(["you know", "i mean"]) & stands_apart & ~at(-2).is_in(_TAKES_A_CLAUSE)
    )
    anywhere = aside | aside.shift(-1, fill_value=False) | word.is_in(_SIGNALS)
    opener = word.is_in(_OPENERS) & ~((word == "so") & follows.is_in(_SO_THAT_MEANS))
    opener |= word.is_in(_AMBIGUOUS_OPENERS) & (stands_apart | follows.is_in(_DETERMINERS))
    return anywhere | ((~(opener | anywhere)).cum_sum().over(sentence) == 0)
