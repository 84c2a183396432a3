"""From logits to the next token: penalty, guide, temperature, top-k, top-p."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from app.engine.request import Floats, Guide
from config.chat import ReplySettings

_GREEDY_BELOW = 1e-4  # a temperature


def sample(
    logits: Floats,
    reply: Sequence[int],
    settings: ReplySettings,
    random: np.random.Generator,
    guide: Guide | None = None,
) -> int:
    """Draw a token. Spoils `logits`."""
    penalise(logits, reply, settings.repetition_penalty)
    if guide is not None:
        odds = np.exp(logits - logits.max())
        odds /= odds.sum()
        guide(reply, odds)
        tokens = _best(odds, settings.top_k)
        scores = np.log(odds[tokens].astype(np.float64) + 1e-300)
    else:
        tokens = _best(logits, settings.top_k)
        scores = logits[tokens].astype(np.float64)
    if settings.temperature < _GREEDY_BELOW or len(tokens) == 1:
        return int(tokens[0])
    cumulative = np.exp((scores - scores[0]) / settings.temperature).cumsum()
    last = cumulative.searchsorted(settings.top_p * cumulative[-1])
    return int(tokens[cumulative.searchsorted(random.random() * cumulative[last])])


def penalise(logits: Floats, reply: Sequence[int], penalty: float) -> None:
    if reply and penalty != 1:
        used = np.array(reply)
        seen = logits[used]
        # Dividing a negative logit would reward the repeat.
        logits[used] = np.where(seen > 0, seen / penalty, seen * penalty)


def _best(values: Floats, count: int) -> NDArray[np.intp]:
    """The places of the `count` largest values, largest first; 0 means all."""
    if not 0 < count < len(values):
        return np.argsort(-values, kind="stable")
    # The least of `count` blocks' maxima is at most the count-th largest, and leaves few to sort.
    floor = values[: len(values) // count * count].reshape(count, -1).max(1).min()
    places = (values >= floor).nonzero()[0]
    if not len(places):
        raise FloatingPointError("the model's logits are not finite")
    return places[np.argsort(-values[places], kind="stable")[:count]]
