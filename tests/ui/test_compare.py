"""The Compare page, with no browser."""

import json
import re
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
from adaptviz.ui.compare.page import VIEWS, warm_up
from adaptviz.ui.compare.selection import shipped_sets

STOPS = [1, 2, 3] * 20
MINE = stopping_at(STOPS, ["x", "y"] * 30, costs=[10, 10, 10, 40], fixed_cost=30)


def compare(opened=None, **parameters):
    return Tab("compare", opened, **parameters)


def heatmap(tab):
    return next(
        data for each in tab.app.get("bidi_component") if "panels" in (data := json.loads(each.proto.json)[0])
    )


def models(tab):
    return [panel["model"] for panel in heatmap(tab)["panels"]]


def marks(tab):
    return {mark["name"]: mark for mark in json.loads(tab.app.get("plotly_chart")[0].proto.spec)["data"]}


def links(tab):
    return [parse_qs(link.proto.query_string) for link in listed(tab)]


def listed(tab):
    return [
        link
        for link in tab.app.get("page_link")
        if "◆" not in link.proto.label and not link.proto.label.endswith("**→**")
    ]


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
    link, label = links(tab)[0], listed(tab)[0].proto.label.replace("\\", "")
    trace, *beside = Tab(**link).traces
    assert len(beside) == ("beside" in link)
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
    assert models(tab) == ["photo-dact (yours)", "photo-dact"]
    assert "how these stop: photo-dact (yours)" in tab.text and "No verdict" in tab.text
    twice = compare({"a.parquet (yours)": MINE, "b.parquet": replace(MINE)})
    assert models(twice) == ["mine (a.parquet)", "mine (b.parquet)"]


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
    assert list(marks(tab.set("photo", ["photo-mac", "photo-act"]))) == ["Fixed", "ACT"]
    assert len(tab.set("all", True).app.dataframe[0].value) > 10


def test_disagreements_need_shared_examples():
    late = stopping_at(STOPS, [0] * 60, "late", solved_at=[2, 2, 3] * 20)
    tab = compare({"a": MINE, "b": late}, view="Disagreements", yours=["a", "b"])
    assert "20 of their 60 shared" in tab.text and links(tab)[1] == {"case": ["a:3"], "beside": ["b"]}
    assert "no example in common" in tab.set("yours", ["a", "clevr-act"]).alerts


def test_findings_head_the_page_and_open_their_advice():
    tab = compare(clevr=["clevr-dact-1"], view="Learning")
    assert "clevr-dact-1:** Its gate has collapsed" in tab.text
    assert "Lower the ponder cost from 1" in tab.click("finding-clevr-dact-1:collapsed").alerts
    assert (
        "Lower the ponder cost" in tab.go(tab.url | {"view": "Other rules"}).alerts
    )  # which has its own list
    assert "No fault found in how these stop: mine" in compare({"a": MINE}).text


@pytest.mark.parametrize("rule", [adaptviz.Confidence, adaptviz.KL, adaptviz.Margin, adaptviz.Patience])
def test_the_calibrated_threshold_is_marked(rule):
    tab = compare({"a": MINE}, yours="a", view="Other rules", replay=rule.label, risk=0.1, sure=0.95)
    expected = adaptviz.calibrate(MINE, rule, risk=0.1, confidence=0.95)
    (mark,) = (mark for name, mark in marks(tab).items() if name.startswith("Calibrated"))
    assert mark["x"] == [MINE.replay(expected).mean_steps] and len(tab.app.dataframe[0].value) == 6
    assert "needs at least 299 examples" in tab.set("risk", 0.01).alerts


def test_one_click_makes_the_calibrated_threshold_the_pages():
    tab = compare(clevr="clevr-mac", view="Other rules", risk=0.02)
    (threshold,) = re.findall(r"Confidence\(threshold=([\d.]+)\)", tab.text)
    assert "The other figures are for Confidence 0.9." in tab.text
    tab.click("use-calibrated")
    result = stored.evaluation("clevr-mac")
    result = result.select(result.table["family"].astype(int) < 90)
    replayed = result.replay(adaptviz.Confidence(threshold=float(threshold)))
    changed = (replayed.table["prediction"] != result.table["prediction"]).sum()
    assert tab.app.metric[0].value == f"{replayed.mean_steps:.2f}" and tab.widget(
        "confidence"
    ).value == float(threshold)
    assert (
        f"Confidence {threshold} changes {changed:,} of" in tab.text
        and str(adaptviz.savings(replayed))[:70] in tab.text
    )
    assert links(tab)[0]["confidence"] == [threshold] and "The figures of this view are for it" in tab.text


def seeds(name, stops_of_x):
    """Three runs, which take 2 steps on family y, give or take one example."""
    each = (
        stopping_at([stops_of_x] * 12 + [2] * 11 + [1 + seed], "x" * 12 + "y" * 12, f"{name}-seed{seed}")
        for seed in range(3)
    )
    return {
        f"{run.model}.parquet": replace(run, details={"training": f"How {name} learned."}) for run in each
    }


def test_a_users_seeds_open_on_a_verdict_and_one_click_shows_both_models():
    opened = seeds("slow", 4) | seeds("quick", 1)
    tab = compare(opened)
    assert models(tab) == ["quick", "slow"] and "Against quick, slow takes more steps" in tab.text
    assert "3 seeds each" in tab.text and "1 of 2 families differs beyond the seeds’ noise" in tab.text
    assert "slow:** How slow learned." in tab.text and list(map(bool, heatmap(tab)["differing"])) == [
        True,
        False,
    ]
    (link,) = tab.app.get("page_link")
    quick, slow = Tab(opened=opened, **parse_qs(link.proto.query_string)).traces
    assert (quick.steps, slow.steps, quick.group, quick.question) == (1, 4, "x", slow.question)
    assert len(models(tab.set("pool", False))) == 6 and "one run each" in tab.text
    assert tab.go({"view": "Differences"}).app.dataframe[0].value["Differs"].tolist() == ["◆", ""]


def test_the_first_screens_link_opens_both_shipped_models_each_with_its_attention():
    tab = compare()
    first, second = Tab(**parse_qs(tab.app.get("page_link")[0].proto.query_string)).traces
    assert [first.model, second.model] == models(tab) and first.question == second.question
    assert first.steps != second.steps and first.image_attention is not second.image_attention is not None


def test_an_example_of_other_weights_is_never_shown_with_the_loaded_models_steps(model, clevr_files):
    result = adaptviz.evaluate(model, clevr_files / "questions.json", scenes=clevr_files / "scenes.json")
    assert Tab(opened={"old": result}, case="old:0").traces[0].image_attention is not None
    tab = Tab(opened={"old": replace(result, details=result.details | {"weights": "other"})}, case="old:0")
    assert "has other weights" in tab.alerts and tab.traces[0].image_attention is None
    # An older file has no fingerprint. Here its answer and stop agree, and its steps do not.
    kept = result.keeping("signals")
    unsure = kept.signals | {"confidence": kept.signals["confidence"] - 0.1}
    older = replace(kept, signals=unsure, details=kept.details | {"weights": ""})
    assert "has changed since" in Tab(opened={"old": older}, case="old:0").alerts


def test_sudokus_unsolved_boards_are_disagreements():
    text = compare(questions="Sudoku by grade", view="Disagreements").text
    assert int(re.search(r"answer (\d+) of their", text)[1]) > 0


def test_a_models_own_signal_is_replayed_and_calibrated():
    result = stopping_at([2] * 50, [0] * 50, signals={"q_halt": [-3.0, -1.0, 2.0, 5.0]})
    tab = compare({"a": result}, yours="a", view="Other rules", replay="Signal: q_halt", signal=1.5)
    assert tab.app.metric[0].value == "3.00" and marks(tab)["Calibrated: Signal -1"]["x"] == [2]


def test_cost_stands_in_for_steps_where_it_is_known():
    tab = compare({"a": MINE, "text": sentences()}, yours="a", view="Accuracy", cost="true")
    assert marks(tab)["ACT"]["x"] == [50] and "saves 50% of the steps, and 50% of the cost" in tab.text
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
    assert "No questions here" in tab.set("folder", str(tmp_path.parent)).alerts
    assert heatmap(tab.set("folder", str(tmp_path)))["panels"][0]["examples"][0][0] == "Is it a bird?"
    assert str(tmp_path) not in str(tab.url)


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
    (sketched,), (shown,) = tab.traces, tab.set("folder", str(clevr_files)).traces
    real = model.see(clevr_files / "images" / result.table["image"][0]).picture.image
    assert shown.picture.image.tobytes() == real.tobytes() != sketched.picture.image.tobytes()
    assert (shown.answer, shown.steps) == (sketched.answer, result.table["steps"][0]) and not tab.alerts


def on_screen(tab):
    charts = [chart.proto.spec for chart in tab.app.get("plotly_chart")]
    tables = [each.proto.json for each in tab.app.get("bidi_component") if "panels" in each.proto.json]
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
