"""Where the log goes: standard error, above any progress bar."""

import logging
import os
import sys

from tqdm import tqdm


class _AboveBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno == logging.WARNING else ""
        tqdm.write(prefix + self.format(record), sys.stderr)


def log_to_stderr(level: int = logging.INFO) -> None:
    log = logging.getLogger("xiaoyi")
    log.setLevel(level)
    log.propagate = False
    if not any(isinstance(handler, _AboveBars) for handler in log.handlers):
        log.addHandler(_AboveBars())
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "0" if sys.stderr.isatty() else "1")
