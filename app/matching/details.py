"""The qualifiers in `details.tsv`, which tell look-alikes apart: 周末 or 工作日, 进口 or 国产."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from ahocorasick_rs import AhoCorasick, MatchKind

from app.matching.entry import Entry
from app.matching.lexicon import folded
from app.matching.reading import Reading
from app.matching.terms import Scores
from config.word_lists import rows_of


class _Table(NamedTuple):
    finder: AhoCorasick
    owners: list[int]  # the detail of each of the finder's names
    dimensions: list[str]  # of each detail


@cache
def _table() -> _Table:
    rows = rows_of(Path(__file__).with_suffix(".tsv"))
    names = {
        folded(name): place
        for place, (detail, _, others) in enumerate(rows)
        for name in (detail, *others.split("|"))
    }
    finder = AhoCorasick(names, MatchKind.LeftmostLongest)
    return _Table(finder, list(names.values()), [dimension for _, dimension, _ in rows])


def details_of(reading: Reading) -> frozenset[int]:
    """A follow-up's own replace those before it: 平时几点开门, and then 周末呢."""
    finder, owners, dimensions = _table()
    found = [owners[which] for which, _, _ in finder.find_matches_as_indexes(folded(reading.typed))]
    if reading.added is not None:
        return frozenset({dimensions[each]: each for each in found}.values())
    return frozenset(found)


class Details:
    def __init__(self, entries: Sequence[Entry]) -> None:
        dimensions = np.array(_table().dimensions)
        self._rivals = (dimensions[:, None] == dimensions) & ~np.eye(len(dimensions), dtype=bool)
        self._main = self._marked(each.wordings[:1] for each in entries)
        self._worded = self._marked(each.wordings for each in entries)
        self._said = self._worded | self._marked([each.answer] for each in entries)

    def likeness(self, question: Reading) -> dict[str, Scores]:
        named = self._marked([[question]])[0]
        rival = self._rivals[named].any(0) & ~named
        missing = named & ~self._said
        flags = {
            "detail_shared": self._worded[:, named],
            "detail_answered": (self._said & ~self._worded)[:, named],
            "detail_missing": missing,
            "detail_clash": self._main[:, rival] & (missing @ self._rivals[:, rival]),
            "detail_unasked": self._main[:, ~named & ~rival],
        }
        return {name: each.any(1).astype(np.float32) for name, each in flags.items()}

    def _marked(self, groups: Iterable[Sequence[Reading]]) -> np.ndarray:
        """A row a group of texts, and a column a detail."""
        found = [[detail for text in each for detail in details_of(text)] for each in groups]
        marks = np.zeros((len(found), len(self._rivals)), bool)
        for row, details in zip(marks, found, strict=True):
            row[details] = True
        return marks
