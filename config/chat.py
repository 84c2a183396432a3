"""The settings of replies, of the assistant that writes them, and of the server."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from pydantic.dataclasses import dataclass

from config.errors import UserError
from config.settings import CHECKED, DEVICE, names, pick

MAX_MESSAGE = 2000  # characters
MAX_MESSAGES = 100  # of a request, that the match and the model may see; the guard sees all
MAX_BODY = 1 << 20  # bytes
ENVIRONMENT_PREFIX = "XIAOYI_"


def _several(separator: str) -> BeforeValidator:
    """A setting that may be repeated is one text in its variable."""

    def listed(value: object) -> object:
        if isinstance(value, str):
            return [each.strip() for each in value.split(separator) if each.strip()]
        return [value] if isinstance(value, Path) else value

    return BeforeValidator(listed)


def _origins(given: tuple[str, ...]) -> tuple[str, ...]:
    """As a browser spells them."""
    origins = []
    for each in given:
        site = re.fullmatch(r"(https?)://([\w.-]+|\[[\da-f:]+\])(:\d+)?/?", each.lower())
        if not site and each != "*":
            raise ValueError("it should be a site with no path, such as https://www.example.com")
        if site:
            port = "" if (site[1], site[3]) in (("http", ":80"), ("https", ":443")) else site[3]
            each = f"{site[1]}://{site[2].encode('idna').decode()}{port or ''}"
        origins.append(each)
    return tuple(origins)


@dataclass(frozen=True, config=CHECKED)
class ReplySettings:
    """What may differ from one reply to the next."""

    top_k: int = Field(
        default=6, ge=0, description="Sample among the K likeliest tokens; 1 is greedy, 0 is all."
    )
    top_p: float = Field(
        default=1.0,
        gt=0,
        le=1,
        description="Of those, among the fewest that hold this probability.",
    )
    temperature: float = Field(default=1.0, ge=0, le=100, description="0 is greedy.")
    repetition_penalty: float = Field(
        default=1.15,
        ge=0.01,
        le=1000,
        description="Above 1 lowers the tokens already in the reply.",
    )
    max_new_tokens: int = Field(
        default=256, ge=1, description="The most tokens of the model's own words."
    )
    history: int = Field(
        default=3,
        ge=0,
        description="Earlier exchanges that the model reads; 0 forgets the subject too.",
    )
    seed: int | None = Field(default=None, ge=0, description="The same seed gives the same reply.")
    candidates: int = Field(
        default=16,
        ge=1,
        le=64,
        description="Drafts of each freely written sentence.",
    )
    quote: bool = Field(
        default=False, description="Say the best record whole, prescriptions and all."
    )
    min_confidence: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="Be unsure below this; 0 answers everything. [default: calibrated]",
    )
    raw: bool = Field(
        default=False, description="The model's own words, with no retrieval or checks."
    )
    writing: Literal["faithful", "free"] = Field(
        default="faithful", description="A source's words, or the model's own."
    )
    max_source_tokens: int | None = Field(
        default=None, ge=1, description="Cut a source's words at this. [default: say them whole]"
    )


@dataclass(frozen=True, config=CHECKED)
class AssistantSettings:
    """What is fixed once a model is loaded."""

    device: str = Field(default="auto", pattern=DEVICE, description="auto, cpu, cuda or cuda:N.")
    precision: Literal["auto", "int8", "bf16", "fp32"] = Field(
        default="auto",
        description="auto is bf16 on CUDA, int8 for a large model on a CPU, else fp32.",
    )
    threads: int | None = Field(
        default=None, ge=1, le=1024, description="CPU threads. [default: a core each, 8 at most]"
    )
    slots: int = Field(default=64, ge=1, le=1024, description="Sequences decoded together.")
    vocab: str | None = Field(
        default=None, description="The vocab.txt of a checkpoint that has no tokenizer."
    )
    triage_model: Path | None = Field(
        default=None, description="Your own linear classifier, from `xiaoyi triage train`."
    )
    triage_encoder: Path | None = Field(
        default=None, description="A classifier from `xiaoyi triage train --encoder`."
    )
    messages: Path | None = Field(
        default=None, description="A TOML file of fixed messages and phone numbers."
    )
    chat_log: Path | None = Field(
        default=None, description="Append every chat to this file. Off by default."
    )
    encoder: str | None = Field(
        default=None, description="A sentence encoder from a hub or a folder, for matching."
    )
    records: Literal["auto", "faq", "forum"] = Field(
        default="auto", description="MODEL's records: said word for word, or as others' cases."
    )
    handbook: bool = Field(
        default=False, description="Ask the built-in handbook first. MODEL may be left out."
    )
    knowledge: Annotated[tuple[Path, ...], _several(os.pathsep)] = Field(
        default=(),
        description="Your own FAQ and leaflets: a file or folder. MODEL may be left out.",
    )

    @property
    def needs_model(self) -> bool:
        return not (self.handbook or self.knowledge)


@dataclass(frozen=True, config=CHECKED)
class EvaluationSettings:
    limit: int = Field(default=2000, ge=1, description="The most questions, drawn at random.")
    topics: Path | None = Field(
        default=None, description="The table that has the chats' topics. [default: beside FILE]"
    )
    rows: Path | None = Field(default=None, description="Write a row a question to this CSV file.")
    sheet: Path | None = Field(
        default=None, description="Only write a blind sheet of several systems' replies, as CSV."
    )
    min_score: float | None = Field(
        default=None,
        ge=0,
        le=100,
        description="Exit with 1 below this percent of expected replies.",
    )


@dataclass(frozen=True, config=CHECKED)
class ServerSettings:
    host: str = Field(default="127.0.0.1", min_length=1, description="The address to listen on.")
    port: int = Field(default=5000, ge=0, le=65535, description="0 takes any free port.")
    api_key: str | None = Field(
        default=None,
        min_length=1,
        description="Required of every chat. Better set as XIAOYI_API_KEY.",
    )
    max_requests: int = Field(
        default=64, ge=1, le=4096, description="Replies in progress or waiting; more get 503."
    )
    allow_origin: Annotated[tuple[str, ...], _several(","), AfterValidator(_origins)] = Field(
        default=(), description="A site that may frame the page and call the API."
    )
    footer: bool = Field(
        default=False, description="Put sources, notices and suggestions into the API's content."
    )
    rate_limit: int | None = Field(
        default=None, ge=1, description="Questions a minute from one visitor. [default: no limit]"
    )

    @model_validator(mode="after")
    def _key_fits_a_header(self) -> "ServerSettings":
        # Not a pattern on the field, whose error would print the key.
        if self.api_key is not None and not re.fullmatch(r"[ -~]+", self.api_key.strip()):
            raise ValueError("--api-key must be printable ASCII, since it travels in a header")
        return self


@dataclass(frozen=True)
class WebSettings:
    server: ServerSettings
    assistant: AssistantSettings
    reply: ReplySettings

    @classmethod
    def of(cls, given: Mapping[str, object]) -> "WebSettings":
        """What is not given comes from its XIAOYI_ variable. A server is never `raw`."""
        known = {*names(ServerSettings), *names(AssistantSettings), *names(ReplySettings)} - {"raw"}
        if unknown := sorted(given.keys() - known):
            raise UserError(f"a server has no setting called {unknown[0]}")
        variables = {name: os.environ.get(ENVIRONMENT_PREFIX + name.upper()) for name in known}
        values = {
            **{name: value for name, value in variables.items() if value is not None},
            **given,
        }
        return cls(
            pick(ServerSettings, values),
            pick(AssistantSettings, values),
            pick(ReplySettings, values),
        )
