"""Arrays, names and labels as people have them."""

import numpy as np
import pandas as pd
import pytest
import torch

from adaptviz import ACT, DACT, Confidence, Evaluation, InputError, PonderNet, Signal, Trace
from adaptviz.core.pictures import read_picture

LOGITS = [[0.0, 1, -1], [0, 3, -1]]


def reloaded(trace):
    return Trace.load(trace.to_bytes())


@pytest.mark.parametrize("buffer", [torch.zeros(2), np.zeros(2, np.float32), [0.0, 0.0]], ids=type)
def test_a_step_that_works_in_place_is_recorded_step_by_step(buffer):
    def step(state):
        state[1] += 1
        return state, {"logits": state, "q": state[1], "signals": {"r": -state[1]}}

    trace = Trace.record(step, buffer, 3, rule=Signal(signal="q", threshold=2))
    assert trace.logits[:, 1].tolist() == trace.signals["q"].tolist() == [1, 2, 3]
    assert (trace.steps, trace.signals["r"].tolist()) == (2, [-1, -2, -3])


@pytest.mark.parametrize(
    "label",
    [1.0, True, np.bool_(True), np.float32(1), torch.tensor([1.0]), [0, 1, 0], np.eye(3)[1], np.str_("b")],
    ids=repr,
)
def test_a_label_of_any_type_is_its_class(label):
    trace = reloaded(Trace(LOGITS, answers="abc", label=label, group=np.float64(4)))
    assert (trace.label, trace.right, trace.group) == ("b", True, "4")


@pytest.mark.parametrize("label", [-100, -100.0, torch.tensor(-100), float("nan"), pd.NA], ids=repr)
def test_no_label_is_neither_right_nor_wrong(label):
    assert Trace(LOGITS, label=label).right is None


def test_labels_that_could_mislead():
    assert Trace([[2, 0]], answers=["yes", "no"], label=True).right
    assert Trace([[0, 2]], answers=["3", "7"], label=7).right
    assert "none of the classes" in Trace(LOGITS, label=3).warnings[0]
    assert Trace(LOGITS, label=1).replace(answers="abc").label == "b"


def test_labels_that_are_the_answers_names():
    board = torch.eye(3)[None] * 5
    assert Trace(board, answers="123", positions="abc", label=[1, 2, 3]).right
    assert Trace(board, answers="123", positions="abc", label=[0, 1, 2]).right
    assert "read as a name" in Trace(LOGITS, answers=[1, 2, 3], label=3).warnings[0]
    assert Trace(LOGITS, answers=["Cat", "Dog", "x"], label="dog ").right
    assert not Trace(LOGITS, answers=["DOG", "Dog", "x"], label="dog").right


def test_an_evaluation_tells_of_its_traces_doubts():
    traces = [Trace(LOGITS, answers="abc", label=label) for label in ("1", "2", "b")]
    (warning,) = Evaluation.from_traces(traces).details["warnings"]
    assert warning.startswith("In 2 of") and "counts as wrong" in warning
    with pytest.raises(InputError, match="true or false"):
        Evaluation.from_traces(traces).select([0, 2, 1])


def test_large_logits_keep_their_order():
    assert Trace([[-2e4, -10_500, -torch.inf]]).probabilities == {"0": 0, "1": 1, "2": 0}


def test_text_of_any_kind_can_be_saved():
    trace = Trace([LOGITS], question="\udcff", group=np.float32(0.1), positions=[b"a", b"\xff"], words=None)
    back = Evaluation.load(Evaluation.from_traces([trace]).to_bytes()).trace(0)
    assert (back.question, back.group, back.positions) == ("\\udcff", "0.1", ["a", "\\xff"])


@pytest.mark.parametrize(
    ("arguments", "note"),
    [
        ({"logits": torch.tensor(LOGITS * 2).sigmoid()}, "logarithm"),
        ({"image_attention": torch.ones(2, 12, 198) / 198}, "heads or tokens"),
        ({"words": "a b", "word_attention": [[-3, 2]] * 2}, "softmax"),
    ],
)
def test_what_may_have_been_misread_is_noted(arguments, note):
    assert note in Trace(**{"logits": LOGITS} | arguments).notes[0]


@pytest.mark.parametrize(
    "answers", [{1: "dog", 0: "cat"}, {"0": "cat", "1": "dog"}, {"dog": 1, "cat": 0}], ids=str
)
def test_answers_as_a_configuration_gives_them(answers):
    assert Trace([[0, 2]], answers=answers).answers == ["cat", "dog"]


def test_classes_of_one_name_are_told_apart_and_blank_ones_readable():
    trace = reloaded(Trace(torch.tensor([[4.0, 3, 1, 1, 1]]).log(), answers=["�", "�", " ", "", "a\n"]))
    assert trace.answers == ["�", "� #1", "␣", "(blank)", "a↵"]
    assert trace.probabilities[trace.answer] == trace.confidence == pytest.approx(0.4)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_probabilities_in_place_of_logits_are_warned_of_once(dtype):
    chances = torch.tensor(LOGITS).softmax(-1).to(dtype)
    with pytest.warns(UserWarning, match="probabilities"):
        trace = Trace(chances)
    assert len(reloaded(trace.replace(rule=Confidence())).warnings) == 1
    assert not Trace(chances.log()).warnings


def test_gates_that_may_have_been_through_a_sigmoid_are_noted():
    gates = torch.tensor([0.1, 0.2, 0.7, 0.9])
    assert "sigmoid" in Trace(torch.zeros(4, 2), gates, rule=ACT()).notes[0]
    assert not Trace(torch.zeros(4, 2), gates.logit(), rule=ACT()).notes


@pytest.mark.parametrize("own", [DACT(), ACT(), PonderNet()], ids=repr)
def test_a_trace_remembers_what_its_gates_mean(own):
    trace = reloaded(Trace(LOGITS, [3, -3], rule=own).replace(rule=Confidence()))
    for rule in DACT(bound="tight"), ACT(epsilon=0.1), PonderNet(seed=1):
        assert trace.accepts(rule) == (rule.name == own.name)
        if rule.name != own.name:
            with pytest.raises(InputError, match="misread"):
                trace.replace(rule=rule)


def test_a_rule_by_its_name_or_class_and_arrays_with_a_batch_of_one():
    logits, gates = (torch.ones(1, 3).cumsum(1) for _ in range(2)), [torch.ones(1, 1)] * 2
    assert Trace(logits, gates, rule="dact").rule == Trace(LOGITS, gates, rule=DACT).rule == DACT()


def test_a_vision_transformers_attention_becomes_a_grid():
    whole = torch.randn(2, 3, 17, 17, generator=torch.Generator().manual_seed(0)).softmax(-1)
    wanted = whole.mean(1)[:, 0, 1:].view(2, 4, 4)
    forms = whole, list(whole[:, None]), whole.mean(1), whole[:, :, 0], whole[:, :, 0, 1:].view(2, 3, 4, 4)
    for form in (*forms, whole.mean(1)[:, 0], wanted.flatten(1)):
        trace = reloaded(Trace(LOGITS, image_attention=form))
        torch.testing.assert_close(trace.image_attention, wanted)
        assert trace.notes
    wide = Trace(LOGITS, picture=torch.zeros(12, 68), image_attention=whole[:, :, 0])
    assert wide.image_attention.shape == (2, 3, 17) and not wide.notes


def test_a_picture_as_a_tensor():
    pixels = torch.randint(256, [3, 9, 12], generator=torch.Generator().manual_seed(0)).byte()
    last = pixels.permute(1, 2, 0)
    for form in (
        pixels,
        last,
        pixels / 255,
        (last / 255).double().numpy(),
        pixels[None].float(),
        pixels.long(),
    ):
        assert np.array_equal(read_picture(form).image, last)
    assert np.array_equal(np.asarray(read_picture(pixels[:1] / 255).image)[..., 2], pixels[0])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"label": 0.5}, "whole class"),
        ({"label": [0.2, 0.7, 0.1]}, "one-hot"),
        ({"answers": {1: "a", 2: "b", 3: "c"}}, "from 0 to 2"),
        ({"answers": {"a", "b", "c"}}, "class order"),
        ({"rule": "best"}, "not a halting rule"),
        ({"rule": "signal"}, "needs its parameters"),
        ({"rule": Signal(signal="q"), "signals": {"r": [1, 2]}}, "This trace has: r"),
        ({"signals": {"q": [1, 2, 3]}}, "q has 3 steps"),
        ({"costs": [1, -1]}, "below 0"),
        ({"costs": [1, float("inf")]}, "infinite"),
        ({"objects": [{"name": "cube"}]}, "SeenObject"),
        ({"stop_at": 1.5}, "whole number"),
        ({"logits": [[1], [2]]}, "two logits"),
        ({"picture": torch.linspace(-2, 2, 300).view(3, 10, 10)}, "normalised"),
        ({"picture": torch.zeros(2, 3, 10, 10)}, "channels first or last"),
        ({"image_attention": torch.ones(2, 198)}, "reshape"),
        ({"words": "a b", "word_attention": torch.ones(2, 4, 2, 2)}, "mean of the heads"),
    ],
)
def test_what_cannot_be_read_is_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Trace(**{"logits": LOGITS} | arguments)


@pytest.mark.parametrize("row", [[torch.inf] * 3, [-torch.inf] * 3, [torch.inf, 0, torch.inf]], ids=str)
def test_logits_with_no_leader_are_refused(row):
    with pytest.raises(InputError, match="no answer leads"):
        Trace([[0, 1, 0], row])
    assert Trace([[-torch.inf, 0, -torch.inf], [0, -torch.inf, torch.inf]]).measures["guess"].tolist() == [
        1,
        2,
    ]


def test_a_mistyped_argument_is_named():
    with pytest.raises(TypeError, match="'word'"):
        Trace([[0, 1]], word=["a"])
