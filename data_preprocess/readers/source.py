"""One input file as text, and the limits on what is read."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import IO

import charset_normalizer

from config.errors import UserError
from config.storage import reading
from data_preprocess.readers.archives import opened_member

MAX_LINE = 1_000_000  # characters in a line, a cell or a JSON record
MAX_NESTING = 32
MAX_TURNS = 1000

_ENCODINGS = ["utf_8", "gb18030", "utf_16", "cp1252"]
_HEAD, _SAMPLE, _LEAD = 1 << 24, 1 << 20, 64  # bytes
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]")


@dataclass(frozen=True)
class Source:
    path: Path
    name: str  # as origins give it
    member: str | None = None  # of the archive at `path`
    encoding: str | None = None  # if the user named one

    @classmethod
    def of(cls, path: Path) -> "Source":
        return cls(path, str(path))

    @property
    def suffix(self) -> str:
        return Path(self.member or self.path).suffix.lower()

    def origin(self, line: int) -> str:
        return f"{self.name}:{line}"

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        with (
            reading(self.name if self.member else self.path),
            opened_member(self.path, self.member) if self.member else self.path.open("rb") as file,
        ):
            yield file

    @contextmanager
    def characters(self) -> Iterator[IO[str]]:
        """With every line end as a line feed."""
        encoding = self.encoding or self._likeliest_encoding
        with self.binary() as file:
            try:
                yield io.TextIOWrapper(file, encoding)
            except UnicodeError:
                raise UserError(
                    f"{self.name}: is not {encoding} throughout; "
                    "save it as UTF-8, or name its --encoding"
                ) from None

    def text(self) -> str:
        with self.characters() as file:
            text = file.read().removeprefix("\ufeff")
        if not text or text.isspace():
            raise UserError(f"{self.name}: is empty")
        return text

    def stream(self) -> Iterator[str]:
        """A line at a time. Only line feeds split: U+2028 may stand in a record."""
        filled = False
        with self.characters() as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 2), ""), 1):
                line = line.removesuffix("\n").removeprefix("\ufeff")
                self.check_size(len(line), number)
                filled = filled or bool(line.strip())
                yield line
        if not filled:
            raise UserError(f"{self.name}: is empty")

    def lines(self, text: str | None = None) -> list[str]:
        if text is None:
            return list(self.stream())
        for number, line in enumerate(lines := text.split("\n"), 1):
            self.check_size(len(line), number)
        return lines

    def check_size(self, characters: int, line: int) -> None:
        if characters > MAX_LINE:
            raise UserError(
                f"{self.origin(line)}: is past the limit of {MAX_LINE:,} characters "
                "for a line, cell or record"
            )

    @cached_property
    def _likeliest_encoding(self) -> str:
        with self.binary() as file:
            sample = _sample(file.read(_HEAD))
        match = charset_normalizer.from_bytes(
            sample, cp_isolation=_ENCODINGS, threshold=1.0, preemptive_behaviour=False
        ).best()
        if match is None:
            raise UserError(
                f"{self.name}: is not text in UTF-8, GB18030, UTF-16 or Windows-1252; "
                "save it as UTF-8, or name its --encoding"
            )
        return match.encoding


def _sample(head: bytes) -> bytes:
    """From where the encodings begin to differ, to a byte that is inside no character."""
    start = max(0, found.start() - _LEAD) if (found := _BEYOND_ASCII.search(head)) else 0
    ends = range(start + _SAMPLE, len(head), 2)
    return head[start : next((at for at in ends if head[at] < ord("0")), None)]
