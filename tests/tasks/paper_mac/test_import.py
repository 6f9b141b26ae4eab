import json
import os
import pickle
from dataclasses import replace
from pathlib import Path

import authors_mac
import numpy as np
import pytest
import torch
from authors_mac import WORDS
from torch.testing import assert_close

import adaptviz
from adaptviz.core import checkpoint, storage
from adaptviz.data import pad_words
from adaptviz.halting.loop import record

REFERENCE = Path(__file__).parents[4] / "shared" / "data" / "dact-reference"


class Runs:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.fixture
def theirs(tmp_path):
    """The weights in the authors' files, and the command that imports them."""
    files = tmp_path / "dact.model", "--vocab", tmp_path / "dic.pkl"
    return authors_mac.write_files(tmp_path), ("import-dact", *files, "--rule", "dact", "-o", tmp_path / "m")


@pytest.mark.parametrize("prefix", ["", "module.", "_orig_mod.", "_orig_mod.module."])
def test_an_imported_model_computes_the_papers_equations(run, theirs, tmp_path, prefix):
    weights, command = theirs
    torch.save({prefix + key: w for key, w in weights.items()}, tmp_path / "dact.model")
    assert run(*command)[0] == 0
    trace = adaptviz.load(tmp_path / "m").ask(tmp_path / "features.npy", "IS there a cube")
    features = torch.from_numpy(np.load(tmp_path / "features.npy"))
    logits, gates, on_words, on_places = authors_mac.equations(weights, [1, 2, 3, 4, 5], features)
    assert trace.words == WORDS[:5]
    assert_close(trace.logits, logits)
    assert_close(trace.curves["gate"], 1 - gates.sigmoid())
    assert_close(trace.word_attention, on_words)
    assert_close(trace.image_attention.flatten(1), on_places, atol=0, rtol=1e-4)


def test_a_batch_gives_each_row_what_it_gets_alone(run, theirs, tmp_path):
    weights, command = theirs
    run(*command)
    network, questions = adaptviz.load(tmp_path / "m").network, [[1, 2, 3, 4, 5], [7, 5]] * 5
    features = torch.rand(len(questions), 5, 14, 14, generator=torch.Generator().manual_seed(0))
    logits = record(network, network.start(pad_words(questions), features))["logits"]
    for row, ids in enumerate(questions):
        assert_close(logits[row], authors_mac.equations(weights, ids, features[row])[0])


@pytest.mark.parametrize("name", ["dact.model", "dic.pkl"])
def test_a_pickle_with_code_is_refused_and_never_run(refused, theirs, tmp_path, name):
    payload = {"word_dic": Runs(tmp_path / "ran")}
    torch.save(payload, tmp_path / name) if name == "dact.model" else (tmp_path / name).write_bytes(
        pickle.dumps(payload)
    )
    assert "not only" in refused(*theirs[1])
    assert not (tmp_path / "ran").exists() and not (tmp_path / "m").exists()


@pytest.mark.parametrize("name", ["dact.model", "dic.pkl"])
def test_a_file_cut_short_is_named(refused, theirs, tmp_path, name):
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:60])
    assert f"{name} is cut short" in refused(*theirs[1])


def test_what_does_not_fit_is_named(run, refused, theirs, tmp_path):
    weights, command = theirs
    assert "has a gate" in refused(*("mac" if word == "dact" else word for word in command))
    run(*command)
    np.save(tmp_path / "features.npy", np.zeros((14, 14, 5)))
    assert "[5, rows, columns]" in refused(
        "ask", tmp_path / "features.npy", "Is there a cube?", "--model", tmp_path / "m"
    )
    torch.save(weights | {"embed.weight": torch.zeros(7, 6)}, tmp_path / "dact.model")
    assert "vocabulary has 8 entries with padding, but the embedding has 7" in refused(*command)


def test_a_dictionary_smaller_than_the_network(run, theirs, tmp_path):
    command = theirs[1]
    run(*command)
    whole = adaptviz.load(tmp_path / "m").ask(tmp_path / "features.npy", "Is there a cube?")
    tables = {"word_dic": {word: i for i, word in enumerate(WORDS[:5], 1)}, "answer_dic": {"yes": 0, "no": 1}}
    (tmp_path / "dic.pkl").write_bytes(pickle.dumps(tables))
    assert run(*command)[0] == 0
    trace = adaptviz.load(tmp_path / "m").ask(tmp_path / "features.npy", "Is there a cube?")
    assert trace.logits.equal(whole.logits) and trace.answers == ["yes", "no", "(unnamed answer 2)"]


def test_empty_object_slots_are_as_if_cut_off(run, theirs, tmp_path):
    weights, command = theirs
    stem = {key: weights[key][..., :1, :1].clone() for key in ("conv.1.weight", "conv.4.weight")}
    torch.save(weights | stem, tmp_path / "dact.model")
    run(*command)
    objects, traces = np.random.default_rng(0).random((4, 5)), []
    for rows in (objects, np.pad(objects, ((0, 96), (0, 0)))):
        np.save(tmp_path / "objects.npy", rows)
        traces.append(adaptviz.load(tmp_path / "m").ask(tmp_path / "objects.npy", "Is there a cube?"))
    assert_close(traces[1].logits, traces[0].logits)
    assert not traces[1].image_attention[..., 4:].any()


def test_our_own_checkpoints(tmp_path, monkeypatch):
    card, weights = checkpoint.read("clevr-dact")
    checkpoint.save(path := tmp_path / "m", card, {f"module.{key}": w for key, w in weights.items()})
    assert_close(adaptviz.load(path).network.state_dict(), adaptviz.load().network.state_dict())
    checkpoint.save(path, replace(card, vocabulary=card.vocabulary[:-1]), weights)
    with pytest.raises(adaptviz.InputError, match="vocabulary has"):
        adaptviz.load(path)
    with monkeypatch.context() as patch:
        patch.setitem(storage.VERSIONS, "checkpoint", 99)
        checkpoint.save(path, card, weights)
    with pytest.raises(adaptviz.InputError, match="version 99"):
        adaptviz.load(path)


def test_what_ships_is_within_its_limit():
    assert sum(path.stat().st_size for path in checkpoint.SHIPPED.rglob("*")) < 75e6


@pytest.mark.skipif(not REFERENCE.exists(), reason="needs outputs of the authors' code")
@pytest.mark.parametrize("rule", ["dact", "act", "mac", "mac-gate"])
def test_parity_with_the_authors_code(run, tmp_path, rule):
    run(
        "import-dact",
        REFERENCE / f"{rule}.model",
        "--vocab",
        REFERENCE / "dic.pkl",
        "--rule",
        rule,
        "-o",
        tmp_path / "m",
    )
    cases = [case for case in json.loads((REFERENCE / "expected.json").read_text()) if case["model"] == rule]
    assert cases
    for case in cases:
        trace = adaptviz.load(tmp_path / "m").ask(REFERENCE / "features.npy", case["question"])
        assert (trace.answer, trace.steps) == (case["answer"], case["steps"])
        assert list(trace.probabilities.values()) == pytest.approx(case["probabilities"], abs=1e-5)
        for name in ("word_attention", "image_attention"):
            assert_close(
                getattr(trace, name).flatten(1)[: len(case[name])],
                torch.tensor(case[name]),
                atol=1e-5,
                rtol=0,
            )
