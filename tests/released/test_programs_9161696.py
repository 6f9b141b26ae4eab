"""Programs written against commit 9161696: every public name, flag, JSON key and model name."""

import json
import shlex

import pytest
import torch
from stored import written_by

import adaptviz
from adaptviz.cli.arguments import parser
from adaptviz.data.mnist import read_mnist  # noqa: F401 (examples/resnet_blocks.py used it)

FILES, EXPECTED = written_by("9161696")
QUESTION = "How many cubes are red?"


def test_asking_and_explaining(picture, tmp_path):
    model = adaptviz.load(model="clevr-dact")
    trace = model.ask(picture=model.see(picture=picture), question=QUESTION)
    assert (model.name, model.kind, model.rule.label) == ("clevr-dact", "clevr", "DACT")
    assert model.card.answers == trace.answers and model.network.max_steps == len(trace.curves["p"])
    assert max(trace.probabilities, key=trace.probabilities.get) == trace.answer
    assert "<iframe" in trace._repr_html_() and isinstance(trace.objects[0], adaptviz.SeenObject)
    assert trace.replace(rule=adaptviz.DACT(bound="tight")).steps <= trace.steps
    assert model.with_rule(rule=adaptviz.Fixed(threshold=2)).ask(picture, QUESTION).steps == 2
    why = adaptviz.attribute(
        model=model,
        trace=trace,
        target="contrast",
        method="ablation",
        pixels=False,
        against="red",
        progress=id,
    )
    assert isinstance(why, adaptviz.Attribution) and why.error is None and why.pixels is why.frame is None
    assert why.words.shape == (12, 5) and why.objects.shape == why.attributes["color"].shape
    assert (why.method, len(why.change), len(why.poles)) == ("ablation", 12, 2) and "red" in why.title
    edits = [
        adaptviz.Remove(object=0),
        adaptviz.Change(object=1, attribute="color", value="red"),
        adaptviz.Reword(word=4, text="blue"),
        adaptviz.Block(object=2, step=1),
        adaptviz.StopAt(step=2),
    ]
    after = adaptviz.what_if(model=model, trace=trace, edits=edits)
    assert (after.steps, after.words[4], len(after.objects)) == (2, "blue", len(trace.objects) - 1)
    curves, _agreement = adaptviz.deletion(model=model, trace=trace)
    assert len(adaptviz.figures.deletion_figure(curves, title="t").data) == 3
    assert "Before" in adaptviz.figures.viewer_html(trace, after, attribution=why, titles=["Before", "After"])
    charts = adaptviz.figures.trace_figures(trace)
    assert {"answers", "gate", "bounds"} <= set(charts)
    adaptviz.export(charts["gate"], tmp_path / "gate.svg")
    assert "<svg" in (tmp_path / "gate.svg").read_text()


def test_evaluating_and_comparing(model):
    result = adaptviz.evaluate(
        model=model,
        questions=FILES / "questions.json",
        scenes=FILES / "scenes.json",
        images=None,
        mnist=None,
        degrees=0.0,
        replayable=True,
        progress=False,
    )
    assert result.accuracy == pytest.approx(2 / 3) and result.right.tolist() == [True, True, False]
    assert (result.model, result.max_steps, result.answers) == (model.name, 12, model.card.answers)
    assert result.mean_steps == result.table["steps"].mean() and result.length_correlation() is None
    columns = {"family", "name", "group", "questions", "accuracy", "mean_steps", "program_length"}
    assert columns <= set(result.families()) and {"kind", "seconds", "warnings"} <= set(result.details)
    for name in ("step_heatmaps", "accuracy_against_steps", "halting_distributions", "steps_against_cost"):
        assert getattr(adaptviz.figures, name)([result]).data
    assert adaptviz.figures.step_heatmaps([result, result], difference=True).data
    assert adaptviz.figures.rule_replay(result).data


def test_users_arrays_and_modules():
    torch.manual_seed(0)
    rule = adaptviz.PonderNet(prior=0.2, beta=0.01, decide="median", seed=1)
    network = adaptviz.Adaptive(blocks=[torch.nn.Linear(4, 4)] * 3, heads=torch.nn.Linear(4, 3), rule=rule)
    x, labels = torch.randn(5, 4), torch.tensor([0, 1, 0, 1, 1])
    logits, gates = network(x)
    assert network.loss(x=x, labels=labels) == rule.loss(logits=logits, gates=gates, labels=labels).mean()
    steps, probabilities = network.predict(x=x, keys=None)
    verdict = rule.replay(logits=logits, gates=gates, keys=None)
    assert steps.equal(verdict.steps) and probabilities.allclose(verdict.probabilities, atol=1e-6)
    thing = adaptviz.SeenObject(attributes={"a": "b"}, center=(1, 1), outline=[], confidence=1, place=())
    trace = adaptviz.Trace(
        logits=logits[0],
        gate_logits=gates[0],
        rule=adaptviz.ACT(cost=0.1, epsilon=0.01),
        answers=["no", "yes"],
        model="mine",
        question="is it",
        words=["is", "it"],
        word_attention=torch.rand(3, 2),
        picture=torch.zeros(8, 8, 3, dtype=torch.uint8).numpy(),
        objects=[thing],
        image_attention=torch.ones(3, 1),
        matches=torch.ones(3, 1),
        warnings=["careful"],
        label=1,
        group=2,
        key=3,
        stop_at=2,
    )
    assert (trace.steps, trace.label, trace.group, trace.warnings) == (2, "yes", "2", ["careful"])
    assert adaptviz.Evaluation.from_traces(traces=[trace], data="d").data == "d"
    recorded = adaptviz.Trace.record(
        step=lambda n: (n + 1, {"logits": [0, n]}), state=0, steps=8, rule=adaptviz.Confidence(threshold=0.9)
    )
    assert recorded.steps == 4 and issubclass(adaptviz.InputError, ValueError)


def test_a_rule_with_only_the_released_members():
    class Second(adaptviz.Rule):
        name, label, needs_gates = "released-second", "Second", False

        def advance(self, carry, logits, gate, n, last):
            stop = torch.full([len(logits)], n == 2)
            return {"answer": logits.softmax(-1), "gate": gate.sigmoid(), "p": 1.0 * ~stop, "stop": stop}

    assert adaptviz.Trace(torch.zeros(4, 2), rule=Second()).steps == 2


@pytest.mark.parametrize(
    "command",
    [
        "--port 1 --host h --no-browser",
        "models --json",
        "ask p q --model m --bound tight --decide median --seed 1 --json --save s --html h --export a --export b"
        " --explain contrast --method ablation --pixels --against x",
        "evaluate --model m --bound published --decide draw --seed 1 --json --questions q --scenes s --images i"
        " --data d --download --turn 9 --save s",
        "export a b -o o --chart replay",
        "export a --output o",
        "train a b --data d --download --out o --runs r --scale 0.5 --seed 1 --accelerator mps --devices 2"
        " --workers 2 --width 8 --cost 0.1 --compile --wandb p --save-every 1",
        "study scenes clevr attention photo digits --data d --download --models m --out o --scale 0.5",
        "import-dact w --vocab v --rule mac-gate -o o --gate-bias 1",
    ],
)
def test_flags(command):
    assert parser().parse_args(shlex.split(command)).run


def test_json_keys(run, picture, tmp_path):
    picture.save(tmp_path / "a.png")
    listed = {row["name"]: row for row in json.loads(run("models", "--json")[1])}
    for name in EXPECTED["models"]:
        assert {"name", "rule", "accuracy", "mean_steps", "data"} <= set(listed[name])
    flags = "--json", "--explain", "answer", "--method", "ablation"
    asked = json.loads(run("ask", tmp_path / "a.png", QUESTION, *flags)[1])
    assert {*EXPECTED["objects.trace"], "attribution"} <= set(asked)
    assert {"change", "words", "objects"} <= set(asked["attribution"])
    for part in ("objects", "trace"):
        assert set(EXPECTED["objects.trace"][part][0]) <= set(asked[part][0])
    files = "--questions", FILES / "questions.json", "--scenes", FILES / "scenes.json"
    result, then = json.loads(run("evaluate", *files, "--json")[1]), EXPECTED["scenes.parquet"]["json"]
    assert set(then) <= set(result) and set(then["families"][0]) <= set(result["families"][0])


@pytest.mark.parametrize(
    "chart", ["heatmaps", "difference", "accuracy", "distributions", "cost", "length", "curves", "replay"]
)
def test_chart_names(run, tmp_path, chart):
    assert run("export", "photo-act", "photo-dact", "--chart", chart, "-o", tmp_path / "a.svg")[0] == 0
