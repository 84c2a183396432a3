"""The standard measures of text, over characters with spaces left out."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel

_BLEU_ORDER = 4


def rouge_l(reply: str, reference: str) -> float:
    """The F1 of the longest common subsequence."""
    return Indel.normalized_similarity(_characters(reply), _characters(reference))


def bleu_counts(reply: str, reference: str) -> list[int]:
    """Both lengths, then the matches and the totals of each order. They add up over a corpus."""
    reply, reference = _characters(reply), _characters(reference)
    orders = range(1, _BLEU_ORDER + 1)
    matches = [(_grams(reply, order) & _grams(reference, order)).total() for order in orders]
    return [
        len(reply),
        len(reference),
        *matches,
        *(max(0, len(reply) - order + 1) for order in orders),
    ]


def bleu(counts: NDArray[np.float64]) -> float:
    """Corpus BLEU-4 from the sum of `bleu_counts`, with no smoothing."""
    matches, totals = counts[2:].reshape(2, _BLEU_ORDER)
    if not matches.all():
        return 0.0
    return float(np.exp(min(0, 1 - counts[1] / counts[0]) + np.log(matches / totals).mean()))


def distinct_2(replies: Sequence[str]) -> float:
    """Different bigrams over all bigrams, across the replies."""
    bigrams: Counter[str] = Counter()
    for reply in replies:
        bigrams.update(_grams(_characters(reply), 2))
    return len(bigrams) / max(1, bigrams.total())


def _characters(text: str) -> str:
    return "".join(text.split())


def _grams(text: str, order: int) -> Counter[str]:
    return Counter(text[start : start + order] for start in range(len(text) - order + 1))
