import json
import threading
from dataclasses import replace

import pytest
import safetensors.torch
import torch
from stand_in_hub import point_at, serving

from adaptviz import InputError
from adaptviz.exits import Pretrained, fingerprint

WEIGHTS = "some/model/model.safetensors"
MODEL = Pretrained("some/model")


def files(fill=1.0, **config):
    return {
        "some/model/config.json": json.dumps(config).encode(),
        "some/model/vocab.txt": b"a\nb\n",
        WEIGHTS: safetensors.torch.save({"weight": torch.full([4982], fill)}),
        "some/model/pytorch_model.bin": b"a pickle",
    }


SIZE = len(files()[WEIGHTS])
WEIGHTS_ONLY = Pretrained("some/model", files=["model.safetensors"])


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with serving(files()) as hub:
        point_at(hub, monkeypatch, tmp_path / "cache")
        yield hub


def test_the_size_is_known_first_and_each_file_is_fetched_once(hub):
    assert MODEL.download_size() == SIZE + 4
    assert hub.sent == ["some/model/config.json"]
    assert {path.name for path in MODEL.folder().iterdir()} == {
        "config.json",
        "vocab.txt",
        "model.safetensors",
    }
    requests = hub.requests
    assert MODEL.download_size() == 0 and MODEL.weights()["weight"].mean() == 1
    assert hub.requests == requests and len(hub.sent) == 3


def test_the_hubs_own_client_finds_what_was_fetched(hub):
    from huggingface_hub import hf_hub_download

    path = MODEL.folder() / "model.safetensors"
    assert hf_hub_download("some/model", "model.safetensors", local_files_only=True) == str(path)


def test_progress_comes_on_the_callers_thread(hub):
    reports = []

    def progress(share):
        reports.append((share, threading.current_thread()))
        if 0.4 < share < 0.6:
            hub.flowing.set()

    hub.flowing.clear()
    WEIGHTS_ONLY.download(progress)
    shares, threads = zip(*reports, strict=True)
    assert any(0.4 < share < 0.6 for share in shares) and shares[-1] == 1 and list(shares) == sorted(shares)
    assert set(threads) == {threading.current_thread()}


def test_an_interrupted_caller_finds_the_download_still_going(hub):
    def rerun(share):
        if share > 0.4:
            raise KeyboardInterrupt

    def resume(share):
        seen.append(share)
        hub.flowing.set()

    hub.flowing.clear()
    with pytest.raises(KeyboardInterrupt):
        WEIGHTS_ONLY.download(rerun)
    seen = []
    WEIGHTS_ONLY.download(resume)
    assert seen[0] > 0.4 and hub.sent == [WEIGHTS]


@pytest.mark.parametrize("spoiled", [False, True])
def test_a_download_that_was_cut_goes_on_from_there_unless_its_start_is_spoiled(hub, tmp_path, spoiled):
    hub.cut = True
    with pytest.raises(
        InputError, match=r"^Cannot download some/model: .* Check your connection and try again\.$"
    ):
        WEIGHTS_ONLY.download()
    hub.cut = hub.refuse = False
    if spoiled:
        (partial,) = tmp_path.rglob("*.partial")
        partial.write_bytes(partial.read_bytes()[:-4] + bytes(4))
    assert WEIGHTS_ONLY.folder().joinpath("model.safetensors").read_bytes() == hub.files[WEIGHTS]
    assert hub.offsets[1] > 0.4 * SIZE and len(hub.offsets) == 2 + spoiled


def test_cached_weights_that_are_cut_short_are_fetched_again(hub):
    path = MODEL.folder() / "model.safetensors"
    path.write_bytes(path.read_bytes()[:1000])
    assert MODEL.download_size() == SIZE
    assert len(MODEL.weights()["weight"]) == 4982


def test_with_no_network_only_a_cached_model_opens(hub):
    folder = MODEL.folder()  # which has no tokenizer_config.json
    hub.shutdown()
    hub.server_close()
    assert MODEL.folder() == folder and MODEL.download_size() == 0
    with pytest.raises(
        InputError, match=r"^Cannot download some/other: .* Check your connection and try again\.$"
    ):
        Pretrained("some/other").folder()


def test_a_pinned_model_keeps_its_weights_when_the_hub_has_newer_ones(hub, monkeypatch, tmp_path):
    pinned = Pretrained(**MODEL.pinned().to_json())
    hub.publish(files(fill=2.0))
    point_at(hub, monkeypatch, tmp_path / "another machine")
    assert pinned == Pretrained.named(f"hf:some/model@{'1' * 40}")
    assert pinned.weights()["weight"].mean() == 1 and MODEL.weights()["weight"].mean() == 2


def test_all_files_come_from_one_commit(hub):
    MODEL.read_json()
    hub.publish(files(fill=2.0))
    assert MODEL.weights()["weight"].mean() == 1


def test_other_weights_of_the_same_shape_are_refused(hub):
    weights = MODEL.weights()
    assert replace(MODEL, fingerprint=fingerprint(weights)).weights().keys() == weights.keys()
    weights["weight"][1234] += 1e-3
    with pytest.raises(InputError, match="fitted on other weights than some/model"):
        replace(MODEL, fingerprint=fingerprint(weights)).weights()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("some/modle", "no public model of that name. Check its spelling"),
        ("some/model@v9", "no such revision"),
        ("some/model@../../elsewhere", "a place outside it"),
        ("no/such/folder", "neither a folder nor a name"),
        ("hf:", "After hf: comes"),
    ],
)
def test_a_wrong_name_is_named(hub, name, cause):
    with pytest.raises(InputError, match=cause):
        Pretrained.named(name).folder()


def test_a_gated_model_asks_for_a_token_and_opens_with_one(hub, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_TOKEN_PATH", "no such file")
    monkeypatch.delenv("HF_TOKEN", raising=False)
    hub.gated.add("some/model")
    with pytest.raises(InputError, match=r"it is gated\..* HF_TOKEN"):
        MODEL.folder()
    monkeypatch.setenv("HF_TOKEN", "made up for the stand-in")
    assert MODEL.weights()


def test_a_model_too_large_for_memory_is_refused_before_its_weights_are_fetched(hub):
    hub.files, hub.claimed_sizes = files(dtype="bfloat16"), {WEIGHTS: 10**13}
    with pytest.raises(InputError, match=r"needs 20,000\.0 GB of memory, and this machine has"):
        MODEL.folder()
    assert hub.sent == ["some/model/config.json"]


def test_a_pickle_is_never_fetched(hub):
    del hub.files[WEIGHTS]
    with pytest.raises(InputError, match="no safetensors weights"):
        MODEL.folder()
    assert hub.sent == ["some/model/config.json"]


def test_a_cache_that_cannot_be_written_is_named(hub, tmp_path):
    (tmp_path / "cache").write_text("a file, where a folder should be")
    with pytest.raises(InputError, match=r"cache cannot be written .* HF_HOME"):
        MODEL.folder()


def test_a_folder_stands_for_the_hub(hub, tmp_path):
    folder = Pretrained.named(f"hf:{tmp_path}")
    with pytest.raises(InputError, match=r"has no config\.json"):
        folder.folder()
    for name, content in files().items():
        (tmp_path / name.rpartition("/")[2]).write_bytes(content)
    assert folder.folder() == tmp_path and folder.weights() and not hub.requests
    (tmp_path / "model.safetensors").write_bytes(files()[WEIGHTS][:-1])
    with pytest.raises(InputError, match="damaged or cut short"):
        folder.weights()
