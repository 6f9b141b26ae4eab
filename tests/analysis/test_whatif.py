import pytest
import torch

from adaptviz import (
    Block,
    Change,
    Fixed,
    InputError,
    Model,
    Remark,
    Remove,
    Reword,
    StopAt,
    attribute,
    what_if,
)


@pytest.fixture(scope="module")
def counting(model, picture):
    return model.ask(picture, "How many cubes are there?")


def where(trace, shape):
    return [i for i, o in enumerate(trace.objects) if o.attributes["shape"] == shape]


def test_removing_and_changing_objects_changes_the_count(model, counting):
    cubes, other = where(counting, "cube"), (where(counting, "sphere") + where(counting, "cylinder"))[0]
    assert counting.answer == str(len(cubes))
    assert what_if(model, counting, [Remove(cubes[0])]).answer == str(len(cubes) - 1)
    assert what_if(model, counting, [Change(other, "shape", "cube")]).answer == str(len(cubes) + 1)
    assert what_if(model, counting, [Remove(i) for i in range(len(counting.objects))]).objects == []


def test_changing_a_word(model, counting):
    assert what_if(model, counting, [Reword(2, "balls")]).answer == str(len(where(counting, "sphere")))


def test_blocking_touches_that_step_and_no_earlier_one(model, trace):
    target = int(trace.image_attention[1].argmax())
    after = what_if(model, trace, [Block(target, 2)])
    assert after.image_attention[1, target] == 0 and after.logits[0].equal(trace.logits[0])
    assert float(after.image_attention[1].sum()) == pytest.approx(1)


def test_a_forced_stop_gives_the_answer_as_it_stood(model, trace):
    after = what_if(model, trace, [StopAt(1)])
    assert after.steps == 1 < trace.steps
    assert list(after.probabilities.values()) == pytest.approx(trace.logits[0].softmax(0).tolist())


@pytest.mark.parametrize(
    "edit", [Remove(99), Remove(-1), StopAt(13), Block(0, 0), Reword(50, "a"), Change(0, "color", "cube")]
)
def test_edits_that_do_not_fit_are_refused(model, trace, edit):
    with pytest.raises(InputError):
        what_if(model, trace, [edit])


def test_warnings_about_the_picture_stay_and_those_about_a_mended_word_go(model, picture):
    before = model.ask(picture.convert("L"), "Is there a dodecahedron?")
    *about_the_picture, about_the_word = before.warnings
    assert "no colour" in about_the_picture[0] and "dodecahedron" in about_the_word
    assert what_if(model, before, [Reword(3, "cube")]).warnings == about_the_picture


def test_a_block_outlives_later_edits(model, trace):
    watched = int(trace.image_attention[0].argmax())
    other = 0 if watched else 1
    blocked = what_if(model, trace, [Block(watched, 1)])
    after = what_if(model, type(trace).load(blocked.to_bytes()), [Remove(other)])
    assert after.image_attention[0, watched - (other < watched)] == 0
    assert after.logits.equal(what_if(model, trace, [Block(watched, 1), Remove(other)]).logits)
    assert after.removed == [trace.objects[other]]


def test_a_doubt_about_one_stop_does_not_outlive_it():
    class Hesitant(Model):
        kind, takes = "toy", ("question",)

        def start(self, perceptions, wordings):
            return torch.zeros(len(wordings), 2)

        def step(self, state, n):
            return state, {"logits": state}

        def arrays(self, *given):
            return super().arrays(*given) | {"warnings": [Remark("Too soon.", steps=[1])]}

    model = Hesitant(name="toy", rule=Fixed(), max_steps=3, answers=["no", "yes"])
    early = what_if(model, model.ask(question="is it"), [StopAt(1)])
    assert (
        early.warnings == ["Too soon."] and not what_if(model, early, [Reword(0, "was"), StopAt(2)]).warnings
    )


def test_an_edited_trace_is_explained_as_edited(model, trace):
    fewer = what_if(model, trace, [Remove(0)])
    blocked = what_if(model, fewer, [Block(int(fewer.image_attention[0].argmax()), 1)])
    before, after = (attribute(model, each, method="ablation").objects for each in (fewer, blocked))
    assert after.shape[1] == len(trace.objects) - 1 and not after.allclose(before)
