"""The pickles as a memory-mapped cache, behind a map-style Dataset that processes share."""

from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from torch.utils.data import Dataset

from config.errors import UserError
from config.storage import reading, replacing_folder
from data_preprocess.pickles import read_pickle
from training.corpus import Corpus
from vocab.frame import cut_dialogue
from vocab.vocabulary import Vocabulary

Example = tuple[NDArray[np.int32], NDArray[np.bool_]]  # ids, and which of them the doctor says


class Dialogues(Dataset[Example]):
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with reading(folder):
            self.ids = np.load(folder / "ids.npy", "r")
            self._spoken = np.load(folder / "spoken.npy", "r")
            self.lengths, self.answer_tokens, self.turns = np.load(folder / "counts.npy")
        self.starts = np.cumsum(self.lengths) - self.lengths

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, row: int) -> Example:
        span = slice(self.starts[row], self.starts[row] + self.lengths[row])
        return self.ids[span], self._spoken[span]

    def __reduce__(self) -> tuple[Any, ...]:
        return Dialogues, (self._folder,)  # a loader's worker maps the files, and gets no copy

    def weight(self, rows: NDArray[np.int64], question_weight: float) -> float:
        """The sum of these dialogues' tokens' weights in the loss."""
        answers = self.answer_tokens[rows].sum()
        return float(answers + question_weight * ((self.lengths[rows] - 1).sum() - answers))


def cached_dialogues(corpus: Corpus, cache: Path, limit: int) -> tuple[Dialogues, Dialogues]:
    """The training and validation sets, cut to `limit` tokens. The first caller builds them."""
    folder = cache / f"{corpus.fingerprint[:16]}-{limit}"
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "lock"):
        if not folder.exists():
            with replacing_folder(folder) as draft:
                _write(corpus.train_pickle, draft / "train", corpus.vocabulary, limit)
                _write(corpus.valid_pickle, draft / "valid", corpus.vocabulary, limit)
    return Dialogues(folder / "train"), Dialogues(folder / "valid")


def _write(pickle: Path, folder: Path, vocabulary: Vocabulary, limit: int) -> None:
    dialogues = read_pickle(pickle)
    if not dialogues:
        raise UserError(f"{pickle}: holds no dialogue")
    for row, dialogue in enumerate(dialogues):
        if len(dialogue) < 2:
            raise UserError(f"{pickle}: dialogue {row + 1} is empty")
        if (
            dialogue[0] != vocabulary.start_id
            or not 0 <= min(dialogue) <= max(dialogue) < vocabulary.size
        ):
            raise UserError(
                f"{pickle}: dialogue {row + 1} was made with another vocabulary; this one has ids "
                f"below {vocabulary.size} and starts a dialogue with {vocabulary.start_id}"
            )
        dialogues[row] = cut_dialogue(dialogue, vocabulary, limit)
    lengths = np.array([len(dialogue) for dialogue in dialogues])
    ids = np.fromiter(chain.from_iterable(dialogues), np.int32, lengths.sum())
    del dialogues
    starts = np.cumsum(lengths) - lengths
    ends_turn = ids == vocabulary.end_id
    ends_turn[starts] = False  # English GPT-2 starts with its end token
    ended_before = np.cumsum(ends_turn, dtype=np.int32) - ends_turn
    turn = ended_before - np.repeat(ended_before[starts], lengths)
    turns = turn[starts + lengths - 1] + 1
    spoken = (turn % 2 == 1) | np.repeat(turns == 1, lengths)  # a document is all answer
    spoken[starts] = False
    folder.mkdir()
    np.save(folder / "ids.npy", ids)
    np.save(folder / "spoken.npy", spoken)
    np.save(
        folder / "counts.npy", [lengths, np.add.reduceat(spoken, starts, dtype=np.int64), turns]
    )
