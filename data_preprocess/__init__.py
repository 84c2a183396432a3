"""Files to clean, split, pickled dialogues, and their index."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from data_preprocess.stats import Stats


def preprocess(
    inputs: Path | str | Iterable[Path | str], out: Path | str, **settings: object
) -> "Stats":
    """`xiaoyi preprocess`, with its flags as keywords."""
    from config.preprocessing import PreprocessSettings
    from config.settings import build
    from data_preprocess import pipeline

    paths = [Path(inputs)] if isinstance(inputs, Path | str) else list(map(Path, inputs))
    return pipeline.preprocess(paths, Path(out), build(PreprocessSettings, settings))
