"""One input file as text, and the limits on what is read."""

import re
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer

from config.errors import UserError
from config.storage import reading

MAX_LINE = 1_000_000  # characters in a line, a cell or a JSON record
MAX_NESTING = 32
MAX_TURNS = 1000

_LINE_END = re.compile(r"\r\n?")


@dataclass(frozen=True)
class Source:
    path: Path
    name: str  # as origins give it

    @classmethod
    def of(cls, path: Path) -> "Source":
        return cls(path, str(path))

    def origin(self, line: int) -> str:
        return f"{self.name}:{line}"

    def text(self) -> str:
        """The whole file, with every line end as a line feed."""
        with reading(self.path):
            data = self.path.read_bytes()
        match = charset_normalizer.from_bytes(
            data, cp_isolation=["utf_8", "gb18030", "utf_16"], threshold=1.0
        ).best()
        if match is None:
            raise UserError(
                f"{self.name}: is not text in UTF-8, GB18030 or UTF-16; save it as UTF-8"
            )
        text = _LINE_END.sub("\n", str(match)).removeprefix("\ufeff")
        if not text or text.isspace():
            raise UserError(f"{self.name}: is empty")
        return text

    def lines(self, text: str | None = None) -> list[str]:
        """Split at line feeds alone: `splitlines` would also split at U+2028 in a record."""
        lines = (self.text() if text is None else text).split("\n")
        for number, line in enumerate(lines, 1):
            self.check_size(len(line), number)
        return lines

    def check_size(self, characters: int, line: int) -> None:
        if characters > MAX_LINE:
            raise UserError(
                f"{self.origin(line)}: is {characters:,} characters long, "
                f"past the limit of {MAX_LINE:,} for a line or record"
            )
