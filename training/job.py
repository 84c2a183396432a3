"""What a run is to do, checked before any work starts, and how it ended."""

import importlib.util
from dataclasses import dataclass
from pathlib import Path

from config import files
from config.errors import UserError
from config.settings import build
from config.training import PRESETS, Recipe, TrainSettings
from training.corpus import Corpus
from training.run_folder import RunFolder


@dataclass(frozen=True)
class Job:
    data: Path
    out: Path
    settings: TrainSettings
    resume: bool
    preset: str | None = None  # unless it is resumed

    @classmethod
    def checked(cls, data: Path, out: Path, recipe: Recipe, resume: bool, overwrite: bool) -> "Job":
        if resume and overwrite:
            raise UserError("--resume and --overwrite contradict each other; give one")
        corpus, run = Corpus.open(data), RunFolder(out)
        # A run that never saved starts. One that has lost only its state is refused.
        if resume := resume and run.has_results():
            state = run.load_state()
            if state["corpus"] != corpus.fingerprint:
                raise UserError(
                    f"{data}: is not the data, or not the vocabulary, that {out} was trained on; "
                    "to go on with new data, start a new run with --pretrained"
                )
            settings = recipe.resumed(build(TrainSettings, state["settings"]))
        else:
            settings = recipe.settings()
            if run.has_results() and not overwrite:
                raise UserError(
                    f"{out}: already holds a run; give --resume, --overwrite or another --out"
                )
        if out.resolve() == data.resolve() or (out / files.MODEL_CONFIG).exists():
            raise UserError(
                f"{out}: is a DATA or checkpoint folder; give the run a folder of its own"
            )
        if settings.tensorboard and importlib.util.find_spec("tensorboard") is None:
            raise UserError("--tensorboard needs the extra: pip install '.[tensorboard]'")
        return cls(data, out, settings, resume, None if resume else recipe.preset or PRESETS[0])


@dataclass(frozen=True)
class Outcome:
    step: int
    best_loss: float
    signal: int  # the one that stopped the run, or 0
