"""On topic: is a reply nearer its own reference than nine random other references?"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

RIVALS = 9


def on_topic(
    questions: Sequence[str], replies: Sequence[str], references: Sequence[str]
) -> NDArray[np.float64]:
    """For each reply, the exact chance of beating nine references drawn without replacement.

    Nearness is the TF-IDF cosine of character bigrams. The question's own bigrams are left out, so
    that echoing it scores nothing, and a tie is a loss. A copy of the reference is no rival.
    """
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(2, 2), norm=None)
    known = vectorizer.fit_transform(references)
    said, asked = vectorizer.transform(replies), vectorizer.transform(questions)
    said = said - said.multiply(asked > 0)
    squares = known.multiply(known)
    chances = np.zeros(len(replies))
    _, which = np.unique(references, return_inverse=True)
    whole = np.asarray(squares.sum(1)).ravel()
    for row in range(len(replies)):
        lengths = whole - (squares @ (asked[row] > 0).T).toarray().ravel()
        nearness = (known @ said[row].T).toarray().ravel() / np.sqrt(np.maximum(lengths, 1e-9))
        rivals = nearness[which != which[row]]
        drawn = np.arange(min(RIVALS, len(rivals)))
        beaten = (rivals < nearness[row]).sum()
        chances[row] = np.prod((beaten - drawn).clip(0) / (len(rivals) - drawn)) * (
            nearness[row] > 0
        )
    return chances
