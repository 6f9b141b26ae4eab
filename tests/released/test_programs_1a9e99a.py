"""Programs written against commit 1a9e99a, with all that its manual and examples used."""

import copy
import json
import shlex
from dataclasses import dataclass

import pytest
import torch
from conftest import write_mnist
from stored import written_by
from torch import nn

import adaptviz
from adaptviz.cli.arguments import parse
from adaptviz.data.mnist import read_mnist
from adaptviz.halting import RULES

FILES, _ = written_by("1a9e99a")
QUESTION = "How many cubes are red?"
MINE = """
import torch, adaptviz

def build():
    def start(pictures, questions):
        return pictures.mean((2, 3)), torch.tensor([float(len(q.split())) for q in questions])

    def step(state, n):
        colors, words = state
        return state, {
            "logits": n * colors[:, :2],
            "gate_logits": words - 6,
            "image_attention": torch.ones(len(words), 4, 4),
            "word_attention": torch.ones(len(words), int(words[0])),
            "own": n + 0 * words,
        }

    return adaptviz.wrap(
        start, step, steps=9, rule=adaptviz.ACT(), answers={0: "no", 1: "yes"}, name="mine",
        takes=("picture", "question"), words=str.split, grid=None,
    )
"""


@pytest.fixture(autouse=True)
def folder(clevr_files, picture, monkeypatch):
    """Has questions.json, scenes.json, images/ and scene.png."""
    torch.manual_seed(0)
    picture.save(clevr_files / "scene.png")
    monkeypatch.chdir(clevr_files)
    return clevr_files


def test_a_wrapped_network(folder, run):
    exec(MINE, namespace := {})
    model = namespace["build"]()
    trace = model.ask("scene.png", "is it red")
    assert trace.steps == 9 and trace.replace(rule=adaptviz.Signal(signal="own", threshold=3)).steps == 3
    assert adaptviz.attribute(model, trace, "halting", method="ablation").words.shape == (9, 3)
    after = adaptviz.what_if(model, trace, [adaptviz.Reword(2, "blue"), adaptviz.Cover(0, 0, 50, 50)])
    assert after.words[2] == "blue" and not after.logits.equal(trace.logits)
    result = adaptviz.evaluate(model, "questions.json", images="images")
    assert len(result.table) == result.families()["questions"].sum() == 40

    (folder / "mine.py").write_text(MINE)
    data = "--questions", "questions.json", "--images", "images"
    said = json.loads(run("evaluate", "--model", "mine.py:build", *data, "--save", "m.parquet", "--json")[1])
    assert said["mean_steps"] == adaptviz.Evaluation.load("m.parquet").mean_steps == result.mean_steps
    assert {"questions", "accuracy", "mean_cost", "seconds", "warnings", "families"} <= set(said)


def test_blocks_that_learn_to_stop(folder, run):
    block = nn.Sequential(nn.Linear(12, 12), nn.ReLU())
    network = adaptviz.Adaptive([block] * 6, nn.Linear(12, 2 + 1), adaptviz.DACT(cost=0.01))
    probe = torch.randn(20, 12)
    groups = ["far" if value.abs() > 0.7 else "near" for value in probe[:, 0]]
    with adaptviz.TrainingLogger("mine.run", network, probe, probe[:, 0] > 0, groups, every=2) as log:
        for _ in range(4):
            (loss := network.loss(probe, probe[:, 0] > 0)).backward()
            log.step(loss=loss)
    logged = adaptviz.TrainingRun.load("mine.run")
    steps, probabilities = network.predict(probe)
    assert logged.updates.tolist() == [0, 2, 4] and logged.mean_steps[-1] == pytest.approx(
        steps.float().mean()
    )
    assert len(logged.accuracy) == len(logged.terms["probe: halting penalty"]) and probabilities.shape == (
        20,
        2,
    )
    adaptviz.export(adaptviz.figures.training_figures(logged, update=2)["Stops"], "stops.pdf")
    assert run("export", "mine.run", "--chart", "mean steps", "-o", "steps.pdf")[0] == 0
    assert run("export", "mine.run", "-o", "run.csv")[0] == 0
    assert all((folder / name).stat().st_size for name in ("stops.pdf", "steps.pdf", "run.csv"))

    shrink = nn.Sequential(nn.AdaptiveAvgPool2d(2), nn.Flatten())
    wrapped = adaptviz.wrap(lambda pictures, _: shrink(pictures), network, takes="picture").ask("scene.png")
    whole = adaptviz.Adaptive([nn.Sequential(shrink, block), *[block] * 5], network.heads[0], network.rule)
    assert adaptviz.wrap(whole).ask("scene.png").logits.allclose(wrapped.logits)


def test_what_the_examples_used(tmp_path):
    cell = nn.RNNCell(4, 8, nonlinearity="relu")
    model = copy.deepcopy(adaptviz.Adaptive([cell] * 3, nn.Linear(8, 3), adaptviz.Confidence()))
    model.rule = rule = adaptviz.ACT(cost=0.01)
    model.heads[0].weight.data[-1], model.heads[0].bias.data[-1] = 0, rule.open_gate_bias
    x = torch.randn(5, 4)
    assert rule.ramped(0.5).loss(*model(x), torch.ones(5).long()).shape == (5,)
    assert model.predict(x)[0].tolist() == [3] * 5 and rule.label == "ACT"
    images, labels = read_mnist(write_mnist(tmp_path / "mnist"), "t10k")
    assert images.shape == (20, 28, 28) and images.max() == 1 and labels[:3].tolist() == [0, 1, 2]
    result = adaptviz.evaluate(adaptviz.load("mnist-pondernet"), mnist="mnist", degrees=5, replayable=False)
    assert result.accuracy > 0.8


def test_a_rule_of_ones_own(monkeypatch):
    monkeypatch.setitem(RULES, "steady", None)
    del RULES["steady"]  # and so again after the test

    @dataclass(frozen=True, kw_only=True)
    class Steady(adaptviz.Rule):
        name, label, needs_gates = "steady", "Steady", False
        change: float = 0.01

        def advance(self, carry, logits, gate, n, last):
            answer = logits.softmax(-1)
            moved = (answer - carry.get("answer", 0)).abs().amax(-1)
            return {"answer": answer, "moved": moved, "stop": moved <= self.change}

    trace = adaptviz.Trace([[0, 0], [0, 3], [0, 3], [0, 3]]).replace(rule=Steady(change=0.05))
    again = adaptviz.Trace.load(trace.to_bytes())
    assert (again.steps, again.rule) == (3, Steady(change=0.05)) and "moved" in again.curves


def test_positions(folder):
    solver = adaptviz.load("sudoku-pondernet")
    sample = solver.samples()[0]
    solved = solver.ask(question=sample.question)
    trace = adaptviz.Trace(
        solved.logits,
        signals={"q_halt": solved.gate_logits},
        label=torch.tensor([int(digit) - 1 for digit in solved.label]),
        group=sample.name,
        rule=adaptviz.Signal(signal="q_halt", threshold=0),
        answers=list("123456789"),
        grid=(9, 9),
    )
    assert trace.position_answers == solved.label and trace.position_steps == [trace.steps] * 81
    assert min(trace.position_confidence) == trace.confidence
    adaptviz.export(trace, "puzzle.html")
    result = adaptviz.Evaluation.from_traces(iter([trace] * 10), keep="logits")
    assert result.replay(adaptviz.KL(threshold=0.01, together=True)).accuracy == result.accuracy == 1
    assert adaptviz.figures.step_heatmaps([result.replay(adaptviz.Confidence())], by="position").data
    assert adaptviz.figures.trace_figures(trace, position=2) and (folder / "puzzle.html").stat().st_size
    assert not result.keeping("stops").has_traces and result.trace(3).answer == trace.answer


def test_deciding(model, run):
    evaluation = adaptviz.evaluate(adaptviz.load("clevr-dact-1"), "questions.json", scenes="scenes.json")
    for finding in adaptviz.diagnose(evaluation):
        assert finding.kind and finding.message and finding.advice and finding.evidence is not None
        assert all(evaluation.trace(row).steps for row in finding.examples)
    assert "Stopping" in str(adaptviz.savings(evaluation))
    costs = adaptviz.count_costs(model, "scene.png", QUESTION)
    assert costs.fixed > 0 and len(costs.steps) == len(costs.heads) == 12
    assert adaptviz.figures.accuracy_against_steps([evaluation], cost=True).data
    timed = evaluation.with_costs([1.5] * evaluation.max_steps, fixed=60, unit="ms")
    assert timed.mean_cost == pytest.approx(60 + 1.5 * evaluation.mean_steps)

    rising = torch.arange(4.0)[:, None] * torch.tensor([0, 3])
    many = adaptviz.Evaluation.from_traces(adaptviz.Trace(rising + i / 99, label=1) for i in range(30))
    rule = adaptviz.calibrate(many, adaptviz.Confidence, risk=0.1, confidence=0.9, loss="accuracy")
    assert many.replay(rule).mean_steps == 2 and model.with_rule(rule).rule == rule
    said = json.loads(run("calibrate", "clevr-dact", "--rule", "patience", "--risk", 0.05, "--json")[1])
    keys = "model rule parameters threshold risk confidence loss examples max_steps warnings observed_risk"
    keys += " mean_steps accuracy full_depth_accuracy mean_cost full_depth_cost"
    assert set(keys.split()) <= set(said)
    found = json.loads(run("diagnose", "clevr-dact-1", "--json")[1])
    assert {"kind", "message", "advice", "evidence", "examples"} <= set(found[0])


@pytest.mark.parametrize(
    "settings",
    [
        {"path": "strip.pdf", "steps": "1-4", "width": 5.5},
        {"path": "gates.svg", "chart": "gate", "width": 3.3, "font_size": 7, "captions": False},
        {"path": "view.png", "step": 2, "models": ["model"]},
        {"path": "table.csv"},
        {"path": "again.trace"},
    ],
    ids=lambda settings: settings["path"],
)
def test_an_export(folder, settings):
    path, rest = settings["path"], {name: value for name, value in settings.items() if name != "path"}
    adaptviz.export(adaptviz.Trace.load(FILES / "picture.trace"), path, **rest)
    assert (folder / path).stat().st_size > 100


@pytest.mark.parametrize(
    "command",
    [
        "--model mine.py:build --model hf:name mine.parquet runs/ --port 1",
        "ask text --model hf:name --rule kl --threshold 0.5 --new-tokens 5",
        "evaluate --model hf:name --data texts.txt --rule patience --save texts.parquet",
        "calibrate e --risk 0.01 --rule q_halt --loss positions --confidence 0.95 --together --json",
        "export a b --chart distributions --steps 1-6 --width 3.3 --font-size 7 --models a b --in-cost"
        " --no-captions --step 2 --position 1 -o stops.pdf",
        "train vlm-zoo --data d --backbone name",
    ],
)
def test_a_command_line(command):
    assert parse(shlex.split(command)).run
