"""How well the model alone predicts a reference answer, its end token included."""

import math
from collections.abc import Sequence

from app.engine.engine import Engine
from vocab.frame import frame, frame_prompt
from vocab.vocabulary import Vocabulary


def answer_bits(turns: Sequence[str], engine: Engine, vocabulary: Vocabulary) -> tuple[float, int]:
    """The bits that the last turn costs after the others, and its number of tokens."""
    *earlier, answer = map(vocabulary.encode, turns)
    spoken = frame([answer], vocabulary)[1:]
    prompt = frame_prompt(
        earlier, vocabulary, max(engine.positions // 2, engine.positions - len(spoken))
    )
    # An answer too long for the model is scored in windows that each start with the question.
    room = engine.positions - len(prompt)
    nats, done = 0.0, 0
    while done < len(spoken):
        start = max(0, done - room // 2)
        window = spoken[start : start + room]
        nats -= sum(engine.score(prompt + window, start + len(window) - done))
        done = start + len(window)
    return nats / math.log(2), len(spoken)
