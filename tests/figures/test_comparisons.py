import json
import re
from dataclasses import replace

import pytest
from made_up import sentences, stopping_at

import adaptviz
from adaptviz import Confidence, figures
from adaptviz.analysis import stored
from adaptviz.figures.exports import export_bytes
from adaptviz.tasks.digits.study_figures import digit_figures


def test_checkpoints_of_one_rule_can_be_told_apart():
    results = [stopping_at([1, 2], "xy")] * 5
    lines = figures.halting_distributions(results).data
    assert all(len({part(line) for line in lines}) == 5 for part in (lambda m: m.name, lambda m: m.line.dash))
    points = figures.accuracy_against_steps(results).data
    assert len({p.marker.symbol for p in points}) == len({p.marker.color for p in points}) == 5


def test_the_chosen_and_the_calibrated_threshold_lie_on_the_curve_and_reach_the_export():
    result = stored.evaluation("clevr-dact")
    chosen, calibrated = result.replay(Confidence(threshold=0.931)), adaptviz.calibrate(result, risk=0.01)
    figure = figures.rule_replay(result, chosen, calibrated=calibrated)
    marks = {mark.name: mark for mark in figure.data}
    curve, (low, high) = marks["Confidence"], figure.layout.yaxis.range
    for name in ("Your choice: Confidence 0.931", f"Calibrated: Confidence {calibrated.threshold:g}"):
        assert (*marks[name].x, *marks[name].y) in zip(curve.x, curve.y, strict=True)
        assert low < marks[name].y[0] < high < low + 10 and name in export_bytes(figure, "svg").decode()


def test_more_stands_out_on_any_page():
    """Only the opacity changes along a scale, so it cannot run backwards on a dark page."""
    heatmaps = [
        figures.step_heatmaps([sentences()]),
        digit_figures(stored.study("digits"), ["mnist-pondernet"])["digits-mnist-pondernet"],
    ]
    for figure in heatmaps:
        *faint, (_, full) = figure.data[0].colorscale
        colors = [[float(n) for n in re.findall(r"[\d.]+", color)] for _, color in faint]
        assert {bytes(map(int, color[:3])).hex() for color in colors} == {full[1:].lower()}
        assert [color[3] for color in colors] == sorted(color[3] for color in colors)


@pytest.mark.parametrize("chart", ["heatmaps", "difference"])
def test_exporting_heatmaps_whose_families_differ(chart, run, tmp_path):
    mine = stopping_at([1] * 10 + [2, 3], ["cats"] * 10 + [7, None])
    replace(mine, table=mine.table.assign(group="g")).save(tmp_path / "mine.parquet")
    svg = tmp_path / "steps.svg"
    assert run("export", "photo-act", tmp_path / "mine.parquet", "--chart", chart, "-o", svg)[0] == 0
    said = " ".join(re.findall(r">([^<]*)</text>", svg.read_text("utf-8")))
    assert all(text in said for text in ("cats", "0 exist", "not all evaluated on the same"))


def test_the_generators_families_stay_apart_through_to_the_heatmap(model, clevr_files):
    path = clevr_files / "questions.json"
    questions = [
        question | {"template_filename": name, "question_family_index": 0}
        for question, name in zip(
            json.loads(path.read_text())["questions"], ["one_hop.json", "zero_hop.json"], strict=False
        )
    ]
    path.write_text(json.dumps({"questions": questions}))
    result = adaptviz.evaluate(model, path, scenes=clevr_files / "scenes.json", replayable=False)
    assert figures.step_heatmaps([result]).layout.yaxis.ticktext == ("one_hop 0", "zero_hop 0")


def test_one_evaluation_will_do_for_a_list_and_anything_else_is_named():
    result = stopping_at([1, 2], "xy")
    names = "step_heatmaps accuracy_against_steps halting_distributions steps_against_cost steps_against_length learning_curves"
    for draw in (getattr(figures, name) for name in names.split()):
        assert draw(result).to_json() == draw(iter([result])).to_json() == draw([result]).to_json()
        with pytest.raises(adaptviz.InputError, match="not a Trace"):
            draw([result.trace(0)])
    for of_one in (figures.rule_replay, adaptviz.savings):
        with pytest.raises(adaptviz.InputError, match="list"):
            of_one([result])
