"""How likely a reply is to be on topic, judged before it is written."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from app.engine.engine import Engine
from app.grounding.support import Support
from config import files
from config.storage import read_card, reading, write_card
from vocab.frame import frame_prompt
from vocab.vocabulary import Vocabulary

_OPENING_TOKENS = 24
_QUESTION_TOKENS = 64


@dataclass(frozen=True)
class Calibration:
    """A logistic model of the evidence, fitted on one corpus's validation split."""

    weights: dict[str, float]
    bias: float
    threshold: float
    questions: int  # that it was fitted on

    def confidence(self, evidence: Mapping[str, float]) -> float:
        score = self.bias + sum(weight * evidence[name] for name, weight in self.weights.items())
        return 0.5 + 0.5 * math.tanh(score / 2)

    def save(self, folder: Path) -> None:
        write_card(folder / files.CALIBRATION, vars(self))

    @classmethod
    def load(cls, folder: Path) -> "Calibration | None":
        if not (path := folder / files.CALIBRATION).exists():
            return None
        with reading(path):
            return cls(**read_card(path))


def evidence_for(
    question: str, support: Support, engine: Engine, vocabulary: Vocabulary
) -> dict[str, float]:
    """The records' evidence, and the model's: how much likelier the question makes their answer."""
    room = engine.positions // 2
    opening = vocabulary.encode(support.records[0].answer)[: min(_OPENING_TOKENS, room)] or [
        vocabulary.end_id
    ]
    asked, unasked = (
        sum(
            engine.score(
                frame_prompt([ids], vocabulary, min(_QUESTION_TOKENS, room)) + opening, len(opening)
            )
        )
        for ids in (vocabulary.encode(question), [])
    )
    return {**support.evidence, "model_odds": (asked - unasked) / len(opening)}
