"""The pickled `list[list[int]]`: written a part at a time, and read without running anything."""

import io
import pickle
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

from config.errors import UserError
from config.storage import reading

_EMPTY_LIST = pickle.PROTO + b"\x02" + pickle.EMPTY_LIST


def write_pickle(path: Path, parts: Iterable[list[list[int]]]) -> None:
    """Write the parts as one list. A whole corpus of Python integers would take gigabytes."""
    with path.open("wb") as file:
        file.write(_EMPTY_LIST)
        for part in parts:
            buffer = io.BytesIO()
            pickler = pickle.Pickler(buffer, protocol=2)
            pickler.fast = True  # no memo, so what follows the empty list only appends to it
            pickler.dump(part)
            file.write(buffer.getvalue().removeprefix(_EMPTY_LIST).removesuffix(pickle.STOP))
        file.write(pickle.STOP)


class _NoClasses(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(
            f"it holds {module}.{name}; only lists of integers are allowed"
        )


def read_pickle(path: Path) -> list[list[int]]:
    with reading(path), path.open("rb") as file:
        dialogues = _NoClasses(file).load()
    if not isinstance(dialogues, list):
        raise UserError(f"{path}: holds a {type(dialogues).__name__}, not lists of integers")
    for number, ids in enumerate(dialogues, 1):
        if not isinstance(ids, list) or set(map(type, ids)) - {int}:
            raise UserError(f"{path}: dialogue {number} is not a list of integers")
    return dialogues
