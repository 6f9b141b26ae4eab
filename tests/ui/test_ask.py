"""The Ask page off its straight path."""

import json
import subprocess
import sys
import threading
from dataclasses import dataclass

import pytest
import torch
from app_runs import Tab
from conftest import encoded
from PIL import Image

import adaptviz
from adaptviz.analysis import stored
from adaptviz.core.inputs import Sample
from adaptviz.core.model import Model
from adaptviz.core.remarks import Remark
from adaptviz.errors import InputError
from adaptviz.halting import RULES
from adaptviz.tasks import registry
from adaptviz.tasks.clevr.model import SCENES

COUNT = "How many objects are there?"
SCENE = "mine.webp", (SCENES / "adaptviz_020.webp").read_bytes()
OTHER_SCENE = "other.webp", (SCENES / "adaptviz_021.webp").read_bytes()


def counting(takes=("picture", "question"), steps=4, name="mine"):
    """It grows surer at each step, and sooner for a longer question."""

    def start(pictures, questions):
        return torch.tensor([len(question) / 10 for question in questions])

    def step(state, n):
        return state, {"logits": torch.stack([0 * state, n * state], 1), "q_halt": n - 2.5 + 0 * state}

    return adaptviz.wrap(start, step, steps=steps, answers=["no", "yes"], takes=takes, name=name)


def test_an_upload_outlasts_back_and_is_named_after_a_reload(model):
    tab = Tab(q=COUNT).upload(SCENE)
    expected, url = model.ask(SCENE[1], COUNT), tab.url
    assert tab.traces[0].objects == expected.objects and "This is a CLEVR picture" in tab.text
    assert tab.click("sample-2").traces[0].objects != expected.objects
    assert tab.go(url).traces[0].objects == expected.objects
    reloaded = Tab(**url, tool="What if", edits='[["StopAt",2]]')
    assert not reloaded.traces and "“mine.webp” is missing" in reloaded.alerts
    assert [trace.steps for trace in reloaded.upload(SCENE).traces] == [expected.steps, 2]


def test_an_upload_is_replaced_removed_or_kept_beside_a_refusal():
    tab = Tab()
    sample = tab.traces[0].objects
    first = tab.upload(SCENE).traces[0]
    second = tab.upload(OTHER_SCENE).traces[0]
    assert sample != first.objects != second.objects != sample
    assert tab.widget("q").value == second.question != first.question
    tab.upload(("**not** <b>a picture.png", b"x"))
    assert "**not** <b>a picture.png: This file is not a picture" in tab.alerts
    assert tab.traces[0].objects == second.objects
    assert tab.click("remove-upload").traces[0].objects == sample and not tab.url and not tab.alerts


def test_a_new_picture_replaces_our_question_and_keeps_the_users():
    tab = Tab()
    suggestion = tab.widget("suggestion").options[0]
    assert tab.set("suggestion", suggestion).traces[0].question == suggestion
    assert "q" not in tab.click("sample-1").url
    assert tab.set("q", COUNT).click("sample-2").traces[0].question == COUNT


def test_a_threshold_past_the_models_steps_is_brought_into_range_and_named():
    tab = Tab(opened={"mine": counting()}, model="mine", q="a b", rule="Patience", patience=5)
    assert tab.traces[0].rule == adaptviz.Patience(threshold=4) and "“5” is not available" in tab.alerts


def test_either_of_two_models_takes_a_rule_and_an_explanation():
    tab = Tab(versus="clevr-act", tool="Why?", method="Ablation").set("versus-rule", "Fixed").set("side", 2)
    assert [trace.rule.name for trace in tab.traces] == ["dact", "fixed"]
    assert [credit is not None for credit in tab.attributions] == [False, True]


def test_a_removed_object_cannot_be_edited_and_edits_outlast_a_change_of_model():
    tab = Tab(q=COUNT, tool="What if", rule="Tight bound", object=1).click("edit-remove")
    assert "This object is removed" in tab.text and "edit-remove" not in [b.key for b in tab.app.button]
    before, after = tab.set("model", "clevr-act").traces
    assert (after.model, len(after.objects)) == ("clevr-act", len(before.objects) - 1)
    assert "rule" not in tab.url and not tab.alerts
    assert len(tab.click("edit-undo").traces) == 1 and "edits" not in tab.url


@pytest.mark.parametrize(
    ("parameters", "named"),
    [
        ({"model": "gone.safetensors (yours)"}, "“gone.safetensors (yours)” is missing"),
        ({"model": str(stored.SHIPPED / "clevr-act.safetensors")}, "is missing"),
        ({"case": "gone.parquet (yours):3"}, "“gone.parquet (yours)” is missing"),
        ({"case": "clevr-act:99999999"}, "has no example"),
        ({"sample": "x"}, "no sample “x”"),
    ],
    ids=["model", "path", "evaluation", "row", "sample"],
)
def test_nothing_stands_in_for_what_is_missing(parameters, named):
    tab = Tab(**parameters)
    assert not tab.traces and named in tab.alerts
    assert Tab(versus="gone").alerts.count("“gone” is missing") == 1


def test_a_link_cannot_name_code(tmp_path):
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    tab = Tab(model=f"{tmp_path}/mine.py:build")
    assert "is missing" in tab.set("model", "clevr-act").go({"model": f"{tmp_path}/mine.py:build"}).alerts
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("leave", [lambda tab: tab.click("tour-end"), lambda tab: tab.upload(SCENE)])
def test_the_tour_takes_its_last_model_with_it(leave):
    tab = Tab(tour=4).click("tour-next")
    assert tab.traces[0].rule.random and leave(tab).traces[0].model == registry.DEFAULT


def test_why_explains_the_edited_scene_and_says_so():
    tab = Tab(q=COUNT, tool="What if", object=1).click("edit-remove")
    before, after = tab.traces
    tab.go(tab.url | {"tool": "Why?", "method": "Ablation"})
    assert tab.attributions[0].objects.shape[1] == len(after.objects) == len(before.objects) - 1
    assert f"with your edits in place: What if we remove the {before.objects[1].name}?" in tab.text
    assert "without your edits" in tab.set("tool", "Steps").text


def test_the_doubts_on_screen_are_those_of_the_rule_on_screen():
    doubt = Remark("It says “{answer}” too soon.", steps=[1])
    trace = adaptviz.Trace([[1, 0], [0, 1]], answers=["no", "yes"], warnings=[doubt])
    tab = Tab("open_page", opened={"mine": trace})
    assert not tab.traces[0].warnings
    assert tab.set("rule", "Fixed").set("fixed", 1).traces[0].warnings == ["It says “no” too soon."]


def test_a_handful_of_models_come_first_and_the_rest_with_one_click():
    tab = Tab()
    purposes = registry.first_choices()
    automatic, *first = tab.widget("model").options
    assert automatic == "Automatic" and 3 < len(first) < 10
    assert all(label == f"{purposes[label.split()[-1]]} · {label.split()[-1]}" for label in first)
    assert {"clevr-act-0.5", "vlm-act", "photo-dact"} < set(tab.set("variants", True).widget("model").options)
    assert Tab(model="clevr-act-0.5").widget("model").value == "clevr-act-0.5"


@pytest.mark.parametrize("name", ["sudoku-dact", "sudoku-act", "hf:someone/something"])
def test_there_is_a_way_back_to_pictures(name):
    assert Tab(model=name).click("try-Automatic").traces[0].picture


def test_a_name_that_is_no_model_gets_a_hint():
    assert "type hf:gpt2" in Tab(model="gpt2").alerts and "Open page" not in Tab(model="gpt2").alerts
    assert "Did you mean clevr-dact?" in Tab(model="clever-dact").alerts


def test_damaged_edits_are_named():
    assert "edits in this link are damaged" in Tab(tool="What if", edits="[[1").alerts
    assert "Undo takes the last edit back" in Tab(tool="What if", edits=json.dumps([["Remove", 99]])).alerts


def test_an_error_in_a_users_code_is_shown_as_theirs():
    broken = adaptviz.wrap(lambda pictures, questions: 1 / 0, lambda state, n: state, steps=2)
    alerts = Tab(opened={"mine": broken}, model="mine", q="why").alerts
    assert "Your code failed in start() at test_ask.py, line" in alerts and "ZeroDivisionError" in alerts


def test_a_users_rule_and_signal_are_offered():
    @dataclass(frozen=True, kw_only=True)
    class Third(adaptviz.Rule):
        needs_gates = False

        def advance(self, carry, logits, gate, n, last):
            return {"answer": logits.softmax(-1), "stop": torch.full([len(logits)], n == 3)}

    try:
        tab = Tab(opened={"mine": counting()}, model="mine", q="a b")
        assert tab.set("rule", "Third").traces[0].steps == 3
        assert tab.set("rule", "Signal: q_halt").set("signal", -1.0).traces[0].steps == 2
    finally:
        del RULES[next(name for name, kind in RULES.items() if kind is Third)]


class Fetched(Model):
    """Takes only text, has samples, and needs a download that reports from a thread of its own."""

    kind, takes, multiline = "fetched", ("question",), True

    def __init__(self):
        super().__init__(name="fetched", rule=adaptviz.Fixed(), max_steps=2, answers=["a", "b"])
        self.tries = 0

    def samples(self):
        return [Sample("First", question="1 2\n3 4"), Sample("Second", question="5")]

    def download_size(self):
        return 0 if self.tries > 1 else 513_000_000

    def download(self, progress):
        reporter = threading.Thread(target=progress, args=[0.5])
        reporter.start()
        reporter.join()
        self.tries += 1
        if self.tries == 1:
            raise InputError("Cannot download it: no connection.")

    def start(self, perceptions, wordings):
        return torch.ones(len(wordings), 2)

    def step(self, state, n):
        return state, {"logits": state}


def test_a_download_waits_for_a_click_and_can_be_tried_again():
    model = Fetched()
    tab = Tab(opened={"fetched": model}, model="fetched").run()
    assert model.tries == 0 and "a download of 513 MB" in tab.alerts
    assert "no connection" in tab.click("download-fetched").alerts and not tab.traces
    assert tab.click("download-fetched").traces[0].question == "1 2\n3 4"
    assert tab.app.text_area and not tab.app.file_uploader
    assert tab.click("text-1").traces[0].question == "5"


def test_an_outside_model_in_a_link_is_looked_up_only_after_a_click(monkeypatch):
    loaded, load = [], registry.load
    outside = counting(takes="question")
    monkeypatch.setattr(
        registry,
        "load",
        lambda name=registry.DEFAULT: load(name) if ":" not in name else loaded.append(name) or outside,
    )
    tab = Tab(model="hf:someone/something", q="a b")
    assert not loaded and "Nothing has been fetched" in tab.alerts
    assert tab.click("look-up-hf:someone/something").traces and loaded == ["hf:someone/something"]


@pytest.mark.parametrize("name", ["clevr-act", "clevr-dact-0.005", "clevr-pondernet"])
def test_a_stored_example_opens_with_its_own_model_rule_answer_and_stop(name):
    evaluation = stored.evaluation(name)
    tab, row = Tab(case=f"{name}:41"), evaluation.table.iloc[41]
    trace = tab.traces[0]
    assert (trace.model, trace.rule, trace.question) == (name, evaluation.rule, row["question"])
    assert (trace.answer, trace.steps, trace.label) == (row["prediction"], row["steps"], row["answer"])
    assert (
        not tab.alerts
        and tab.set("variants", True).set("model", "clevr-mac").traces[0].objects == trace.objects
    )


def test_the_example_of_a_model_that_is_not_shipped_says_who_answers():
    tab = Tab(case="photo-act-0:3")
    assert tab.traces[0].model == "photo-act" and "Only the results of photo-act-0" in tab.alerts


def test_a_users_example_opens_from_its_record_and_with_its_model_gets_the_tools(picture):
    model = counting()
    traces = [model.ask(picture, "a b" * n) for n in (1, 3)]
    evaluation = adaptviz.Evaluation.from_traces(traces).replay(adaptviz.Confidence(threshold=0.7))
    alone = Tab(opened={"e": evaluation}, case="e:1")
    assert alone.traces[0].steps == evaluation.table["steps"][1] == 1 and alone.traces[0].picture
    tab = Tab(opened={"e": evaluation, "m": model}, case="e:1", tool="What if", edits='[["Reword",0,"c"]]')
    assert [(trace.words[0], trace.steps) for trace in tab.traces] == [("a", 1), ("c", 1)]


def test_a_picture_that_an_evaluation_did_not_keep_comes_from_the_data_folder(picture, tmp_path):
    model = counting()
    evaluation = adaptviz.Evaluation.from_traces([model.ask(picture, "a b")], keep="signals")
    evaluation.table["image"] = "one.png"
    (tmp_path / "one.png").write_bytes(encoded(Image.new("RGB", (40, 30), "red")))
    tab = Tab(opened={"e": evaluation, "m": model}, case="e:0")
    assert not tab.traces and "did not keep the picture one.png" in tab.alerts
    assert tab.set("folder", str(tmp_path)).traces[0].picture.size == (40, 30)


def test_the_tours_captions_are_true_of_what_it_shows():
    tab, steps = Tab().click("tour-start"), []
    for number in range(1, 6):
        assert f"{number} of 5" in tab.text and not tab.alerts
        for trace in tab.traces:  # new coins would make a caption that names the stop untrue
            assert (f"says “{trace.answer}” at step {trace.steps} of" in tab.text) != trace.rule.random
        steps.append([trace.steps for trace in tab.traces])
        if number < 5:
            tab.click("tour-next")
    (easy,), (hard,), (early,), (dact, act), _ = steps
    assert easy < hard and early < 12 and dact != act and tab.traces[0].rule.random
    assert "You have left this example" in tab.click("sample-3").text
    assert (
        "Watch a network think" in tab.click("tour-end").text
        and "Watch a network think" not in tab.click("dismiss").text
    )


def test_a_new_question_redraws_only_the_viewer_unless_more_depends_on_it():
    tab = Tab(versus="clevr-act").set("q", COUNT)
    assert [trace.question for trace in tab.viewer_alone] == [COUNT, COUNT] and tab.url["q"] == COUNT
    assert tab.viewer_alone == tab.traces
    assert "limit" in tab.set("q", "cube " * 500).alerts and not tab.traces and tab.viewer_alone is None
    assert Tab(rule="Fixed", fixed=2).set("q", COUNT).traces[0].steps == 2
    assert "You have left this example" in Tab().click("tour-start").set("q", "Is there a dog?").text


def test_the_data_folder_outlasts_a_reload_and_a_wrong_one_is_named(tmp_path):
    tab = Tab(case="clevr-act:1").set("folder", str(tmp_path / "gone"))
    assert "There is no folder" in tab.alerts and not tab.set("folder", str(tmp_path)).alerts
    assert tmp_path.name not in str(tab.url) and Tab(**tab.url).widget("folder").value == str(tmp_path)
    linked = Tab(case="clevr-act:1", folder=str(tmp_path))
    assert "The data folder is missing" in linked.alerts and not linked.widget("folder").value


def test_the_first_answer_does_not_wait_for_the_libraries_of_statistics():
    code = (
        "import sys, adaptviz.ui.ask; print(*{'pandas', 'scipy', 'captum', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
