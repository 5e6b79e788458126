"""From spelling to CMUdict's phones: by the known words inside a word, or else by rule."""

# ruff: noqa: SIM905
import re
import unicodedata
from collections.abc import Callable
from functools import cache

Phones = tuple[str, ...]
Lookup = Callable[[str], list[Phones]]

_VOWELS = frozenset("AA AE AH AO AW AY EH ER EY IH IY OW OY UH UW".split())
PHONES = _VOWELS | frozenset("B CH D DH F G HH JH K L M N NG P R S SH T TH V W Y Z ZH".split())
_HISSING, _VOICELESS = {"S", "Z", "SH", "ZH", "CH", "JH"}, {"P", "T", "K", "F", "TH", "S", "SH", "CH"}
_LETTER_NAMES = (
    "EY,B IY,S IY,D IY,IY,EH F,JH IY,EY CH,AY,JH EY,K EY,EH L,EH M,EH N,OW,P IY,K Y UW,AA R,EH S,T IY,Y UW,"
    "V IY,D AH B AH L Y UW,EH K S,W AY,Z IY"
).split(",")
_HUMS = {
    r"[mu]*h*m+h[ua]*m+": "M HH M|AH M HH AH M",
    r"u+h*m+": "AH M",
    r"e+r+m+": "ER M|AH M",
    r"h*m+": "M|HH M",
    r"u+h+": "AH",
}
_ENDINGS = {
    "ing": "IH NG", "in": "IH N", "ly": "L IY", "er": "ER", "est": "AH S T", "eth": "AH TH", "ness": "N AH S",
    "less": "L AH S", "ful": "F AH L", "ment": "M AH N T", "able": "AH B AH L", "ish": "IH SH", "y": "IY",
    "ism": "IH Z AH M", "ist": "IH S T", "ize": "AY Z", "ise": "AY Z", "'ll": "AH L", "'ve": "AH V",
    "'re": "ER",
}  # fmt: skip
_OPENINGS = {"un": "AH N", "re": "R IY", "dis": "D IH S", "mis": "M IH S", "non": "N AA N", "pre": "P R IY"}

# At each letter the first rule that fits wins. V is a vowel letter, C any other, and E is what follows a long
# vowel: one consonant and an ending.
_RULES = """
augh AO; a[uw] AO; a[iy] EY; aa AA; ae EH; are$ EH R; (?<=w)ar AO R; arr? (?=V) EH R; ar AA R; al(?=k) AO;
a(?=ll$|lt) AO; a(?=E|tion|nge) EY; ah AA; (?<=..)a$ AH; a(?=CV$) AA; a AE;
(?<=m)b$; bb? B;
ch(?=[rl]) K; ch CH; ck K; ci(?=[aou]) SH; cc(?=[eiy]) K S; c(?=[eiy]) S; cq K; cz CH; cc? K;
dge? JH; (?<=[pkfsxh]e)d$ T; dt$ T; dd? D;
eau OW; eigh EY; e[ae]r(?!C) IH R; ear ER; e[ae] IY; ey$ IY; ey EY; ei AY; e[uw] UW; ^err? (?=V) EH R;
err EH R; er ER; (?<=[td])e(?=d$) IH; (?:(?<=[szxcg])|(?<=[cs]h))e(?=s$) IH; ^e EH; (?<=^C)e$ IY;
e(?=[sd]?$|ly$|ment|ness|ful); e(?=o|E) IY; e EH;
ff? F;
^gh G; gh; ^gn|gn$ N; gue$ G; gu(?=[ei]) G; ge$ JH; (?<=.)g(?=[eiy]) JH; gg? G;
(?<=V)h(?!V); (?<=[rkdb])h; h HH;
igh AY; ier IY ER; ie IY; ir(?!V|r) ER; i(?=ve$)(?<=...t.) IH; i(?=E|[nl]d$|gn$) AY; i(?=V|$|CV$) IY; i IH;
j JH; ^kn N; kk? K; (?<=C)le(?=[sd]?$) AH L; ll? L; ^mc M AH K; mm? M;
ng(?![eiy]) NG; n(?=k|c[^eiyh]|q|x) NG; nn? N;
ough(?=t) AO; ough OW; oo(?=k|d) UH; o[oa]r AO R; oo UW; o[aeh] OW; o[iy] OY; ous$ AH S; our ER; ow(?=s?$) OW;
o[uw] AW; (?<=w)or ER; (?<=...)or(?=s?$) ER; orr? AO R; o(?=CV|s?$|l[dt]) OW; o AA;
ph F; ^ps S; pp? P; que$ K; qu K W; q K; rr? R;
sch SH; sh SH; (?<=V)sion ZH AH N; ss?ion SH AH N; sc(?=[eiy]) S; ss S; (?<=[bdglmnrvwye])s$ Z;
(?<=V)s(?=[eim]) Z; s S;
tch CH; th TH; ti(?=[ao]) SH; ture CH ER; tz T S; tt? T;
ur(?!e) ER; u[ei] UW; (?:^|(?<=[bcfhmp]))u(?=CV) Y UW; u(?=CV|V|$) UW; u AH;
vv? V; wh W; ^wr R; w W; ^x Z; x K S; ^y Y; y(?=[aou]) Y; y(?=E) AY; y(?=$|V) IY; y IH; zh ZH; zz? Z
"""


def guess(word: str, listed: Lookup) -> list[Phones]:
    """Pronunciations for a word that is not listed. There are none for another alphabet."""
    word = re.sub("[^a-z']", "", unicodedata.normalize("NFKD", word.replace("ß", "ss")))
    letters = word.replace("'", "")
    if not letters:
        return []
    if known := listed(word):
        return known
    for pattern, hums in _HUMS.items():
        if re.fullmatch(pattern, word):
            return [tuple(hum.split()) for hum in hums.split("|")]
    guesses = [_from_parts(word, listed), by_rule(letters)]
    initials = tuple(" ".join(_LETTER_NAMES[ord(letter) - ord("a")] for letter in letters).split())
    if not re.search("[aeiouy]", letters):
        guesses.insert(0, initials)
    elif len(letters) <= 4:
        guesses.append(initials)
    return [phones for phones in dict.fromkeys(guesses) if phones]


def _from_parts(word: str, listed: Lookup, depth: int = 2) -> Phones:
    def sound(*spellings: str) -> Phones:
        spellings = tuple(part for part in spellings if len(part) > 2)
        if known := next(filter(None, map(listed, spellings)), None):
            return known[0]
        return _from_parts(spellings[0], listed, depth - 1) if spellings and depth else ()

    if parts := re.fullmatch(r"(.+?)('s|e?s|ed|'d|" + "|".join(_ENDINGS) + ")", word):
        stem, ending = parts.groups()
        stems = [stem, re.sub(r"(.)\1$", r"\1", stem), re.sub("i$", "y", stem)]
        if ending[0] in "aeiy":
            stems.insert(0 if re.search("[^aeiou][aeiou][^aeiouwy]$", stem) else 1, stem + "e")
        if base := sound(*stems):
            return base + tuple(_ending(ending, base[-1]).split())
    for opening, phones in _OPENINGS.items():
        if word.startswith(opening) and (rest := sound(word[len(opening) :])):
            return (*phones.split(), *rest)
    for cut in sorted(range(4, len(word) - 2), key=lambda cut: abs(2 * cut - len(word))):
        if (head := listed(word[:cut])) and (tail := listed(word[cut:])):
            return head[0] + tail[0]
    return ()


def _ending(ending: str, before: str) -> str:
    if ending in ("ed", "'d"):
        return "IH D" if before in ("T", "D") else "T" if before in _VOICELESS else "D"
    if ending in ("s", "es", "'s"):
        return "IH Z" if before in _HISSING else "S" if before in _VOICELESS else "Z"
    return _ENDINGS[ending]


def by_rule(letters: str) -> Phones:
    """The sounds of the letters a to z, passing over any other character."""
    pattern, sounds = _rules()
    phones = [phone for match in pattern.finditer(letters) for phone in sounds[(match.lastindex or 0) - 1]]
    later_vowels = [place for place, phone in enumerate(phones) if phone in _VOWELS][1:]
    for place in later_vowels:  # Most words are stressed on the first syllable.
        if phones[place] in ("AE", "EH", "AA") and phones[place + 1 : place + 2] != ["R"]:
            phones[place] = "AH"
    return tuple(phones)


@cache
def _rules() -> tuple[re.Pattern[str], list[list[str]]]:
    rules = [rule.replace(" (?", "(?").split() for rule in _RULES.split(";")]
    pattern = "|".join(f"({rule[0]})" for rule in rules).replace("E", "C(?:e[sdr]?|ing|ely|le)$")
    pattern = pattern.replace("V", "[aeiouy]").replace("C", "[^aeiouy]")
    return re.compile(pattern), [rule[1:] for rule in rules]
