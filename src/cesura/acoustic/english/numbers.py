"""The words that English speakers say for numerals and signs."""

import re
from itertools import islice, product

Words = list[str]

_SMALL = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
).split()
_TENS = ["", "", "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_SCALES = {10**12: "trillion", 10**9: "billion", 10**6: "million", 1000: "thousand", 100: "hundred"}
_ORDINALS = {
    "one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth", "nine": "ninth",
    "twelve": "twelfth",
}  # fmt: skip
_SIGNS = {"%": "percent", "&": "and", "@": "at", "+": "plus", "=": "equals", "#": "number", "°": "degrees"}
_MONEY = {"$": ("dollar", "cents"), "£": ("pound", "pence"), "€": ("euro", "cents")}
_PIECES = re.compile(
    r"(?P<sign>[$£€])?(?P<whole>[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)"
    r"(?:\.(?P<decimals>[0-9]+)|:(?P<minutes>[0-9]{2})|(?P<ending>st|nd|rd|th|'?s)\b)?"
    r"|(?P<other>[^\W0-9]+(?:'[^\W0-9]+)*|[%&@+=#°]|(?<=[a-z]{2})\.(?=[a-z]{2}))"
)
_MOST_FORMS = 6


def spoken_forms(token: str) -> list[Words]:
    """The likely readings of a lower-case token: `1984` is a year, a quantity or four digits."""
    choices = [_forms(piece) for piece in _PIECES.finditer(token)]
    return [[word for form in forms for word in form] for forms in islice(product(*choices), _MOST_FORMS)]


def _forms(piece: re.Match[str]) -> list[Words]:
    if other := piece["other"]:
        return [["dot" if other == "." else _SIGNS.get(other, other)]]
    whole = piece["whole"].replace(",", "")
    forms = _integer(whole)
    if piece["sign"]:
        name, small = _MONEY[piece["sign"]]
        amount = [*forms[0], name + "s" * (whole != "1")]
        if not int(piece["decimals"] or 0):
            return [amount, *([*form, amount[-1]] for form in forms[1:3]), forms[0]]
        cents = _cardinal(int(piece["decimals"].ljust(2, "0")[:2]))
        point = [*forms[0], "point", *_digits(piece["decimals"])]
        return [[*amount, "and", *cents, small], amount + cents, forms[0] + cents, point, [*cents, small]]
    if piece["decimals"]:
        tail = ["point", *_digits(piece["decimals"])]
        said = [forms[0] + tail, forms[0] + _integer(piece["decimals"])[0]]
        return [*said, tail] if whole == "0" else said
    if piece["minutes"]:
        hour = _cardinal(int(whole))
        return [hour, [*hour, "o'clock"]] if piece["minutes"] == "00" else [hour + _pair(piece["minutes"])]
    if piece["ending"]:
        return [[*form[:-1], _inflected(form[-1], piece["ending"])] for form in forms[:3]]
    return forms


def _integer(digits: str) -> list[Words]:
    forms = []
    if len(digits) <= 15 and (digits[0] != "0" or len(digits) == 1):
        forms += [_cardinal(int(digits)), _cardinal(int(digits), ["and"])]
        if len(digits) in (3, 4):
            forms.append(_cardinal(int(digits[:-2])) + _pair(digits[-2:]))
        if forms[0][0] == "one" and len(forms[0]) > 1:
            forms.append(["a", *forms[1][1:]])
    forms += [_digits(digits), ["oh" if word == "zero" else word for word in _digits(digits)]]
    return [list(form) for form in dict.fromkeys(map(tuple, forms))]


def _cardinal(number: int, joint: Words | None = None) -> Words:
    """`joint` comes before the last tens and ones."""
    for scale, name in _SCALES.items():
        if number >= scale:
            count, rest = divmod(number, scale)
            tail = (joint or []) * (rest < 100) + _cardinal(rest, joint) if rest else []
            return [*_cardinal(count, joint), name, *tail]
    if number < 20:
        return [_SMALL[number]]
    tens, ones = divmod(number, 10)
    return [_TENS[tens], _SMALL[ones]] if ones else [_TENS[tens]]


def _pair(digits: str) -> Words:
    """The last two digits of a year or a time."""
    return ["hundred"] if digits == "00" else ["oh"] * (digits[0] == "0") + _cardinal(int(digits))


def _digits(digits: str) -> Words:
    return [_SMALL[int(digit)] for digit in digits]


def _inflected(word: str, ending: str) -> str:
    stem = re.sub("y$", "ie", word)
    return stem + "s" if ending.endswith("s") else _ORDINALS.get(word, stem + "th")
