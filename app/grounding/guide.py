"""Mixing the model's odds for the next token with how the nearest answers go on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.engine.request import Boost
from app.grounding.support import Support
from vocab.vocabulary import Vocabulary

LONGEST_MATCH = 8  # tokens


class Pull(NamedTuple):
    largest_share: float
    match_gain: float  # how many times more a place counts for each further token that matches
    half_trust: float  # the weight of matching places at which they get half of their largest share
    stops: str  # after one of these, the reply may go on as any of the answers does


LOOSE = Pull(0.4, 2.0, 0.3, "。！？.")
# A settled answer is followed so closely that no clause of it is skipped.
CLOSE = Pull(0.998, 20.0, 0.0, "")


class NeighbourGuide:
    def __init__(self, support: Support, vocabulary: Vocabulary) -> None:
        answers = [vocabulary.encode(each.answer) for each in support.records]
        # An answer follows one end token and closes with another, as the reply does.
        self._end = vocabulary.end_id
        self._ids = np.array([token for ids in answers for token in (self._end, *ids, self._end)])
        self._weights = np.repeat(support.weights, [len(ids) + 2 for ids in answers])
        self._following = np.roll(self._ids, -1)
        self._weights[(self._ids == self._end) & (self._following == self._end)] = 0
        self._weights[np.isin(self._following, vocabulary.unspoken_ids)] = 0
        self._leading = np.where(self._weights > 0, self._ids, -1)
        self._pull = CLOSE if support.settled else LOOSE
        self._stops = {ids[0] for ids in map(vocabulary.encode, self._pull.stops) if len(ids) == 1}

    def __call__(self, reply: Sequence[int]) -> Boost | None:
        recent = [self._end, *reply[-LONGEST_MATCH:]][-LONGEST_MATCH:]
        ends = [place for place, token in enumerate(recent) if token in self._stops]
        *before, last = recent[max(ends, default=0) :]
        if not len(places := (self._leading == last).nonzero()[0]):
            return None
        earlier = self._ids.take(places[:, None] - np.arange(1, len(before) + 1), mode="wrap")
        matched = (earlier == before[::-1]).cumprod(1).sum(1)
        weights = self._weights[places] * self._pull.match_gain**matched
        total = weights.sum()
        share = self._pull.largest_share * total / (total + self._pull.half_trust)
        return Boost(self._following[places], weights * (share / (1 - share) / total))
