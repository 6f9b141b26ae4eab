import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from adaptviz import InputError
from adaptviz.core import storage


def test_two_saves_to_one_path_leave_one_whole_file(tmp_path):
    halfway = threading.Barrier(2, timeout=30)

    def save(letter):
        with storage.replacing(tmp_path / "a") as partial, partial.open("wb", buffering=0) as file:
            file.write(letter)
            halfway.wait()
            file.write(letter * ord(letter))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(save, [b"x", b"y"]))
    assert [path.read_bytes() for path in tmp_path.iterdir()] in ([b"x" * 121], [b"y" * 122])


def test_a_failed_save_leaves_the_old_file(tmp_path):
    storage.write_bytes(tmp_path / "a", b"old")
    with pytest.raises(KeyboardInterrupt), storage.replacing(tmp_path / "a") as partial:
        partial.write_bytes(b"ne")
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_where_the_old_file_is_locked_the_new_one_is_kept_and_named(tmp_path, monkeypatch):
    def locked(*_):
        raise PermissionError(13, "Access is denied")

    storage.write_bytes(tmp_path / "a.parquet", b"old")
    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(InputError, match="Access is denied") as refusal:
        storage.write_bytes(tmp_path / "a.parquet", b"new")
    files = {path.read_bytes(): path for path in tmp_path.glob("*.parquet")}
    assert files[b"old"].name == "a.parquet" and str(files[b"new"]) in str(refusal.value)


@pytest.mark.parametrize(("name", "cause"), [("", "a folder"), ("no/a", "No such file")])
def test_a_path_that_cannot_be_written_is_refused_beforehand(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        storage.check_writable(tmp_path / name)
    storage.check_writable(tmp_path / "fine")
    assert not list(tmp_path.iterdir())
