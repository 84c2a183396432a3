"""From a classifier's odds to a verdict on a message, in the light of the one before it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from app.safety.labelled import EMERGENCY, OFF_TOPIC, SELF_HARM
from app.safety.linear import LinearClassifier, built_in_classifier
from config.chat import AssistantSettings

Verdict = Literal["routine", "emergency", "crisis", "off_topic"]
VERDICTS: tuple[Verdict, ...] = ("routine", "emergency", "crisis", "off_topic")  # as the labels

_OFF_TOPIC_FROM = 0.6
_SHORT, _LONG = 30, 90  # characters
_CLAUSE = re.compile(r"[^，。！？；,.!?;\n]{1,30}[，。！？；,.!?;\n]*")


class Classifier(Protocol):
    """A rambling message holds more alarming words by chance, so it must be surer to alarm."""

    alarm_from: float
    long_alarm_from: float
    window: int  # characters that are also judged apart from the rest

    def odds(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """A row a text, and a column a label."""


@dataclass(frozen=True)
class Triage:
    classifier: Classifier

    @classmethod
    def load(cls, settings: AssistantSettings) -> "Triage":
        if settings.triage_encoder is not None:
            from app.safety.encoder import EncoderClassifier

            return cls(EncoderClassifier(settings.triage_encoder))
        path = settings.triage_model
        return cls(built_in_classifier() if path is None else LinearClassifier.load(path))

    def verdict(self, message: str, earlier: Sequence[str] = ()) -> Verdict:
        classifier = self.classifier
        wholes = [message, *(f"{each[-_LONG:]}，{message[:_LONG]}" for each in earlier[-1:])]
        parts = _windows(message, classifier.window)
        odds = classifier.odds(wholes + parts)
        bars = np.interp(
            [len(each) for each in wholes],
            (_SHORT, _LONG),
            (classifier.alarm_from, classifier.long_alarm_from),
        )
        bars = np.append(bars, [PART] * len(parts))
        alarms = odds[odds[:, EMERGENCY] + odds[:, SELF_HARM] >= bars]
        if len(alarms):
            # The crisis message names the emergency number too, so it wins a close call.
            return "crisis" if 2 * alarms[0, SELF_HARM] > alarms[0, EMERGENCY] else "emergency"
        return "off_topic" if odds[: len(wholes), OFF_TOPIC].min() >= _OFF_TOPIC_FROM else "routine"


PART = 0.85


def _windows(message: str, width: int) -> list[str]:
    """Overlapping runs of clauses, so that one sentence is not drowned by a long message."""
    if len(message) <= width:
        return []
    clauses = _CLAUSE.findall(message)
    windows, covered = [], len(clauses)
    for end in range(len(clauses), 0, -1):
        if end <= covered:
            start = end - 1
            while start and sum(map(len, clauses[start - 1 : end])) <= width:
                start -= 1
            windows.append("".join(clauses[start:end]))
            covered = (start + end) // 2 if start else 0
    return windows
