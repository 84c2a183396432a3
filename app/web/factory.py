"""Flask's application factory. It checks everything that it can without loading the weights."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path

from flask import Flask

import templates
from app.web import api, guards, operations, origins, page
from app.web.service import Service
from config import files
from config.chat import ENVIRONMENT_PREFIX, MAX_BODY, WebSettings
from config.errors import UserError
from config.logs import log_to_stderr

log = logging.getLogger("xiaoyi")


def create_app(model: Path | str | None, given: Mapping[str, object]) -> Flask:
    if not log.handlers:
        log_to_stderr()
    # Without this, a library that merely asks for a GPU would start CUDA before the fork.
    os.environ.setdefault("PYTORCH_NVML_BASED_CUDA_CHECK", "1")
    settings = WebSettings.of(given)
    model = model or os.environ.get(f"{ENVIRONMENT_PREFIX}MODEL")
    if not model and settings.assistant.needs_model:
        raise UserError(
            "give a MODEL, --knowledge or --handbook, "
            f"or set {ENVIRONMENT_PREFIX}MODEL to a run's folder"
        )
    folder = Path(templates.__file__).parent
    app = Flask(__name__, template_folder=folder, static_folder=folder / "static")
    # Flask cuts a chunked body here with no error, so the guards look for the extra byte.
    app.config.update(MAX_CONTENT_LENGTH=MAX_BODY + 1, MAX_FORM_MEMORY_SIZE=MAX_BODY)
    app.json.ensure_ascii = False  # type: ignore[attr-defined]
    service = app.extensions["xiaoyi"] = Service(Path(model) if model else None, settings)
    if service.checkpoint and service.checkpoint.index is None and settings.assistant.needs_model:
        log.warning(
            "%s has no %s/: replies will have no sources, and will never be unsure",
            service.checkpoint.folder,
            files.INDEX,
        )
    for part in (guards, origins, page, api, operations):
        app.register_blueprint(part.blueprint)
    return app
