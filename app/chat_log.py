"""The record of chats, for an operator who asks for one. A visitor's contacts are masked in it."""

import json
import logging
import os
import re
import threading
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from app.chat import Chat
from app.questions import shortened
from app.reply import Reply
from data_preprocess.privacy import mask_private

log = logging.getLogger("xiaoyi")

# Nobody learns from a log, so here a lost lab value is better than a kept phone number.
_LONG_NUMBER = re.compile(r"\d{7,}|\d{3,4}(?:[ .-]\d{3,8}){1,4}(?<=\d{4})")


class ChatLog:
    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._append("")  # a wrong path fails at the start

    def record(self, reply: Reply, chat: Chat | None = None, chosen: bool = False) -> None:
        """`chosen` says that the question was one of the last reply's suggestions."""
        nearest = reply.match.nearest if reply.match else None
        before = chat.recent(1) if chat else []
        self._write(
            {"chat_id": chat.id if chat else None, **reply.to_json()}
            | {
                "question": _masked(reply.question),
                "after": _masked(before[0].question) if before else None,
                "chosen": reply.question if chosen else None,
                "reason": _why_unsure(reply) if reply.kind == "unsure" else None,
                "nearest": nearest
                and {
                    "question": nearest.record.question,
                    "origin": nearest.record.origin,
                    "id": next(iter(nearest.entry.keys), None),
                },
            }
        )

    def record_feedback(self, chat_id: str, question: str, helpful: bool) -> None:
        self._write({"chat_id": chat_id, "question": _masked(question), "helpful": helpful})

    def _write(self, fields: dict[str, Any]) -> None:
        now = datetime.now(timezone.utc).isoformat(timespec="seconds")
        try:
            self._append(json.dumps({"time": now, **fields}, ensure_ascii=False) + "\n")
        except OSError as error:  # a full disk must not cost anyone their reply
            log.warning("%s: a chat was not logged (%s)", self._path, error.strerror)

    def _append(self, text: str) -> None:
        def private(path: str, flags: int) -> int:
            return os.open(path, flags, 0o600)

        with self._lock, open(self._path, "a", encoding="utf-8", opener=private) as file:
            file.write(text)


def _masked(question: str) -> str:
    return _LONG_NUMBER.sub("[号码]", mask_private(shortened(question))[0])


def _why_unsure(reply: Reply) -> str:
    if reply.failed_checks:
        return "failed_checks"
    if reply.match is None:
        return "medicine_after_crisis"
    return "near" if reply.suggestions else "no_match"
