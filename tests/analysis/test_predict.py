"""`predict` gives what `ask` replays, and computes no step after a stop."""

import pytest
import torch

import adaptviz
from adaptviz import ACT, DACT, KL, Confidence, Patience, PonderNet

STEPS = 6


def playback(rule, counted, **changes):
    """An example is its own outputs, [steps, (positions), classes + 1]."""

    def step(state, n):
        counted.append(len(state))
        return state, {"logits": state[:, n - 1, ..., :-1], "gate_logits": state[:, n - 1, ..., -1]}

    return adaptviz.wrap(lambda x: x, step, steps=STEPS, rule=rule, takes="array", **changes)


def assert_as_asked(got, traces):
    assert (got.answers, got.steps) == ([t.answer for t in traces], [t.steps for t in traces])
    assert got.probabilities == [pytest.approx(t.probabilities, abs=1e-4) for t in traces]


@pytest.mark.parametrize(
    "rule", [DACT(), ACT(), PonderNet(), Confidence(), KL(threshold=1), Patience()], ids=repr
)
@pytest.mark.parametrize("grid", [None, (1, 2)])
def test_it_stops_where_asking_does(rule, grid):
    torch.manual_seed(0)
    data, counted = 3 * torch.randn(30, STEPS, *(grid or ())[1:], 4), []
    model = playback(rule, counted, grid=grid, batch_size=8, answers=["a", "b", "c"])
    got = model.predict(data)
    assert sum(counted) == sum(got.steps) < 30 * STEPS and max(counted) == 8
    assert_as_asked(got, [model.ask(x) for x in data])
    counted.clear()
    labels = torch.randint(3, (30, *(grid or ())[1:]))
    early = adaptviz.evaluate(model, data=data, labels=labels, replayable=False)
    assert sum(counted) == sum(got.steps)
    full = adaptviz.evaluate(model, data=data, labels=labels)
    assert early.answered[["steps", "prediction", "answer"]].equals(
        full.answered[["steps", "prediction", "answer"]]
    )
    assert early.ids.equals(full.ids) and early.accuracy == full.accuracy


def test_the_state_may_lie_on_another_device():
    def step(state, n):
        assert len(state["elsewhere"]) == len(state["x"])
        return state, {"logits": n * state["x"]}

    def start(x):
        return {"x": x, "elsewhere": torch.zeros(len(x), 5, device="meta")}

    model = adaptviz.wrap(start, step, steps=9, rule=Confidence(), takes="array", batch_size=8)
    data = torch.stack([torch.zeros(16), torch.linspace(0.1, 3, 16)], 1)
    assert_as_asked(model.predict(data), [model.ask(x) for x in data])


def test_large_outputs_go_in_small_batches(monkeypatch):
    monkeypatch.setattr("adaptviz.core.wrap._MOST_OUTPUTS", 2 * STEPS * 2 * 1201)
    counted, data = [], torch.randn(6, STEPS, 2, 1202)
    labels = data[:, -1, :, :-1].argmax(-1)
    labels[0, 0] = data[0, :, 0, :-1].amax(0).argmin()  # a class that never leads
    result = adaptviz.evaluate(playback(adaptviz.Fixed(threshold=STEPS), counted), data=data, labels=labels)
    assert max(counted) == 2 and result.position_accuracy == pytest.approx(11 / 12)


def test_shipped_models():
    clevr, digits = adaptviz.load("clevr-pondernet"), adaptviz.load("mnist-pondernet")
    picture, pictures = clevr.samples()[0].picture, [sample.picture for sample in digits.samples()[:4]]
    asked = [(picture, "How many cubes are there?"), (picture, "Is there a red thing left of the sphere?")]
    assert_as_asked(clevr.predict(asked), [clevr.ask(*pair) for pair in asked])
    assert_as_asked(digits.predict(pictures), [digits.ask(each) for each in pictures])
    sudoku = adaptviz.load("sudoku-dact")
    puzzle = sudoku.samples()[0].question
    assert_as_asked(sudoku.predict([puzzle]), [sudoku.ask(question=puzzle)])
