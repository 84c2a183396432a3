"""Replies that need no model: a random training answer, and the nearest record's."""

import random
from collections.abc import Iterator, Sequence

import numpy as np

from data_preprocess.index import Index
from data_preprocess.ngrams import BUCKETS, count_matrix, weighted_rows

_RECORDS_AT_ONCE = 4096


def random_answers(index: Index, count: int, seed: int) -> list[str]:
    return [index[row].answer for row in random.Random(seed).choices(range(len(index)), k=count)]


def nearest_answers(index: Index, questions: Sequence[str]) -> list[str]:
    """By the TF-IDF cosine of characters and bigrams, over the training questions alone."""
    frequencies = np.zeros(BUCKETS, np.float32)
    for _, part in _questions(index):
        terms = count_matrix(part)
        terms.sum_duplicates()
        frequencies += np.bincount(terms.indices, minlength=BUCKETS)
    idf = 1 + np.log((len(index) + 1) / (frequencies + 1))
    asked = weighted_rows(questions, idf).T.tocsr()
    best, rows = np.full(len(questions), -1.0), np.zeros(len(questions), int)
    for start, part in _questions(index):
        nearness = (weighted_rows(part, idf) @ asked).toarray()
        rows[:] = np.where(nearness.max(0) > best, start + nearness.argmax(0), rows)
        best[:] = np.maximum(best, nearness.max(0))
    return [index[row].answer for row in rows]


def _questions(index: Index) -> Iterator[tuple[int, list[str]]]:
    for start in range(0, len(index), _RECORDS_AT_ONCE):
        yield (
            start,
            [
                index[row].question
                for row in range(start, min(len(index), start + _RECORDS_AT_ONCE))
            ],
        )
