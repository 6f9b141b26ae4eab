import json

import numpy as np
import pytest
import safetensors.torch
import torch

from adaptviz import ACT, DACT, Confidence, InputError, PonderNet, SeenObject, Trace
from adaptviz.core import storage


def test_a_saved_trace_opens_whole(trace, tmp_path):
    trace.replace(label="red", group="g", stop_at=2).save(tmp_path / "a.trace")
    back = Trace.load(tmp_path / "a.trace")
    assert (back.label, back.group, back.steps) == ("red", "g", 2)
    assert back.replace(stop_at=None).to_json() == trace.to_json()
    assert (back.objects, back.rule, back.picture.size) == (trace.objects, trace.rule, trace.picture.size)
    assert back.picture.image.tobytes() == trace.picture.image.tobytes()
    assert back.matches.equal(trace.matches)


def test_version_1_as_first_released_still_opens():
    header = {
        "format": "trace",
        "version": 1,
        "answers": ["a", "b"],
        "model": "m",
        "question": "q",
        "words": [],
        "warnings": [],
        "label": None,
        "group": None,
        "key": 0,
        "stop_at": None,
        "rule": {"name": "act", "cost": 0.01, "epsilon": 0.01},
        "objects": [],
    }
    tensors = {"logits": torch.tensor([[0.0, 1], [0, 2], [9, 0]]), "gate_logits": torch.tensor([0.0, 1, 0])}
    old = Trace.load(safetensors.torch.save(tensors, {"adaptviz": json.dumps(header)}))
    assert (old.answer, old.steps, old.rule) == ("b", 2, ACT())


def test_a_newer_version_is_named(trace, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(storage.VERSIONS, "trace", 99)
        newer = trace.to_bytes()
    with pytest.raises(InputError, match="version 99"):
        Trace.load(newer)


@pytest.mark.parametrize("keep", [0, 5, 200, -10])
def test_a_file_cut_short_is_named(trace, keep):
    with pytest.raises(InputError, match="cut short"):
        Trace.load(trace.to_bytes()[:keep])


def test_a_damaged_header_is_named():
    with pytest.raises(InputError, match="damaged"):
        Trace.load(
            storage.pack(
                "trace",
                {"rule": {"name": "act", "unheard of": 1}, "objects": []},
                {"logits": torch.ones(2, 2)},
            )
        )


def test_logits_alone_make_a_trace():
    trace = Trace(np.array([[0, 0.1], [0, 5], [0, 9]]))
    assert (trace.answer, trace.steps, trace.replace(rule=Confidence()).steps) == ("1", 3, 2)
    assert "srcdoc" in trace._repr_html_()


def test_a_step_function_makes_a_trace():
    trace = Trace.record(
        lambda n: (n + 1, {"logits": torch.tensor([0.0, n]), "gate_logits": 20.0 * (n - 1.5)}),
        0,
        4,
        rule=ACT(),
    )
    assert (trace.steps, trace.logits[:, 1].tolist()) == (3, [0, 1, 2, 3])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"logits": [1, 2]}, "2 axes"),
        ({"logits": [[1, 2], [3]]}, "rectangular"),
        ({"logits": [[1, float("nan")]]}, "NaN"),
        ({"rule": DACT()}, "needs gate_logits"),
        ({"gate_logits": [1, 2, 3], "rule": ACT()}, "3 steps"),
        ({"gate_logits": [1, 2]}, "give a rule"),
        ({"answers": ["only"]}, "2 columns for 1 answers"),
        ({"word_attention": [[1], [1]]}, "1 columns for 0 words"),
    ],
)
def test_arrays_that_do_not_fit_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Trace(**{"logits": [[0, 1], [1, 0]]} | arguments)


@pytest.mark.parametrize("label", ["b", 1, np.int64(1), torch.tensor(1)])
def test_labels_as_people_have_them(label):
    trace = Trace([[0, 1]], answers=np.array(["a", "b"]), label=label, group=torch.tensor(4))
    assert (trace.label, trace.answer, trace.group) == ("b", "b", "4")


def test_each_example_gets_its_own_coins():
    steps = [Trace([[0, i]] * 9, [0.0] * 9, rule=PonderNet()).steps for i in range(300)]
    assert np.mean(steps) == pytest.approx(2, abs=0.25)


def test_numpy_pictures_and_outlines_are_saved():
    corners = np.float32([[0, 0], [9, 0], [9, 9]])
    seen = SeenObject(attributes={"class": "cat"}, center=corners.mean(0), outline=corners)
    back = Trace.load(Trace([[0, 1]], picture=np.zeros((10, 12, 3), np.uint8), objects=[seen]).to_bytes())
    assert (back.picture.size, back.objects[0].center) == ((12, 10), (6, 3))
