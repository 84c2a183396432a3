"""The default classifier: a linear SVM pooled with naive Bayes, on n-grams, signs and concepts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from app.matching.lexicon import built_in_lexicon
from app.matching.reading import read
from app.matching.terms import named_rows
from app.safety.labelled import LABELS, ROUTINE, Labelled
from app.safety.parts import endings, middles
from app.safety.script import simplified
from app.safety.signs import signs_in
from config import files
from config.errors import UserError
from config.storage import read_card, reading, write_card
from data_preprocess.ngrams import BUCKETS, count_matrix, weighted_rows

BUILT_IN = Path(__file__).with_name("built_in")

# Chosen on the development sets (docs/safety.md).
_SIGN, _PAIR_OF_SIGNS, _CONCEPT = 0.2, 0.08, 0.15  # beside a row of n-grams of unit length
_C, _ALPHA = 0.4, 0.02
# Of the SVM's margins and of naive Bayes's log-likelihoods, in the logits. The second lets a
# word that few lines hold count, and the first keeps words that go together from counting twice.
_SVM_SHARE, _BAYES_SHARE = 2.1, 0.4


@dataclass(frozen=True)
class LinearClassifier:
    idf: NDArray[np.float32]
    weights: NDArray[np.float32]  # a row for each bucket, then for each of `signs`
    bias: NDArray[np.float32]
    signs: dict[str, int]  # stored by name, so that a later release may add families and concepts
    lexical: bool = False  # it reads by the lexicon; those of the first release don't

    def odds(self, texts: Sequence[str]) -> NDArray[np.float64]:
        views = [_view(each, self.lexical) for each in _folded(texts)]
        scores = _features(views, self.idf, self.signs, self.lexical) @ self.weights + self.bias
        return np.asarray(special.softmax(scores, axis=1))

    @classmethod
    def fit(cls, lines: Sequence[Labelled]) -> "LinearClassifier":
        from sklearn.naive_bayes import MultinomialNB
        from sklearn.svm import LinearSVC

        lines = [*lines, *_calm_parts(lines)]
        views = [_view(each, True) for each in _folded([line.text for line in lines])]
        counts = count_matrix([text for text, _ in views])
        counts.sum_duplicates()
        frequencies = np.bincount(counts.indices, minlength=BUCKETS)
        idf = (1 + np.log((len(views) + 1) / (frequencies + 1))).astype(np.float32)
        uses = Counter(name for _, named in views for name in named)
        signs = {name: place for place, name in enumerate(sorted(uses))}
        rows = _features(views, idf, signs, True)
        used = np.flatnonzero(np.bincount(rows.indices) >= 2)
        if not len(used):
            raise UserError("the lines share no words to learn from; give more of them")
        rows = rows[:, used]
        rows.indices, rows.indptr = sparse.safely_cast_index_arrays(rows)  # liblinear's are 32-bit
        labels = [line.label for line in lines]
        svm = LinearSVC(C=_C, random_state=0).fit(rows, labels)
        bayes = MultinomialNB(alpha=_ALPHA).fit(rows, labels)
        weights = np.zeros((BUCKETS + len(signs), len(svm.classes_)), np.float32)
        weights[used] = (_SVM_SHARE * svm.coef_ + _BAYES_SHARE * bayes.feature_log_prob_).T
        bias = _SVM_SHARE * svm.intercept_ + _BAYES_SHARE * bayes.class_log_prior_
        return cls(idf, weights, bias.astype(np.float32), signs, True)

    def save(self, folder: Path) -> None:
        np.savez_compressed(
            folder / files.TRIAGE_WEIGHTS, idf=self.idf, weights=self.weights, bias=self.bias
        )
        card = {"labels": LABELS[: len(self.bias)], "signs": self.signs, "lexical": self.lexical}
        write_card(folder / files.TRIAGE_CARD, card)

    @classmethod
    def load(cls, folder: Path) -> "LinearClassifier":
        card = read_card(folder / files.TRIAGE_CARD)
        with (
            reading(folder / files.TRIAGE_WEIGHTS),
            np.load(folder / files.TRIAGE_WEIGHTS) as stored,
        ):
            arrays = stored["idf"], stored["weights"], stored["bias"]
            return cls(*arrays, card["signs"], card.get("lexical", False))


@cache
def built_in_classifier() -> LinearClassifier:
    """Fitted on the built-in lines, by `xiaoyi bench triage --write`. A test keeps it current."""
    return LinearClassifier.load(BUILT_IN)


def _calm_parts(lines: Sequence[Labelled]) -> list[Labelled]:
    """Triage also judges parts of messages, so learn those of routine lines that name no danger."""
    routine = [line.text for line in lines if line.label == ROUTINE]
    parts = _folded([part for text in routine for part in endings(text)[-2:] + middles(text)])
    return [
        Labelled(each, ROUTINE) for each in parts if not {"danger", "despair"} & {*signs_in(each)}
    ]


def _view(text: str, lexical: bool) -> tuple[str, dict[str, float]]:
    """The text to take n-grams of, and the named features."""
    named = {name: _PAIR_OF_SIGNS if "+" in name else _SIGN for name in signs_in(text)}
    if not lexical:
        return text, named
    reading = read(text, lexicon := built_in_lexicon())
    concepts = lexicon.with_broader(reading.things) | reading.who | reading.asked
    return f"{text} {reading.formal}", named | {f"concept {each}": _CONCEPT for each in concepts}


def _features(
    views: Sequence[tuple[str, dict[str, float]]],
    idf: NDArray[np.float32],
    signs: dict[str, int],
    lexical: bool,
) -> sparse.csr_array:
    words = weighted_rows([text for text, _ in views], idf, 2 if lexical else 3)
    return sparse.hstack([words, named_rows((named for _, named in views), signs)], "csr")


def _folded(texts: Sequence[str]) -> list[str]:
    return [simplified(text).lower().replace("’", "'") for text in texts]
