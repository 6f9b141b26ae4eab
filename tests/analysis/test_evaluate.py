import copy
import json
import shutil

import pandas as pd
import pytest
from PIL import Image

import adaptviz
from adaptviz import DACT, Evaluation, InputError
from adaptviz.analysis import stored


@pytest.fixture
def evaluate(run, clevr_files):
    def evaluate(change=lambda question: question, *flags, encoding="utf-8"):
        questions = json.loads((clevr_files / "questions.json").read_text())["questions"]
        (clevr_files / "changed.json").write_text(
            json.dumps({"questions": [change(q) for q in questions]}), encoding
        )
        flags = flags or ("--scenes", clevr_files / "scenes.json")
        code, out, err = run("evaluate", "--questions", clevr_files / "changed.json", *flags, "--json")
        return json.loads(out) | {"seconds": None} if code == 0 else err

    return evaluate


def test_true_objects_and_pixels(evaluate, clevr_files):
    for result in (evaluate(), evaluate(lambda q: q, "--images", clevr_files / "images")):
        assert result["questions"] == 40 and result["accuracy"] >= 0.95 and 1 <= result["mean_steps"] < 6
        assert [(f["family"], f["questions"]) for f in result["families"]] == [
            (2, 4),
            (64, 4),
            (72, 4),
            (73, 4),
            (75, 4),
            (84, 8),
            (85, 8),
            (88, 4),
        ]


def test_wrong_labels_lower_the_accuracy(evaluate):
    result = evaluate(lambda q: q | {"answer": "teapot"})
    assert result["accuracy"] == 0 and "cannot give" in result["warnings"][0]


def test_a_byte_order_mark_and_typed_answers_change_nothing(evaluate):
    def typed(q):
        return q | {
            "answer": {"yes": True, "no": False}.get(
                q["answer"], float(q["answer"]) if q["answer"].isdigit() else q["answer"]
            )
        }

    assert evaluate(typed, encoding="utf-8-sig") == evaluate()


def test_the_test_split_gives_steps_but_no_accuracy(evaluate):
    bare = evaluate(lambda q: {key: q[key] for key in ("question", "image_filename")})
    assert (bare["accuracy"], bare["mean_steps"]) == (None, evaluate()["mean_steps"])


def test_what_is_missing_is_named(evaluate, clevr_files):
    def lost(q):
        return q | {"image_filename": q["image_filename"].replace("02", "99")}

    assert "No scene in scenes.json for CLEVR_train_000099.png, needed by 10" in evaluate(lost)
    assert "CLEVR_train_000099.png" in evaluate(lost, "--images", clevr_files / "images")
    assert 'Record 1 of changed.json has no text under "question"' in evaluate(
        lambda q: q | {"question": None}
    )
    assert "UTF-8" in evaluate(encoding="utf-16")


def test_json_cut_short_is_named(refused, clevr_files):
    (clevr_files / "cut.json").write_bytes((clevr_files / "questions.json").read_bytes()[:700])
    assert "cut short" in refused(
        "evaluate", "--questions", clevr_files / "cut.json", "--scenes", clevr_files / "scenes.json"
    )


@pytest.mark.parametrize("name", ["clevr-dact", "clevr-act", "clevr-pondernet"])
def test_early_exit_saved_results_and_ask_agree(name, clevr_files):
    model = copy.copy(adaptviz.load(name))
    model.batch_size = 8  # so that the survivors of several batches are pooled
    full, early = (
        adaptviz.evaluate(
            model, clevr_files / "questions.json", scenes=clevr_files / "scenes.json", replayable=r
        )
        for r in (True, False)
    )
    back = Evaluation.load(full.to_bytes())
    later = ["settles", "last_guess"]  # known only where the later steps ran
    pd.testing.assert_frame_equal(full.table.drop(columns=later), early.table.drop(columns=later))
    pd.testing.assert_frame_equal(full.table, back.table)
    assert back.rule == model.rule and all(
        (back.signals[key] == full.signals[key]).all() for key in full.signals
    )
    for row in range(0, 40, 7):
        trace = model.ask(model.reopen(back.table.iloc[row]), back.table["question"][row])
        assert (trace.answer, trace.steps) == tuple(back.table.loc[row, ["prediction", "steps"]])


@pytest.mark.parametrize("name", ["clevr-dact", "clevr-act", "clevr-pondernet", "clevr-mac-3"])
def test_stored_results_are_what_the_shipped_models_give(name):
    result, model = stored.evaluation(name), adaptviz.load(name)
    assert result.families()["questions"].min() >= 100
    for row in range(0, len(result.table), 997):
        trace = model.ask(model.reopen(result.table.iloc[row]), result.table["question"][row])
        assert (trace.answer, trace.steps) == tuple(result.table.loc[row, ["prediction", "steps"]])


def test_pictures_that_are_blank_or_ambiguous_are_named(evaluate, clevr_files):
    images, name = clevr_files / "images", "CLEVR_train_000001.png"
    Image.new("RGB", (480, 320), "red").save(images / name)
    assert name in evaluate(lambda q: q, "--images", images)["warnings"][0]
    shutil.copytree(images, clevr_files / "other")
    assert "could be any of" in evaluate(lambda q: q, "--images", clevr_files)
    assert (
        evaluate(lambda q: q | {"image_filename": f"other/{q['image_filename']}"}, "--images", clevr_files)[
            "questions"
        ]
        == 40
    )


def test_an_untrained_gate_is_refused():
    with pytest.raises(InputError, match="no gate"):
        adaptviz.load("clevr-mac").with_rule(DACT())
