import pytest

from tests.commands import succeeds
from tests.corpora import made_up_pairs, write_pairs


@pytest.fixture(scope="session")
def uneven(tmp_path_factory):
    """19 dialogues to train on and 3 to validate: no batch or rank divides them."""
    folder = tmp_path_factory.mktemp("uneven")
    corpus = write_pairs(folder / "a.jsonl", made_up_pairs(22))
    succeeds(
        "preprocess",
        corpus,
        "--out",
        folder / "data",
        "--max-valid",
        3,
        "--valid-share",
        0.5,
        "--vocab-size",
        400,
    )
    return folder / "data"
