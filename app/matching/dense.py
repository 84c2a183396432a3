"""Retrievers that add a sentence encoder's measures to those of words and concepts."""

import numpy as np

from app.matching.encoder import Vectors, load_encoder, unit
from app.matching.entry import Candidate, Retriever
from app.matching.faq_retriever import FaqRetriever
from app.matching.reading import Reading

_LEAST_SPARE_WORDINGS = 200  # beyond one an entry, to tune on
_SHRINKAGE = 0.5  # of the wordings' covariance, towards a sphere


class DenseFaqRetriever:
    """Encoders differ in the range of their cosines, so vectors are centred on the corpus."""

    def __init__(self, sparse: FaqRetriever, encoder: str) -> None:
        self._sparse, self._encoder = sparse, load_encoder(encoder)
        entries = sparse.entries
        sizes = [len(each.records) for each in entries]
        wordings = self._encoder.vectors([row.question for each in entries for row in each.records])
        answers = self._encoder.vectors([each.answer.typed for each in entries])
        # A few entries say little of where the centre is.
        self._centre = np.concatenate([wordings, answers]).sum(0) / (sum(sizes) + len(sizes) + 4)
        self._projection = _tuned(wordings, sizes)
        self._wordings, self._answers = self._placed(wordings), self._placed(answers)
        self._centroids = unit(np.add.reduceat(self._wordings, np.cumsum([0, *sizes[:-1]])))

    def search(self, question: Reading) -> list[Candidate]:
        asked = self._placed(self._encoder.vectors([question.typed]))[0]
        likeness = self._sparse.likeness(question) | {
            "dense": self._centroids @ asked,
            "dense_wording": self._sparse.by_entry(self._wordings @ asked),
            "dense_answer": self._answers @ asked,
        }
        rough = self._sparse.rough | {"dense": 0.5, "dense_answer": 0.5}
        return self._sparse.best(question, likeness, rough)

    def _placed(self, vectors: Vectors) -> Vectors:
        return unit((vectors - self._centre) @ self._projection)


class DenseReranker:
    """A forum is too large to encode, so only the questions of the records found are."""

    def __init__(self, sparse: Retriever, encoder: str) -> None:
        self._sparse, self._encoder = sparse, load_encoder(encoder)

    def search(self, question: Reading) -> list[Candidate]:
        found = self._sparse.search(question)
        texts = [question.typed, *(each.entry.records[0].question for each in found)]
        vectors = self._encoder.vectors(texts)
        vectors = unit(vectors - vectors.sum(0) / (len(texts) + 4))
        return [
            Candidate(each.entry, {**each.likeness, "dense": float(cosine)})
            for each, cosine in zip(found, vectors[1:] @ vectors[0], strict=True)
        ]


def _tuned(wordings: Vectors, sizes: list[int]) -> Vectors:
    """A projection that plays down the directions in which wordings of one entry differ.

    This is within-class covariance normalisation: a closed form, where fine-tuning takes minutes.
    """
    identity = np.eye(wordings.shape[1], dtype=np.float32)
    if len(wordings) - len(sizes) < _LEAST_SPARE_WORDINGS:
        return identity
    groups = np.split(wordings, np.cumsum(sizes[:-1]))
    covariance = np.cov(np.concatenate([each - each.mean(0) for each in groups]).T)
    sphere = identity * covariance.trace() / len(identity)
    spreads, directions = np.linalg.eigh((1 - _SHRINKAGE) * covariance + _SHRINKAGE * sphere)
    return np.asarray(directions / np.sqrt(spreads), np.float32)
