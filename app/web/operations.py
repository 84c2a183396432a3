"""The routes for a load balancer and for Prometheus."""

from flask import Blueprint, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from app.web.service import service

blueprint = Blueprint("operations", __name__)


@blueprint.get("/healthz")
def health() -> dict[str, str]:
    return {"status": "ok", "engine": service().load().engine.description}


@blueprint.get("/metrics")
def metrics() -> Response:
    return Response(generate_latest(service().metrics.registry), content_type=CONTENT_TYPE_LATEST)
