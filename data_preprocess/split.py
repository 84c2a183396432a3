"""Holding out validation dialogues whose questions have no twin in training."""

import logging

import numpy as np
from numpy.typing import NDArray

from config.errors import UserError
from config.preprocessing import PreprocessSettings
from data_preprocess.dialogue import Dialogue
from data_preprocess.minhash import PERMUTATIONS, Signatures, signatures, similarity

log = logging.getLogger("xiaoyi")

TWIN = 0.5  # the share of bigrams that two questions have in common
_CANDIDATES = 10  # looked at for each place in the validation set
_COMPARED = 200  # of the questions that share a pair of hashes with a candidate


def split(
    dialogues: list[Dialogue], settings: PreprocessSettings
) -> tuple[list[Dialogue], list[Dialogue]]:
    if len(dialogues) < 2:
        raise UserError("only one dialogue was kept; training and validation need one each")
    wanted = round(len(dialogues) * settings.valid_share)
    wanted = max(1, min(wanted, settings.max_valid, len(dialogues) - 1))
    order = np.random.default_rng(settings.seed).permutation(len(dialogues))
    candidates = order[: max(_CANDIDATES * wanted, 1000)]
    twinned = _has_twin(signatures([each.turns[0] for each in dialogues]), candidates)
    held_out = set(candidates[~twinned][:wanted])
    if not held_out:
        log.warning("every question has a near twin, so the validation loss will flatter the model")
        held_out = set(candidates[:wanted])
    train = [each for row, each in enumerate(dialogues) if row not in held_out]
    return train, [dialogues[row] for row in sorted(held_out)]


def _has_twin(questions: Signatures, candidates: NDArray[np.int64]) -> NDArray[np.bool_]:
    twinned = np.zeros(len(candidates), bool)
    for band in range(PERMUTATIONS // 2):
        keys = questions.view(np.uint32)[:, band].copy()
        order = np.argsort(keys, kind="stable")
        places = np.searchsorted(keys[order], keys[candidates])
        open_ = np.flatnonzero(~twinned)
        for step in range(_COMPARED):
            open_ = open_[places[open_] + step < len(order)]
            mine, others = candidates[open_], order[places[open_] + step]
            shared = keys[mine] == keys[others]
            open_, mine, others = open_[shared], mine[shared], others[shared]
            if not len(open_):
                break
            alike = similarity(questions[mine], questions[others]) >= TWIN
            twinned[open_[alike & (mine != others)]] = True
    return twinned
