"""Plotly figures on paper, judged by the file's pixels and text."""

import io

import numpy as np
import plotly.express as px
import plotly.graph_objects as go
import pytest
from PIL import Image
from plotly.subplots import make_subplots

from adaptviz import InputError
from adaptviz.figures.export_options import Options
from adaptviz.figures.exports import export_bytes

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)


def pixels(figure, **settings):
    content = export_bytes(figure, "png", Options(**{"width": 3} | settings))
    return np.array(Image.open(io.BytesIO(content)).convert("RGB"))


def where(image, color):
    """The rows and the columns of that colour's pixels."""
    return np.nonzero((image == color).all(-1))


def dots(x, y, color, **more):
    return go.Scatter(x=x, y=y, mode="markers", marker_color=f"rgb{color}", showlegend=False, **more)


def test_a_log_axis_and_a_horizontal_line():
    figure = go.Figure([dots([1], [1], RED), dots([2], [100], BLUE)]).update_yaxes(type="log")
    image = pixels(figure.add_hline(10, line_color=f"rgb{GREEN}"))
    low, line, high = (where(image, color)[0].mean() for color in (RED, GREEN, BLUE))
    assert line == pytest.approx((low + high) / 2, abs=2)
    assert np.ptp(where(image, GREEN)[1]) > 0.75 * image.shape[1]


def test_a_line_outside_the_data_widens_the_axis():
    image = pixels(go.Figure(dots([1, 2], [1, 2], RED)).add_vline(5, line_color=f"rgb{GREEN}"))
    assert where(image, GREEN)[1].min() > where(image, RED)[1].max()


def test_stacked_bars_stand_on_each_other():
    bars = [go.Bar(x=["a"], y=[y], marker_color=f"rgb{color}") for y, color in ((1, RED), (3, BLUE))]
    image = pixels(go.Figure(bars, {"barmode": "stack", "showlegend": False}))
    (low, _), (high, _) = where(image, RED), where(image, BLUE)
    assert low.min() == pytest.approx(high.max(), abs=2)
    assert np.ptp(high) == pytest.approx(3 * np.ptp(low), rel=0.02)


def test_models_and_steps_can_be_chosen_and_the_figure_is_left_alone():
    figure = go.Figure([dots([1], [1], RED, name="a"), dots([2], [1], GREEN, name="b"), dots([9], [1], BLUE)])
    before = figure.update_xaxes(title="Step").to_json()
    for settings, shown in (({"models": ["b"]}, [GREEN, BLUE]), ({"steps": [1, 2]}, [RED, GREEN])):
        image = pixels(figure, **settings)
        assert image.shape[1] == 900
        assert [color for color in (RED, GREEN, BLUE) if len(where(image, color)[0])] == shown
    assert figure.to_json() == before


def two_plots():
    figure = make_subplots(2, subplot_titles=["upper", "lower"])
    return figure.add_bar(x=["cat"], y=[1], row=1, col=1).add_scatter(y=[1, 2], name="dog", row=2, col=1)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: go.Figure(go.Scatter(y=[1, 3])).add_annotation(x=1, y=3, text="peak"), "peak"),
        (lambda: go.Figure(go.Scatter(x=["cat", None, "dog"], y=[1, None, 3])), "cat dog"),
        (lambda: px.line(x=[1, 2], y=[1, 2], color=["p", "q"], labels={"color": "seed"}), "seed p q"),
        (lambda: px.scatter(x=range(1001), y=range(1001), title="many"), "many"),
        (lambda: px.imshow([[0.25, 7]], x=["left", "right"], text_auto=True), "left right 0.25"),
        (two_plots, "upper lower cat dog"),
    ],
)
def test_a_plain_figure_keeps_its_words(make, words):
    svg = export_bytes(make(), "svg").decode()
    assert [word for word in words.split() if f">{word}</text>" in svg] == words.split()
    assert ">None<" not in svg


@pytest.mark.parametrize(
    ("figure", "named"),
    [
        (go.Figure(go.Pie(values=[1, 2])), "mark of type 'pie'"),
        (go.Figure(go.Scatter(y=[1, 2], stackgroup="a")), "scatter.stackgroup"),
        (go.Figure(go.Scatter(y=[1, 2], fill="tonexty")), "fill 'tonexty'"),
        (go.Figure(go.Scatter(x=["2024-01-01"], y=[1])), "axis of dates"),
        (go.Figure(go.Bar(x=[["a", "a"], ["b", "c"]], y=[1, 2])), "nested categories"),
        (go.Figure(go.Scatter(y=[1])).add_shape(type="circle", x0=0, x1=1, y0=0, y1=1), "shape 'circle'"),
        (go.Figure(go.Scatter(y=[1]), frames=[go.Frame()]), "animation frames"),
        (go.Figure(), "no data"),
    ],
)
def test_what_cannot_be_drawn_is_refused_by_name(figure, named):
    with pytest.raises(InputError, match=named):
        export_bytes(figure, "pdf")


def test_labels_that_would_be_cut_off_are_refused():
    figure = go.Figure(go.Bar(y=["a very long name " * 5], x=[1], orientation="h"))
    with pytest.raises(InputError, match="does not fit in 2 inches"):
        export_bytes(figure, "pdf", Options(width=2))
