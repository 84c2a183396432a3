"""What all settings share: frozen dataclasses that check their values and describe themselves.

A field's description is its flag's help text, so a setting is declared in one place.
"""

import dataclasses
import difflib
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import pydantic

from config.errors import UserError
from config.storage import reading

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

T = TypeVar("T")

CHECKED = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False)
DEVICE = r"^(auto|cpu|cuda(:\d+)?)$"


def build(kind: type[T], values: Mapping[str, Any], source: str = "") -> T:
    """Make settings from a user's values, or say which one is wrong."""
    try:
        return kind(**values)
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        name = ".".join(map(str, fault["loc"][:1]))
        where = f"{source}: " if source else ""
        if fault["type"] == "unexpected_keyword_argument":
            close = difflib.get_close_matches(name, names(kind), n=1)
            hint = f"; did you mean {close[0]}?" if close else ""
            raise UserError(f"{where}no setting is called {name}{hint}") from None
        if not name:
            raise UserError(where + fault["msg"].removeprefix("Value error, ")) from None
        label = name if source else flag(name)
        cause = re.sub("^(?:Input|String)", "it", fault["msg"].removeprefix("Value error, "))
        raise UserError(f"{where}{label} cannot be {fault['input']!r:.60}: {cause}") from None


def changed(settings: T, values: Mapping[str, Any], source: str = "") -> T:
    """A checked copy with some values replaced."""
    return build(type(settings), {**vars(settings), **values}, source)


def pick(kind: type[T], values: Mapping[str, Any]) -> T:
    """Make settings from those of the values that belong to them."""
    return build(kind, {name: values[name] for name in names(kind) if name in values})


def names(kind: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(kind)]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def read_toml(path: Path) -> dict[str, Any]:
    with reading(path):
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
