"""Searching a list of FAQs in memory, by its words, its concepts and their descriptions."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from app.matching.descriptions import descriptions_of
from app.matching.entry import Candidate, Entry, wording_key
from app.matching.lexicon import Lexicon
from app.matching.reading import Reading
from app.matching.terms import Scores, Texts, idf_of, named_rows
from data_preprocess.ngrams import weighted_rows

CANDIDATES = 16
_BROADER = 0.6  # a concept's weight, passed on to the next broader one
_IN_ANSWER = 0.15  # the weight of a thing that only the answer names
# The first, rough ranking. The gate then weighs all the evidence.
ROUGH = {"wording": 1.0, "pooled": 1.0, "answer": 0.7, "concepts": 0.7, "described": 0.7}


class FaqRetriever:
    rough = ROUGH

    def __init__(self, entries: Sequence[Entry], lexicon: Lexicon) -> None:
        self.entries, self._lexicon = entries, lexicon
        questions = [" ".join(each.formal for each in entry.wordings) for entry in entries]
        answers = [entry.answer.formal for entry in entries]
        wholes = list(map(" ".join, zip(questions, answers, strict=True)))
        self._idf = idf = idf_of(wholes)
        self._wordings = Texts([each.formal for entry in entries for each in entry.wordings], idf)
        self._pooled, self._answers, self._wholes = (
            Texts(each, idf) for each in (questions, answers, wholes)
        )
        self._starts = np.cumsum([0, *(len(entry.wordings) for entry in entries[:-1])])
        self._stored: dict[str, int] = {}
        for row, entry in enumerate(entries):
            for record in entry.records:
                self._stored.setdefault(wording_key(record.question), row)
        self._columns = {name: place for place, name in enumerate(lexicon.concepts)}
        self._descriptions = descriptions_of(lexicon)
        about = [dict.fromkeys(each.answer.things, _IN_ANSWER) | each.about for each in entries]
        self._about = named_rows(map(_relative, about), self._descriptions.places)
        concepts = named_rows(map(self._spread, about), self._columns)
        uses = np.bincount(concepts.indices, concepts.data > _IN_ANSWER, len(self._columns))
        self._rarity = np.log((len(entries) + 2) / (uses + 1))
        self._concepts = _unit(concepts.multiply(self._rarity).tocsr())
        # Where several entries are about one thing, what is asked has to tell them apart.
        subjects = Counter(name for each in entries for name in each.subjects)
        self._shared_subject = np.log(
            [min(map(subjects.__getitem__, each.subjects), default=1) for each in entries]
        )

    def search(self, question: Reading) -> list[Candidate]:
        return self.best(question, self.likeness(question), self.rough)

    def best(
        self, question: Reading, likeness: Mapping[str, Scores], weights: Mapping[str, float]
    ) -> list[Candidate]:
        rough = np.sum([weight * likeness[name] for name, weight in weights.items()], 0)
        if (stored := self._stored.get(wording_key(question.typed))) is not None:
            rough[stored] = np.inf
        return [
            Candidate(
                self.entries[row], {name: float(each[row]) for name, each in likeness.items()}
            )
            for row in np.argsort(-rough, kind="stable")[:CANDIDATES]
            if rough[row] > 0
        ]

    def likeness(self, question: Reading) -> dict[str, Scores]:
        """Each measure, for every entry."""
        query = weighted_rows([question.formal], self._idf)
        things = named_rows([self._spread(dict.fromkeys(question.things, 1.0))], self._columns)
        things = _unit(things.multiply(self._rarity).tocsr()).toarray()[0]
        described = self._descriptions.likeness(question)
        of_entry = self._about.multiply(described).max(1).toarray()
        return {
            "wording": self.by_entry(self._wordings.cosine(query)),
            "contained": self.by_entry(self._wordings.containment(query)),
            "pooled": self._pooled.cosine(query),
            "question_coverage": self._pooled.coverage(query),
            "answer": self._answers.cosine(query),
            "coverage": self._wholes.coverage(query),
            "concepts": self._concepts @ things,
            "described": of_entry,
            "added_coverage": self._wholes.coverage(
                weighted_rows([question.added or ""], self._idf)
            ),
            "unknown_coverage": self._wholes.coverage(weighted_rows([question.unknown], self._idf)),
            "told": self._pooled.cosine(weighted_rows([question.told], self._idf)),
            "shared_subject": self._shared_subject,
            # A complaint that no entry is about may fit the description better.
            "described_behind": described.max() - of_entry,
        }

    def by_entry(self, of_wordings: Scores) -> Scores:
        """The score of each entry's best wording."""
        return np.maximum.reduceat(of_wordings, self._starts)

    def _spread(self, things: Mapping[str, float]) -> dict[str, float]:
        spread: dict[str, float] = {}
        for thing, weight in things.items():
            for step, name in enumerate(self._lexicon.family(thing)):
                spread[name] = max(spread.get(name, 0), weight * _BROADER**step)
        return spread


def _relative(weights: Mapping[str, float]) -> dict[str, float]:
    most = max(weights.values(), default=1)
    return {name: (weight / most) ** 0.5 for name, weight in weights.items()}


def _unit(rows: sparse.csr_array) -> sparse.csr_array:
    lengths = np.sqrt(rows.power(2).sum(1) + 1e-12)
    return rows.multiply(1 / lengths[:, None]).tocsr()
