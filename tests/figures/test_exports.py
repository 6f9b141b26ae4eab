"""Traces as files: what was chosen is in them, and nothing goes missing in silence."""

import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
import small_traces as small
import torch
from PIL import Image

import adaptviz
from adaptviz import Confidence, InputError, Trace, figures
from adaptviz.analysis.whatif import Block, Remove
from adaptviz.chart import amount
from adaptviz.figures.axes import levels, step_axis
from adaptviz.figures.export_options import Options, parse_steps
from adaptviz.figures.exports import export_bytes, file_name
from adaptviz.figures.overlay import overlays
from adaptviz.figures.positions import same_places
from adaptviz.figures.trace_charts import step_charts
from adaptviz.figures.viewer_state import StepView
from adaptviz.figures.wording import headline, percent

COSTS = {"costs": [1e9, 1e9, 6e9, 1e9, 1e9], "fixed_cost": 2e10}


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).iterfind(".//{*}text") if node.text]


@pytest.fixture
def written(tmp_path):
    """Exports to SVG, and returns all the file's text."""

    def written(thing, **settings):
        adaptviz.export(thing, path := tmp_path / "figure.svg", **settings)
        return " ".join(texts(path.read_bytes()))

    return written


def test_side_by_side_holds_both_models_at_the_step_on_screen(written):
    view = replace(StepView.of(small.pair()), step=2)
    said = written(view)
    assert "mine → yes" in said and "stopped at step 3 of 5" in said
    assert "yours → no" in said and "stopped at step 1 of 5" in said
    assert "Shown at step 2 of 5" in said and "no: 62%" in said
    assert file_name(view, "pdf", Options()) == "mine-vs-yours-step-2.pdf"
    table = pd.read_csv(io.BytesIO(export_bytes(view, "csv")))
    assert table.groupby("model")["used"].sum().to_dict() == {"mine": 3, "yours": 1}


def test_sides_of_one_model_are_told_apart():
    traces = [small.plain(), small.plain(Confidence()), small.plain()]
    assert [side.name for side in StepView.of(traces).sides] == [
        "mine (DACT) (1)",
        "mine (Confidence)",
        "mine (DACT) (3)",
    ]


def test_a_what_if_shows_its_edits(model, trace, written):
    after = adaptviz.what_if(model, trace, [Remove(0), Block(1, 2), adaptviz.Reword(4, "dog")])
    view = replace(StepView.of([trace, after], ["Before", "After"]), remark="What if we do so?")
    said = written(view, width=12)
    assert "What if we do so?" in said and f"After: {trace.model} ⚠ In doubt: {after.warnings[0]}" in said
    assert f"Its guess: {after.answer}" in said
    assert f"{trace.objects[0].name} removed" in said
    assert f"The {trace.objects[1].name} is hidden from step 2." in said
    x, y = map(round, trace.objects[0].center)
    crossed = [np.array(overlays(t, steps=[1])[0])[y - 8 : y + 8, x - 8 : x + 8] for t in (trace, after)]
    assert [bool((part.min(-1) > 235).sum() > 20) for part in crossed] == [False, True]


def test_a_side_that_was_asked_something_else_says_so(written):
    assert "Asked: Was it?" in written([small.plain(), small.plain(question="Was it?")])


def test_an_attribution_goes_with_its_trace_and_names_its_method(model, trace, written):
    credit = adaptviz.attribute(model, trace, method="ablation")
    assert "Ablation" in written(trace, attribution=credit, chart="credit")
    covered = replace(credit, words=None, attributes={}, pixels=torch.ones(12, 4, 4))
    assert "Occlusion" in written(trace, attribution=covered, chart="strip", steps=1)
    with pytest.raises(InputError, match="of another trace"):
        written(small.plain(), attribution=credit)


@pytest.mark.parametrize("chart", ["strip", "view", "gate"])
def test_width_and_font_size_are_those_of_the_file_and_doubt_is_never_left_out(chart):
    trace = small.photo(warnings=["Too dark."])
    svg = export_bytes(trace, "svg", Options(chart=chart, width=3.25, font_size=7, captions=False))
    assert ElementTree.fromstring(svg).get("width") == "234pt"
    assert set(re.findall(r"font(?:-size)?: (?:\d+ )?([\d.]+)px", svg.decode())) == {"7"}
    assert "⚠ In doubt: Too dark." in texts(svg)


def test_nothing_is_cut_off_at_the_edge():
    trace = small.photo(question="long" * 40, model="name " * 20, answers=["no", "a long answer " * 6])
    for chart in ("strip", "view"):
        image = np.array(Image.open(io.BytesIO(export_bytes(trace, "png", Options(chart=chart, width=2.5)))))
        assert image.shape[1] == 750 and image[:, [0, 1, -2, -1]].min() == image[[0, -1]].min() == 255


def test_models_steps_and_captions_can_be_chosen(written):
    said = written(small.pair(), models="mine", steps="1, 3-4")
    assert re.findall(r"Step \d(?:, stop)?", said) == ["Step 1", "Step 3, stop", "Step 4"]
    assert "yours" not in said and "are pale" in said
    assert "are pale" not in written(small.plain(), steps=np.arange(1, 3), captions=False)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("a.pdf", {"models": ["ours"]}, "no model 'ours' here. There are: mine, yours"),
        ("a.pdf", {"steps": [6]}, "no step 6 here. They run from 1 to 5"),
        ("a.pdf", {"steps": [0]}, "counted from 1"),
        ("a.pdf", {"steps": []}, "at least one step"),
        ("a.pdf", {"step": 1.5}, "whole numbers"),
        ("a.pdf", {"steps": "4-2"}, "like 1-4,8"),
        ("a.pdf", {"chart": "prior"}, "no chart 'prior' here. There are: view, strip, answers, gate"),
        ("a.pdf", {"position": 0}, "no such position"),
        ("a.pdf", {"cost": True}, "mine has no costs"),
        ("a.pdf", {"width": 300}, "from 1.5 to 30 inches"),
        ("a.pdf", {"width": 2, "font_size": 30}, "does not fit in 2 inches at 30 points"),
        ("a.csv", {"width": 3}, "width does not apply to a .csv file"),
        ("a.trace", {}, "holds one model"),
        ("a.docx", {}, "It goes to: html, png"),
    ],
)
def test_a_setting_that_cannot_be_met_is_refused(tmp_path, name, settings, message):
    with pytest.raises(InputError, match=message):
        adaptviz.export(small.pair(), tmp_path / name, **settings)
    assert not list(tmp_path.iterdir())


def test_steps_are_read_as_people_write_them():
    assert parse_steps(" 8, 1 – 3 2,") == [1, 2, 3, 8]


def test_a_long_strip_wraps_into_rows_or_is_refused(written):
    trace = Trace(torch.zeros(100, 2))
    assert re.findall(r"Step (\d+)", written(trace)) == [str(n) for n in range(1, 101)]
    with pytest.raises(InputError, match="over 100 inches tall"):
        written(trace, font_size=36)


def test_the_coins_on_screen_are_those_of_the_file(written):
    trace = small.coins()
    flip = next(k for k in range(3001, 3100) if trace.replace(key=trace.key + k).steps != trace.steps)
    view, stop = replace(StepView.of([trace]), flip=flip), trace.replace(key=trace.key + flip).steps
    said = written(view)
    assert f"→ after-{stop}" in said and f"Shown at step {stop} " in said and f"of {flip} flips" in said
    assert Trace.load(export_bytes(view, "trace")).steps == stop


def test_a_text_exports_its_stops_its_guesses_and_one_positions_charts(written):
    said = written(small.text(), position=1)
    assert "␣t0₁ ␣t1₂ ␣t2₃" in said and "At token 2, “␣t1”" in said
    assert "␣t2 unsure unsure ␣g2 ␣g2" in said
    assert "␣t2 unsure ␣g2" in written(small.text(), steps=[2, 4])


def test_a_table_that_shows_part_of_a_text_says_so(written):
    long = small.text(tokens=30)
    assert re.search(r"Tokens \d+ to 30 of 30", written(long))
    assert re.findall(r"␣t(\d+)", written(long, chart="table")) == [str(i) for i in range(30)]


def test_a_board_exports_at_one_step_or_at_several(written):
    assert "2 of 3 cells right" in (said := written(small.board(), step=1)) and "A A B B" in said
    assert "Step 1 A A B B Step 2 A B B B" in written(small.board(), steps=[1, 2])
    table = pd.read_csv(io.BytesIO(export_bytes(small.board(), "csv")))
    assert "".join(table["answer"]) == "AABBABBBABBB" and table["clue"].sum() == 3
    assert Image.open(io.BytesIO(export_bytes(small.board(), "gif"))).n_frames == 3


def test_cost_can_stand_in_for_steps(written):
    trace = small.plain(**COSTS)
    assert step_axis(trace, cost=True).places == [21e9, 22e9, 28e9, 29e9, 30e9]
    assert "cost 28G of 30G" in headline(trace).detail
    assert "20G 25G 30G Cost" in written(trace, chart="gate", cost=True, width=3.3)
    figure = figures.trace_figures(trace, cost=True)["gate"]
    assert figure.data[0].x[2] == figure.data[-1].x[0] == 28e9 and figure.layout.xaxis.title.text == "Cost"


def test_a_value_above_the_chart_is_marked(written):
    assert "off the chart" in written(small.plain(), chart="bounds")
    assert "off the chart" not in written(small.plain(), chart="gate")


def test_a_signal_below_zero_stays_in_its_chart():
    figure = figures.trace_figures(small.plain(signals={"q": [-7.0, -3, 0, 1, 2]}))["signal q"]
    assert figure.layout.yaxis.range[0] < -7
    assert levels(-7, 2) == [(-5, "-5"), (0, "0")] and levels(0, 1.04)[-1] == (1, "1")


def test_a_list_where_one_trace_is_wanted_is_named():
    with pytest.raises(InputError, match="one trace, not a list"):
        figures.trace_figures(small.pair())


def test_the_answer_of_the_last_step_is_charted_however_faint():
    logits = torch.cat([9 * torch.eye(6)[:5], 0.1 * torch.eye(6)[5:]])
    names = [series.name for series in step_charts(Trace(logits, rule=Confidence()))[0].series]
    assert names[:2] == ["0", "5"]


def test_users_text_stays_text_and_a_letter_that_the_font_lacks_is_spelt_out(written):
    assert small.MARKUP in written(small.plain(question=small.MARKUP))
    with mpl.rc_context({"font.family": "DejaVu Serif"}):
        assert "Is \\u6771?" in written(small.plain(question="Is 東?"))
        assert b"DejaVuSerif" in export_bytes(small.plain(), "pdf")


def test_numbers_are_short_and_never_round_up_to_certainty():
    assert [percent(p) for p in (0, 0.125, 0.994, 0.9997, 1)] == ["0%", "13%", "99%", ">99%", ">99%"]
    assert " ".join(map(amount, (0, 0.025, 120, 999_999, -1500, 3.2e10))) == "0 0.025 120 1M -1.5k 32G"


def test_the_command_takes_the_same_settings(run, refused, tmp_path):
    for trace in (small.plain(**COSTS), small.plain(model="yours")):
        trace.save(tmp_path / f"{trace.model}.trace")
    files, out = sorted(tmp_path.glob("*.trace")), tmp_path / "gate.svg"
    settings = [
        "--chart=gate",
        "--width=3",
        "--font-size=6",
        "--steps=1-4",
        "--step=2",
        "--no-captions",
        "--in-cost",
    ]
    assert "yours has no costs" in refused("export", *files, "-o", out, *settings)
    assert run("export", *files, "-o", out, *settings, "--models", "mine")[0] == 0
    said = " ".join(texts(out.read_bytes()))
    assert "Cost" in said and "Shown at step 2" in said and "yours" not in said and "multiplies" not in said
    assert ElementTree.parse(out).getroot().get("width") == "216pt"


def test_a_table_keeps_doubts_and_edits_and_each_objects_number(model, trace):
    after = adaptviz.what_if(model, adaptviz.what_if(model, trace, [Remove(0)]), [Remove(0), Block(1, 2)])
    after = Trace.load(after.replace(warnings=["Too dark."]).to_bytes())
    before, edited = (pd.read_csv(io.BytesIO(export_bytes(each, "csv"))) for each in (trace, after))
    objects = [[name for name in table if name.startswith("object")] for table in (before, edited)]
    assert objects[1] == objects[0][2:]
    assert set(edited["doubts"]) == {"In doubt: Too dark."} and before["edits"].isna().all()
    assert f"The {trace.objects[1].name} is removed." in edited["edits"][0]
    assert f"The {trace.objects[2].name} is hidden from step 2." in edited["edits"][0]


def test_nothing_is_written_as_minus_zero(written):
    trace = Trace([[0, 1]] * 3, [9.0] * 3, rule=adaptviz.ACT(), signals={"q": [-0.0] * 3})
    assert not re.search(r"-0(?![.\d]*[1-9])", written(trace, step=2))
    assert amount(-0.0) == "0"


def test_four_models_fit_one_column(written):
    four = [small.photo(model=f"a-long-model-name-{name}") for name in "abcd"]
    for chart in ("strip", "gate"):
        assert written(four, width=3.3, chart=chart).count("a-long-model-name") == 4


def test_tokens_are_matched_by_their_place_in_the_text():
    whole, cut = ["The", " Eiffel", " Tower", " is"], ["<s>", "The", " E", "iff", "el", " Tower", " is"]
    assert same_places(whole, cut) == [1, 4, 5, 6] and same_places(cut, whole) == [0, 0, 1, 1, 1, 2, 3]
    view = replace(StepView.of([small.tokens(whole), small.tokens(cut, model="other")]), position=3)
    assert view.with_models(["other"]).position == 6
