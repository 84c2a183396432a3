"""`stats.json`: what a DATA folder holds, and what became of every row."""

from dataclasses import dataclass
from pathlib import Path

from config import files
from config.storage import write_card


@dataclass(frozen=True)
class Stats:
    read: int
    kept: int
    train: int
    valid: int
    dropped: dict[str, int]
    departments: dict[str, int]
    changes: dict[str, int]
    skipped_files: list[str]
    tokens: int
    characters_per_token: float
    unknown_share: float
    vocab_size: int
    vocabulary: str  # its fingerprint

    def save(self, folder: Path) -> None:
        write_card(folder / files.STATS, vars(self))

    def summary(self) -> str:
        lines = [
            f"read {self.read:,}, kept {self.kept:,} (train {self.train:,}, valid {self.valid:,}), "
            f"dropped {self.read - self.kept:,}",
            *(f"  {count:>9,} {reason}" for reason, count in self.dropped.items()),
            *(["changed"] if self.changes else []),
            *(f"  {count:>9,} {change}" for change, count in self.changes.items()),
            f"{self.tokens:,} tokens, {self.characters_per_token:.2f} characters each; "
            f"vocabulary {self.vocab_size:,}; unknown {self.unknown_share:.2%}",
        ]
        return "\n".join(lines)
