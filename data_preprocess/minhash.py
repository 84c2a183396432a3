"""MinHash signatures: two texts agree in about the share of bigrams that they have in common."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rensa import RMinHash

from data_preprocess.ngrams import grams, units
from data_preprocess.parallel import by_batches

PERMUTATIONS = 64

Signatures = NDArray[np.uint16]


def signatures(texts: Sequence[str]) -> Signatures:
    return np.concatenate([np.empty((0, PERMUTATIONS), np.uint16), *by_batches(_signed, texts)])


def _signed(texts: Sequence[str]) -> Signatures:
    hashes, offsets = units(texts)
    digests = RMinHash.digest_matrix_from_flat_token_hashes(
        grams(hashes, offsets, 2), offsets.astype(np.uint64), PERMUTATIONS, 1
    )
    # The low 16 bits tell minima apart well enough, in half the memory.
    return np.array(digests.to_rows(), np.uint32).astype(np.uint16)


def similarity(left: Signatures, right: Signatures) -> NDArray[np.float64]:
    """The estimated Jaccard similarity, row by row."""
    return np.asarray(np.count_nonzero(left == right, axis=-1) / PERMUTATIONS)
