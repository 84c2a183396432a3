"""`xiaoyi export`"""

from pathlib import Path

import click

from scripts.command import Command
from scripts.options import PATH


@click.command("export", cls=Command)
@click.argument("model", type=PATH)
@click.option(
    "--format",
    type=click.Choice(["gguf"]),
    default="gguf",
    expose_value=False,
    help="For llama.cpp.",
)
@click.option("--out", metavar="FILE", required=True, type=PATH, help="The file to write.")
@click.option(
    "--weights",
    type=click.Choice(["f32", "f16", "q8_0"], case_sensitive=False),
    default="f32",
    show_default=True,
    help="How matrices are stored.",
)
@click.option("--vocab", help="The vocab.txt of a checkpoint that has no tokenizer.")
def main(model: Path, out: Path, weights: str, vocab: str | None) -> None:
    """Write the bare model for another program."""
    from app.checkpoint import Checkpoint
    from app.gguf_export import export_gguf

    export_gguf(Checkpoint.open(model, vocab), out, weights)
    click.echo(str(out))


if __name__ == "__main__":
    main()
