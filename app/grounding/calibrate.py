"""Fitting confidence, and its threshold, on a checkpoint's own validation questions."""

import logging
from contextlib import suppress

import numpy as np

from app.checkpoint import Checkpoint
from app.engine.engine import Engine
from app.evaluation.topic import on_topic
from app.grounding.confidence import Calibration, evidence_for
from app.grounding.support import SOURCES, find_support
from config import files
from data_preprocess.dialogue import read_dialogues
from data_preprocess.index import Index

log = logging.getLogger("xiaoyi")

_MOST_QUESTIONS = 600
_FEWEST_QUESTIONS = 30
# Be unsure when a reply is likelier off topic than on, but of no more than this share of the
# corpus's own questions. A list of FAQs has no such cap: another entry's answer is plainly wrong.
_MOST_UNSURE = 0.42
_FAQ_SHARE = 0.25  # of the questions, whose own answer is found settled
# With too few questions to fit: answer when the lead record holds a fifth of the question's weight.
_UNFITTED = Calibration({"lead_coverage": 15.0}, -3.0, 0.5, 0)

Case = tuple[dict[str, float], float]  # evidence, and how right the records' answer was


def calibration_of(checkpoint: Checkpoint, index: Index, engine: Engine) -> Calibration:
    """The stored calibration. A checkpoint that has none yet gets it now."""
    calibration = Calibration.load(checkpoint.folder)
    if calibration is None:
        log.info("calibrating confidence on the validation questions")
        calibration = _fit(checkpoint, index, engine)
        with suppress(OSError):  # a read-only folder is calibrated at every start
            calibration.save(checkpoint.folder)
    return calibration


def _fit(checkpoint: Checkpoint, index: Index, engine: Engine) -> Calibration:
    from sklearn.linear_model import LogisticRegression

    valid = checkpoint.folder / files.VALID_TEXT
    pairs = [each.turns[:2] for each in read_dialogues(valid)] if valid.exists() else []
    pairs = pairs[:: len(pairs) // _MOST_QUESTIONS + 1]
    real, hidden = _cases(pairs, checkpoint, index, engine)
    cases = real + hidden
    rightness = np.array([right for _, right in cases])
    if len(real) < _FEWEST_QUESTIONS or not 0.02 < rightness.mean() < 0.98:
        return _UNFITTED
    names = list(cases[0][0])
    table = np.array([[evidence[name] for name in names] for evidence, _ in cases])
    mean, spread = table.mean(0), table.std(0) + 1e-6
    # A case that is right in part counts as a right and a wrong one, each by its share.
    labels, shares = np.repeat([1, 0], len(cases)), np.concatenate([rightness, 1 - rightness])
    fitted = LogisticRegression(C=0.3).fit(np.tile((table - mean) / spread, (2, 1)), labels, shares)
    weights = fitted.coef_[0] / spread
    confidences = fitted.predict_proba((table[: len(real)] - mean) / spread)[:, 1]
    faqs = len(hidden) >= _FAQ_SHARE * len(real)
    threshold = 0.5 if faqs else min(0.5, float(np.quantile(confidences, _MOST_UNSURE)))
    bias = float(fitted.intercept_[0] - weights @ mean)
    return Calibration(dict(zip(names, weights.tolist(), strict=True)), bias, threshold, len(real))


def _cases(
    pairs: list[list[str]], checkpoint: Checkpoint, index: Index, engine: Engine
) -> tuple[list[Case], list[Case]]:
    """The validation questions as they are, and those asked again with their answer hidden.

    A list of FAQs answers nearly all of its own validation questions, so only hiding an answer
    shows what a question from outside looks like.
    """
    found = [(pair[0], pair[1], near) for pair in pairs if (near := find_support(index, pair[:1]))]
    if len(found) < _FEWEST_QUESTIONS:
        return [], []
    questions, references, supports = zip(*found, strict=True)
    # A reply draws on several records, and their mean is a steadier label than the first alone.
    shown = (
        [each.sources[place % len(each.sources)].answer for each in supports]
        for place in range(SOURCES)
    )
    rightness = np.mean([on_topic(questions, each, references) for each in shown], 0)
    real, hidden = [], []
    for (question, reference, support), right in zip(found, rightness, strict=True):
        if support.settled:
            right = float(support.records[0].answer == reference)
            if right and (without := find_support(index, [question], without_answer=reference)):
                hidden.append((evidence_for(question, without, engine, checkpoint.vocabulary), 0.0))
        real.append((evidence_for(question, support, engine, checkpoint.vocabulary), right))
    return real, hidden
