"""Hashed n-grams of many texts at once, for deduplication, retrieval and triage.

A unit is one Chinese character, or one word or number in an alphabet. Case, width, spaces and
punctuation don't count. Stored indexes and classifiers depend on these hashes: they can't change.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

BUCKETS = 1 << 20
_FIRST_SCRIPT_WITHOUT_SPACES = 0x2E80
_MIX = np.uint64(0x9E3779B97F4A7C15)

Hashes = NDArray[np.uint64]
Offsets = NDArray[np.int64]


def units(texts: Sequence[str]) -> tuple[Hashes, Offsets]:
    """All texts' units in a row, and where each text's start, with the total at the end."""
    points = np.frombuffer(" ".join([*texts, ""]).encode("utf-32-le", "replace"), np.uint32)
    folded = _folding()[np.minimum(points, 0xFFFF)]
    folded = np.where((points >= 0x20000) & (points < 0x40000), points, folded)  # rare characters
    in_word = (folded > 0) & (folded < _FIRST_SCRIPT_WITHOUT_SPACES)
    continues = in_word & np.roll(in_word, 1)
    starts = np.flatnonzero((folded > 0) & ~continues)
    hashes = folded[starts].astype(np.uint64)
    if len(later := np.flatnonzero(continues)):
        word = np.searchsorted(starts, later) - 1
        place = (later - starts[word]).astype(np.uint64) << np.uint64(32)
        np.add.at(hashes, word, _scramble(folded[later] + place))
    ends = np.cumsum([0] + [len(text) + 1 for text in texts])
    return _scramble(hashes), np.searchsorted(starts, ends)


def grams(hashes: Hashes, offsets: Offsets, order: int) -> Hashes:
    """The n-gram that ends at each unit. At a text's start it is as long as it can be."""
    result = hashes
    firsts = offsets[:-1][np.diff(offsets) > 0]
    for _ in range(order - 1):
        before = np.roll(result, 1)
        before[firsts] = 1
        result = _scramble(before * _MIX + hashes)
    return result


def count_matrix(texts: Sequence[str], order: int = 2) -> sparse.csr_array:
    """A row a text, and an entry of 1 for each of its n-grams up to `order`, repeats unsummed."""
    hashes, offsets = units(texts)
    columns = np.empty((len(hashes), order), np.int32)
    for length in range(order):
        columns[:, length] = grams(hashes, offsets, length + 1) >> np.uint64(44)
    entries = (
        np.ones(columns.size, np.float32),
        columns.ravel(),
        (offsets * order).astype(np.int32),
    )
    return sparse.csr_array(entries, shape=(len(texts), BUCKETS))


def weighted_rows(
    texts: Sequence[str], idf: NDArray[np.float32], order: int = 2
) -> sparse.csr_array:
    """TF-IDF rows of unit length."""
    rows = count_matrix(texts, order)
    rows.sum_duplicates()
    rows.data = (1 + np.log(rows.data)) * idf[rows.indices]
    owner = np.repeat(np.arange(len(texts)), np.diff(rows.indptr))
    rows.data /= np.sqrt(np.bincount(owner, rows.data**2, len(texts)) + 1e-12)[owner]
    return rows


def _scramble(values: Hashes) -> Hashes:
    values = values * _MIX
    values ^= values >> np.uint64(32)
    values *= _MIX
    return values


@cache
def _folding() -> NDArray[np.uint32]:
    """Each code point's lower-case narrow form, or 0 for all but letters and digits."""
    characters = map(chr, range(0x10000))
    return np.array(
        [
            ord(unicodedata.normalize("NFKC", c).lower()[0]) if c.isalnum() else 0
            for c in characters
        ],
        np.uint32,
    )
