"""The order of text in R under an English locale: the Unicode collation, for Latin letters."""

import unicodedata
from functools import cache

# What sorts before the digits, in order. Any other symbol takes the place of the bar.
_SIGNS = "\t\n _-\u2013\u2014,;:!?.'\u2019\"()[]{}@*/\\&#%`^°+±<=>|~\u2212≤≥$£¥€"
_ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304"
# Letters that Unicode does not take apart.
_SPELLED = str.maketrans(
    {"æ": "a\u036fe", "œ": "o\u036fe", "ß": "s\u036fs", "ø": "o\u0338", "ł": "l\u0338"}
    | {"đ": "d\u0338", "ð": "d\u036f"}
)


def sort_key(text: str) -> tuple[str, str, str]:
    """Letters decide first, then accents, and last the case, with small letters first."""
    letters, accents = text.lower(), ""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", letters).translate(_SPELLED)
        accents = "".join(map(_accent, letters)).rstrip("\0")
    return "".join(map(_weight, letters)), accents, text.swapcase()


@cache
def _weight(character: str) -> str:
    if unicodedata.combining(character):
        return ""
    if character.isalnum():
        return character
    return chr(_SIGNS.index(character if character in _SIGNS else "|"))


def _accent(character: str) -> str:
    if character in _ACCENTS:
        return chr(1 + _ACCENTS.index(character))
    return character if unicodedata.combining(character) else "\0"
