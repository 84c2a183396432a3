"""Pickled dialogues to checkpoints."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from training.job import Outcome


def train(
    data: Path | str,
    out: Path | str,
    preset: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    **settings: object,
) -> "Outcome | None":
    """`xiaoyi train`, with its flags as keywords. Under torchrun, ranks other than 0 get None."""
    from config.training import Recipe
    from training import launch

    return launch.train(Path(data), Path(out), Recipe(preset, settings), resume, overwrite)
