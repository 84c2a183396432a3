import pytest

from config.errors import UserError
from config.storage import read_card, recovered, replacing_file, replacing_folder


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a").write_text("old")
    with pytest.raises(OSError), replacing_file(path) as draft:
        draft.write_text("half")
        raise OSError
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_failed_write_leaves_the_old_folder(tmp_path):
    with replacing_folder(tmp_path / "a") as draft:
        (draft / "old").touch()
    with pytest.raises(OSError), replacing_folder(tmp_path / "a") as draft:
        (draft / "new").touch()
        raise OSError
    assert sorted(each.name for each in tmp_path.rglob("*")) == ["a", "old"]


def test_a_kill_between_the_renames_is_undone(tmp_path):
    (tmp_path / ".a.old").mkdir()
    assert recovered(tmp_path / "a").is_dir()


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    (path := tmp_path / "card.json").write_text('{"format_version": 99}')
    with pytest.raises(UserError, match="upgrade"):
        read_card(path)
