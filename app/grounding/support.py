"""The records that bear on a question, how much each counts, and what they agree on."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel
from scipy import sparse

from data_preprocess.index import Index, Record
from data_preprocess.ngrams import count_matrix, weighted_rows

NEIGHBOURS = 30
SOURCES = 3
SHARPNESS = 3.0  # a record counts as its share of the best score, to this power
WORDING = 1.0  # the weight of agreeing in wording, beside that of agreeing in terms
# An answer that this many neighbours give word for word is settled, as in a list of FAQs.
_SETTLED = 3
_REFERS_BACK = re.compile(
    r"^(?:那|还|另外|然后|如果|要是|and\b|what about\b)"
    r"|它|[这那该](?:个|种|样|些|病|药)|呢[？?]?$|\b(?:it|that|this)\b",
    re.I,
)
_CONTEXT_OF_FOLLOW_UP, _CONTEXT_OF_NEW_SUBJECT = 1.2, 0.15
_NAMES_A_SUBJECT = 0.7  # the salience of a term such as a disease's name


@dataclass(frozen=True)
class Support:
    records: list[Record]  # one for each distinct answer, the most agreed with first
    weights: NDArray[np.float64]  # they sum to 1
    settled: bool
    evidence: dict[str, float]  # what confidence draws on
    _centre: sparse.csr_array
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

    def agreement(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """How well the records bear out each text, in its terms and in its wording."""
        terms = _dots(weighted_rows(texts, self._idf), self._centre)
        wording = [
            [Indel.normalized_similarity(text, each.answer) for each in self.records]
            for text in texts
        ]
        return np.asarray(terms + WORDING * (np.array(wording) @ self.weights))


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
    alike = _gram(answers)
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
        "unknown_terms": (query.data[index.frequencies[query.indices] == 0] ** 2).sum(),
        "terms": np.log(query.nnz),
    }
    kept = order[:1] if settled else order
    weights = weights[kept] / weights[kept].sum()
    return Support(
        [groups[each][0][0] for each in kept],
        weights,
        settled,
        {name: float(value) for name, value in evidence.items()},
        _mixture(answers[kept], weights),
        index.idf,
    )


def _query(index: Index, questions: Sequence[str]) -> sparse.csr_array:
    query = index.query(questions[0])
    for question in questions[1:]:
        latest = index.query(question)
        subject = (index.salience[latest.indices] >= _NAMES_A_SUBJECT).sum() >= 2
        leans_back = not subject or _REFERS_BACK.search(question)
        weights = np.array([_CONTEXT_OF_FOLLOW_UP if leans_back else _CONTEXT_OF_NEW_SUBJECT, 1])
        query = _mixture(sparse.vstack([query, latest], "csr"), weights)
    return query


# SciPy's own sparse products would allocate a row of all the million buckets for each call.


def _mixture(rows: sparse.csr_array, weights: NDArray[np.float64]) -> sparse.csr_array:
    """The weighted sum of rows, at unit length."""
    data = rows.data * np.repeat(weights, np.diff(rows.indptr))
    total = sparse.csr_array((data, rows.indices.copy(), [0, len(data)]), shape=(1, rows.shape[1]))
    total.sum_duplicates()
    total.data /= np.linalg.norm(total.data) + 1e-12
    return total


def _dots(rows: sparse.csr_array, vector: sparse.csr_array) -> NDArray[np.float64]:
    if not vector.nnz:
        return np.zeros(rows.shape[0])
    places = np.minimum(np.searchsorted(vector.indices, rows.indices), vector.nnz - 1)
    products = rows.data * vector.data[places] * (vector.indices[places] == rows.indices)
    owners = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
    return np.bincount(owners, products, rows.shape[0]).astype(float)


def _gram(rows: sparse.csr_array) -> NDArray[np.float64]:
    used, columns = np.unique(rows.indices, return_inverse=True)
    narrow = sparse.csr_array((rows.data, columns, rows.indptr), shape=(rows.shape[0], len(used)))
    return np.asarray((narrow @ narrow.T).toarray())


def _coverage(query: sparse.csr_array, texts: list[str]) -> NDArray[np.float64]:
    """The share of the query's weight that each text holds."""
    held = count_matrix(texts)
    held.sum_duplicates()
    held.data[:] = 1
    return _dots(held, query.power(2))
