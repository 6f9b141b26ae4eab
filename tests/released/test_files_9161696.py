"""Files that commit 9161696 wrote open whole, and say what they said there."""

import json

import pytest
from PIL import Image
from stored import assert_holds, written_by

import adaptviz
from adaptviz.analysis.stored import read_study

FILES, EXPECTED = written_by("9161696")


@pytest.mark.parametrize("name", ["objects.trace", "grid.trace"])
def test_a_trace(name):
    trace = adaptviz.Trace.load(FILES / name)
    assert_holds(trace.to_json(), EXPECTED[name])
    assert_holds(adaptviz.Trace.load(trace.to_bytes()).to_json(), EXPECTED[name])


def test_what_a_trace_holds_beside_its_json():
    trace = adaptviz.Trace.load(FILES / "objects.trace")
    assert (trace.label, trace.group, trace.picture.size) == ("red", "g", (480, 320))
    assert trace.matches.shape == trace.image_attention.shape and trace.rule.name == "pondernet"


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", ["scenes.parquet", "traces.parquet"])
def test_an_evaluation(name, saved_again):
    result, then = adaptviz.Evaluation.load(FILES / name), EXPECTED[name]
    if saved_again:
        result = adaptviz.Evaluation.load(result.to_bytes())
    assert_holds(result.to_json(), then["json"])
    assert_holds(json.loads(result.table.to_json(orient="records")), then["table"])
    assert result.oracle().table["steps"].tolist() == then["oracle"]
    for rule in adaptviz.Confidence(threshold=0.9), adaptviz.Entropy(), adaptviz.Patience(), adaptviz.Fixed():
        assert (
            result.replay(rule).table[["prediction", "steps"]].values.tolist() == then["replayed"][rule.name]
        )


def test_an_evaluation_under_the_other_bound():
    result = adaptviz.Evaluation.load(FILES / "scenes.parquet").replay(adaptviz.DACT(bound="tight"))
    assert result.table["steps"].tolist() == EXPECTED["tight"]


def test_a_checkpoint_of_a_reasoner():
    model = adaptviz.load(FILES / "reasoner.safetensors")
    table = adaptviz.evaluate(model, FILES / "questions.json", scenes=FILES / "scenes.json").table
    assert table[["prediction", "steps"]].values.tolist() == EXPECTED["reasoner.safetensors"]


def test_a_checkpoint_of_a_digit_network():
    trace = adaptviz.load(FILES / "digits.safetensors").ask(Image.new("L", (28, 28)))
    assert (trace.model, trace.rule.name, trace.logits.shape) == ("digits", "act", (4, 10))


def test_a_study():
    then = json.loads((FILES / "study.json").read_text())
    assert {"format": "study", "version": 1, **read_study(FILES / "study.json")} == then
