"""`xiaoyi train`"""

import shlex
import sys
from pathlib import Path
from typing import Any

import click

from config import files
from config.training import PRESETS, Recipe, TrainSettings
from scripts.command import Command
from scripts.options import PATH, settings_options


@click.command("train", cls=Command)
@click.argument("data", type=PATH)
@click.option("--out", metavar="RUN", required=True, type=PATH, help="The run's folder.")
@click.option("--preset", type=click.Choice(PRESETS), help="The recipe. [default: tiny]")
@click.option("--config", type=PATH, help="A TOML file of the settings below, with _ for -.")
@click.option("--resume", is_flag=True, help="Go on from RUN/last, or start if it never saved.")
@click.option("--overwrite", is_flag=True, help="Replace the run that is in RUN.")
@click.option("--dry-run", is_flag=True, help="Only measure what the run would cost.")
@settings_options(TrainSettings, defaults=False)
def main(
    data: Path,
    out: Path,
    preset: str | None,
    config: Path | None,
    resume: bool,
    overwrite: bool,
    flags: dict[str, Any],
    dry_run: bool = False,
) -> None:
    """Fit a GPT-2 to DATA, and keep the best in RUN/best.

    Flags override --config, which overrides the preset. A limit that you give (--epochs,
    --max-steps, --max-minutes) replaces the preset's.
    """
    recipe = Recipe.of(preset, config, flags)
    from app.assistant import calibrate
    from training import launch

    if dry_run:
        if forecast := launch.dry_run(data, out, recipe, resume):
            click.echo(forecast.summary())
        return
    if (outcome := launch.train(data, out, recipe, resume, overwrite)) is None:
        return
    if outcome.signal:
        click.echo(f"stopped and saved at step {outcome.step}; go on with --resume", err=True)
        sys.exit(128 + outcome.signal)
    calibrate(out)
    click.echo(f"{out / files.BEST}: validation loss {outcome.best_loss:.3f}, {outcome.step} steps")
    click.echo(f"talk to the model itself: xiaoyi interact {shlex.quote(str(out))} --writing free")


if __name__ == "__main__":
    main()
