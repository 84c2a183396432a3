"""Running one of our commands in a process of its own."""

import subprocess
import sys
from pathlib import Path
from typing import Any


def start_command(name: str, *arguments: object, **options: Any) -> "subprocess.Popen[Any]":
    """It starts beside our packages, so that a user's config.py or app.py is not found first."""
    words = [str(each.absolute() if isinstance(each, Path) else each) for each in arguments]
    command = [sys.executable, "-m", f"scripts.{name}", *words]
    return subprocess.Popen(command, cwd=Path(__file__).parents[1], **options)
