"""The word lists that ship as `.tsv` files: `#` comments, a header, and then a row a line."""

from functools import cache
from pathlib import Path


def rows_of(path: Path) -> list[list[str]]:
    lines = path.read_text("utf-8").splitlines()
    return [line.split("\t") for line in lines if line and not line.startswith("#")][1:]


@cache
def lists_of(path: Path) -> dict[str, list[str]]:
    """Rows of a name and one item. A name may have many rows."""
    lists: dict[str, list[str]] = {}
    for name, item in rows_of(path):
        lists.setdefault(name, []).append(item)
    return lists
