"""A value that a question states (空腹血糖7.2), and the range of values that an entry is about."""

import math
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from app.safety.script import normalised
from config.word_lists import rows_of

_MEASURES = Path(__file__).with_name("measures.tsv")
_LINK = re.compile(
    r"(?:[\s:=,]|[是为有才都就只又到了在的值]|偏?[高低](?!压)|有点|量|测|查|出来?|计?数|水平|结果)*"
)
# Not an age, a span of time, a dose, a bound that is asked about, or a value in another unit.
_VALUE = re.compile(
    r"(?<![\d.])(\d{1,4}(?:\.\d{1,3})?)(?:\s{0,4}(?:/|,?\s{0,4}低压)\s{0,4}(\d{2,3}))?"
    r"(?![\d.]|多?\s{0,4}(?:[岁年天个周月片粒斤点万+]|小时|分钟|mg|g/dl|毫克|以[上下]))"
)
# The lower number of a blood pressure that is worse than an upper number below this one.
_WORSE_DIASTOLIC = ((140, 90), (180, 110))


class Range(NamedTuple):
    measure: str
    low: float
    high: float  # excluded

    @classmethod
    def parse(cls, cell: str) -> "Range":
        """From MEASURE:LOW~HIGH. An end that is left out is open."""
        measure, _, bounds = cell.partition(":")
        low, high = bounds.split("~")
        return cls(measure, float(low or -math.inf), float(high or math.inf))

    def holds(self, values: dict[str, float]) -> bool:
        return self.low <= values.get(self.measure, math.nan) < self.high


def stated_values(question: str) -> dict[str, float]:
    """One measure and its value, or none: with several, a normal one might hide the other."""
    text = normalised(question)
    found: set[tuple[str, float]] = set()
    for measure, least, most, pattern in _measures():
        for name in pattern.finditer(text):
            link = _LINK.match(text, name.end())
            if not (link and (first := _VALUE.match(text, link.end()))):
                continue
            upper, lower = float(first[1]), float(first[2] or 0)
            if not least <= upper <= most or any(
                upper < below and lower >= worse for below, worse in _WORSE_DIASTOLIC
            ):
                return {}
            later = (float(each[1]) for each in _VALUE.finditer(text, link.end()))
            found |= {(measure, each) for each in later if least <= each <= most}
    return dict(found) if len(found) == 1 else {}


@cache
def _measures() -> list[tuple[str, float, float, re.Pattern[str]]]:
    return [
        (measure, float(least), float(most), re.compile(pattern))
        for measure, least, most, pattern in rows_of(_MEASURES)
    ]
