import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import adaptviz
from adaptviz import ACT, DACT, Confidence, Evaluation, PonderNet, Trace, figures
from adaptviz.analysis import stored
from adaptviz.figures.exports import export_bytes
from adaptviz.figures.overlay import overlays
from adaptviz.figures.trace_charts import step_charts
from adaptviz.figures.wording import headline
from adaptviz.tasks.digits.study_figures import digit_figures

MARKUP = '<img src=x onerror="alert(1)"> $\\frac$ $5_a_b$ </script>'


def results(steps, group):
    rows = [
        {"question": "q", "family": g, "steps": s, "prediction": "a", "answer": "a"}
        for s, g in zip(steps, group, strict=True)
    ]
    return Evaluation(model=MARKUP, rule=DACT(), max_steps=3, answers=["a", "b"], table=pd.DataFrame(rows))


def test_heatmap_shares_order_and_difference_by_hand():
    a, b = results([3, 3, 1, 2], "xxyy"), results([1, 3, 2, 2], "xxyy")
    assert np.array(figures.step_heatmaps([a]).data[0].z).tolist() == [[0, 0, 100], [50, 50, 0]]
    assert figures.step_heatmaps([a], order="steps").layout.yaxis.ticktext == ("y", "x")
    assert np.array(figures.step_heatmaps([a, b], difference=True).data[0].z).tolist() == [
        [50, 0, -50],
        [-50, 50, 0],
    ]
    assert "<img" not in figures.step_heatmaps([a]).layout.annotations[0].text


def test_every_comparison_draws_on_paper():
    few = [stored.evaluation(name) for name in ("clevr-act", "clevr-dact", "clevr-mac-3")]
    drawn = [
        figures.step_heatmaps(few, folded=True),
        figures.rule_replay(few[1]),
        *digit_figures(stored.study("digits"), ["mnist-pondernet"]).values(),
    ]
    drawn += [
        draw(few)
        for draw in (
            figures.accuracy_against_steps,
            figures.halting_distributions,
            figures.learning_curves,
            figures.steps_against_cost,
            figures.steps_against_length,
        )
    ]
    for figure in drawn:
        assert figure.data and figure.layout.title.text in export_bytes(figure, "svg").decode()


@pytest.mark.parametrize(
    ("rule", "names"),
    [
        (DACT(), "answers gate bounds"),
        (ACT(), "answers gate sum"),
        (PonderNet(), "answers gate prior"),
        (Confidence(), "answers threshold"),
    ],
)
@pytest.mark.parametrize("last", [1, 4])
def test_each_rule_has_its_charts_and_users_text_stays_text(rule, names, last):
    trace = Trace([[0, 2]] * last, [0.0] * last, rule=rule, answers=["a", MARKUP], question=MARKUP)
    charts = figures.trace_figures(trace)
    assert " ".join(charts) == names and all(len(chart.formulas) == last for chart in step_charts(trace))
    assert "&lt;img src=x" in export_bytes(charts["answers"], "svg").decode()
    assert export_bytes(trace, "pdf").startswith(b"%PDF") and "<img" not in figures.viewer_html(trace)


def test_formulas_carry_the_steps_numbers():
    gate = step_charts(Trace([[0, 1]] * 3, [0.0] * 3, rule=DACT()))[1]
    assert gate.formulas[1] == "p_2 = h_2·p_1 = 0.500·0.500 = 0.250"


def test_the_overlay_lights_the_attended_object_and_dims_the_rest(model, picture):
    trace = model.ask(picture, "What color is the leftmost object?")
    frame, (lit, *_, unlit) = (
        overlays(trace)[trace.steps - 1],
        (tuple(map(round, o.center)) for o in trace.objects),
    )
    assert sum(frame.getpixel(lit)) > 0.9 * sum(picture.getpixel(lit))
    assert sum(frame.getpixel(unlit)) == pytest.approx(0.45 * sum(picture.getpixel(unlit)) + 25, abs=5)


def test_the_gif_has_a_frame_for_each_step_taken(trace):
    assert Image.open(io.BytesIO(export_bytes(trace, "gif"))).n_frames == trace.steps


def test_csv_cells_do_not_run_as_formulas():
    table = pd.DataFrame({"=h": ["=1+1", " @x", "-2+3", 'é, "b"'], "n": [-1.5, 2, 3, 4]})
    rows = list(csv.reader(io.StringIO(export_bytes(table, "csv").decode("utf-8-sig"))))
    assert rows == [["'=h", "n"], ["'=1+1", "-1.5"], ["' @x", "2.0"], ["'-2+3", "3.0"], ['é, "b"', "4.0"]]


def test_the_step_table(trace, tmp_path):
    adaptviz.export(trace, tmp_path / "steps.CSV")
    table = pd.read_csv(tmp_path / "steps.CSV")
    assert (len(table), table["used"].sum()) == (12, trace.steps)
    assert table["p"].tolist() == pytest.approx(trace.curves["p"].tolist())


def test_both_ways_of_starting_the_app_have_the_same_settings():
    root = Path(__file__).parents[2]
    assert (root / ".streamlit/config.toml").read_text() == (
        root / "adaptviz/ui/.streamlit/config.toml"
    ).read_text()


def test_an_answer_in_doubt_is_not_called_sure():
    sure = adaptviz.Trace([[0, 9]])
    assert "sure" in headline(sure).detail
    assert "sure" not in headline(sure.replace(warnings=["No cube."])).detail


def test_a_grid_s_strong_cells_are_outlined_whatever_the_picture_s_colour():
    attention = torch.full((1, 4, 4), 0.02)
    attention[0, 1, 2] = 0.7
    picture = Image.new("RGB", (200, 200), adaptviz.Fixed.color)
    (frame,) = overlays(adaptviz.Trace(torch.zeros(1, 2), picture=picture, image_attention=attention), 200)
    ys, xs = (np.array(frame).min(2) > 200).nonzero()
    assert (xs.min(), xs.max(), ys.min(), ys.max()) == pytest.approx((100, 149, 50, 99), abs=1)
