"""From evidence to the chance that an entry is the right one, by a network of one hidden layer.

The built-in gates are in `gates/`, each with what it was fitted on. `xiaoyi bench gate` fits them.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import special

from config.storage import read_json

GATES = Path(__file__).with_name("gates")
Floats = NDArray[np.float64]

# How far a candidate is behind the best one, by each of these, is evidence too.
_COMPARED = (
    "pooled",
    "coverage",
    "described",
    "concepts",
    "answer",
    "wording",
    "dense",
    "subject",
    "ask",
    "request",
)
_ONE = "1"  # the name of the input whose weights are the biases


@dataclass(frozen=True)
class Gate:
    name: str
    fitted_on: str
    rivals: bool  # one entry is right, or none; otherwise any number of them may be
    threshold: float
    weights: dict[str, list[float]]  # of each input: on the logit, then on each hidden unit
    output: list[float]  # of the hidden units
    shift: float = 0.0  # of the logit, for one corpus

    def logits(self, candidates: Sequence[Mapping[str, float]]) -> Floats:
        sums = inputs_of(candidates, list(self.weights)) @ np.array(list(self.weights.values()))
        return np.asarray(sums[:, 0] + np.tanh(sums[:, 1:]) @ self.output + self.shift)

    def confidences(self, logits: Floats) -> Floats:
        return np.asarray(
            special.softmax([0, *logits])[1:] if self.rivals else special.expit(logits)
        )

    def save(self, path: Path) -> None:
        """An input a line, so that a change can be read."""
        path.write_text(json.dumps(vars(self)).replace('], "', '],\n"') + "\n", encoding="utf-8")


def input_names(evidence: Mapping[str, float]) -> list[str]:
    return [*evidence, *(f"{name}_lag" for name in _COMPARED if name in evidence), _ONE]


def inputs_of(candidates: Sequence[Mapping[str, float]], names: Sequence[str]) -> Floats:
    """A row a candidate."""
    inputs = np.ones((len(candidates), len(names)))
    for column, name in zip(inputs.T, names, strict=True):
        if name != _ONE:
            values = np.array([each[name.removesuffix("_lag")] for each in candidates], float)
            column[:] = values.max(initial=-np.inf) - values if name.endswith("_lag") else values
    return inputs


@cache
def built_in_gate(name: str) -> Gate:
    return Gate(**read_json(GATES / f"{name}.json"))
