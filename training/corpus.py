"""A DATA folder, ours or the classic project's, as the trainer sees it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from config import files
from config.errors import UserError
from config.storage import read_card, reading, recovered
from vocab.sources import load_vocabulary
from vocab.vocabulary import Vocabulary


@dataclass(frozen=True)
class Corpus:
    folder: Path
    train_pickle: Path
    valid_pickle: Path
    vocabulary: Vocabulary
    fingerprint: str  # of the pickles and the vocabulary

    @classmethod
    def open(cls, folder: Path) -> "Corpus":
        if not recovered(folder).is_dir():
            raise UserError(f"{folder}: no such folder; DATA is what `xiaoyi preprocess` writes")
        train, valid = folder / files.TRAIN_PICKLE, folder / files.VALID_PICKLE
        if not train.exists():
            train, valid = folder / files.CLASSIC_TRAIN_PICKLE, folder / files.CLASSIC_VALID_PICKLE
        if not train.exists():
            raise UserError(
                f"{folder}: has no {files.TRAIN_PICKLE} or {files.CLASSIC_TRAIN_PICKLE}; "
                "make DATA with `xiaoyi preprocess`"
            )
        vocabulary = load_vocabulary(folder)
        stats = folder / files.STATS
        if stats.exists() and read_card(stats).get("vocabulary") != vocabulary.fingerprint:
            raise UserError(
                f"{folder}: its dialogues were made with another vocabulary than the one it holds; "
                "run `xiaoyi preprocess` again"
            )
        digest = hashlib.sha256(vocabulary.fingerprint.encode())
        for path in (train, valid):
            with reading(path):
                digest.update(path.read_bytes())
        return cls(folder, train, valid, vocabulary, digest.hexdigest())
