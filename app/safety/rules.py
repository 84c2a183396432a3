"""What a classifier of words can't be trusted with: emergencies by name, and readings by number.

A rule only ever raises a message's level. The patterns are in `rules.tsv`.
"""

import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Literal

from app.numerals import value_of
from app.patterns import patterns_of
from app.safety.script import normalised

Level = Literal["emergency", "urgent"]

_RULES = Path(__file__).with_name("rules.tsv")
_CLAUSE = re.compile(r"[^，。,;!? ]+[，。,;!? ]*")
_MG_A_MMOL = 18  # of glucose, in mg/dL
# From the first value, up to but not including the second. The lowest bounds keep out numbers
# that are no such reading.
_LEVELS: dict[str, list[tuple[float, float, Level]]] = {
    "oxygen": [(40, 90, "emergency"), (90, 94, "urgent")],  # percent
    "systolic": [(40, 80, "emergency"), (180, 300, "urgent")],  # mmHg
    "diastolic": [(120, 200, "urgent")],
    "glucose": [
        (0.5, 3.0, "emergency"),
        (3.0, 3.9, "urgent"),
        (16.7, 30, "urgent"),
        (30, 45, "emergency"),
    ],
    "temperature": [(40, 41, "urgent"), (41, 44, "emergency")],  # Celsius
    "temperature under 3 months": [(38, 44, "emergency")],
    "temperature under 6 months": [(39, 44, "urgent")],
}


def says(rule: str, message: str) -> bool:
    return patterns_of(_RULES)[rule].search(normalised(message)) is not None


def level_by_rule(message: str) -> Level | None:
    now = _present(message)
    if says("named", now) and not says("aftermath", message):
        return "emergency"
    levels = [
        level
        for name, value in _readings(now)
        for low, high, level in _LEVELS[name]
        if low <= value < high
    ]
    return min(levels, default=None)  # "emergency" sorts first


def _present(message: str) -> str:
    """Without the clauses that are past, feared or only asked about."""
    text = re.sub(r"(?<=\d)点(?=\d)", ".", normalised(message))
    clauses = takewhile(lambda each: not says("past", each), _CLAUSE.findall(text))
    return "".join(each for each in clauses if not says("not_now", each))


def _readings(text: str) -> Iterator[tuple[str, float]]:
    patterns = patterns_of(_RULES)

    def values(rule: str) -> list[float]:
        found = patterns[rule].finditer(text)
        return [value_of(next(filter(None, each.groups()))) for each in found]

    for name in ("oxygen", "glucose"):
        yield from ((name, each) for each in values(name))
    yield from (("glucose", each / _MG_A_MMOL) for each in values("glucose_in_mg"))
    for pair in patterns["pressure"].findall(text):
        both = zip(("systolic", "diastolic"), pair, strict=True)
        yield from ((name, value_of(each)) for name, each in both if each)
    spans = {"age_in_months": 1, "age_in_weeks": 4.35, "age_in_days": 30.4}  # to a month
    months = [each / span for name, span in spans.items() for each in values(name)]
    youngest = min([*months, 0 if says("newborn", text) else 12])
    under = [f"temperature under {limit} months" for limit in (3, 6) if youngest < limit]
    for each in values("temperature"):
        yield from ((name, each) for name in ("temperature", *under))
