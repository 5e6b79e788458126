"""Rose and Riccardi's fifteen classes of labelled event, from each corpus's own tags."""

import re
from collections.abc import Collection, Mapping

import polars as pl

from cesura.corpus.spelling import spell
from cesura.corpus.table import WORD_KINDS, Corpus
from cesura.runtime.errors import CesuraError
from cesura.runtime.progress import log

FRAGMENT, HESITATION = "fragment", "hesitation"
# The first pattern that is found in a filler, or in a label, gives its class.
_FILLED_PAUSES = {
    "um": "[mм]$",
    "er": "r$",
    "ah": "^[aあ]",
    "eh": "^[eäæэえ]h*$|^э",
    "oh": "^[oöø]",
    "uh": "",
}
_LABELS = {
    "echoed_prompt": "echo|prompt",
    "operator_speech": "operator|agent",
    HESITATION: r"hesit|^\W*sil\W*$",
    FRAGMENT: r"frag|unintel|inaudible|^\W*(unk|unknown|oov|spn|gap)\W*$",
    "background_speech": r"^(?!.*(noise|non.?speech)).*(speech|talk|voice|babble|background)",
}
_KINDS = ("laughter", "lip_smack", "breath", "noise")
CLASSES = (
    *sorted(_FILLED_PAUSES),
    FRAGMENT,
    HESITATION,
    *_KINDS,
    *sorted(set(_LABELS) - {FRAGMENT, HESITATION}),
)
NO_EVENT = "none"
_BARE_TAGS = "sil noise tv_noise static cough breath breathing laugh laughter unintelligible"
_HESITATION_SECONDS = 1.0
_VOICE = ("conversation", "speaker")


def event_tags(corpus: Corpus, given: Mapping[str, str]) -> dict[str, str]:
    """The user's tags, checked, and those that the corpus writes as bare words, as DSTC 2 does `noise`."""
    tags = {tag.lower(): name.lower().replace("-", "_") for tag, name in given.items()}
    if unknown := sorted(set(tags.values()) - {*CLASSES, NO_EVENT}):
        raise CesuraError(f"there is no event class {unknown[0]!r}; choose from {', '.join(CLASSES)} or none")
    words = corpus.words.select("word", alone=pl.len().over("utterance") == 1)
    bare = words.filter(pl.col("word").is_in(_BARE_TAGS.split()))
    if bare["alone"].sum() >= max(bare.height / 3, 3):  # As words, they would seldom be a whole utterance.
        found = {word: _class_of(f"[{word}]", "noise") for word in sorted(bare["word"].unique())}
        log.info("Taking these words as tags of events: %s", ", ".join(found))
        return {word: name for word, name in found.items() if name} | tags
    return tags


def _class_of(word: str, kind: str) -> str | None:
    if kind == "filler" or word == "oh":
        return next(name for name, pattern in _FILLED_PAUSES.items() if re.search(pattern, word))
    if kind == FRAGMENT or word.lower() in ("<unk>", "<s>", "</s>"):
        return None if kind == "word" else FRAGMENT
    if kind == "word" and word[:1] not in "[<+({!":
        return None
    spelled = spell(word)[1]  # Plain text keeps its labels as words.
    if kind == "word" and spelled in (*WORD_KINDS, "punctuation"):
        return None
    named = (name for name, pattern in _LABELS.items() if re.search(pattern, word.lower()))
    return next(named, next((each for each in (spelled, kind) if each in _KINDS), "noise"))


def event_stream(
    corpus: Corpus, tags: Mapping[str, str], numbers: Collection[str] = (), *, timed: bool = True
) -> pl.DataFrame:
    """The words and events of each utterance that holds words, in order.

    Columns: `utterance`, `word`, `event` (its class, or null) and `position` (null unless it is a word).
    Events outside these utterances open their speaker's next, if no hesitation lies between. Beside one of
    the `numbers`, "oh" is a digit.
    """
    word, event, position, own = pl.col("word"), pl.col("event"), pl.col("position"), pl.col("utterance")
    is_word = pl.col("kind").is_in(WORD_KINDS)
    rows = corpus.tokens.select(*_VOICE, own, "start", "end", word, "kind")
    rows = rows.with_row_index("row").with_columns(position=pl.when(is_word).then(is_word.cum_sum() - 1))
    types = rows.select(word, "kind").unique()
    classes = [
        tags.get(spelling.lower()) or _class_of(spelling, kind) for spelling, kind in types.iter_rows()
    ]
    types = types.with_columns(event=pl.Series(classes, dtype=pl.String).replace(NO_EVENT, None))
    rows = rows.join(types, on=["word", "kind"], how="left", maintain_order="left")

    numeric = word.is_in(list(numbers))
    beside = (numeric.shift(step) & (own == own.shift(step)) for step in (1, -1))
    digit = (word == "oh") & pl.any_horizontal(beside).fill_null(False)
    rows = rows.with_columns(
        event=pl.when(~digit).then(event),
        host=pl.when(is_word.any().over("utterance")).then(own),
        at=pl.col("start").cum_max().forward_fill().over("utterance"),
    ).sort("at", "row")
    waited = (pl.col("start") - pl.col("end").shift() > _HESITATION_SECONDS).fill_null(False)
    rows = rows.with_columns(run=waited.cum_sum().over(_VOICE))
    rows = rows.with_columns(utterance=pl.col("host").backward_fill().over(*_VOICE, "run"))
    rows = rows.drop_nulls("utterance").sort(own, "at", "row")
    waits = rows.filter(waited & (own == own.shift()) & timed).with_columns(
        word=pl.lit(f"[{HESITATION}]"), event=pl.lit(HESITATION), position=pl.lit(None, pl.UInt32)
    )
    rows = pl.concat([waits, rows.filter(position.is_not_null() | event.is_not_null())])
    return rows.sort(own, "at", "row", maintain_order=True).select(own.rle_id(), word, event, position)
