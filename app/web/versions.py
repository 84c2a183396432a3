"""A server's own copy of its checkpoint, so that whatever happens to MODEL can't reach it.

The master and its workers share the copy. `current` leads to the last one that loaded.
"""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from app.checkpoint import Checkpoint
from app.grounding.calibrate import calibration_of
from config.errors import UserError

_TRIES = 3
_NOT_NEEDED = (".pt", ".pth", ".ckpt", ".h5", ".msgpack", ".onnx", ".gguf", ".ot", ".tflite")


class Versions:
    def __init__(self, model: Path, vocab: str | None) -> None:
        self._model, self._vocab = model.absolute(), vocab
        self._root = Path(tempfile.mkdtemp(prefix="xiaoyi-"))
        weakref.finalize(self, _remove, self._root, os.getpid())
        with self.newest():
            pass

    @contextmanager
    def current(self) -> Iterator[Checkpoint]:
        with self._opened((self._root / "current").resolve()) as checkpoint:
            yield checkpoint

    @contextmanager
    def newest(self) -> Iterator[Checkpoint]:
        """MODEL as it is now. It becomes the current one only if the block succeeds."""
        copy, link = Path(tempfile.mkdtemp(dir=self._root)), self._root / "current"
        unwanted = copy
        try:
            self._copy_into(copy)
            with self._opened(copy) as checkpoint:
                yield checkpoint
            (draft := self._root / f"{copy.name}.link").symlink_to(copy)
            unwanted = link.resolve() if link.exists() else draft
            draft.replace(link)
        finally:
            shutil.rmtree(unwanted, ignore_errors=True)  # what is mapped stays readable

    def _copy_into(self, copy: Path) -> None:
        for _ in range(_TRIES):
            checkpoint = Checkpoint.open(self._model, self._vocab)
            if checkpoint.index is not None:  # in MODEL itself, so that the next start has it
                calibration_of(checkpoint, checkpoint.index)
            with suppress(FileNotFoundError):
                stamps = _stamps(checkpoint.folder)
                shutil.rmtree(copy)
                for name in stamps:
                    (copy / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(checkpoint.folder / name, copy / name)
                if self._vocab is not None:
                    checkpoint.vocabulary.save(copy)
                if _stamps(checkpoint.folder) == stamps:
                    return
        raise UserError(f"{self._model}: keeps changing; wait until it is written")

    @contextmanager
    def _opened(self, copy: Path) -> Iterator[Checkpoint]:
        try:
            yield Checkpoint.open(copy)
        except UserError as error:
            raise UserError(str(error).replace(str(copy), str(self._model))) from None


def _stamps(folder: Path) -> dict[Path, tuple[int, ...]]:
    files = [*folder.iterdir(), *folder.glob("index/*")]
    stats = {each: each.stat() for each in files if each.is_file()}
    return {
        path.relative_to(folder): (each.st_ino, each.st_size, each.st_mtime_ns)
        for path, each in stats.items()
        if path.suffix not in _NOT_NEEDED
    }


def _remove(root: Path, owner: int) -> None:
    if os.getpid() == owner:  # and not a forked worker that ends
        shutil.rmtree(root, ignore_errors=True)
