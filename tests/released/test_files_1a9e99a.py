"""Files that commit 1a9e99a wrote open whole, and say what they said there."""

import json

import pytest
from stored import assert_holds, written_by

import adaptviz
from adaptviz.analysis.stored import read_study

FILES, EXPECTED = written_by("1a9e99a")
SCENES, _ = written_by("9161696")
RULES = adaptviz.Confidence(threshold=0.9), adaptviz.Entropy(), adaptviz.Patience(), adaptviz.Fixed()


def named(suffix):
    return pytest.mark.parametrize("name", [name for name in EXPECTED if name.endswith(suffix)])


def records(table):
    return json.loads(table.to_json(orient="records"))


@named(".trace")
def test_a_trace(name):
    trace = adaptviz.Trace.load(FILES / name)
    assert_holds(trace.to_json(), EXPECTED[name])
    assert_holds(adaptviz.Trace.load(trace.to_bytes()).to_json(), EXPECTED[name])


def test_what_a_trace_holds_beside_its_json():
    board, text = (adaptviz.Trace.load(FILES / name) for name in ("board.trace", "text.trace"))
    assert (board.grid, board.group, board.label) == ((2, 3), "g", ["0", "1", "2", "0", None, "1"])
    assert board.clues.tolist() == [True, False, False, False, True, False]
    assert (text.vocabulary.size, text.answer_at) == (1200, 1) and text.accepts(adaptviz.DACT(bound="tight"))
    assert adaptviz.Trace.load(FILES / "picture.trace").picture.size == (12, 8)


@pytest.mark.parametrize("saved_again", [False, True])
@named(".parquet")
def test_an_evaluation(name, saved_again):
    result, then = adaptviz.Evaluation.load(FILES / name), EXPECTED[name]
    if saved_again:
        result = adaptviz.Evaluation.load(result.to_bytes())
    assert_holds(result.to_json(), then["json"])
    assert_holds(records(result.table), then["table"])
    assert_holds(records(result.answered), then["answered"])
    assert_holds([result.trace(1).to_json()] if result.has_traces else [], then["traces"])
    replayed = {rule.name: result.replay(rule).answered["steps"].tolist() for rule in RULES if result.signals}
    assert replayed == then["replayed"]


def test_an_evaluations_pictures():
    result = adaptviz.Evaluation.load(FILES / "all.parquet")
    assert [result.trace(row).picture.image.getpixel((0, 0))[0] for row in range(6)] == [0, 0, 40, 40, 80, 80]


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_training_run(saved_again):
    run, then = adaptviz.TrainingRun.load(FILES / "mine.run"), dict(EXPECTED["mine.run"])
    if saved_again:
        run = adaptviz.TrainingRun.load(run.to_bytes())
    assert run.groups == then.pop("groups") and run.rule == adaptviz.ACT()
    assert_holds({name: values.tolist() for name, values in run.terms.items()}, then.pop("terms"))
    assert_holds({name: getattr(run, name).tolist() for name in then}, then)


def test_a_checkpoint_of_a_reasoner():
    model = adaptviz.load(FILES / "reasoner.safetensors")
    table = adaptviz.evaluate(model, SCENES / "questions.json", scenes=SCENES / "scenes.json").table
    assert table[["prediction", "steps"]].values.tolist() == EXPECTED["reasoner.safetensors"]


def test_a_checkpoint_of_a_solver():
    then = EXPECTED["sudoku.safetensors"]
    trace = adaptviz.load(FILES / "sudoku.safetensors").ask(question=then["question"])
    assert (trace.answer, trace.steps) == (then["answer"], then["steps"])


def test_a_study():
    then = json.loads((FILES / "study.json").read_text())
    assert {"format": "study", "version": 1, **read_study(FILES / "study.json")} == then
