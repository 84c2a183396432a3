"""What every command shares: a user's mistake is one message, and Chinese prints in any locale."""

import io
import os
import sys
from typing import Any

import click

from config.errors import UserError, cause_of
from config.logs import log_to_stderr


class Command(click.Command):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        prepare_streams()
        return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        log_to_stderr()
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click leaves quietly
        except (UserError, OSError) as error:
            raise click.ClickException(cause_of(error)) from None


def prepare_streams() -> None:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.errors != "replace":
            stream.reconfigure(encoding=_chinese_in(stream.encoding), errors="replace")


def typed(argument: str) -> str:
    """An argument as it was typed, even where the locale has no Chinese."""
    return os.fsencode(argument).decode(_chinese_in(sys.getfilesystemencoding()), "replace")


def _chinese_in(encoding: str) -> str:
    return encoding if "医".encode(encoding, "ignore") else "utf-8"
