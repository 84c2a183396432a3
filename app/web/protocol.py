"""OpenAI's chat protocol: what a request may say, and the shape of what goes back."""

import re
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    field_validator,
)

from app.chat import new_chat_id
from app.reply import Exchange, Reply
from config.chat import MAX_MESSAGE, ReplySettings
from config.errors import UserError
from config.settings import changed

MODEL_NAME = "xiaoyi"
_CHAT_ID = r"^[A-Za-z0-9_-]{1,64}$"
_ERROR_TYPES = {
    401: "authentication_error",
    429: "rate_limit_error",
    500: "server_error",
    503: "server_error",
}


def _text_of(content: Any) -> str:
    """Whatever isn't text, such as an image, is left out."""
    if isinstance(content, list):
        parts = (part.get("text") if isinstance(part, dict) else part for part in content)
        return "\n".join(part for part in parts if isinstance(part, str))
    return content if isinstance(content, str) else ""


def _only_text(content: Any) -> bool:
    parts = content if isinstance(content, list) else []
    return all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in parts)


def _listed(stop: Any) -> Any:
    return [stop] if isinstance(stop, str) else [] if stop is None else stop


# Clients of llama.cpp and vLLM send -1 for no limit.
Cap = Annotated[PositiveInt | None, BeforeValidator(lambda cap: None if cap == -1 else cap)]
Parsed = TypeVar("Parsed", bound=BaseModel)


def parsed(kind: type[Parsed], body: bytes) -> Parsed:
    try:
        return kind.model_validate_json(body)
    except ValidationError as error:
        fault = error.errors()[0]
        raise UserError(f"{'.'.join(map(str, fault['loc'])) or 'body'}: {fault['msg']}") from None


def chat_id_in(given: object) -> str:
    """A client's own id for its chat, or a new one."""
    return given if isinstance(given, str) and re.fullmatch(_CHAT_ID, given) else new_chat_id()


class Message(BaseModel):
    role: str
    content: Annotated[str, BeforeValidator(_text_of)] = ""
    only_text: Annotated[bool, BeforeValidator(_only_text)] = Field(
        default=True, validation_alias="content"
    )


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class Conversation(BaseModel):
    """The part of a request that the guard needs, so that no other fault keeps it from a card."""

    messages: list[Message] = Field(min_length=1)
    stream: Any = None

    @classmethod
    def parse(cls: type[Parsed], body: bytes) -> Parsed:
        return parsed(cls, body)

    def chat(self) -> tuple[str, list[Exchange]]:
        """The user's last message and what came before it. A system prompt is no turn."""
        history: list[Exchange] = []
        for each in self.messages:
            if each.role == "user":
                history.append(Exchange(each.content, ""))
            elif each.role == "assistant" and history:
                history[-1] = Exchange(history[-1].question, each.content)
        if not history:
            raise UserError("messages: the last one must be the user's")
        return history[-1].question, history[:-1]


class Visit(Conversation):
    """With our own two fields, which a card needs too."""

    chat_id: Any = None
    footer: Any = None  # false from a client that shows the extra fields itself


class Feedback(BaseModel):
    chat_id: str = Field(pattern=_CHAT_ID)
    question: str = Field(max_length=MAX_MESSAGE)
    helpful: bool


class ChatRequest(Conversation):
    """Other fields are ignored, so nothing in a request reaches the guard or the checks."""

    model_config = ConfigDict(allow_inf_nan=False)

    stream: bool | None = None
    stream_options: StreamOptions | None = None
    stop: Annotated[list[Annotated[str, Field(max_length=100)]], BeforeValidator(_listed)] = Field(
        default=[], max_length=16
    )
    n: Literal[1] | None = None
    seed: int | None = None
    max_tokens: Cap = None
    max_completion_tokens: Cap = None
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    repetition_penalty: float | None = None

    @field_validator("messages")
    @classmethod
    def _ends_in_a_question(cls, messages: list[Message]) -> list[Message]:
        turns = [each for each in messages if each.role in ("user", "assistant")]
        if not turns or turns[-1].role != "user":
            raise ValueError("the last one must be the user's")
        if not turns[-1].only_text:
            raise ValueError("only parts of text are understood")
        return messages

    def settings(self, defaults: ReplySettings) -> ReplySettings:
        values = self.model_dump(
            include={"temperature", "top_p", "top_k", "repetition_penalty"}, exclude_none=True
        )
        if self.top_k == -1:
            values["top_k"] = 0
        if self.top_p == 0:  # only the likeliest token holds so little
            values |= {"top_p": 1, "top_k": 1}
        if self.seed is not None:
            values["seed"] = self.seed % 2**64
        if cap := self.max_completion_tokens or self.max_tokens:
            values["max_new_tokens"] = min(cap, defaults.max_new_tokens)
            values["max_source_tokens"] = min(cap, defaults.max_source_tokens or cap)
        return changed(defaults, values, "request")


def finish_reason(reply: Reply) -> str:
    return "length" if reply.cut_short else "stop"


def usage(reply: Reply) -> dict[str, int]:
    prompt, completion = reply.prompt_tokens, reply.reply_tokens
    return {
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": prompt + completion,
    }


def extras(reply: Reply) -> dict[str, Any]:
    return {
        name: value for name, value in reply.to_json().items() if name not in ("question", "answer")
    }


def error_body(message: str, status: int) -> dict[str, Any]:
    kind = _ERROR_TYPES.get(status, "invalid_request_error")
    code = "invalid_api_key" if status == 401 else None
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}
