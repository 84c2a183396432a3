"""The `xiaoyi` command."""

import click

from scripts import (
    ask,
    bench,
    demo,
    evaluate,
    export,
    interact,
    preprocess,
    review,
    serve,
    train,
    triage,
)
from scripts.command import prepare_streams


@click.group(
    commands=[each.main for each in (demo, preprocess, train, interact, ask, serve)]
    + [each.main for each in (review, evaluate, export, triage, bench)]
)
@click.version_option(package_name="xiaoyi-medchat")
def xiaoyi() -> None:
    """小医: from medical questions and answers to a chatbot. Start with `xiaoyi demo`."""


def main() -> None:
    prepare_streams()
    xiaoyi(prog_name="xiaoyi", help_option_names=["-h", "--help"], max_content_width=100)


if __name__ == "__main__":
    main()
