"""Which other sites may frame the page and call the API. With no `--allow-origin`, none."""

from flask import Blueprint, Response, request

from app.web.service import service

blueprint = Blueprint("origins", __name__)

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors "
)
_PREFLIGHT_SECONDS = 600


@blueprint.after_app_request
def admit(response: Response) -> Response:
    allowed, origin = service().settings.server.allow_origin, request.headers.get("Origin")
    response.headers["Content-Security-Policy"] = _POLICY + (" ".join(allowed) or "'none'")
    if allowed and request.blueprint == "api":
        response.vary.add("Origin")
        if origin and (origin in allowed or "*" in allowed):
            response.access_control_allow_origin = origin
            response.headers["Access-Control-Expose-Headers"] = "Retry-After, X-AI-Generated"
            if request.method == "OPTIONS":
                # OpenAI's clients add headers of their own, which change with their version.
                response.access_control_allow_headers = request.access_control_request_headers
                response.headers["Access-Control-Allow-Methods"] = "GET, POST"
                response.access_control_max_age = _PREFLIGHT_SECONDS
    return response
