"""Checks that a text column is what it will be taken for: a set of categories."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import filterfalse

from .messages import listing, warn

#: The checks look at no more than about this many of a column's labels.
_SAMPLE = 1000
#: The patterns backtrack, so they see only the start of a long label.
_LONGEST = 60
#: What people write in place of a missing number.
_BLANK = r"""(?ix)
    [-\u2013\u2014.?*]* | \#?n[./]?[ad]\.? | <na> | nan | nat | null | \\n | none | nil | missing
    | unknown | tbd | \#[a-z/0]+[!?]
"""
_NUMBER = r"""(?ix)
    ['(<>~]? \s* [-+\u2212]? \s* [$€£¥]? \s* [-+\u2212]?
    ( [.,]? \d+ ([.,'\u2019\s]\d+)* \.? (e[-+]?\d+)? | inf(inity)? )
    \s* [%$€£¥]? [)-]?
"""
_PLAIN_NUMBER = r"(?i)\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*"
_DATE = r"""(?ix)
    ( \d{4} ([-/.]) \d\d? \2 \d\d? | \d\d? ([-/]) \d\d? \3 \d\d(\d\d)? | \d\d? \. \d\d? \. \d{4}
    | \d\d? [-\s] [a-z]{3,9} [-\s] \d\d(\d\d)? | [a-z]{3,9} \s \d\d?, \s \d{4} )
    ( [t\s] \d\d? : \d\d .* )?
    | \d\d? : \d\d (: \d\d (\.\d+)?)? (\s?[ap]m)?
"""


def check_text(name: str, categories: Sequence[str]) -> None:
    """Refuse numbers that arrived as text, and warn of text that is probably misread."""
    spread = categories[:: len(categories) // _SAMPLE + 1]
    sample = [category.strip()[:_LONGEST] for category in spread]
    _check_separator(name, spread)
    blanks = list(filter(re.compile(_BLANK).fullmatch, sample))
    filled = list(filterfalse(re.compile(_BLANK).fullmatch, sample))
    dates = set(filter(re.compile(_DATE).fullmatch, filled))
    numbers = set(filter(re.compile(_NUMBER).fullmatch, filled)) - dates
    declare = "If these are categories, list the column in categorical_features."
    if len(numbers) > len(set(filled)) / 2:
        others = [label for label in filled if label not in numbers]
        examples = [category for category in spread if category.strip() in numbers][:3]
        beside = f", beside {listing(others + blanks, 3)}" if others or blanks else ""
        message = (
            f"Column {name!r} holds numbers as text, such as {listing(examples)}{beside}. Convert "
            "it to numbers: when reading a file, give its decimal mark, thousands separator and "
            f"missing-value markers. {declare}"
        )
        if len(others) <= len(filled) / 10:
            raise ValueError(message)
        warn(message)
    elif len(dates) > len(set(filled)) / 2:
        warn(
            f"Column {name!r} holds dates or times as text, such as {min(dates)!r}, so their order "
            f"is not used. Parse them when reading the file. {declare}"
        )
    elif unit := _shared_unit(filled):
        warn(
            f"Column {name!r} holds numbers with the unit {unit!r}, so their order is not used. "
            f"Take the unit off and convert them. {declare}"
        )
    else:
        check_spellings(name, categories, declare)


def odd_ones_first(labels: Sequence[object]) -> list[object]:
    """Return labels that should have been numbers, starting with those that are not."""
    return sorted(labels, key=lambda x: bool(re.fullmatch(_PLAIN_NUMBER, str(x)[:_LONGEST])))


def _shared_unit(labels: list[str]) -> str | None:
    """Return the unit after the numbers in a column that has too many to be a set of classes."""
    pattern = re.compile(r"[-+]?\d[\d.,]*\s?([^\d\s.,]\S{0,9})")
    units = {found and found[1] for found in map(pattern.fullmatch, labels)}
    return units.pop() if len(units) == 1 and len(labels) > 12 else None


def _check_separator(name: str, sample: Sequence[str]) -> None:
    """Refuse a column that holds whole lines of a file, with their header as its name."""
    for separator in ";\t|":
        count = name.count(separator)
        if count and sample and all(label.count(separator) >= count for label in sample):
            raise ValueError(
                f"Column {name!r} seems to hold several columns. Read the file with the separator "
                f"{separator!r}, or list the column in categorical_features if it is one."
            )


def check_spellings(name: str, categories: Sequence[str], advice: str = "") -> None:
    """Warn of labels that are probably one label typed in two ways."""
    first_spelling: dict[str, str] = {}
    for category in categories if len(categories) <= _SAMPLE else ():
        other = first_spelling.setdefault(_plain_spelling(category), category)
        if other != category:
            warn(
                f"Column {name!r} has labels that differ only by case, spacing or form, such as "
                f"{other!r} and {category!r}. They are kept apart: spell them alike if they are "
                f"the same. {advice}".rstrip()
            )
            return


def _plain_spelling(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".\0") or label
