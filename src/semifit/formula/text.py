"""Text that is not a set of categories: numbers, dates, or one level spelled in two ways."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from semifit.arrays import Bools, Ints

_MONEY = r"[$¢-¥֏৳฿\u20a0-\u20bf\uff04\uffe5]"
_CODES = "USD|EUR|GBP|CHF|CAD|AUD|NZD|JPY|CNY|INR|SEK|NOK|DKK|PLN|ZAR|BRL|MXN"
_CURRENCY = rf"(?:[A-Z]{{0,2}}{_MONEY}|{_CODES}|Rs\.?|kr\.?)"
# Quotes, footnote marks and what cannot be seen.
_MARKS = r"""['"=~≈*†\u2032\u2033\u200b\ufeff]*"""
_DIGITS = r"(?:\d{1,3}(?:[,.'\u2019\s]\d{2,3})*[,.'\u2019\s]\d{3}|\d+)(?:[.,]\d*)?|[.,]\d+"
# A unit stands apart or has several characters. '1st', '3b', '4G' and '1980s' are labels.
_UNIT = (
    r"\s+[^\W\d][^\s\d]*[23]?(?:\s(?!or |and )[a-z]+\.?){0,2}|\s?/\s?[a-z]+|[gmlLhdykKM]|(?<!0)s"
    r"|(?!(?:st|nd|rd|th)$)[^\W\d][^\s\d]+[23]?|(?:(?<=\.\d)|(?<=\.\d\d))[A-Z]"
)
# One quantity in several numbers: feet and inches, hours and minutes, a score, or a mean ± error.
_COMPOUND = re.compile(
    r"""\d\s?(?:['\u2019\u2032]|ft)\s?\d\d?\s?(?:["\u201d\u2033]|''|in)?"""
    r"|\d+\s?h(?:rs?)?\s?\d\d?\s?(?:m|mins?)?|\d+ \d/\d\d?|[\d.]+/10"
    r"|-?[\d.]+\s?(?:±|\+/-|[x\xd7]\s?10\^)\s?-?[\d.]+|-?\d+\.\d+ \([\d.]+\)"
)
_NUMBER = re.compile(
    rf"{_MARKS}\(?[-+\u2212]?(?:{_CURRENCY}\s*)?[-+\u2212]?(?:{_DIGITS})(?:[eE][-+]?\d+)?"
    rf"(?:\s*(?:[%‰]|{_MONEY}|°\s?[CF]?)|(?P<unit>{_UNIT}))?[-)]?{_MARKS}"
    rf"|{_COMPOUND.pattern}"
)
_PLAIN = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_MONTH = (
    r"(?:jan(?:uary?)?|feb(?:ruary?)?|mar(?:ch)?|märz?|apr(?:il)?|ma[iy]|jun[ei]?|jul[iy]?"
    r"|aug(?:ust)?|sept?|o[ck]t(?:ober)?|(?:sept|nov|de[cz])(?:ember)?)\.?"
)
_YEAR = r"(?:19|20)\d\d"
_PERIOD = re.compile(rf"{_YEAR}[-/\s]?(?:Q[1-4]|W\d\d)|Q[1-4][-/\s]{_YEAR}", re.IGNORECASE)
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_CLOCK = r"\d\d?:[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?\s*(?:[ap]\.?m\.?)?|\d\d?\s*[ap]m"
_TIME = re.compile(rf"(?:\d+ days?,? )?(?:{_CLOCK})", re.IGNORECASE)
_YEAR_LAST = re.compile(r"\d\d?([-/]|\.\s?)\d\d?\1(?:\d\d){1,2}\b\.?")
_DATE = re.compile(
    rf"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?
    (?: {_YEAR_LAST.pattern} | \d{{4}}[-/.]\d\d?[-/.]\d\d? | \d{{8}}T\d{{4,6}} | {_PERIOD.pattern}
      | {_YEAR}[-/M](?:0?[1-9]|1[0-2]) | (?:0?[1-9]|1[0-2])[-/]{_YEAR}
      | {_YEAR}(?:_[01]\d_[0-3]\d | [年년]\s?\d\d?[月월](?:\s?\d\d?[日일])?)
      | {_DAY}[-\s](?:de\s)?[^\W\d]{{3,11}}\.?[-\s](?:de\s)?{_YEAR}
      | (?:{_DAY}|\d{{4}})[-/\s]*(?:of\s)?{_MONTH}(?:[-/,\s]*\d{{1,4}})?
      | {_MONTH}(?!\d$)[-/\s]*(?:{_DAY}[-/,\s]+)?(?:\d{{4}}|{_DAY}) )
    (?:[T,:\s]+(?:at\s)?(?:{_CLOCK}))? \s*(?:Z|UTC|GMT|[A-Z]{{1,3}}[SDE]T)?\s*(?:[-+]\d\d:?\d*)?
    (?:\s\d{{4}})?""",
    re.IGNORECASE | re.VERBOSE,
)
_MISSING = re.compile(
    r"[-\u2013\u2014.?*_/\s]*|#.+|\.[a-z]|\\N|[<(]?n[./]?\s?[adkr]\.?[>)]?|k\.a\.|na[nt]|null|-?inf"
    r"|(?-i:None)|no (?:data|answer|response)|missing|unknown|undefined|err.*|\(?blank\)?|refused"
    r"|d/?k|don.?t know|tb[acd]|<\s?lo[dq]|bdl"
    r"|not (?:available|applicable|recorded|measured|known|done|stated|reported|tested)",
    re.IGNORECASE,
)
# What would be lost by keeping only the digits.
_BEYOND_DIGITS = re.compile(r"[(\u2212<>≤≥]|\d(?:[eE][-+]?\d|-|[kKM]$)|Rs\.|kr\.")
_CENSORED = re.compile(r"[<>≤≥]=?\s*\S+")
_BAND = re.compile(r"(\d+)\s*(?:\+|(?:-|\u2013|to)\s*\d+|(?:or|and) \w+)\D*")
_UNSEEN = re.compile(r"[\s\0\xad\u200b-\u200f\ufeff]|(?<=[^\W\d])\.\s*$")
_GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1)+")
# With under this many numbers, another common value is one more category: '1', '2', 'other'.
_SEVERAL = 5
# With over this many, neither bands nor a mix of units make categories.
_MANY = 12
# Other values are accidents in the first share of the rows, or beside several numbers the second.
_RARE_SHARE, _MINOR_SHARE = 0.02, 0.2
_NUMBERS_PER_WORD = 2  # They are also accidents if there are this many distinct numbers for each.
_MOST_HEADER_ROWS = 3  # Text only in these first rows is taken for a header's units.


@dataclass(frozen=True)
class Misread:
    """What a column of text really holds, the value to quote, and how to convert it."""

    holds: str
    example: str
    cure: str


def misread(levels: Sequence[str], codes: Ints, name: str) -> Misread | None:
    """None for categories. `codes` has each row's level, or -1."""
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    texts = [level.strip() for level in levels]
    dates = _matches(_DATE, texts) | _matches(_TIME, texts)
    few_periods = len(texts) <= _MANY and _matches(_PERIOD, texts).any()
    if _prevail(dates, texts, counts) and not (few_periods or all(map(_is_label, texts))):
        return _as_dates(levels, dates, name)
    numbers = _numbers(texts)
    padded = all(map(str.isdigit, texts)) and any(re.match(r"0\d", text) for text in texts)
    chromosomes = {"X", "Y"} <= set(texts)
    if padded or chromosomes or not _prevail(numbers, texts, counts):
        return None
    stray = np.flatnonzero(np.append(~numbers, False)[codes])
    if 0 < len(stray) <= _MOST_HEADER_ROWS and stray[-1] < _MOST_HEADER_ROWS:
        first = levels[codes[stray[0]]]
        value = _MISSING.fullmatch(first) or _CENSORED.match(first) or re.search(r"\d.\d", first)
        if stray[-1] < len(stray) and (first == "-" or not value):
            skipped = f"`pd.read_csv(..., skiprows={(stray + 1).tolist()})`"
            cure = f"If the first row is a row of units under the header, skip it: {skipped}"
            return Misread("numbers", first, f"{cure}. Or else use {_coercion(name)}")
    return conversion(levels, name)


def conversion(levels: Sequence[str], name: str) -> Misread:
    """For text where numbers are needed: the value that is in the way, and the cure."""
    texts = [level.strip() for level in levels]
    numbers, plain = _numbers(texts), _matches(_PLAIN, texts)
    if (dates := _matches(_DATE, texts) | _matches(_TIME, texts)).sum() > plain.sum():
        return _as_dates(levels, dates, name)
    if plain.all() or not (dressed := numbers & ~plain).any():
        example = levels[int(plain.argmin())]
        lost = "" if plain.all() else ", which makes such values missing"
        cure = f"Convert it to numbers with {_coercion(name)}{lost}"
        if _CENSORED.match(example):
            cure = f"Replace such values by numbers. Or drop them, with {_coercion(name)}"
        return Misread("numbers", example, cure if numbers.any() else "Convert it to numbers")
    example = levels[int(dressed.argmax())]
    written = [text for text, chosen in zip(texts, dressed, strict=True) if chosen]
    units = {_unit(_NUMBER.fullmatch(text)) for text in written} - {""}
    if len(units) > 1 or any(map(_BEYOND_DIGITS.search, texts)) or _matches(_COMPOUND, texts).any():
        return Misread("numbers", example, "Convert it to numbers, minding signs and units")
    comma = any(re.search(r",(?:\d\d?|\d{4,})(?![\d,])|\.\d{3},|\b0,\d", text) for text in written)
    junk = r"(?<=\d)\s*[^\W\d].*|" * bool(units) + rf"[^-\d{',' if comma else '.'}]"
    digits = f'data[{name!r}].astype(str).str.replace(r"{junk}", "", regex=True)'
    digits += '.str.replace(",", ".")' * comma
    cure = f'Convert it to numbers with `pd.to_numeric({digits}, errors="coerce")`'
    if comma or any("," in text for text in written):
        cure += f', or read the file with `{"decimal" if comma else "thousands"}=","`'
    if not comma and all(re.fullmatch(r"\D*\d{1,3},\d{3}\D*", text) for text in written):
        cure += ' (or `decimal=","`, if the comma is a decimal point)'
    return Misread("numbers", example, cure)


def _as_dates(levels: Sequence[str], dates: Bools, name: str) -> Misread:
    example = levels[int(dates.argmax())]
    options = "" if re.match(r"\d{4}-\d\d-", example) else ', format="mixed"'
    call = f"pd.to_datetime(data[{name!r}]{options}{', errors="coerce"' * (not dates.all())})"
    if "day" in example and _TIME.fullmatch(example):
        return Misread("durations", example, f"Convert it with `pd.to_timedelta(data[{name!r}])`")
    if _TIME.fullmatch(example.strip()):
        return Misread("times", example, f"Convert it with `{call}.dt.time`")
    try:
        with warnings.catch_warnings(action="error"):
            pd.to_datetime(example, format="mixed")
    except ValueError, Warning:
        return Misread("dates", example, "Convert it to dates, or to a count of periods")
    order = ", adding `dayfirst=True` if days come first" * bool(_YEAR_LAST.match(example))
    stray = "" if dates.all() else f". That makes {levels[int(dates.argmin())]!r} missing"
    return Misread("dates", example, f"Convert it to dates with `{call}`{order}{stray}")


def plain_spelling(level: str, genotypes: bool = True) -> str:
    """Without spaces, a last full stop, or case. With `genotypes`, 'Aa' and 'aa' keep theirs."""
    apart = re.sub(r"(?<=\d)\s+(?=\d)", "\N{MIDDLE DOT}", unicodedata.normalize("NFKC", level))
    letters = _UNSEEN.sub("", apart)
    return letters if genotypes and _GENOTYPE.fullmatch(letters.casefold()) else letters.casefold()


def look_alikes(levels: Sequence[str]) -> tuple[str, str] | None:
    """Two levels with one plain spelling. Beside 'DL' and 'UA', 'AA' is no genotype."""
    pairs = _matches(_GENOTYPE, [plain_spelling(level, False) for level in levels])
    genotypes = 2 * int(pairs.sum()) > len(levels)
    seen: dict[str, str] = {}
    for level in levels:
        if (first := seen.setdefault(plain_spelling(level, genotypes), level)) != level:
            return first, level
    return None


def _coercion(name: str) -> str:
    return f'`pd.to_numeric(data[{name!r}], errors="coerce")`'


def _matches(pattern: re.Pattern[str], texts: Sequence[str]) -> Bools:
    return np.array([pattern.fullmatch(text) is not None for text in texts], bool)


def _unit(number: re.Match[str] | None) -> str:
    return (number["unit"] or "").strip().lower().removesuffix("s") if number else ""


def _numbers(texts: Sequence[str]) -> Bools:
    """Words after the digits must agree: '1 Low' and '2 High' are labels."""
    found = [_NUMBER.fullmatch(text) for text in texts]
    units = list(map(_unit, found))
    tally = Counter(filter(None, units))
    shared = [unit for unit, count in tally.most_common() if count > 1]
    allowed = {"", *(shared if tally.total() > _MANY else shared[:1])}
    return np.array([bool(m) and u in allowed for m, u in zip(found, units, strict=True)], bool)


def _prevail(chosen: Bools, texts: Sequence[str], counts: Ints) -> bool:
    """Whether the chosen levels are the column's substance, and the others accidents."""
    others = [text for text, taken in zip(texts, chosen, strict=True) if not taken]
    found, rows, known = np.count_nonzero(chosen), counts[~chosen], set(texts)
    # '3+' after '2' is a last category. Beside '3' it is a remark.
    bands = [bool(m and m[1] not in known) for m in map(_BAND.fullmatch, others)]
    if found < 2 or (found <= _MANY and rows[np.array(bands, bool)].sum() > 1):
        return False
    unexplained = rows[~_matches(_MISSING, others)]
    if unexplained.sum() <= max(_RARE_SHARE * counts.sum(), 1):
        return True
    dominant = (
        found > _NUMBERS_PER_WORD * len(unexplained) or rows.sum() < _MINOR_SHARE * counts.sum()
    )
    return bool(found >= _SEVERAL and dominant)


def _is_label(text: str) -> bool:
    """'2010-11' is a season, and '1:20' a dilution."""
    match = re.fullmatch(r"(\d{4})[-/](\d\d)", text)
    season = match is not None and (int(match[1]) + 1) % 100 == int(match[2])
    return season or re.fullmatch(r"1:\d+", text) is not None
