"""Finding a checkpoint folder, and its card: what chat needs to know of how it was trained."""

from dataclasses import dataclass
from pathlib import Path

from config import files
from config.errors import UserError
from config.storage import read_card, reading, recovered, write_card


@dataclass(frozen=True)
class Card:
    vocabulary: str  # the fingerprint of the vocabulary that the weights were trained with
    multi_turn: bool
    context: int  # positions beyond this many were never trained
    step: int
    valid_loss: float

    def save(self, folder: Path) -> None:
        write_card(folder / files.CARD, vars(self))

    @classmethod
    def load(cls, folder: Path) -> "Card | None":
        """The card, or None for a GPT-2 that another program trained."""
        if not (path := folder / files.CARD).exists():
            return None
        with reading(path):
            return cls(**read_card(path))


def is_checkpoint(path: Path) -> bool:
    return any((each / files.MODEL_CONFIG).is_file() for each in (path, path / files.BEST))


def checkpoint_folder(model: Path) -> Path:
    """The checkpoint that MODEL means: a run's best one, or the folder itself."""
    if not recovered(model).is_dir():
        raise UserError(f"{model}: no such folder; MODEL is a run folder or a checkpoint folder")
    folder = model / files.BEST if recovered(model / files.BEST).is_dir() else model
    if not (folder / files.MODEL_CONFIG).is_file():
        raise UserError(
            f"{model}: is no checkpoint (it has no {files.MODEL_CONFIG} and no {files.BEST}/); "
            "make one with `xiaoyi train`"
        )
    if not any((folder / name).is_file() for name in (files.WEIGHTS, files.CLASSIC_WEIGHTS)):
        raise UserError(f"{folder}: has no weights ({files.WEIGHTS} or {files.CLASSIC_WEIGHTS})")
    return folder
