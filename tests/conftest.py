"""A small corpus, and one model that has learned it by heart."""

import logging
import os
import shutil

import pytest
from hypothesis import settings

from app.assistant import Assistant
from data_preprocess.index import Record, build_index
from scripts.benchmarks.local_server import local_server
from tests.commands import succeeds
from tests.corpora import CLINIC, FORUM, TOPICS, write_pairs, write_table

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for the tests that import a runner themselves
settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    import torch

    for item in items:
        if item.get_closest_marker("cuda") and not torch.cuda.is_available():
            item.add_marker(pytest.mark.skip(reason="no GPU"))


@pytest.fixture(scope="session", autouse=True)
def _own_settings():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_OFFLINE", "1")
        for name in [name for name in os.environ if name.startswith("XIAOYI_")]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    rows = [
        (ask, each["answer"], each["department"]) for each in TOPICS for ask in each["questions"]
    ]
    corpus = write_pairs(folder / "faq.jsonl", rows)
    succeeds(
        "preprocess", corpus, "--out", folder / "data", "--vocab-size", 900, "--valid-share", 0.1
    )
    return folder / "data"


@pytest.fixture(scope="session")
def run(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("trained") / "run"
    shape = ["--width", 64, "--heads", 2, "--positions", 256, "--dropout", 0, "--device", "cpu"]
    succeeds("train", data, "--out", out, *shape, "--max-steps", 200, "--batch-size", 16)
    return out


@pytest.fixture(scope="session")
def forum_run(run, tmp_path_factory):
    """The same model, with a forum's records."""
    folder = tmp_path_factory.mktemp("forum") / "best"
    shutil.copytree(run / "best", folder, ignore=lambda *_: ["index", "valid.jsonl"])
    records = [Record(*each, "内科", f"forum.csv:{row}") for row, each in enumerate(FORUM, 2)]
    build_index(records, folder / "index")
    return folder


@pytest.fixture(scope="session")
def assistant(run):
    loaded = Assistant.load(run)
    yield loaded
    loaded.close()


@pytest.fixture
def told(caplog, monkeypatch):
    """What is logged for the user."""
    log = logging.getLogger("xiaoyi")
    monkeypatch.setattr(log, "propagate", False)
    monkeypatch.setattr(log, "handlers", [caplog.handler])
    return caplog


@pytest.fixture
def clinic(tmp_path):
    return write_table(tmp_path / "clinic" / "faq.csv", CLINIC).parent


@pytest.fixture(scope="session")
def server(run):
    with local_server(run) as running:
        yield running
