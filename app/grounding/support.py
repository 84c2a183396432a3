"""The records that bear on a question, how much each counts, and what they agree on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist
from scipy import sparse

from app.grounding.follow_up import is_follow_up
from data_preprocess.index import Index, Record
from data_preprocess.ngrams import count_matrix, weighted_rows

NEIGHBOURS = 30
SOURCES = 3
SHARPNESS = 2.0  # a record counts as its share of the best score, to this power
WORDING = 2.0  # the weight of agreeing in wording, beside that of agreeing in terms
TERMS_CAP, WORDING_CAP = 0.25, 0.28
# An answer that this many neighbours give word for word is settled, as in a list of FAQs.
_SETTLED = 3
_CONTEXT_OF_FOLLOW_UP, _CONTEXT_OF_NEW_SUBJECT = 1.2, 0.15
_ENDING = 3  # characters


@dataclass(frozen=True)
class Support:
    records: list[Record]  # one for each distinct answer, the most agreed with first
    weights: NDArray[np.float64]  # they sum to 1
    settled: bool
    evidence: dict[str, float]  # what confidence draws on
    _answers: sparse.csr_array
    _idf: NDArray[np.float32]

    @property
    def sources(self) -> list[Record]:
        return self.records[:SOURCES]

    @property
    def department(self) -> str | None:
        votes: Counter[str] = Counter()
        for record, weight in zip(self.sources, self.weights, strict=False):
            if record.department:
                votes[record.department] += weight
        return votes.most_common(1)[0][0] if votes else None

    def lead_alone(self) -> "Support":
        """The first record's answer, taken as settled."""
        return Support(
            self.records[:1], np.ones(1), True, self.evidence, self._answers[:1], self._idf
        )

    def ends_like(self, text: str) -> bool:
        return text.endswith(tuple(each.answer[-_ENDING:] for each in self.records))

    def agreement(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """How well the records bear out each text, in its terms and in its wording."""
        terms = _products(weighted_rows(texts, self._idf), self._answers)
        answers = [each.answer for each in self.records]
        wording = cdist(texts, answers, scorer=Indel.normalized_similarity)
        if self.settled:
            return np.asarray(terms + wording).sum(1)
        # Capped, so that what many records say counts for more than a copy of one.
        alike = np.minimum(terms, TERMS_CAP) + WORDING * np.minimum(wording, WORDING_CAP)
        return np.asarray(alike @ self.weights)


def find_support(
    index: Index, questions: Sequence[str], without_answer: str | None = None
) -> Support | None:
    """Search with the last question, in the light of those before it."""
    query = _query(index, questions)
    hits = [(index[row], score) for row, score in index.search(query, NEIGHBOURS)]
    hits = [(record, score) for record, score in hits if record.answer != without_answer]
    if not hits:
        return None
    by_answer: dict[str, list[tuple[Record, float]]] = {}
    for record, score in hits:
        by_answer.setdefault(record.answer, []).append((record, (score / hits[0][1]) ** SHARPNESS))
    groups = list(by_answer.values())
    # Copies of an answer add to its weight, but less and less.
    weights = np.array(
        [sum(weight / 2**place for place, (_, weight) in enumerate(each)) for each in groups]
    )
    weights /= weights.sum()
    answers = weighted_rows(list(by_answer), index.idf)
    alike = _products(answers, answers)
    settled = len(groups[weights.argmax()]) >= _SETTLED and len(groups) <= len(hits) / 2
    order = np.argsort(-(weights if settled else alike @ weights), kind="stable")
    shares = _coverage(
        query,
        [
            "\n".join([each[0][0].answer, *(record.question for record, _ in each)])
            for each in groups
        ],
    )
    others = 1 - weights @ weights
    evidence = {
        "best_score": hits[0][1],
        "lead_coverage": shares[order[0]],
        "mean_coverage": shares @ weights,
        "lead_share": weights[order[0]],
        "agreement": (weights @ alike @ weights - weights @ weights) / others
        if others > 1e-6
        else 0.0,
        "further_agreement": weights @ _alike_beyond(query, answers) @ weights,
        "unknown_terms": index.unknown_share(query),
        "terms": np.log(query.nnz),
    }
    support = Support(
        [groups[each][0][0] for each in order],
        weights[order],
        False,
        {name: float(value) for name, value in evidence.items()},
        answers[order],
        index.idf,
    )
    return support.lead_alone() if settled else support


def _query(index: Index, questions: Sequence[str]) -> sparse.csr_array:
    query = index.query(questions[0])
    for question in questions[1:]:
        latest, leans_back = index.query(question), is_follow_up(index, question)
        weights = np.array([_CONTEXT_OF_FOLLOW_UP if leans_back else _CONTEXT_OF_NEW_SUBJECT, 1])
        query = _mixture(sparse.vstack([query, latest], "csr"), weights)
    return query


def _alike_beyond(query: sparse.csr_array, answers: sparse.csr_array) -> NDArray[np.float64]:
    """How alike each two answers are in the terms that the question did not give them."""
    rest = answers.copy()
    rest.data[np.isin(rest.indices, query.indices)] = 0
    alike = np.minimum(_products(rest, rest), TERMS_CAP)
    np.fill_diagonal(alike, 0)
    return alike


# SciPy's own sparse products would allocate a row of all the million buckets for each call.


def _mixture(rows: sparse.csr_array, weights: NDArray[np.float64]) -> sparse.csr_array:
    """The weighted sum of rows, at unit length."""
    data = rows.data * np.repeat(weights, np.diff(rows.indptr))
    total = sparse.csr_array((data, rows.indices.copy(), [0, len(data)]), shape=(1, rows.shape[1]))
    total.sum_duplicates()
    total.data /= np.linalg.norm(total.data) + 1e-12
    return total


def _products(left: sparse.csr_array, right: sparse.csr_array) -> NDArray[np.float64]:
    """The dot product of each row of one with each row of the other."""
    used = np.union1d(left.indices, right.indices)
    first, second = (
        sparse.csr_array(
            (rows.data, used.searchsorted(rows.indices), rows.indptr), (rows.shape[0], len(used))
        )
        for rows in (left, right)
    )
    return np.asarray((first @ second.T).toarray())


def _coverage(query: sparse.csr_array, texts: list[str]) -> NDArray[np.float64]:
    """The share of the query's weight that each text holds."""
    held = count_matrix(texts)
    held.sum_duplicates()
    held.data[:] = 1
    return _products(held, query.power(2))[:, 0]
