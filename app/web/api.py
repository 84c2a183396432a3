"""`/v1/chat/completions`, `/v1/models` and `/v1/feedback`."""

import json
import logging
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from typing import Any

from flask import Blueprint, Response, abort, request

from app.chat import Chat
from app.questions import checked_question
from app.reply import Reply, whole
from app.safety.guard import Verdict
from app.web.footer import with_footer, without_footers
from app.web.protocol import (
    MODEL_NAME,
    ChatRequest,
    Feedback,
    Visit,
    chat_id_in,
    error_body,
    extras,
    finish_reason,
    parsed,
    usage,
)
from app.web.service import service
from config.errors import UserError

log = logging.getLogger("xiaoyi")
blueprint = Blueprint("api", __name__, url_prefix="/v1")


@blueprint.get("/models")
def models() -> dict[str, Any]:
    return {"object": "list", "data": [model(MODEL_NAME)]}


@blueprint.get("/models/<name>")
def model(name: str) -> dict[str, Any]:
    if name != MODEL_NAME:
        abort(404, f"the only model is {MODEL_NAME}")
    return {"id": name, "object": "model", "created": 0, "owned_by": MODEL_NAME}


@blueprint.post("/chat/completions")
def completions() -> Response | dict[str, Any]:
    said = Visit.parse(request.get_data())
    chat = Chat(*said.chat(), chat_id_in(said.chat_id))
    footer = service().settings.server.footer and said.footer is not False
    verdict = service().guard.review(chat := without_footers(chat) if footer else chat)
    head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": MODEL_NAME}
    with ExitStack() as held:
        pieces, with_usage = service().card(chat, verdict), False
        try:
            asked = ChatRequest.parse(request.get_data())
            settings = asked.settings(service().settings.reply)
            with_usage = bool(asked.stream_options and asked.stream_options.include_usage)
        except UserError:
            if pieces is None:
                raise
        if pieces is None:
            checked_question(chat.question)  # while it can still be a 400
            held.enter_context(service().place())
            pieces = service().answer(chat, verdict, settings, asked.stop)
        pieces = held.enter_context(closing(with_footer(pieces) if footer else pieces))
        if not said.stream:
            return _completion(head, whole(pieces))
        chunks = _chunks(head, verdict, pieces, with_usage)
        events = _events(chunks, service().messages.text("failed"))
        response = Response(
            events, mimetype="text/event-stream", headers={"X-Accel-Buffering": "no"}
        )
        response.call_on_close(held.pop_all().close)
        return response


@blueprint.post("/feedback")
def feedback() -> tuple[str, int]:
    if (chat_log := service().load().log) is None:
        abort(404, "this server keeps no chat log")
    if not request.is_json:  # which a form on another site can't send
        abort(415, "send JSON")
    service().count_visitor("feedback")
    given = parsed(Feedback, request.get_data())
    chat_log.record_feedback(given.chat_id, given.question, given.helpful)
    return "", 204


def _completion(head: dict[str, Any], reply: Reply) -> dict[str, Any]:
    message = {"role": "assistant", "content": reply.answer}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason(reply)}
    return {
        **head,
        "object": "chat.completion",
        "choices": [choice],
        "usage": usage(reply),
        **extras(reply),
    }


def _chunks(
    head: dict[str, Any], verdict: Verdict, pieces: Iterable[str | Reply], with_usage: bool
) -> Iterator[dict[str, Any]]:
    head = {**head, "object": "chat.completion.chunk"}

    def chunk(delta: dict[str, str], reason: str | None = None) -> dict[str, Any]:
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}

    # The guard's verdict goes first, so that a client which stops reading has still seen it.
    warning = {name: getattr(verdict, name) for name in ("raised", "alarm", "urgency")}
    yield chunk({"role": "assistant", "content": ""}) | warning
    for piece in pieces:
        if isinstance(piece, str):
            yield chunk({"content": piece})
        else:
            yield chunk({}, finish_reason(piece)) | extras(piece)
            if with_usage:
                yield {**head, "choices": [], "usage": usage(piece)}


def _events(chunks: Iterable[dict[str, Any]], on_failure: str) -> Iterator[str]:
    # ASCII alone, so that no client splits a line at U+2028 or a read inside a character.
    try:
        for chunk in chunks:
            yield f"data: {json.dumps(chunk)}\n\n"
    except Exception:
        log.exception("a streamed reply failed")
        yield f"data: {json.dumps(error_body(on_failure, 500))}\n\n"
    yield "data: [DONE]\n\n"
