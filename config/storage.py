"""Writing files and folders whole or not at all, and the versioned JSON that describes them."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from config.errors import UserError
from config.files import FORMAT_VERSION


@contextmanager
def replacing_file(path: Path) -> Iterator[Path]:
    """Give a path to write. It takes the place of `path` only if the block succeeds."""
    draft = _beside(path, "new")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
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
    for leftover in (draft, old):
        shutil.rmtree(leftover, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        yield draft
        for file in draft.rglob("*"):
            if file.is_file():
                _sync(file)
        if path.exists():
            path.rename(old)
        draft.rename(path)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        recovered(path)


def recovered(path: Path) -> Path:
    """Put a folder back if its writer was killed between the two renames of a replacement."""
    if not path.exists():
        with suppress(FileNotFoundError, NotADirectoryError):
            _beside(path, "old").rename(path)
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


def _beside(path: Path, role: str) -> Path:
    return path.with_name(f".{path.name}.{role}")


def _sync(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
