"""Families of words that mean one thing to triage, such as the many ways to say "won't wake".

They decide nothing alone. The linear classifier takes them, and their pairs, as features, so that
what it learns of one wording carries over to the others. They are listed in `signs.tsv`.
"""

from functools import cache
from itertools import combinations
from pathlib import Path

from app.patterns import patterns_of
from app.safety.script import simplified

_SIGNS = Path(__file__).with_name("signs.tsv")
_DESPAIR = frozenset(("dying", "leaving", "hopeless", "method"))


def mentions(family: str, text: str) -> bool:
    return patterns_of(_SIGNS)[family].search(simplified(text).lower()) is not None


def signs_in(text: str) -> list[str]:
    """The families in a lower-case, simplified text, and each pair of them."""
    names = [name for name, pattern in patterns_of(_SIGNS).items() if pattern.search(text)]
    # Wider families: any danger to the body, two or more of them, and any sign of despair.
    dangers = len(_dangers().intersection(names))
    wider = {"danger": dangers, "dangers": dangers > 1, "despair": _DESPAIR.intersection(names)}
    names += [name for name, found in wider.items() if found]
    return names + [f"{first}+{second}" for first, second in combinations(names, 2)]


@cache
def _dangers() -> frozenset[str]:
    names = list(patterns_of(_SIGNS))
    return frozenset((*names[: names.index("pregnant")], "birth", "floppy"))
