"""MinHash signatures: two texts agree in about the share of bigrams that they have in common."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rensa import RMinHash

from data_preprocess.ngrams import grams, units

PERMUTATIONS = 64
_TEXTS_AT_ONCE = 4096

Signatures = NDArray[np.uint16]


def signatures(texts: Sequence[str]) -> Signatures:
    result = np.empty((len(texts), PERMUTATIONS), np.uint16)
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        hashes, offsets = units(texts[start : start + _TEXTS_AT_ONCE])
        digests = RMinHash.digest_matrix_from_flat_token_hashes(
            grams(hashes, offsets, 2), offsets.astype(np.uint64), PERMUTATIONS, 1
        )
        # The low 16 bits tell minima apart well enough, in half the memory.
        result[start : start + _TEXTS_AT_ONCE] = np.array(digests.to_rows(), np.uint32)
    return result


def similarity(left: Signatures, right: Signatures) -> NDArray[np.float64]:
    """The estimated Jaccard similarity, row by row."""
    return np.asarray(np.count_nonzero(left == right, axis=-1) / PERMUTATIONS)
