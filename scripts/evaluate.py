"""`xiaoyi evaluate`"""

import json
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from config.chat import AssistantSettings, EvaluationSettings, ReplySettings
from config.checkpoint import is_checkpoint
from config.preprocessing import Columns
from config.settings import pick
from scripts.command import Command
from scripts.options import PATH, as_json, model_and, settings_options


@click.command("evaluate", cls=Command)
@click.argument("model", required=False, type=PATH)
@click.argument("file", required=False, type=PATH)
@click.argument("more", metavar="", nargs=-1, type=PATH)
@click.option("--labels", metavar="SHEET", type=PATH, help="Only score a filled-in --sheet.")
@as_json
@settings_options(EvaluationSettings, ReplySettings, AssistantSettings, Columns)
def main(
    model: Path | None,
    file: Path | None,
    labels: Path | None,
    as_json: bool,
    flags: dict[str, Any],
    more: tuple[Path, ...] = (),
) -> None:
    """Score replies on FILE, or on the validation set.

    FILE holds questions with answers, or chats with their expected entries. With --knowledge and
    no FILE, each stored question is asked. Name several MODELs before FILE to compare them.
    """
    job, settings = pick(EvaluationSettings, flags), pick(ReplySettings, flags)
    from app.assistant import Assistant
    from app.evaluation.blind import score_labels
    from app.evaluation.chats import ChatScores
    from app.evaluation.comparison import compare
    from app.evaluation.job import Result, evaluate_file

    if labels is not None:
        result: Result = score_labels(labels)
    elif model and file and (more or is_checkpoint(file)):
        models = [model, file, *more]
        file = None if is_checkpoint(models[-1]) else models.pop()
        loading = pick(AssistantSettings, flags)
        result = compare(models, file, loading, pick(Columns, flags), job, settings)
    else:
        model, file = model_and(model, file, flags)
        with closing(Assistant.load(model, pick(AssistantSettings, flags))) as assistant:
            result = evaluate_file(assistant, file, pick(Columns, flags), job, settings)
    click.echo(json.dumps(result.to_json(), ensure_ascii=False) if as_json else result.table())
    if isinstance(result, ChatScores) and result.score < (job.min_score or 0):
        raise click.ClickException(f"the score {result.score:.1f} is below {job.min_score:g}")


if __name__ == "__main__":
    main()
