"""The Compare page, with no browser."""

import json
from dataclasses import replace
from functools import partial
from random import Random
from urllib.parse import parse_qs

import pytest
from app_runs import Tab
from conftest import write_mnist
from made_up import sentences, stopping_at

import adaptviz
from adaptviz.analysis import stored
from adaptviz.core.task import Comparison
from adaptviz.errors import InputError
from adaptviz.tasks import registry
from adaptviz.ui.compare_page import VIEWS, warm_up
from adaptviz.ui.compare_selection import shipped_sets

STOPS = [1, 2, 3] * 20
MINE = stopping_at(STOPS, ["x", "y"] * 30, costs=[10, 10, 10, 40], fixed_cost=30)


def compare(opened=None, **parameters):
    return Tab("compare_page", opened, **parameters)


def heatmap(tab):
    return json.loads(tab.app.get("bidi_component")[0].proto.json)[0]


def models(tab):
    return [panel["model"] for panel in heatmap(tab)["panels"]]


def marks(tab):
    return {mark["name"]: mark for mark in json.loads(tab.app.get("plotly_chart")[0].proto.spec)["data"]}


def links(tab):
    return [parse_qs(link.proto.query_string) for link in tab.app.get("page_link")]


@pytest.mark.parametrize("comparison", shipped_sets(), ids=lambda comparison: comparison.title)
def test_every_shipped_set_opens_on_its_models(comparison):
    warm_up()
    tab = compare(questions=comparison.title)
    assert models(tab) == list(comparison.first) and not tab.alerts
    assert heatmap(tab)["rows"][: len(comparison.order)] == list(comparison.order)


@pytest.mark.parametrize("name", VIEWS)
def test_every_view_takes_any_evaluation(name):
    bare = adaptviz.Evaluation.from_traces([adaptviz.Trace([[0, 1]])])
    opened = {"mine": MINE, "text": sentences(), "bare": bare, "stops": MINE.keeping("stops")}
    tab = compare(opened, view=name, yours=list(opened))
    for first in ("text", "bare", "stops"):
        tab.go({"view": name, "yours": [first]})
    assert not tab.go({"view": name, "clevr": ["clevr-dact", "clevr-act"]}).alerts


@pytest.mark.parametrize(
    ("view", "rule"),
    [
        ({"questions": "Everyday CLEVR forms", "clevr": "clevr-act-1", "view": "Disagreements"}, None),
        (
            {"clevr": "clevr-pondernet", "cell": "clevr-pondernet", "row": "84 zero hop: count", "page": 2},
            None,
        ),
        ({"clevr": "clevr-dact-1", "finding": "clevr-dact-1:collapsed"}, None),
        (
            {"clevr": "clevr-dact", "view": "Other rules", "confidence": 0.5, "page": 9},
            adaptviz.Confidence(threshold=0.5),
        ),
    ],
)
def test_a_listed_example_opens_with_its_model_rule_answer_and_stop(view, rule):
    name = view["clevr"]
    tab = compare(**view | {"clevr": [name, "clevr-mac"]})
    link, label = links(tab)[0], tab.app.get("page_link")[0].proto.label.replace("\\", "")
    (trace,) = Tab(**link).traces
    assert (trace.model, trace.rule) == (name, rule or stored.evaluation(name).rule)
    assert label.startswith(f"{trace.question} → **“{trace.answer}”")
    assert f"at step {trace.steps}" in label or view["view"] == "Disagreements"


def test_ones_own_cell_leads_to_ones_own_example_wrong_answers_first():
    opened = {"mine": stopping_at([2, 2, 1, 2], "xxxy", solved_at=[2, 3, 1, 2])}
    tab = compare(opened, yours="mine", cell="mine", row="x", stop=2)
    assert links(tab) == [{"case": ["mine:1"]}, {"case": ["mine:0"]}] and "on 2 of 3" in tab.text
    (trace,) = Tab(opened=opened, **links(tab)[0]).traces
    assert (trace.answer, trace.steps, trace.picture.image.getpixel((0, 0))) == ("no", 2, (1, 0, 0))
    assert "no cell “z”" in tab.go({"yours": "mine", "cell": "mine", "row": "z"}).alerts


def test_a_cell_of_tokens_leads_to_the_position():
    tab = compare({"text": sentences()}, yours="text", rows="token", cell="text", row="␣cat", stop=3)
    assert links(tab) == [{"case": ["text:0"], "position": ["2"]}, {"case": ["text:1"], "position": ["1"]}]


def test_ones_own_stands_beside_a_shipped_model_in_either_set():
    assert models(compare({"mine": MINE}, yours=["mine", "photo-dact"])) == ["mine", "photo-dact"]
    assert models(compare({"mine": MINE}, clevr=["clevr-act", "mine"])) == ["clevr-act", "mine"]


def test_ones_own_run_of_a_shipped_model_is_told_from_the_shipped_one():
    tab = compare({"a": replace(MINE, model="photo-dact")}, yours=["a", "photo-dact"])
    assert models(tab)[0] == "photo-dact (ACT)" != models(tab)[1]
    assert "how these stop: photo-dact (ACT)" in tab.text and "a is photo-dact (ACT)" in tab.text


def test_a_reload_names_what_is_gone_and_puts_nothing_in_its_place():
    tab = compare({"run.parquet": MINE}, yours="run.parquet")
    assert models(tab) == ["mine"]
    reloaded = compare(**tab.url)
    assert "“run.parquet” is missing" in reloaded.alerts and not reloaded.app.get("bidi_component")


def test_older_links():
    tab = compare(
        clevr=["clevr-dact-unhinted", "clevr-act"], fold="true", sort="Program length", difference="true"
    )
    assert heatmap(tab)["first"] == registry.current_name("clevr-dact-unhinted")
    assert len(heatmap(tab)["rows"]) == 9 and not tab.alerts
    assert len(heatmap(tab.set("rows", "family"))["rows"]) == 90


def test_accuracy_follows_the_picker():
    tab = compare(view="Accuracy", questions="Photo questions")
    assert list(marks(tab.set("photo", ["photo-mac", "photo-act"]))) == ["photo-mac", "photo-act"]
    assert len(tab.set("all", True).app.dataframe[0].value) > 10


def test_disagreements_need_shared_examples():
    late = stopping_at(STOPS, [0] * 60, "late", solved_at=[2, 2, 3] * 20)
    tab = compare({"a": MINE, "b": late}, view="Disagreements", yours=["a", "b"])
    assert "20 of their 60 shared" in tab.text and links(tab)[1] == {"case": ["a:3"]}
    assert "no example in common" in tab.set("yours", ["a", "clevr-act"]).alerts


def test_findings_head_the_page_and_open_their_advice():
    tab = compare(clevr=["clevr-dact-1"], view="Learning")
    assert "clevr-dact-1:** Its gate has collapsed" in tab.text
    assert "Lower the ponder cost from 1" in tab.click("finding-clevr-dact-1:collapsed").alerts
    assert "No fault found in how these stop: mine" in compare({"a": MINE}).text


@pytest.mark.parametrize("rule", [adaptviz.Confidence, adaptviz.KL, adaptviz.Margin, adaptviz.Patience])
def test_the_calibrated_threshold_is_marked(rule):
    tab = compare({"a": MINE}, yours="a", view="Other rules", replay=rule.label, risk=0.1, sure=0.95)
    expected = adaptviz.calibrate(MINE, rule, risk=0.1, confidence=0.95)
    (mark,) = (mark for name, mark in marks(tab).items() if name.startswith("Calibrated"))
    assert mark["x"] == [MINE.replay(expected).mean_steps] and len(tab.app.dataframe[0].value) == 6
    assert "needs at least 299 examples" in tab.set("risk", 0.01).alerts


def test_a_models_own_signal_is_replayed_and_calibrated():
    result = stopping_at([2] * 50, [0] * 50, signals={"q_halt": [-3.0, -1.0, 2.0, 5.0]})
    tab = compare({"a": result}, yours="a", view="Other rules", replay="Signal: q_halt", signal=1.5)
    assert tab.app.metric[0].value == "3.00" and marks(tab)["Calibrated: Signal -1"]["x"] == [2]


def test_cost_stands_in_for_steps_where_it_is_known():
    tab = compare({"a": MINE, "text": sentences()}, yours="a", view="Accuracy", cost="true")
    assert marks(tab)["mine"]["x"] == [50] and "saves 50% of the steps, and 50% of the cost" in tab.text
    assert heatmap(tab.set("view", "Heatmaps"))["panels"][0]["costs"] == ["40", "50", "60", "100"]
    assert "steps are shown" in tab.set("yours", ["a", "text"]).alerts


def test_a_set_that_ships_only_ids_reads_its_questions_from_the_users_folder(monkeypatch, tmp_path):
    def texts(folder):
        if folder != tmp_path:
            raise InputError("No questions here.")
        return {"id0": "Is it a bird?"}

    ids = replace(MINE, table=MINE.table.assign(question=None, scene=[f"id{i}" for i in range(60)]))
    comparison = Comparison(title="T", key="t", first=("t-a",), data="", folder="Give it.", questions=texts)
    monkeypatch.setattr(registry, "comparisons", lambda: {"T": comparison})
    monkeypatch.setattr(stored, "evaluation_names", lambda: ["t-a"])
    monkeypatch.setattr(stored, "evaluation", lambda _: ids)
    tab = compare()
    assert "Give it." in tab.text and heatmap(tab)["panels"][0]["examples"][0][0] == ""
    assert "No questions here" in tab.set("data-folder", "~nobody/else").alerts
    assert heatmap(tab.set("data-folder", str(tmp_path)))["panels"][0]["examples"][0][0] == "Is it a bird?"
    assert not tab.url


def test_an_evaluated_digit_opens_with_its_picture(tmp_path):
    result = adaptviz.evaluate(adaptviz.load("mnist-pondernet"), mnist=write_mnist(tmp_path))
    opened = {"digits": adaptviz.Evaluation.load(result.to_bytes())}
    tab = Tab(opened=opened, **links(compare(opened, yours="digits", cell="digits", row="digit 7"))[0])
    (trace,) = tab.traces
    assert (trace.answer, trace.steps, trace.picture.size) == ("7", result.table["steps"][7], (28, 28))
    assert not tab.alerts


def test_a_question_evaluated_from_pixels_opens_on_its_picture_once_the_folder_is_given(model, clevr_files):
    result = adaptviz.evaluate(model, clevr_files / "questions.json", images=clevr_files / "images")
    tab = Tab(opened={"mine": result}, case="mine:0")
    (sketched,), (shown,) = tab.traces, tab.set("data-folder", str(clevr_files)).traces
    real = model.see(clevr_files / "images" / result.table["image"][0]).picture.image
    assert shown.picture.image.tobytes() == real.tobytes() != sketched.picture.image.tobytes()
    assert (shown.answer, shown.steps) == (sketched.answer, result.table["steps"][0]) and not tab.alerts


def on_screen(tab):
    charts = [chart.proto.spec for chart in tab.app.get("plotly_chart")]
    tables = [table.proto.json for table in tab.app.get("bidi_component")]
    return charts, tables, links(tab), tab.text


@pytest.mark.parametrize("seed", range(2))
def test_after_any_walk_through_the_controls_the_url_gives_the_same_view(seed):
    opened = {
        "a": MINE,
        "b": stopping_at([1] * 60, ["x"] * 60, "early", solved_at=STOPS),
        "text": sentences(),
    }
    rng, tab = Random(seed), compare(opened)
    for _ in range(12):
        view = rng.choice(tab.widget("view").options)
        moves = [partial(tab.set, "view", view)] * 2
        moves += [
            partial(tab.set, w.key, rng.sample(list(opened), rng.randint(1, 3))) for w in tab.app.multiselect
        ]
        moves += [partial(tab.set, w.key, not w.value) for w in tab.app.toggle if not w.disabled]
        moves += [partial(tab.set, w.key, w.max) for w in tab.app.slider]
        moves += [partial(tab.click, w.key) for w in tab.app.button if not w.disabled][:2]
        choices = {"sort": "Difference", "risk": 0.2, "replay": "Entropy", "rows": "answer"}
        moves += [
            partial(tab.set, key, value)
            for key, value in choices.items()
            if f"control-{key}" in [w.key for w in tab.app.selectbox]
            and (key != "rows" or "a" in tab.widget("yours").value)
        ]
        rng.choice(moves)()
        assert on_screen(compare(opened, **tab.url)) == on_screen(tab), tab.url
    assert len(tab.url) > 2
