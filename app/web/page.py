"""The chat page. Without JavaScript, the conversation travels in a hidden field of its form."""

from collections.abc import Mapping, Sequence
from typing import Any

from flask import Blueprint, redirect, render_template, request
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from werkzeug import Response

from app.chat import Chat, new_chat_id
from app.matching.shelf import Basis
from app.questions import checked_question
from app.reply import Alarm, Exchange, Kind, Urgency, own_links, whole
from app.safety.guard import ALARMS
from app.web.protocol import chat_id_in
from app.web.service import service
from config.chat import MAX_BODY, MAX_MESSAGE

blueprint = Blueprint("page", __name__)

_EXCHANGES_KEPT = 30
_BYTES_KEPT = MAX_BODY // 5  # a form sends each byte of Chinese as three


class Shown(BaseModel):
    question: str = Field(max_length=MAX_MESSAGE)
    answer: str
    kind: Kind
    alarm: Alarm | None = None
    urgency: Urgency | None = None
    department: str | None = None
    sources: list[dict[str, str]] = []
    notices: list[str] = []
    basis: Basis | None = None
    suggestions: list[str] = []

    def parts(self) -> list[tuple[str, str | None]]:
        """The answer in stretches, each with its link if it is one."""
        parts: list[tuple[str, str | None]] = []
        done = 0
        for link in own_links(self.answer, self.kind, self.basis):
            parts += [(self.answer[done : link.start], None)]
            parts += [(self.answer[link.start : link.end], link.href)]
            done = link.end
        return [*parts, (self.answer[done:], None)]


_HISTORY = TypeAdapter(list[Shown])


@blueprint.get("/")
def index() -> str:
    return _render([], {})


@blueprint.get("/ask")
def back_to_index() -> Response:
    return redirect("./")


@blueprint.post("/ask")
def ask() -> str:
    shown = _shown(request.form)
    history = [Exchange(each.question, each.answer) for each in shown]
    chat = Chat(_typed(request.form), history, chat_id_in(request.form.get("chat_id")))
    verdict = service().guard.review(chat)
    if card := service().card(chat, verdict):
        reply = whole(card)
    else:
        checked_question(chat.question)
        with service().place():
            reply = whole(service().answer(chat, verdict, service().settings.reply))
    shown.append(Shown.model_validate(reply.to_json()))
    return _render(shown, {**request.form, "chat_id": chat.id})


def page_with_error(message: str, status: int) -> str:
    """The page as it was, with the question in its box."""
    form: Mapping[str, str] = {} if status == 413 else request.form
    return _render(_shown(form), form, error=message, typed=_typed(form))


def missing_page() -> str:
    root = "../" * (request.path.count("/") - 1) or "./"
    return render_template("missing.html", root=root, messages=service().messages)


def _typed(form: Mapping[str, str]) -> str:
    # Browsers count a line break as one character, and send it as two.
    return (form.get("suggestion") or form.get("user_input", "")).replace("\r\n", "\n")


def _shown(form: Mapping[str, str]) -> list[Shown]:
    # Another site's form could put its own words and links in our mouth.
    if request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site"):
        return []
    try:
        return _HISTORY.validate_json(form.get("history", "[]"))
    except ValidationError:  # a spoilt history must not stand between a visitor and triage
        return []


def _kept(shown: Sequence[Shown]) -> list[Shown]:
    """The latest that fit in a form. The last of each alarm stays, however long the chat."""
    places = {each.kind: place for place, each in enumerate(shown) if each.kind in ALARMS}
    kept, size = set(places.values()), 0
    for place in reversed(range(len(shown))[-_EXCHANGES_KEPT:]):
        if size <= _BYTES_KEPT:
            kept.add(place)
        size += len(shown[place].model_dump_json().encode())
    return [shown[place] for place in sorted(kept)]


def _render(shown: Sequence[Shown], form: Mapping[str, str], **more: Any) -> str:
    kept, settings = _kept(shown), service().settings
    return render_template(
        "index.html",
        shown=kept,
        trimmed=len(kept) < len(shown) or bool(form.get("trimmed")),
        history=_HISTORY.dump_json(kept).decode(),
        chat_id=form.get("chat_id") or new_chat_id(),
        examples=[] if kept or more else service().examples,
        messages=service().messages,
        logged=settings.assistant.chat_log is not None,
        needs_key=settings.server.api_key is not None,
        api_key=form.get("api_key", ""),
        longest=MAX_MESSAGE,
        **more,
    )
