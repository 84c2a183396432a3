"""Packed files, and the limit on what they unpack to. Workbooks and Word files are zips too."""

import zipfile
from pathlib import Path

from config.errors import UserError

MAX_OFFICE_BYTES = 1 << 30  # of a workbook, unpacked


def check_unpacked_size(path: Path, limit: int = MAX_OFFICE_BYTES) -> None:
    """By the sizes that a zip declares. A member that holds more than it says fails its read."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(each.file_size for each in archive.infolist())
        if size > limit:
            raise UserError(
                f"{path}: unpacks to {size >> 20:,} MiB, past the limit of {limit >> 20:,} MiB"
            )
