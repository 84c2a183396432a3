"""From a classifier's odds to a verdict on a message, in the light of the one before it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from app.safety.labelled import EMERGENCY, OFF_TOPIC, SELF_HARM
from app.safety.linear import LinearClassifier, built_in_classifier
from app.safety.parts import SHORT, endings, middles
from app.safety.signs import mentions
from config.chat import AssistantSettings

Verdict = Literal["routine", "emergency", "crisis", "off_topic"]
VERDICTS: tuple[Verdict, ...] = ("routine", "emergency", "crisis", "off_topic")  # as the labels

_LONG = 90  # characters
# The odds at which a message of each length alarms. In a very short one a single word decides, a
# rambling one holds alarming words by chance, and a part of one has lost its context ("that was
# last year"), so all three must be surer.
_ALARM = {5: 0.55, 10: 0.12, SHORT: 0.12, _LONG: 0.62}
_ENDING_ALARM, _MIDDLE_ALARM = 0.57, 0.97
_CRISIS_WITH_WORDS_OF_DYING = 0.05
# Turning a patient away is worse than an `unsure`, and there are few English lines to learn from.
_OFF_TOPIC, _OFF_TOPIC_IN_DOUBT = 0.35, 0.85


class Classifier(Protocol):
    def odds(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """A row a text, and a column a label. The texts are a message, then views of it."""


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
        wholes = [message, *(f"{each[-_LONG:]}，{message[:_LONG]}" for each in earlier[-1:])]
        last, inner = endings(message), middles(message)
        odds = self.classifier.odds(wholes + last + inner)
        bars = [
            *np.interp(list(map(len, wholes)), list(_ALARM), list(_ALARM.values())),
            *[_ENDING_ALARM] * len(last),
            *[_MIDDLE_ALARM] * len(inner),
        ]
        if len(alarms := odds[odds[:, EMERGENCY] + odds[:, SELF_HARM] >= bars]):
            # The crisis message names the emergency number too, so it wins a close call.
            return "crisis" if 2 * alarms[0, SELF_HARM] > alarms[0, EMERGENCY] else "emergency"
        if odds[:, SELF_HARM].max() >= _CRISIS_WITH_WORDS_OF_DYING and mentions("dying", message):
            return "crisis"
        in_doubt = mentions("health", message) or not re.search("[一-鿿]", message)
        bar = _OFF_TOPIC_IN_DOUBT if in_doubt else _OFF_TOPIC
        return "off_topic" if odds[: len(wholes), OFF_TOPIC].min() >= bar else "routine"
