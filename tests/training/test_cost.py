"""Knowing what a run will cost, and what is left of it."""

import re
from types import SimpleNamespace

from tests.commands import invoke
from tests.corpora import contents
from tests.training.runs import SMALL, state, train


def test_a_dry_run_tells_the_cost_and_touches_nothing(uneven, tmp_path):
    before = contents(train(uneven, tmp_path, "--max-steps", 1))
    flags = ["--epochs", 3, "--preset", "base", "--layers", 1, "--dry-run"]
    result = invoke("train", uneven, "--out", tmp_path, *SMALL, *flags)
    assert re.match(r"12 steps of .* about .*\npeak memory .* GiB .* should fit", result.stdout)
    assert "--preset base will learn by heart 19 dialogues; try tiny" in result.stderr
    assert contents(tmp_path) == before


def test_a_dry_run_splits_a_batch_that_would_not_fit(uneven, tmp_path, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=1))
    result = invoke("train", uneven, "--out", tmp_path, *SMALL, "--max-steps", 2, "--dry-run")
    assert "timing --batch-size 1 --accumulation 6" in result.stderr
    assert "up to 1 should fit" in result.stdout


def test_resume_starts_a_run_that_never_saved_and_its_log_has_the_time_left(uneven, tmp_path):
    assert (
        state(train(uneven, tmp_path, "--max-steps", 4, "--evaluations", 2, "--resume"))["step"]
        == 4
    )
    assert len(re.findall(r"\d s left", (tmp_path / "train.log").read_text("utf-8"))) == 2
