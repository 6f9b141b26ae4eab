"""A user's own network, through every tool."""

import json

import pytest
import torch
from PIL import Image
from torch import nn
from torch.testing import assert_close

import adaptviz
from adaptviz import InputError

RED_CORNER = Image.new("RGB", (60, 60), "blue")
RED_CORNER.paste("red", (50, 0, 60, 10))


def start(pictures, questions):
    """Says yes if the question has "red" and the top right corner is red, more surely with each step."""
    red = pictures[:, 0, :10, -10:].mean((1, 2))
    return {"evidence": [(red * torch.tensor(["red" in q.split() for q in questions]) - 0.5,)]}


def step(state, n):
    ((evidence,),) = state["evidence"]
    logits = torch.stack([torch.zeros_like(evidence), 2 * n * evidence], 1)
    return state, {"logits": logits, "gate_logits": 4 * evidence[:, None] - 1}


def wrapped(start=start, step=step, **changes):
    return adaptviz.wrap(
        start, step, **{"steps": 9, "rule": adaptviz.ACT(), "answers": ["No", "Yes"]} | changes
    )


def giving(**outputs):
    return lambda state, n: (state, step(state, n)[1] | outputs)


def test_asking_and_replaying():
    trace = wrapped().ask(RED_CORNER, "is it red")
    assert (trace.answer, trace.steps, trace.words) == ("Yes", 2, ["is", "it", "red"])
    assert wrapped().ask(RED_CORNER, "is it blue").steps == 9
    sure = wrapped().with_rule(adaptviz.Confidence(threshold=0.99)).ask(RED_CORNER, "is it red")
    assert sure.steps == 5 and sure.replace(rule=adaptviz.ACT()).steps == 2
    with pytest.raises(InputError, match="DACT"):
        wrapped().with_rule(adaptviz.DACT())


def test_what_it_does_not_take_is_none():
    seen = []

    def first(pictures, questions):
        seen.append((pictures, questions))
        return {"evidence": [(torch.ones(1),)]}

    wrapped(first, takes=("question",)).ask(question="a b")
    wrapped(first, takes="picture", answers={1: "dog", 0: "cat"}).ask(RED_CORNER)
    assert seen[0] == (None, ["a b"]) and seen[1][1] is None
    assert seen[1][0].shape == (1, 3, 60, 60) and seen[1][0][0, :, 0, 59].tolist() == [1, 0, 0]
    assert wrapped(first, takes="picture", answers={1: "dog", 0: "cat"}).ask(RED_CORNER).answer == "dog"


def test_credit_goes_to_the_word_and_the_region_that_decide():
    model = wrapped()
    trace = model.ask(RED_CORNER, "is it red")
    words = adaptviz.attribute(model, trace, "answer", method="ablation").words
    assert_close(words, torch.tensor([[0.0, 0, 2 * n] for n in range(1, 10)]))
    assert_close(adaptviz.attribute(model, trace, "halting").words[0], torch.tensor([0.0, 0, -4]))
    regions = adaptviz.attribute(model, trace, pixels=True).pixels[0]
    assert regions.nonzero().tolist() == [[0, 5]] and regions[0, 5] > 1.9
    with pytest.raises(InputError, match="no gradients"):
        adaptviz.attribute(model, trace, method="gradients")


def test_attribution_refuses_a_model_left_with_dropout():
    torch.manual_seed(0)
    model = wrapped(
        step=lambda state, n: step({"evidence": [(torch.randn_like(state["evidence"][0][0]),)]}, n)
    )
    with pytest.raises(InputError, match=r"\.eval\(\)"):
        adaptviz.attribute(model, model.ask(RED_CORNER, "is it red"))


def test_edits_add_up():
    model = wrapped()
    trace = model.ask(RED_CORNER, "is it blue")
    red = adaptviz.what_if(model, trace, [adaptviz.Reword(2, "red"), adaptviz.StopAt(4)])
    assert (red.question, red.answer, red.steps) == ("is it red", "Yes", 4)
    covered = adaptviz.what_if(model, red, [adaptviz.Cover(45, -5, 70, 15)])
    assert (covered.question, covered.answer, covered.steps) == ("is it red", "No", 4)
    for edit in adaptviz.Reword(1.0, "red"), adaptviz.Reword(1, 5):
        with pytest.raises(InputError, match="word"):
            adaptviz.what_if(model, trace, [edit])
    with pytest.raises(InputError, match="covers nothing"):
        adaptviz.what_if(model, trace, [adaptviz.Cover(70, 0, 80, 10)])


@pytest.fixture
def files(tmp_path):
    """Pictures of two sizes, and labels spelled otherwise than the model's answers."""
    RED_CORNER.save(tmp_path / "a.png")
    Image.new("RGB", (30, 20)).save(tmp_path / "b.png")
    asked = [("b", "is it red", False), ("a", "is it red", "yes"), ("a", "is it", "YES"), ("b", "red", "no")]
    rows = [{"image_filename": f"{i}.png", "question": q, "answer": a} for i, q, a in asked]
    (tmp_path / "questions.json").write_text(json.dumps({"questions": rows}))
    return tmp_path


@pytest.mark.parametrize("rule", [adaptviz.ACT(), adaptviz.PonderNet()])
@pytest.mark.parametrize("replayable", [True, False])
def test_evaluating_agrees_with_asking(files, rule, replayable):
    model = wrapped(rule=rule)
    result = adaptviz.evaluate(model, files / "questions.json", images=files, replayable=replayable)
    asked = [model.ask(files / row.image, row.question) for row in result.table.itertuples()]
    assert result.table[["prediction", "steps"]].values.tolist() == [[t.answer, t.steps] for t in asked]
    assert result.accuracy == 0.75


def test_an_evaluation_gives_back_the_users_own_example(files):
    adaptviz.evaluate(wrapped(), files / "questions.json", images=files).save(files / "r.parquet")
    trace = adaptviz.Evaluation.load(files / "r.parquet").trace(1)
    assert (trace.question, trace.label, trace.steps) == ("is it red", "Yes", 2)
    assert trace.picture.image.tobytes() == RED_CORNER.tobytes()


def test_an_adaptive_in_one_call():
    torch.manual_seed(0)
    first = nn.Sequential(nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Dropout(0.5))
    network = adaptviz.Adaptive([first, nn.Linear(12, 12)], nn.Linear(12, 4), adaptviz.DACT())
    with pytest.raises(InputError, match=r"adaptviz\.wrap"):
        adaptviz.count_costs(network)
    trace = adaptviz.wrap(network).ask(Image.new("RGB", (9, 9), "white"))
    assert network.training and first[2].training
    assert_close(trace.logits, network.eval()(torch.ones(1, 3, 9, 9))[0][0].detach())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"step": giving(logits=torch.zeros(1, 3))}, r"logits of shape \[1, 3\].*\[1, 2\]"),
        ({"step": giving(logits=torch.full([1, 2], torch.nan))}, "NaN"),
        ({"step": giving(gate_logits=torch.zeros(1, 2))}, r"gate_logits of shape \[1, 2\].*\[batch\]"),
        ({"step": giving(gate_logits=None)}, 'ACT needs "gate_logits"'),
        ({"step": giving(image_attention=torch.zeros(1, 4, 17, 17))}, "rows, columns.*class token"),
        ({"step": giving(word_attention=torch.ones(1, 5) / 5)}, r"over 5 words.*\[batch, 3\]"),
        ({"step": lambda state, n: {"logits": 0}}, r"\(state, outputs\)"),
        ({"start": lambda p, q: (torch.zeros(2, 1, 4),)}, r"state\[0\] of shape \[2, 1, 4\].*batch = 1"),
        ({"start": lambda p, q: {"q": q}}, r"state\['q'\]\[0\] as str"),
        ({"rule": None}, "what gate_logits mean"),
        ({"steps": None}, "how many steps"),
        ({"takes": ("image",)}, '"picture", "question" or both'),
    ],
)
def test_a_mistake_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        wrapped(**changes).ask(RED_CORNER, "is it red")


CODE = """import torch, adaptviz
def step(state, n):
    return state, {"logits": torch.nn.Linear(WIDTH, 2)(state) * 0 + torch.tensor([0.0, n])}
def build():
    return adaptviz.wrap(lambda _, q: torch.ones(len(q), 3), step, steps=4, takes="question")
"""


def test_a_model_named_on_the_command_line(run, refused, tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(CODE.replace("WIDTH", "3"))
    answer = json.loads(run("ask", "a b", "--model", f"{file}:build", "--json")[1])
    assert (answer["model"], answer["answer"], answer["words"]) == ("mine.py:build", "1", ["a", "b"])
    assert "no function named 'make'" in refused("ask", "a", "--model", f"{file}:make")
    assert "mine.py:build" in refused("ask", "a", "--model", file)
    with pytest.raises(InputError, match="No model or file"):  # only the command line runs code
        adaptviz.load(f"{file}:build")


@pytest.mark.parametrize(("width", "error"), [("44", "RuntimeError: mat1"), ("3 3", "SyntaxError")])
def test_an_error_in_a_users_code_is_shown_with_its_line(refused, tmp_path, width, error):
    (tmp_path / "mine.py").write_text(CODE.replace("WIDTH", width))
    message = refused("ask", "a", "--model", f"{tmp_path}/mine.py:build")
    assert "Your code" in message and "mine.py, line 3" in message and error in message


def test_really_stopping_at_positions_gives_the_replayed_table(files):
    def cells(state, n):
        state, outputs = step(state, n)
        gates = outputs["gate_logits"] + torch.tensor([0.0, 1])
        return state, {"logits": outputs["logits"][:, None].expand(-1, 2, -1), "gate_logits": gates}

    rows = [{"image_filename": f"{i}.png", "question": q} for i in "aba" for q in ("is it red", "is it blue")]
    (files / "questions.json").write_text(json.dumps(rows))
    model = wrapped(step=cells, grid=(1, 2))
    full, early = (
        adaptviz.evaluate(model, files / "questions.json", images=files, replayable=r) for r in (True, False)
    )
    later = ["settles", "last_guess"]  # known only where the later steps ran
    assert early.table.drop(columns=later).equals(full.table.drop(columns=later))
    assert early.positions.equals(full.positions) and early.table["steps"].tolist() == [2, 9, 9, 9, 2, 9]


def test_a_certain_gate_gives_no_credit():
    model = wrapped(
        step=lambda state, n: (
            state,
            step(state, n)[1] | {"gate_logits": 1 / (0 * state["evidence"][0][0].abs())},
        )
    )
    assert not adaptviz.attribute(model, model.ask(RED_CORNER, "is it red"), "halting").words.any()
