"""A checkpoint to replies. `gunicorn 'app:create_app()'` serves the model in XIAOYI_MODEL."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from flask import Flask

    from app.assistant import Assistant as Assistant
    from app.reply import Exchange as Exchange
    from app.reply import Reply as Reply
    from config.chat import AssistantSettings as AssistantSettings
    from config.chat import ReplySettings as ReplySettings
    from config.errors import UserError as UserError

# Imported when first asked for, so that a command's --help stays quick.
_FOR_USERS = {
    "Assistant": "app.assistant",
    "Exchange": "app.reply",
    "Reply": "app.reply",
    "AssistantSettings": "config.chat",
    "ReplySettings": "config.chat",
    "UserError": "config.errors",
}


def __getattr__(name: str) -> Any:
    if name not in _FOR_USERS:
        raise AttributeError(f"module 'app' has no attribute {name!r}")
    return getattr(import_module(_FOR_USERS[name]), name)


def create_app(model: Path | str | None = None, **settings: object) -> "Flask":
    """The web application. A setting that is not given comes from its XIAOYI_ variable."""
    from app.web.factory import create_app  # here, so that the terminal never imports Flask

    return create_app(model, settings)
