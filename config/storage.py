"""Writing files and folders whole or not at all, and the versioned JSON that describes them."""

import errno
import fcntl
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from config.errors import UserError
from config.files import FORMAT_VERSION

_FULL_BELOW = 1 << 20  # free bytes


@contextmanager
def replacing_file(path: Path) -> Iterator[Path]:
    """Give a path to write. It takes the place of `path` only if the block succeeds."""
    draft = _beside(path, "new")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with _naming_a_full_disk(path):
            yield draft
            _sync(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Give an empty folder to fill. It takes the place of `path` only if the block succeeds."""
    path = recovered(path.resolve())
    draft, old = _beside(path, "new"), _beside(path, "old")
    draft.mkdir(parents=True, exist_ok=True)
    with _locked(draft, wait=False) as ours:
        if not ours:
            raise UserError(f"{path}: another command is writing it; wait, or give another --out")
        try:
            for leftover in [old, *draft.iterdir()]:
                shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink(missing_ok=True)
            with _naming_a_full_disk(path):
                yield draft
                for file in filter(Path.is_file, draft.rglob("*")):
                    _sync(file)
            if path.exists():
                path.rename(old)
            draft.rename(path)
        except BaseException:
            _put_back(path)
            shutil.rmtree(draft, ignore_errors=True)
            raise
        shutil.rmtree(old, ignore_errors=True)


def recovered(path: Path) -> Path:
    """Put a folder back if its writer was killed between the two renames of a replacement."""
    if not path.exists() and os.path.isdir(_beside(path, "old")):
        with _locked(_beside(path, "new"), wait=True):  # a live writer is about to finish
            _put_back(path)
    return path


def refuse_foreign(folder: Path, marker: str, ours: frozenset[str]) -> None:
    """Refuse to replace a folder that holds anything which the same command didn't write."""
    if not recovered(folder).exists():
        return
    if not folder.is_dir():
        raise UserError(f"{folder}: is a file; give --out a folder")
    names = {entry.name for entry in folder.iterdir()} - {".DS_Store"}
    if foreign := sorted(names - ours if marker in names else names):
        raise UserError(
            f"{folder}: holds {', '.join(foreign[:3])}, which would be lost; "
            "give --out a new or empty folder"
        )


def write_card(path: Path, fields: Mapping[str, Any]) -> None:
    """Write a JSON object stamped with the format's version."""
    text = json.dumps({"format_version": FORMAT_VERSION, **fields}, ensure_ascii=False, indent=2)
    with replacing_file(path) as draft:
        draft.write_text(text + "\n", encoding="utf-8")


def read_card(path: Path) -> dict[str, Any]:
    """Read what `write_card` wrote."""
    return versioned(read_json(path), path)


def versioned(fields: dict[str, Any], path: Path) -> dict[str, Any]:
    """The fields without their version, which must be one that this release knows."""
    version = fields.pop("format_version", None)
    if not isinstance(version, int):
        raise UserError(f"{path}: has no format_version, so xiaoyi did not write it")
    if version > FORMAT_VERSION:
        raise UserError(f"{path}: format {version} is newer than this xiaoyi reads; upgrade xiaoyi")
    return fields


def read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        return dict(json.loads(path.read_bytes()))


@contextmanager
def reading(path: Path | str) -> Iterator[None]:
    """Name a stored file in whatever a library raises on finding it missing or damaged."""
    try:
        yield
    except (UserError, MemoryError):
        raise
    except Exception as error:  # tokenizers and safetensors raise plain Exception
        cause = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
        raise UserError(f"{path}: cannot be read ({cause or type(error).__name__})") from error


@contextmanager
def _locked(draft: Path, wait: bool) -> Iterator[bool]:
    """Whether this process now holds the draft. The lock ends with it, and leaves no file."""
    with ExitStack() as stack:
        try:
            stack.callback(os.close, handle := os.open(draft, os.O_RDONLY))
            fcntl.flock(handle, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            held = os.path.samestat(os.fstat(handle), draft.stat())
        except OSError as error:  # some cluster file systems have no locks
            held = not isinstance(error, BlockingIOError | FileNotFoundError)
        yield held


def _put_back(path: Path) -> None:
    if not path.exists():
        with suppress(FileNotFoundError):
            _beside(path, "old").rename(path)


@contextmanager
def _naming_a_full_disk(path: Path) -> Iterator[None]:
    """NumPy tells only how many bytes it wrote, and a failed write never names its file."""
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        if full or shutil.disk_usage(path.parent).free < _FULL_BELOW:
            raise OSError(errno.ENOSPC, "the disk is full; free some space", str(path)) from error
        raise


def _beside(path: Path, role: str) -> Path:
    return path.with_name(f".{path.name}.{role}")


def _sync(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
