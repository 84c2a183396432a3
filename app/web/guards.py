"""What stands around every route: the body's limit, the API key, errors and headers."""

import hmac
import logging
from typing import Any

from flask import Blueprint, Response, make_response, request
from werkzeug.exceptions import (
    BadRequest,
    HTTPException,
    InternalServerError,
    RequestEntityTooLarge,
    Unauthorized,
)

from app.web.page import missing_page, page_with_error
from app.web.protocol import error_body
from app.web.service import service
from config.chat import MAX_BODY
from config.errors import UserError

log = logging.getLogger("xiaoyi")
blueprint = Blueprint("guards", __name__)

_OPEN = ("page.index", "page.back_to_index", "operations.health", "static", None)
_CHATS = ("page.ask", "api.completions")
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "X-AI-Generated": "true",
}


@blueprint.before_app_request
def check_size() -> None:
    if len(request.get_data()) > MAX_BODY:
        raise RequestEntityTooLarge


@blueprint.before_app_request
def check_key() -> None:
    key = service().settings.server.api_key
    # A browser's preflight never has the key, and Flask answers it without running the route.
    if key is not None and request.endpoint not in _OPEN and request.method != "OPTIONS":
        # Not `request.authorization`, which takes a key with = in it for a list of parameters.
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        given = token if scheme.lower() == "bearer" else request.form.get("api_key", "")
        if not hmac.compare_digest(given.strip().encode(), key.strip().encode()):
            english = "(Missing or wrong API key.)" if request.blueprint != "page" else ""
            raise Unauthorized(service().messages.text("wrong_key") + english)


@blueprint.app_errorhandler(Exception)
def explain(error: Exception) -> Response:
    if isinstance(error, RequestEntityTooLarge):
        error.description = f"内容太长了，最多 {MAX_BODY} 字节。"
    elif isinstance(error, UserError):
        error = BadRequest(str(error))
    elif not isinstance(error, HTTPException):
        log.error("%s failed", request.endpoint, exc_info=error)
        error = InternalServerError(service().messages.text("failed"))
    status, message = error.code or 500, error.description or error.name
    if status < 429 and request.endpoint in _CHATS:  # the guard may not have seen it
        message += f" {service().messages.text('refused')}"
    response = make_response(_body(message, status), status)
    response.headers.extend(each for each in error.get_headers() if each[0] != "Content-Type")
    return response


@blueprint.after_app_request
def finish(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    route = request.url_rule.rule if request.url_rule else "unknown"
    service().metrics.requests.labels(route, response.status_code).inc()
    return response


def _body(message: str, status: int) -> str | dict[str, Any]:
    if request.blueprint == "page":
        return page_with_error(message, status)
    from_a_browser = "text/html" in request.accept_mimetypes.values()
    if status in (404, 405) and (from_a_browser or not request.path.startswith("/v1/")):
        return missing_page()
    return error_body(message, status)
