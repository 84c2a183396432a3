"""Flags made from the settings' dataclasses, so that a setting is declared once."""

import functools
import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from config.settings import flag

PATH = click.Path(path_type=Path, readable=False)  # the code that opens it names any fault
Callback = Callable[..., Any]

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def model_and(model: Any, second: Any, flags: dict[str, Any]) -> tuple[Path | None, Any]:
    """MODEL and the argument after it. Where MODEL may be left out, a lone one is the second."""
    optional = flags.get("handbook") or flags.get("knowledge")
    if optional and second is None and model is not None and not os.path.isdir(model):
        return None, model
    return None if model is None else Path(model), second


def settings_options(
    *kinds: Any, without: Collection[str] = (), defaults: bool = True
) -> Callable[[Callback], Callback]:
    """Add a flag for each field. The command gets those that the user gave as `flags`."""
    fields = {
        name: field
        for kind in kinds
        for name, field in kind.__pydantic_fields__.items()
        if name not in without
    }

    def decorate(callback: Callback) -> Callback:
        @functools.wraps(callback)
        def gathering(**values: Any) -> Any:
            given = {name: values.pop(name) for name in fields}
            flags = {name: value for name, value in given.items() if value not in (None, ())}
            return callback(**values, flags=flags)

        for name, field in reversed(fields.items()):
            _option(name, field, defaults)(gathering)
        return gathering

    return decorate


def _option(name: str, field: FieldInfo, defaults: bool) -> Callable[[Callback], Callback]:
    annotation: Any = field.annotation
    text = field.description or ""
    if annotation is bool:
        names = flag(name) if defaults else f"{flag(name)}/{flag('no_' + name)}"
        return click.option(names, name, is_flag=True, default=None, help=text)
    several = get_origin(annotation) is tuple
    if several:
        text += " May be repeated."
    elif defaults and field.default is not None:
        text += f" [default: {field.default}]"
    kind = next(iter(get_args(annotation)), annotation)  # the first of `X | None`
    if get_origin(annotation) is Literal:
        kind = click.Choice(get_args(annotation))
    kind = PATH if kind is Path else kind
    return click.option(flag(name), name, type=kind, multiple=several, help=text)
