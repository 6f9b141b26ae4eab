"""A user's classifiers in Ask: of texts and pictures, made by `add_exits`, and of arrays."""

import copy
import io

import numpy as np
import pytest
import torch
from app_runs import Tab
from conftest import encoded
from tiny_classifiers import picture_classifier, pictures, processor, save_text_classifier, texts

import adaptviz

NAME = "fast.safetensors (yours)"


def uploaded(folder, data):
    """The model, and what a tab holds once its file has been given to the Open page."""
    model = adaptviz.add_exits(folder / "network", data, progress=False)
    model.save(folder / "fast.safetensors")
    tab = Tab("open_page").upload(("fast.safetensors", (folder / "fast.safetensors").read_bytes()))
    return model, tab.app.session_state["opened"]


def test_a_text_classifier_takes_a_sentence_with_why_and_other_rules(tmp_path):
    save_text_classifier(tmp_path / "network")
    model, opened = uploaded(tmp_path, texts(40))
    tab, sentence = Tab(opened=opened, model=NAME), "the plot is not very good"
    assert tab.traces and not tab.app.file_uploader
    trace, expected = tab.set("q", sentence).traces[0], model.ask(question=sentence)
    assert (trace.answer, trace.steps) == (expected.answer, expected.steps)
    assert trace.word_attention.shape == (4, 6)
    assert tab.set("rule", "Fixed").set("fixed", 3).traces[0].steps == 3
    assert tab.set("tool", "Why?").attributions[0].words.shape == (4, 6)
    assert not tab.alerts and "question" not in tab.text.lower()


def test_a_picture_classifier_takes_an_upload_with_why_and_a_covered_region(tmp_path):
    picture_classifier().save_pretrained(tmp_path / "network")
    processor().save_pretrained(tmp_path / "network")
    model, opened = uploaded(tmp_path, pictures(40))
    picture = pictures(1, (64, 48))[0]
    tab = Tab(opened=opened, model=NAME).upload(("mine.png", encoded(picture)))
    assert tab.traces[0].answer == model.ask(picture).answer and tab.traces[0].image_attention is not None
    assert not tab.app.text_input and tab.set("tool", "Why?").attributions[0].pixels is not None
    before, after = tab.go(tab.url | {"tool": "What if", "edits": '[["Cover",0,0,32,48]]'}).traces
    assert not torch.equal(before.logits, after.logits) and not tab.alerts


@pytest.fixture
def of_arrays():
    def step(x, n):
        return x, {"logits": n * x[:, :2]}

    rule = adaptviz.Confidence(threshold=0.9)
    return adaptviz.wrap(lambda x: x, step, steps=4, takes="array", rule=rule, name="mine")


def test_a_classifier_of_arrays_takes_one_as_a_file(of_arrays):
    tab = Tab(opened={"mine": of_arrays}, model="mine")
    assert "takes an array" in tab.alerts and "Pick a picture" not in tab.text
    np.save(file := io.BytesIO(), [0.0, 1.0, 5.0])
    trace = tab.upload(("x.npy", file.getvalue())).traces[0]
    assert (trace.answer, trace.steps) == ("1", 3)
    assert "cut short" in tab.upload(("cut.npy", file.getvalue()[:-4])).alerts and tab.traces


def test_an_evaluated_array_opens_with_its_steps_and_other_rules(of_arrays):
    result = adaptviz.evaluate(of_arrays, data=torch.tensor([[3.0, 0.0], [0.0, 1.0]]), labels=[0, 1])
    other = copy.copy(of_arrays)
    other.name = "other"
    tab = Tab(opened={"mine": of_arrays, "other": other, "result": result}, case="result:1")
    assert (tab.traces[0].answer, tab.traces[0].steps, tab.traces[0].question) == ("1", 3, "[0, 1]")
    assert not tab.alerts and not tab.app.file_uploader and not tab.app.text_input
    assert "question" not in tab.text.lower() and "need the model" not in tab.text
    assert tab.set("rule", "Fixed").set("fixed", 2).traces[0].steps == 2
    assert "To run other, upload one" in tab.set("model", "other").alerts
