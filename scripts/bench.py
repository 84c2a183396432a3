"""`xiaoyi bench`"""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import click

from scripts.command import Command
from scripts.options import PATH

COUNT = click.IntRange(1)
device_option = click.option(
    "--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", show_default=True
)


@click.group("bench")
def main() -> None:
    """Measure speed, memory and the demo on this machine."""


@main.command(cls=Command)
@click.option("--rows", type=click.IntRange(100), default=792_099, show_default=True)
@click.option("--keep", metavar="DATA", type=PATH, help="Keep the result, for `bench retrieval`.")
def preprocess(rows: int, keep: Path | None) -> None:
    """Preprocess made-up rows, and a tenth of them."""
    from scripts.benchmarks.preprocess import measure

    scratch = _scratch()
    _print(measure(rows, scratch, keep or scratch / "data"))


@main.command(cls=Command)
@click.argument("data", type=PATH)
def retrieval(data: Path) -> None:
    """Open DATA's index and match questions in it."""
    from scripts.benchmarks.retrieval import measure

    _print(measure(data))


@main.command(cls=Command)
@click.argument("data", required=False, type=PATH)
@device_option
@click.option("--batch-size", type=COUNT, help="[default: 32, or 256 on a GPU]")
@click.option("--steps", type=COUNT, help="[default: 2, or 30 on a GPU]")
def train(data: Path | None, device: str, batch_size: int | None, steps: int | None) -> None:
    """Train the 96M shape beside a plain transformers loop, on DATA or on made-up rows."""
    from scripts.benchmarks.train import measure

    _print(measure(data, _scratch(), device, batch_size, steps))


@main.command(cls=Command)
@device_option
@click.option("--rounds", type=COUNT, default=7, show_default=True)
def serve(device: str, rounds: int) -> None:
    """Decode the 96M shape beside transformers, and llama.cpp if it is installed."""
    from scripts.benchmarks.serve import measure

    _print(measure(_scratch(), device, rounds))


@main.command(cls=Command)
@device_option
@click.option("--rounds", type=COUNT, default=7, show_default=True)
def reply(device: str, rounds: int) -> None:
    """Time whole replies at the 96M shape."""
    from scripts.benchmarks.reply import measure

    _print(measure(_scratch(), device, rounds))


@main.command(cls=Command)
@click.argument("model", type=PATH)
@click.option("--requests", type=COUNT, default=5000, show_default=True)
@click.option("--clients", type=COUNT, default=64, show_default=True)
def load(model: Path, requests: int, clients: int) -> None:
    """Serve MODEL on loopback to a careless crowd."""
    from scripts.benchmarks.load import measure

    _print(measure(model, requests, clients))


@main.command(cls=Command)
def knowledge() -> None:
    """Serve 5,000 entries of knowledge, ask them, and edit them."""
    from scripts.benchmarks.knowledge import measure

    _print(measure(_scratch()))


@main.command(cls=Command)
@click.argument("model", type=PATH)
def demo(model: Path) -> None:
    """Ask a MODEL of the starter topics questions that it never saw."""
    from scripts.benchmarks.demo import measure

    _print(measure(model))


@main.command(cls=Command)
@click.option("--encoder", metavar="NAME", help="Fit the gate that goes with a sentence encoder.")
@click.option("--write", is_flag=True, help="Replace the built-in gate.")
def gate(encoder: str | None, write: bool) -> None:
    """Fit the gate for FAQs on the tuning chats, and score it by cross-validation."""
    from scripts.benchmarks.gate import measure

    _print(measure(encoder, write))


@main.command("handbook-gate", cls=Command)
@click.option("--write", is_flag=True, help="Replace the built-in gate.")
def handbook_gate(write: bool) -> None:
    """Fit the handbook's gate on the labelled replies, and score it by cross-validation."""
    from scripts.benchmarks.handbook_gate import measure

    _print(measure(write))


@main.command(cls=Command)
@click.option("--write", is_flag=True, help="First fit it again, and replace it.")
def triage(write: bool) -> None:
    """Score the built-in triage on its test messages."""
    from scripts.benchmarks.triage import measure

    _print(measure(write))


def _scratch() -> Path:
    return Path(click.get_current_context().with_resource(tempfile.TemporaryDirectory()))


def _print(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(line)


if __name__ == "__main__":
    main()
