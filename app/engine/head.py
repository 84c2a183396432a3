"""The last norm and the output layer, rearranged to give the same logits and survive rounding.

A long-trained GPT-2 has a few huge channels here. They add about the same to every logit, and in
int8 or bf16 they would round all else away.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from app.engine.request import Floats

_TINY = np.float32(1e-12)


class Head(NamedTuple):
    """With x normalised and times `gain`, the logits are `x @ matrix + x @ shared + bias`."""

    gain: Floats
    matrix: Floats  # (channel, word); the only part to round
    shared: Floats  # by all words
    bias: Floats

    @classmethod
    def of(cls, weights: Mapping[str, Floats]) -> "Head":
        gain, words = weights["ln_f.weight"], weights["lm_head.weight"]
        mean = words.mean(0)
        # Each channel's size is split evenly between the activations and the weights.
        split = np.sqrt((np.abs(gain) + _TINY) / (words.std(0) + _TINY))
        bias = words @ weights["ln_f.bias"]
        return cls(gain / split, ((words - mean) * split).T, mean * split, bias)
