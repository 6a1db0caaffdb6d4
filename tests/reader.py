"""Evaluates printed conditions from their words alone, as a careful person would."""

import re

import numpy as np
import pandas as pd


def simple_table(rng, rows):
    """Return related columns with gaps, whose names and labels need no quoting."""
    shared = rng.normal(size=(rows, 1)) + rng.normal(size=(rows, 3))
    frame = pd.DataFrame(
        {
            "x": shared[:, 0] * 100,
            "n": pd.array((shared[:, 1] * 3).astype(int), "Int64"),
            "k": np.array(list("abcdef"))[np.digitize(shared[:, 2], [-2, -1, 0, 1, 2])],
        }
    )
    return frame.mask(rng.random(frame.shape) < 0.2)


def reads_true(text, row):
    """Return whether a row, a dict with None for a missing value, meets a printed rule."""
    return all(_condition(part, row) for part in _outermost(text, " and "))


def records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def _outermost(text, separator):
    parts = [""]
    for piece in text.split(separator):
        is_open = parts[-1].count("(") > parts[-1].count(")")
        parts[-1:] = [parts[-1] + separator + piece] if is_open else [parts[-1], piece]
    return parts[1:]


def _condition(text, row):
    if text.startswith("("):
        text = text[1:-1]
    name = re.search(r"\b[xnk]\b", text)[0]
    value = row[name]
    if match := re.fullmatch(r"(.*?) \(if (missing[^:]*): (.*)\)", text):
        test, silent, fallback = match.groups()
        return reads_true(fallback, row) if _is(silent, value) else _test(test, value)
    if match := re.fullmatch(r". is (missing[^(]*) \((.*)\)", text):
        return _is(match[1], value) and reads_true(match[2], row)
    if value is None:
        return text.endswith((" or missing", " is missing"))
    return _test(text.removesuffix(" or missing"), value)


def _is(silent, value):
    return value is None or (silent != "missing" and _test("k" + silent[10:], value))


def _test(text, value):
    if text.endswith("missing"):
        return text.endswith("is not missing")
    if text.startswith("k"):
        return value in re.findall(r"\b[a-f]\b", text)
    return eval(text, {"x": value, "n": value})
