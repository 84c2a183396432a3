"""Packed files, and the limits on what they unpack to. Workbooks and Word files are zips too."""

import gzip
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from config.errors import UserError
from config.storage import reading

MAX_OFFICE_BYTES = 512 << 20  # of a workbook, unpacked
MAX_UNPACKED_BYTES = 16 << 30
MAX_RATIO = 100  # text packs to a third or a tenth
_ANY_RATIO_UP_TO = 64 << 20  # bytes


def is_packed(path: Path) -> bool:
    return path.suffix.lower() in (".gz", ".zip")


def members_of(path: Path) -> list[str]:
    """The names of an archive's files, once it is known to be within the limits."""
    with reading(path):
        if path.suffix.lower() == ".gz":
            with gzip.open(path) as file:  # the size that it declares wraps at 4 GiB
                while file.read(1 << 24):
                    check_size(path, file.tell())
            return [path.stem]
        check_unpacked_size(path, MAX_UNPACKED_BYTES)
        with zipfile.ZipFile(path) as archive:
            return sorted(each.filename for each in archive.infolist() if not each.is_dir())


@contextmanager
def opened_member(path: Path, member: str) -> Iterator[IO[bytes]]:
    if path.suffix.lower() == ".gz":
        with gzip.open(path) as packed:
            yield cast(IO[bytes], packed)
    else:
        with zipfile.ZipFile(path) as archive, archive.open(member) as file:
            yield file


def check_unpacked_size(path: Path, limit: int = MAX_OFFICE_BYTES) -> None:
    """By the sizes that a zip declares. A member that holds more than it says fails its read."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(each.file_size for each in archive.infolist()), limit)


def check_size(path: Path, unpacked: int, limit: int = MAX_UNPACKED_BYTES) -> None:
    if unpacked > limit:
        raise UserError(f"{path}: unpacks to more than the limit of {limit >> 20:,} MiB")
    if unpacked > max(_ANY_RATIO_UP_TO, MAX_RATIO * path.stat().st_size):
        raise UserError(f"{path}: unpacks to more than the limit of {MAX_RATIO} times its size")
