"""The RUN folder: the best checkpoint, the state for resuming, and the metrics."""

import json
import math
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from filelock import FileLock, Timeout

from config import files
from config.checkpoint import Card
from config.errors import UserError
from config.storage import reading, recovered, replacing_file, replacing_folder, versioned
from training.model import GPT2
from vocab.vocabulary import Vocabulary

_RESULTS = (files.BEST, files.LAST, files.METRICS, files.CURVES, files.TENSORBOARD)
_FOR_REPLIES = (files.INDEX, files.VALID_TEXT)


class RunFolder:
    def __init__(self, path: Path) -> None:
        if path.is_file():
            raise UserError(f"{path}: is a file; give --out a folder")
        self.path = path
        self.best = recovered(path / files.BEST)
        self.cache = path / files.CACHE
        self._state = path / files.LAST / files.STATE
        self._metrics = path / files.METRICS

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / files.LOCK).acquire(blocking=False)
        except Timeout:
            raise UserError(f"{self.path}: another `xiaoyi train` is writing there") from None
        with lock:
            yield

    def has_results(self) -> bool:
        return self.best.exists() or self._state.exists() or self._metrics.exists()

    def clear_results(self) -> None:
        for path in (self.path / name for name in _RESULTS):
            if path.is_dir():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)

    def keep_for_replies(self, data: Path) -> None:
        """Take DATA's index and validation text now: DATA may be replaced while the run lasts."""
        with replacing_folder(self.cache / "replies") as folder:
            _link_for_replies(data, folder)

    def best_card(self) -> Card | None:
        return Card.load(self.best)

    def save_best(self, model: GPT2, vocabulary: Vocabulary, card: Card) -> None:
        tokens = {"bos_token_id": vocabulary.start_id, "eos_token_id": vocabulary.end_id}
        dropouts = dict.fromkeys(("resid_pdrop", "embd_pdrop"), model.noise.dropout)
        config = (
            model.shape.to_config()
            | tokens
            | dropouts
            | {"attn_pdrop": model.noise.attention_dropout}
        )
        weights = {
            name: each.detach().cpu().contiguous() for name, each in model.state_dict().items()
        }
        with _saving(self.best), replacing_folder(self.best) as folder:
            (folder / files.WEIGHTS).write_bytes(safetensors.torch.save(weights, {"format": "pt"}))
            (folder / files.MODEL_CONFIG).write_text(json.dumps(config, indent=2))
            generation = tokens | {"pad_token_id": vocabulary.end_id}
            (folder / files.GENERATION_CONFIG).write_text(json.dumps(generation, indent=2))
            vocabulary.save(folder)
            card.save(folder)
            _link_for_replies(self.cache / "replies", folder)

    def save_state(self, state: dict[str, Any]) -> None:
        with _saving(self._state), replacing_file(self._state) as draft, draft.open("wb") as file:
            torch.save({"format_version": files.FORMAT_VERSION, **state}, file)

    def load_state(self) -> dict[str, Any]:
        if not self._state.exists():
            raise UserError(
                f"{self.path}: has no {files.LAST}/{files.STATE} to resume; "
                "start a new run from it with --pretrained"
            )
        with reading(self._state):
            return versioned(
                torch.load(self._state, "cpu", weights_only=True, mmap=True), self._state
            )

    def save_metrics(self, evaluations: list[dict[str, Any]]) -> None:
        def finite(line: dict[str, Any]) -> dict[str, Any]:  # JSON has no NaN
            return {
                k: None if isinstance(v, float) and not math.isfinite(v) else v
                for k, v in line.items()
            }

        text = "".join(json.dumps(finite(line), ensure_ascii=False) + "\n" for line in evaluations)
        with _saving(self._metrics), replacing_file(self._metrics) as draft:
            draft.write_text(text, encoding="utf-8")


@contextmanager
def _saving(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:  # torch.save wraps the OSError of a full disk
        cause = getattr(error, "strerror", None) or getattr(error.__context__, "strerror", error)
        raise UserError(
            f"{path}: cannot be saved ({cause}); earlier saves are whole, so mend that and --resume"
        ) from error


def _link_for_replies(source: Path, target: Path) -> None:
    for name in _FOR_REPLIES:
        if (source / name).is_dir():
            shutil.copytree(source / name, target / name, copy_function=_link)
        elif (source / name).exists():
            _link(source / name, target / name)


def _link(source: str | Path, target: str | Path) -> None:
    """An index may be a gigabyte. No file of it is ever changed in place, so a link will do."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)
