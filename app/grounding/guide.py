"""Mixing the model's odds for the next token with how the nearest answers go on."""

from collections.abc import Sequence

import numpy as np

from app.engine.request import Floats
from app.grounding.support import Support
from vocab.vocabulary import Vocabulary

LONGEST_MATCH = 8  # tokens
MATCH_GAIN = 2.0  # how many times more a place counts for each further token that matches
HALF_TRUST = 0.3  # the weight of matching places at which they get half of their largest share
LARGEST_SHARE = 0.4
# A settled answer is followed so closely that no clause of it is skipped.
_SETTLED_SHARE, _SETTLED_GAIN = 0.998, 20.0
_STOPS = "。！？."


class NeighbourGuide:
    def __init__(self, support: Support, vocabulary: Vocabulary) -> None:
        answers = [vocabulary.encode(each.answer) for each in support.records]
        # An answer follows one end token and closes with another, as the reply does.
        self._end = vocabulary.end_id
        self._ids = np.array([token for ids in answers for token in (self._end, *ids, self._end)])
        self._weights = np.repeat(support.weights, [len(ids) + 2 for ids in answers])
        following = np.roll(self._ids, -1)
        self._weights[(self._ids == self._end) & (following == self._end)] = 0
        self._weights[np.isin(following, vocabulary.unspoken_ids)] = 0
        self._following = following
        self._settled = support.settled
        self._stops = {ids[0] for ids in map(vocabulary.encode, _STOPS) if len(ids) == 1}
        self._share = _SETTLED_SHARE if support.settled else LARGEST_SHARE
        self._gain = _SETTLED_GAIN if support.settled else MATCH_GAIN
        self._half_trust = 0.0 if support.settled else HALF_TRUST

    def __call__(self, reply: Sequence[int], odds: Floats) -> None:
        recent = [self._end, *reply[-LONGEST_MATCH:]][-LONGEST_MATCH:]
        # A new sentence may come from any of the answers, not only from the last one's.
        if not self._settled:
            ends = [place for place, token in enumerate(recent) if token in self._stops]
            recent = recent[max(ends, default=0) :]
        places = (self._ids == recent[-1]).nonzero()[0]
        weights = self._weights[places]
        matching = weights > 0
        if not matching.any():
            return
        for back in range(1, len(recent)):
            matching &= self._ids.take(places - back, mode="wrap") == recent[-1 - back]
            if not matching.any():
                break
            weights[matching] *= self._gain
        total = weights.sum()
        share = self._share * total / (total + self._half_trust)
        odds *= 1 - share
        np.add.at(odds, self._following[places], (weights * (share / total)).astype(np.float32))
