import copy

import pytest
import torch
from torch.testing import assert_close

import adaptviz
from adaptviz import InputError, attribute
from adaptviz.analysis.attribution import explain
from adaptviz.core.capabilities import Probe
from adaptviz.tasks.clevr.lab.attention_study import program_match
from adaptviz.tasks.digits.samples import sample_digit


@pytest.fixture(scope="module")
def credit(model, trace):
    return attribute(model, trace)


@pytest.mark.parametrize("target", ["answer", "contrast", "halting"])
def test_credit_sums_to_the_change_in_output(model, trace, target):
    credit = attribute(model, trace, target)
    total = credit.words.sum(1) + credit.objects.sum(1)
    assert_close(total - credit.change, credit.error, atol=2e-3, rtol=0)
    # Steps long after the stop were never trained on their own, and may miss by more. That is shown.
    assert (credit.error.abs() <= 0.03 * credit.change.abs().clamp(min=1))[: trace.steps + 1].all()
    assert credit.change.abs().max() > 1


@pytest.mark.parametrize("method", ["gradients", "ablation"])
def test_the_one_relevant_input_gets_all_the_credit(method):
    class Toy:
        max_steps = 3

        def step(self, state, n):
            return state, {"gate_logits": n * state["x"][:, 2] ** 2}

    probe = Probe(
        lambda x: {"x": x},
        {"x": torch.tensor([[5.0, -1, 2, 7]])},
        (torch.zeros(1, 4),),
        (torch.arange(4)[None],),
    )
    credit, change, _ = explain(Toy(), probe, lambda out: out["gate_logits"], method, lambda _: None)
    assert_close(credit["x"], torch.tensor([[0.0, 0, 4, 0], [0, 0, 8, 0], [0, 0, 12, 0]]))
    assert change.tolist() == [4, 8, 12]


def test_twice_is_identical_and_leaves_the_model_as_it_was(model, trace, credit):
    before = copy.deepcopy(model.network.state_dict())
    again = attribute(model, trace)
    assert (
        again.words.equal(credit.words)
        and again.objects.equal(credit.objects)
        and again.words.isfinite().all()
    )
    assert_close(model.network.state_dict(), before, atol=0, rtol=0)
    assert not model.network.training and all(p.grad is None for p in model.network.parameters())


def test_randomised_weights_change_the_map(model, trace, credit):
    torch.manual_seed(0)
    untrained = type(model.network)(model.domain.pairs, **model.card.config).state_dict()
    other = attribute(type(model)(model.card, untrained), trace)
    assert torch.corrcoef(torch.stack([credit.words.flatten(), other.words.flatten()]))[0, 1].abs() < 0.6


def test_gradients_reach_the_pixels_through_the_detector(model, picture):
    asked = model.ask(picture, "What color is the leftmost object?")
    probe = model.pixels_probe(asked)
    pixels = probe.inputs["pixels"].requires_grad_()
    model.step(probe.start(pixels), 1)[1]["logits"].max().backward()
    assert pixels.grad.abs().sum() > 0


def test_pixels_of_the_object_asked_about_matter_most(model, picture, scene):
    asked = model.ask(picture, "What color is the leftmost object?")
    heat = attribute(model, asked, method="ablation", pixels=True).pixels[asked.steps - 1]
    row, column = divmod(int(heat.argmax()), heat.shape[1])
    x, y = asked.objects[0].center
    assert abs(2 * column + 20 - x) < 50 and abs(2 * row + 20 - y) < 50


@pytest.mark.parametrize("name", ["mnist-pondernet", "mnist-tutorial"])
def test_digit_credit_lies_on_the_ink(name):
    model = adaptviz.load(name)
    trace = model.ask(sample_digit("7"))  # unlike itself when mirrored, turned or transposed
    credit = attribute(model, trace, "halting")
    ink, size = torch.from_numpy(model.recall(trace).features) > 0, credit.pixels.abs().sum(0)
    assert not size[~ink].any() and size[ink].all()
    blank = model.ask(sample_digit("7").point(lambda _: 255))
    assert_close(
        credit.change, blank.gate_logits - trace.gate_logits, atol=1e-3, rtol=0
    )  # "stop" less, so "go on"
    assert_close(credit.pixels.sum((1, 2)), credit.change, atol=0.15, rtol=0.06)


def test_a_model_without_a_gate_has_no_decision_to_explain(picture):
    model = adaptviz.load("clevr-mac")
    with pytest.raises(InputError, match="no halting gate"):
        attribute(model, model.ask(picture, "Is there a cube?"), "halting")


def test_removing_the_attended_object_first_hurts_sooner_than_chance(model, picture):
    trace = model.ask(picture, "What color is the leftmost object?")
    curves = adaptviz.deletion(model, trace).curves
    assert curves["random"][0] == pytest.approx(trace.probabilities[trace.answer], abs=1e-4)
    assert curves["attention"][1] < 0.5 < curves["random"][1]


def test_program_match_by_hand():
    objects = [adaptviz.SeenObject(attributes={}, center=(0, 0), outline=[])] * 3
    trace = adaptviz.Trace([[0, 1]] * 2, objects=objects, image_attention=[[1, 0, 0], [0.2, 0.4, 0.4]])
    assert_close(program_match(trace, [0b001, 0b110]), torch.tensor([[1, 0], [0.2, 0.8]]))
