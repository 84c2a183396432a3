"""`xiaoyi review`"""

from datetime import datetime
from pathlib import Path

import click

from scripts.command import Command
from scripts.options import PATH


@click.command("review", cls=Command)
@click.argument("chat_log", type=PATH)
@click.option("--out", metavar="FILE", required=True, type=PATH, help="The CSV file to write.")
@click.option(
    "--since",
    metavar="DATE",
    type=click.DateTime(["%Y-%m-%d", "%Y/%m/%d"]),
    help="Only chats from this day on, in UTC.",
)
def main(chat_log: Path, out: Path, since: datetime | None) -> None:
    """List what went unanswered or was disliked, as a sheet to fill in."""
    from app.review import review

    click.echo(review(chat_log, out, since.date().isoformat() if since else "").summary(out))


if __name__ == "__main__":
    main()
