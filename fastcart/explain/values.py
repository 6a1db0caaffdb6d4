"""Single values as text: names, labels, numbers, times and thresholds."""

import datetime as dt
import math
import re

import numpy as np

from ..data.schema import Feature
from .conditions import Cut

SECOND = 10**6
DAY = 86_400 * SECOND
TIME_KINDS = ("date", "datetime", "time", "duration")
#: A label that could be taken for part of the sentence around it.
_AMBIGUOUS = re.compile(r"""^$|^[ '"]| $|[,{}]| or | and |^missing$""")


def name_text(name: str) -> str:
    """Return a name as it is, or quoted if it holds a line break or the like."""
    return name if name and name.isprintable() else repr(name)


def label_text(label: object) -> str:
    """Return a label as it is, or quoted if it could be misread."""
    text = str(label)
    return repr(text) if _AMBIGUOUS.search(text) else name_text(text)


def number_text(number: float) -> str:
    """Return the shortest text that reads back as the number."""
    return repr(float(number) + 0.0).removesuffix(".0")


def rounded_text(number: float, digits: int) -> str:
    """Return a number to so many significant digits, keeping all those before the point."""
    if 10 ** (digits - 1) <= abs(number) < 1e15:
        return str(round(number))
    return number_text(float(f"{number:.{digits}g}"))


def value_text(feature: Feature, value: float, clock: bool = False) -> str:
    """Return an encoded value as the user wrote it; ``clock`` spells out even midnight."""
    if feature.categories:
        return label_text(feature.categories[int(value)])
    if feature.kind not in TIME_KINDS or math.isinf(value):
        return number_text(value)
    if feature.kind == "duration":
        return _duration_text(int(value))
    day, time = timestamp_text(int(value)).split(" ")
    time = time.rstrip("0").removesuffix(".").removesuffix(":00")
    if feature.kind == "time":
        return time
    if feature.time_zone is not None:
        return f"{day} {time} UTC"
    return day if time == "00:00" and not clock else f"{day} {time}"


def native_value(feature: Feature, value: float) -> object:
    """Return an encoded value as a Python value of the column's kind."""
    if feature.categories:
        return feature.categories[int(value)]
    if feature.kind not in TIME_KINDS:
        return int(value) if feature.kind == "integer" and value.is_integer() else value
    if feature.kind == "duration":
        return dt.timedelta(microseconds=value)
    moment = np.datetime64(int(value), "us").item()
    if not isinstance(moment, dt.datetime):  # beyond the years that Python has
        return np.datetime64(moment, "us")
    if feature.kind == "time":
        return moment.time()
    if feature.kind == "date" and not value % DAY:
        return moment.date()
    return moment.replace(tzinfo=dt.UTC) if feature.time_zone else moment


def timestamp_text(microseconds: int) -> str:
    """Return a moment as ``YYYY-MM-DD hh:mm:ss.ffffff``."""
    return str(np.datetime64(microseconds, "us")).replace("T", " ")


def _duration_text(microseconds: int) -> str:
    parts, rest = [], abs(microseconds)
    for unit, size in (("d", DAY), ("h", 3600 * SECOND), ("min", 60 * SECOND)):
        count, rest = divmod(rest, size)
        if count:
            parts.append(f"{count}{unit}")
    if rest or not parts:
        parts.append(f"{rest / SECOND:f}".rstrip("0").removesuffix(".") + "s")
    return "-" * (microseconds < 0) + " ".join(parts)


def exact_bound(feature: Feature, threshold: float) -> float:
    """Return a bound that routes every value as the threshold does."""
    if math.isinf(threshold) or feature.is_numeric:
        return threshold  # an integer column may hold fractions at prediction time
    return math.floor(threshold)


def short_bound(feature: Feature, cut: Cut) -> float:
    """Return the briefest bound that routes the training rows as the threshold does."""
    if not math.isfinite(cut.above - cut.below) or cut.above <= cut.below:
        return exact_bound(feature, cut.threshold)
    if feature.kind == "number":
        return _short_number(cut)
    if feature.kind in ("datetime", "time", "duration"):
        return _short_time(cut)
    step = DAY if feature.kind == "date" else 1
    return math.floor(cut.threshold) // step * step


def _short_number(cut: Cut) -> float:
    threshold, below, above = cut
    if abs(threshold) > 1e300 or above - below > 1e300:
        return threshold
    # The float32 nearest to 0.2 is above 0.2, but "<= 0.2" would seem to include it.
    ceiling = min(max(threshold, above - abs(above) * 2**-23), math.nextafter(above, below))
    shortest = threshold
    coarsest = -math.ceil(math.log10(above - below))
    for places in range(coarsest, coarsest + 3):
        nearest = round(threshold, places)
        other = round(nearest + math.copysign(10.0**-places, threshold - nearest), places)
        if fitting := [number for number in (nearest, other) if below <= number <= ceiling]:
            shortest = fitting[0]
            break
    # The real rule, or failing that the real rule less its rounding noise, is worth two digits.
    for candidate in (threshold, float(f"{threshold:.7g}")):
        if below <= candidate <= ceiling and _n_digits(candidate) <= _n_digits(shortest) + 2:
            return candidate
    return shortest


def _n_digits(number: float) -> int:
    return len(repr(number).partition("e")[0].replace(".", "").strip("-0"))


def _short_time(cut: Cut) -> int:
    middle = math.floor(cut.threshold)
    days = (DAY,) if cut.below % DAY == cut.above % DAY == 0 else ()
    for unit in (*days, 3600 * SECOND, 60 * SECOND, SECOND, 1000):
        earlier = middle // unit * unit
        for bound in sorted((earlier, earlier + unit), key=lambda bound: abs(bound - middle)):
            if cut.below <= bound < cut.above:
                return bound
    return middle
