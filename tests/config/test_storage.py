import errno
import threading
from pathlib import Path
from types import SimpleNamespace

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


def test_a_second_writer_is_refused_and_spoils_nothing(tmp_path):
    with replacing_folder(tmp_path / "a") as draft:
        (draft / "first").touch()
        with pytest.raises(UserError, match="another command"), replacing_folder(tmp_path / "a"):
            pass
    assert sorted(each.name for each in tmp_path.rglob("*")) == ["a", "first"]


def test_a_reader_waits_for_a_live_writers_second_rename(tmp_path, monkeypatch):
    (path := tmp_path / "a").mkdir()
    rename, seen = Path.rename, []
    reader = threading.Thread(target=lambda: seen.extend(recovered(path).iterdir()))

    def pausing(source, target):
        rename(source, target)
        if source == path:
            reader.start()
            reader.join(0.3)

    monkeypatch.setattr(Path, "rename", pausing)
    with replacing_folder(path) as draft:
        (draft / "new").touch()
    reader.join()
    assert seen == [path / "new"]


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, ""), OSError("9 requested and 0 written")])
def test_a_full_disk_is_named(tmp_path, monkeypatch, error):
    if error.errno is None:
        monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=0))
    with pytest.raises(OSError, match=r"disk is full.*/a"), replacing_folder(tmp_path / "a"):
        raise error
