"""`xiaoyi demo`"""

import sys
from pathlib import Path

import click

from config import files
from config.chat import ServerSettings
from config.settings import build
from scripts.child import start_command
from scripts.command import Command
from scripts.options import PATH


@click.command("demo", cls=Command)
@click.option(
    "--out",
    metavar="DIR",
    type=PATH,
    default="xiaoyi-demo",
    show_default=True,
    help="Where the data and the model go.",
)
@click.option("--port", type=int, default=5000, show_default=True, help="0 takes any free port.")
@click.option(
    "--epochs",
    type=click.IntRange(1),
    default=5,
    show_default=True,
    help="Passes over the starter corpus.",
)
def main(out: Path, port: int, epochs: int) -> None:
    """Train on the starter corpus once, and serve the page."""
    from app.web.server import listen, serve

    listen(build(ServerSettings, {"port": port})).close()  # refuse a port in use before training
    data, run = out / "data", out / "run"
    if not (data / files.STATS).exists():
        from data_preprocess.starter import preprocess_starter

        click.echo(preprocess_starter(data).summary(), err=True)
    # Calibration is the last thing that a run writes.
    if not (run / files.BEST / files.CALIBRATION).exists():
        _train(data, run, epochs)
    serve(run, {"port": port})


def _train(data: Path, run: Path, epochs: int) -> None:
    """In a process of its own: the server forks, which torch's threads and CUDA don't survive."""
    start = "--resume" if (run / files.LAST / files.STATE).exists() else "--overwrite"
    with start_command(
        "train", data, "--out", run, start, "--epochs", epochs, stdout=sys.stderr
    ) as child:
        status = child.wait()
    if status:
        sys.exit(status)


if __name__ == "__main__":
    main()
