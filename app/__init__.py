"""A checkpoint to replies. `gunicorn 'app:create_app()'` serves the model in XIAOYI_MODEL."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flask import Flask


def create_app(model: Path | str | None = None, **settings: object) -> "Flask":
    """The web application. A setting that is not given comes from its XIAOYI_ variable."""
    from app.web.factory import create_app  # here, so that the terminal never imports Flask

    return create_app(model, settings)
