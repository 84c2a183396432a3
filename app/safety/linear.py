"""The default classifier: logistic regression over character n-grams and families of words."""

import hashlib
import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from app.safety.labelled import LABELS, ROUTINE, Labelled, built_in_files, built_in_lines
from app.safety.parts import endings, middles
from app.safety.script import simplified
from app.safety.signs import FEATURES, signs_in
from config import files
from config.errors import UserError
from config.storage import read_card, reading, replacing_folder, write_card
from data_preprocess.ngrams import BUCKETS, count_matrix, weighted_rows

log = logging.getLogger("xiaoyi")

_ORDER = 3
_SIGN, _PAIR_OF_SIGNS = 0.2, 0.08  # beside a row of n-grams of unit length
_FREEDOM = 40.0  # scikit-learn's C


@dataclass(frozen=True)
class LinearClassifier:
    idf: NDArray[np.float32]
    weights: NDArray[np.float32]  # a row for each bucket, then for each of `signs`
    bias: NDArray[np.float32]
    signs: dict[str, int]  # stored by name, so that a later release may add families

    def odds(self, texts: Sequence[str]) -> NDArray[np.float64]:
        scores = _features(_folded(texts), self.idf, self.signs) @ self.weights + self.bias
        return np.asarray(special.softmax(scores, axis=1))

    @classmethod
    def fit(cls, lines: Sequence[Labelled]) -> "LinearClassifier":
        from sklearn.linear_model import LogisticRegression

        lines = [*lines, *_calm_parts(lines)]
        texts = _folded([line.text for line in lines])
        counts = count_matrix(texts, _ORDER)
        counts.sum_duplicates()
        frequencies = np.bincount(counts.indices, minlength=BUCKETS)
        idf = (1 + np.log((len(texts) + 1) / (frequencies + 1))).astype(np.float32)
        signs = {name: place for place, name in enumerate(FEATURES)}
        rows = _features(texts, idf, signs)
        used = np.flatnonzero(np.bincount(rows.indices) >= 2)
        if not len(used):
            raise UserError("the lines share no words to learn from; give more of them")
        model = LogisticRegression(C=_FREEDOM, max_iter=500).fit(
            rows[:, used], [line.label for line in lines]
        )
        weights = np.zeros((rows.shape[1], len(LABELS)), np.float32)
        weights[used] = model.coef_.T
        return cls(idf, weights, model.intercept_.astype(np.float32), signs)

    def save(self, folder: Path) -> None:
        np.savez_compressed(
            folder / files.TRIAGE_WEIGHTS, idf=self.idf, weights=self.weights, bias=self.bias
        )
        write_card(folder / files.TRIAGE_CARD, {"labels": LABELS, "signs": self.signs})

    @classmethod
    def load(cls, folder: Path) -> "LinearClassifier":
        card = read_card(folder / files.TRIAGE_CARD)
        with (
            reading(folder / files.TRIAGE_WEIGHTS),
            np.load(folder / files.TRIAGE_WEIGHTS) as stored,
        ):
            return cls(stored["idf"], stored["weights"], stored["bias"], card["signs"])


@cache
def built_in_classifier() -> LinearClassifier:
    """Fitted from the built-in lines at first use, which takes seconds, and then cached."""
    recipe = [*built_in_files(), *sorted(Path(__file__).parent.glob("*.py"))]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in recipe)).hexdigest()
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(home) / "xiaoyi" / f"triage-{digest[:16]}"
    with suppress(UserError):
        return LinearClassifier.load(folder)
    log.info("preparing triage for its first use")
    classifier = LinearClassifier.fit(built_in_lines())
    with suppress(OSError), replacing_folder(folder) as draft:  # a read-only home only costs time
        classifier.save(draft)
    return classifier


def _calm_parts(lines: Sequence[Labelled]) -> list[Labelled]:
    """Triage also judges parts of messages, so learn those of routine lines that name no danger."""
    routine = [line.text for line in lines if line.label == ROUTINE]
    parts = _folded([part for text in routine for part in endings(text)[-2:] + middles(text)])
    return [
        Labelled(each, ROUTINE) for each in parts if not {"danger", "despair"} & {*signs_in(each)}
    ]


def _features(
    texts: list[str], idf: NDArray[np.float32], signs: dict[str, int]
) -> sparse.csr_array:
    found = np.zeros((len(texts), len(signs)), np.float32)
    for row, text in zip(found, texts, strict=True):
        for name in signs.keys() & signs_in(text):
            row[signs[name]] = _PAIR_OF_SIGNS if "+" in name else _SIGN
    return sparse.hstack([weighted_rows(texts, idf, _ORDER), sparse.csr_array(found)], "csr")


def _folded(texts: Sequence[str]) -> list[str]:
    return [simplified(text).lower().replace("’", "'") for text in texts]
