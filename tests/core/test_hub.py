import threading

import pytest
from stand_in_hub import point_at, serving

from adaptviz import InputError
from adaptviz.core.hub import hub_file, missing_bytes

CONTENT = bytes(range(250)) * 80
SIZES = {"weights": len(CONTENT)}


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with serving({"some/model/weights": CONTENT}) as hub:
        point_at(hub, monkeypatch, tmp_path / "cache")
        yield hub


def test_progress_comes_on_the_callers_thread_and_the_file_is_fetched_once(hub):
    reports = []

    def progress(share):
        reports.append((share, threading.current_thread()))
        if share == 0.5:
            hub.flowing.set()

    hub.flowing.clear()
    assert missing_bytes("some/model", SIZES) == len(CONTENT)
    assert hub_file("some/model", "weights", progress).read_bytes() == CONTENT
    shares, threads = zip(*reports, strict=True)
    assert 0.5 in shares and shares[-1] == 1 and list(shares) == sorted(shares)
    assert set(threads) == {threading.current_thread()}
    assert missing_bytes("some/model", SIZES) == 0
    hub_file("some/model", "weights")
    assert hub.sent == ["some/model/weights"]


def test_an_interrupted_caller_finds_the_download_still_going(hub):
    def rerun(share):
        if share == 0.5:
            raise KeyboardInterrupt

    def resume(share):
        seen.append(share)
        hub.flowing.set()

    hub.flowing.clear()
    with pytest.raises(KeyboardInterrupt):
        hub_file("some/model", "weights", rerun)
    seen = []
    assert hub_file("some/model", "weights", resume).read_bytes() == CONTENT
    assert seen[0] == 0.5 and hub.sent == ["some/model/weights"]


def test_a_failure_is_one_line_and_a_retry_works(hub):
    hub.refuse = True
    with pytest.raises(
        InputError, match=r"^Cannot download some/model: .* Check your connection and try again\.$"
    ):
        hub_file("some/model", "weights")
    assert missing_bytes("some/model", SIZES) == len(CONTENT)
    hub.refuse = False
    assert hub_file("some/model", "weights").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("model", "name", "cause"),
    [
        ("some/other", "weights", "no public model of that name"),
        ("some/model", "config.json", "it has no config.json"),
        ("no/such/folder", "weights", "neither a folder nor a name"),
    ],
)
def test_a_wrong_name_is_named(hub, model, name, cause):
    with pytest.raises(InputError, match=cause):
        hub_file(model, name)


def test_a_cache_that_cannot_be_written_is_named(hub, tmp_path):
    (tmp_path / "cache").write_text("a file, where a folder should be")
    with pytest.raises(InputError, match=r"cache cannot be written .* HF_HOME"):
        hub_file("some/model", "weights")


def test_a_folder_stands_for_the_hub(hub, tmp_path):
    (tmp_path / "weights").write_bytes(b"mine")
    assert hub_file(str(tmp_path), "weights").read_bytes() == b"mine"
    with pytest.raises(InputError, match="has no other"):
        hub_file(str(tmp_path), "other")
    assert not hub.sent
