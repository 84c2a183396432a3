"""An answer with all the wordings of its question, and the protocol of those who search for one."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

from app.matching.lexicon import Lexicon, folded
from app.matching.reading import Reading, read
from data_preprocess.index import Record

_SHORTEST_SHARED_ANSWER = 10  # two questions that get 可以。 are not one question
_BETWEEN_NUMBERS = re.compile(r"(?<=\d)[^\w./%+<>]{1,5}(?=\d)")  # 1~2 is not 12
_NOT_WORDING = re.compile(r"[^\w+<>.%/-]|(?<!\d)[./-]")


@dataclass(frozen=True, eq=False)
class Entry:
    records: tuple[Record, ...]  # a wording each, the main one first
    wordings: tuple[Reading, ...]
    answer: Reading
    about: dict[str, float]  # each thing, and the share of the wordings that name it
    asked: dict[str, float]
    who: frozenset[str]  # whom most wordings are about
    mentioned: frozenset[str]  # every concept in a wording or the answer, and the broader ones
    related: tuple[str, ...] = ()  # stored questions to ask next
    keys: tuple[str, ...] = ()  # the operator's ids of its rows
    passage: bool = False  # of a leaflet, so its wording is only a heading

    @property
    def subjects(self) -> frozenset[str]:
        """The things that its main wording names."""
        return self.wordings[0].things

    def row_nearest(self, question: Reading) -> Record:
        """Several rows may share an answer. This is the main wording of the likeliest."""
        firsts: dict[str, tuple[Record, Reading]] = {}
        for record, wording in zip(self.records, self.wordings, strict=True):
            firsts.setdefault(record.origin, (record, wording))
        return max(firsts.values(), key=lambda each: len(each[1].things & question.things))[0]

    @classmethod
    def of(cls, records: Iterable[Record], lexicon: Lexicon) -> "Entry":
        records = tuple(records)
        wordings = tuple(read(each.question, lexicon) for each in records)
        answer = read(records[0].answer, lexicon)

        def shares(named: list[frozenset[str]]) -> dict[str, float]:
            # The main wording counts as much as all the others.
            counts = Counter(dict.fromkeys(named[0], max(1, len(named) - 1)))
            counts.update(name for each in named[1:] for name in each)
            return {name: count / max(1, 2 * len(named) - 2) for name, count in counts.items()}

        who = shares([each.who for each in wordings])
        every = [each.things | each.asked | each.who for each in (*wordings, answer)]
        return cls(
            records,
            wordings,
            answer,
            shares([each.things for each in wordings]),
            shares([each.asked for each in wordings]),
            frozenset(name for name, share in who.items() if share > 0.6),
            lexicon.with_broader(frozenset().union(*every)),
        )


@dataclass(frozen=True)
class Candidate:
    entry: Entry
    likeness: Mapping[str, float]  # to the question, by each of the retriever's measures
    objection: str | None = None  # why the retriever itself rules it out


class Retriever(Protocol):
    def search(self, question: Reading) -> list[Candidate]:
        """The few entries likeliest to answer. One that has these very words is among them."""


def entries_of(records: Iterable[Record], lexicon: Lexicon) -> list[Entry]:
    """Records that give one answer are wordings of one entry."""
    groups: dict[object, list[Record]] = {}
    for record in records:
        shared = len(record.answer) >= _SHORTEST_SHARED_ANSWER
        groups.setdefault((record.answer, shared or record.origin), []).append(record)
    return [Entry.of(each, lexicon) for each in groups.values()]


def wording_key(question: str) -> str:
    """The same for a stored question and that question typed again, whatever its punctuation."""
    return _NOT_WORDING.sub("", _BETWEEN_NUMBERS.sub("-", folded(question)))
