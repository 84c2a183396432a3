"""The handbook as a source. Its entries come in subjects, and some are about a range of values."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from app.matching.entry import Candidate, Entry
from app.matching.faq_retriever import ROUGH, FaqRetriever
from app.matching.gate import built_in_gate
from app.matching.lexicon import (
    SUBJECTS,
    Concept,
    Lexicon,
    built_in_concepts,
    built_in_lexicon,
)
from app.matching.ranges import Range, stated_values
from app.matching.reading import SPECIAL, Reading, beside_things, read
from app.matching.shelf import Shelf
from app.matching.terms import Texts, idf_of
from data_preprocess.handbook import Article, articles, articles_in, handbook_files
from data_preprocess.index import Record
from data_preprocess.ngrams import weighted_rows

_KINDS = {"medicines": "drug", "checkups": "test", "vaccines": "vaccine", "visits": "activity"}
# With a stated value, these are all answered by the entry for its range.
_ABOUT_THE_VALUE = frozenset({"严重", "正常值", "怎么办", "是什么", "用药", "何时就医"})
_WHAT_IS = frozenset({"是什么", "功效"})


class HandbookRetriever:
    def __init__(self, rows: Sequence[Article], lexicon: Lexicon) -> None:
        subjects: dict[str, list[Article]] = {}
        for row in rows:
            subjects.setdefault(row.subject, []).append(row)
        rows = [row for each in subjects.values() for row in each]
        self.entries = [_entry(row, subjects[row.subject], lexicon) for row in rows]
        self._faq = FaqRetriever(self.entries, lexicon)
        self._ranges = {
            entry: Range.parse(row.values)
            for entry, row in zip(self.entries, rows, strict=True)
            if row.values
        }
        self._treatments = {name for name in lexicon.concepts if lexicon.kind(name) == "procedure"}
        self._measured = {row.origin for row in rows if row.values}
        self._sizes = list(map(len, subjects.values()))
        self._starts = np.cumsum([0, *self._sizes[:-1]])
        self._general = np.isin(np.arange(len(rows)), self._starts).astype(np.float32)
        texts = [
            " ".join(w.told for each in self.entries[start : start + size] for w in each.wordings)
            for start, size in zip(self._starts, self._sizes, strict=True)
        ]
        self._idf = idf_of(texts)
        self._subjects = Texts(texts, self._idf)
        asks = [" ".join(map(beside_things, each.wordings)) for each in self.entries]
        answers = [each.answer.formal for each in self.entries]
        self._ask_idf = idf = idf_of(asks)
        self._asks, self._answers = Texts(asks, idf), Texts(answers, idf)
        self._openings = Texts([each.partition("。")[0] for each in answers], idf)

    def search(self, question: Reading) -> list[Candidate]:
        # The ranges are for adults who are not pregnant.
        values = {} if question.who & SPECIAL else stated_values(question.typed)
        in_range = {each for each, span in self._ranges.items() if span.holds(values)}
        query = weighted_rows([question.told], self._idf)
        likeness = self._faq.likeness(question)
        best = np.maximum.reduceat(likeness["pooled"], self._starts)
        # Entries of one subject differ only in what is said beside its name.
        ask = weighted_rows([beside_things(question)], self._ask_idf)
        whole = weighted_rows([question.formal], self._ask_idf)
        likeness |= {
            "ask": self._asks.cosine(ask),
            "ask_coverage": self._asks.coverage(ask),
            "ask_answered": self._answers.coverage(ask),
            "answer_coverage": self._answers.coverage(whole),
            "opening_coverage": self._openings.coverage(whole),
            "subject": self._subjects.cosine(query).repeat(self._sizes),
            "subject_coverage": self._subjects.coverage(query).repeat(self._sizes),
            "subject_best": best.repeat(self._sizes),
            "general": self._general,
            "in_range": np.array([each in in_range for each in self.entries], np.float32),
        }
        rough = ROUGH | {"subject": 1.0, "general": 0.1, "in_range": 2.0}
        found = self._faq.best(question, likeness, rough)
        # Someone who only names a subject gets its general entry.
        general = [each.entry for each in found if _only_names(question, each)]
        return [
            replace(each, objection=self._objection(question, each.entry, in_range, general))
            for each in found
        ]

    def _objection(
        self, question: Reading, entry: Entry, in_range: set[Entry], general: list[Entry]
    ) -> str | None:
        told = (
            question.things or question.asked or question.unexplained > question.unknown.count("岁")
        )
        if question.who & SPECIAL and not told:
            return "only the patient was named"
        if entry.records[0].origin in self._measured and question.who & SPECIAL - entry.who:
            return "its ranges are for adults who are not pregnant"
        what_is = len(question.things) == 1 and question.asked and question.asked <= _WHAT_IS
        if what_is and question.things <= self._treatments and entry.subjects != question.things:
            return "it only mentions what was asked about"
        only_the_value = bool(in_range) and question.asked <= _ABOUT_THE_VALUE
        if entry not in in_range and (only_the_value or entry in self._ranges):
            return "it is not about the stated value"
        return "nothing so particular was asked" if general and entry not in general else None


@cache
def handbook_shelf() -> Shelf:
    retriever = HandbookRetriever(articles(), lexicon := handbook_lexicon())
    return Shelf(
        "handbook", retriever, built_in_gate("handbook"), lexicon, entries=retriever.entries
    )


@cache
def handbook_lexicon() -> Lexicon:
    """The built-in one, with those names of the handbook's subjects that it can't read."""
    return Lexicon([*built_in_concepts(), *_subject_concepts(built_in_lexicon())])


def _subject_concepts(known: Lexicon) -> Iterator[Concept]:
    for path in handbook_files():
        for row in articles_in(path):
            subject = read(row.subject, known)
            names = tuple(each for each in row.names if read(each, known).unexplained > 1)
            things = [each for each in subject.things if known.kind(each) in SUBJECTS]
            if subject.unexplained > 1 and not (subject.who or things):
                yield Concept(row.subject, _KINDS.get(path.stem, "condition"), "", names)
            elif len(things) == len(subject.things) == 1 and not subject.unexplained:
                yield known.concepts[things[0]]._replace(names=() if subject.who else names)


def _only_names(question: Reading, candidate: Candidate) -> bool:
    main = candidate.entry.wordings[0]
    named = sum(
        map(len, question.things | {each for each in question.who if each in question.formal})
    )
    same = (main.things, main.who & SPECIAL) == (question.things, question.who & SPECIAL)
    return bool(same and candidate.likeness["general"] and len(question.formal.strip()) <= named)


def _entry(row: Article, subject: Sequence[Article], lexicon: Lexicon) -> Entry:
    records = [Record(each, row.answer, row.department, row.origin) for each in row.wordings]
    related = tuple(each.wordings[0] for each in subject if each is not row and not each.values)
    return replace(Entry.of(records, lexicon), related=related)
