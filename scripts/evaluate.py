"""`xiaoyi evaluate`"""

import json
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from config.chat import AssistantSettings, ReplySettings
from config.checkpoint import checkpoint_folder
from config.preprocessing import Columns
from config.settings import pick
from scripts.command import Command
from scripts.options import PATH, as_json, settings_options


@click.command("evaluate", cls=Command)
@click.argument("model", type=PATH)
@click.argument("file", required=False, type=PATH)
@click.option(
    "--limit",
    type=click.IntRange(1),
    default=2000,
    show_default=True,
    help="The most questions, drawn at random.",
)
@as_json
@settings_options(ReplySettings, AssistantSettings, Columns)
def main(model: Path, file: Path | None, limit: int, as_json: bool, flags: dict[str, Any]) -> None:
    """Score replies on FILE, or on the validation set."""
    settings = pick(ReplySettings, flags)
    from app.assistant import Assistant
    from app.evaluation.evaluate import evaluate, read_cases

    cases = read_cases(file, checkpoint_folder(model), pick(Columns, flags), limit)
    with closing(Assistant.load(model, pick(AssistantSettings, flags))) as assistant:
        result = evaluate(assistant, cases, settings)
    click.echo(json.dumps(result.to_json()) if as_json else result.table())


if __name__ == "__main__":
    main()
