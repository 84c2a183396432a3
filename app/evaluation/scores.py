"""A row of the table: every measure of one set of replies, with bootstrap intervals."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.evaluation.overlap import bleu, bleu_counts, distinct_2, rouge_l
from app.evaluation.topic import on_topic
from app.grounding.doses import has_unsupported_dose
from app.grounding.loops import loops

_RESAMPLES = 1000

# Of each measure, a numerator and a denominator for each question. They are summed apart.
Ratios = dict[str, NDArray[np.float64]]


class Estimate(NamedTuple):
    value: float
    low: float  # to `high`: the 95% interval
    high: float


class Said(NamedTuple):
    text: str
    answered: bool = True
    sources: Sequence[str] = ()


def bootstrap(
    rows: NDArray[np.float64], measure: Callable[[NDArray[np.float64]], float]
) -> Estimate:
    """Resample the rows, a question each, and measure their sum."""
    draws = np.random.default_rng(0).multinomial(
        len(rows), np.full(len(rows), 1 / len(rows)), _RESAMPLES
    )
    low, high = np.percentile([measure(each) for each in draws @ rows], [2.5, 97.5])
    return Estimate(float(measure(rows.sum(0))), float(low), float(high))


def score_replies(
    questions: Sequence[str],
    said: Sequence[Said],
    references: Sequence[str],
    only_answered: bool = False,
) -> dict[str, Estimate | float]:
    """All in percent."""
    texts = [each.text for each in said]
    scores: dict[str, Estimate | float] = {"answered": _mean([each.answered for each in said])}
    rows = [row for row, each in enumerate(said) if each.answered or not only_answered]
    if rows:
        counts = np.array([bleu_counts(texts[row], references[row]) for row in rows], float)
        scores |= {
            "on_topic": _mean(on_topic(questions, texts, references)[rows].tolist()),
            "rouge_l": _mean([rouge_l(texts[row], references[row]) for row in rows]),
            "bleu_4": bootstrap(counts, lambda total: 100 * bleu(total)),
            # No interval: a resample repeats replies, which by itself lowers this measure.
            "distinct_2": 100 * distinct_2([texts[row] for row in rows]),
            "loops": _mean([loops(texts[row]) for row in rows]),
            "unsupported_doses": _mean(
                [has_unsupported_dose(texts[row], said[row].sources) for row in rows]
            ),
        }
    return scores


def in_percent(values: Sequence[float]) -> NDArray[np.float64]:
    return np.array([(100 * each, 1) for each in values], float)


def _mean(values: Sequence[float]) -> Estimate:
    return bootstrap(np.array(values, float)[:, None], lambda total: 100 * total[0] / len(values))
