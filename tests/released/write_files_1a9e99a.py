"""Wrote 1a9e99a/ when run at that commit. It is kept as the files' record, and runs only there."""

import inspect
import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from PIL import Image

import adaptviz
from adaptviz.cli.arguments import parser
from adaptviz.core import checkpoint
from adaptviz.tasks import registry

OUT = Path(__file__).parent / "1a9e99a"
SCENES = Path(__file__).parent / "9161696"
RULES = adaptviz.Confidence(threshold=0.9), adaptviz.Entropy(), adaptviz.Patience(), adaptviz.Fixed()
torch.manual_seed(0)
expected = {}


@dataclass(frozen=True, kw_only=True)
class Third(adaptviz.Rule):
    name, label, needs_gates = "released-third", "Third", False

    def advance(self, carry, logits, gate, n, last):
        return {"answer": logits.softmax(-1), "stop": torch.full([len(logits)], n == 3)}


def board(group):
    return adaptviz.Trace(
        3 * torch.randn(4, 6, 3),
        signals={"q_halt": torch.randn(4)},
        rule=adaptviz.Signal(signal="q_halt", threshold=0),
        grid=(2, 3),
        clues=[1, 0, 0, 0, 1, 0],
        label=[0, 1, 2, 0, -100, 1],
        group=group,
        costs=[1, 2, 3, 4],
        fixed_cost=5,
        notes=["a note"],
    )


def pictured(i):
    return adaptviz.Trace(
        3 * torch.randn(5, 3),
        torch.randn(5),
        rule=adaptviz.DACT(),
        answers=["a", "b", "c"],
        label=i % 3,
        group=i % 2,
        question=f"is it {i}",
        words=["is", "it", str(i)],
        word_attention=torch.rand(5, 3),
        picture=Image.new("RGB", (12, 8), (40 * (i // 2), 0, 0)),
        image_attention=torch.rand(5, 2, 3),
        warnings=["a {doubt}"],
    )


traces = {
    "board.trace": board("g"),
    "picture.trace": pictured(1),
    "text.trace": adaptviz.Trace.leading(
        3 * torch.randn(3, 2, 1200), torch.randn(3), rule=adaptviz.DACT(), positions=["a", "b"], answer_at=-1
    ),
    "own-rule.trace": adaptviz.Trace(torch.randn(5, 3), rule=Third()),
}
for name, trace in traces.items():
    trace.save(OUT / name)
    expected[name] = trace.to_json()

pictures = adaptviz.Evaluation.from_traces(map(pictured, range(6)), "mine")
results = {
    f"{keep}.parquet": pictures.keeping(keep) for keep in ("all", "logits", "signals", "rounded", "stops")
}
results["boards.parquet"] = adaptviz.Evaluation.from_traces(map(board, "ggh"))
results["scenes.parquet"] = adaptviz.evaluate(
    adaptviz.load(), SCENES / "questions.json", scenes=SCENES / "scenes.json"
)
for name, result in results.items():
    result.save(OUT / name)
    expected[name] = {
        "json": result.to_json(),
        "table": json.loads(result.table.to_json(orient="records")),
        "answered": json.loads(result.answered.to_json(orient="records")),
        "replayed": {r.name: result.replay(r).answered["steps"].tolist() for r in RULES if result.signals},
        "traces": [result.trace(1).to_json()] if result.has_traces else [],
    }

network = adaptviz.Adaptive([torch.nn.Linear(4, 4)] * 3, torch.nn.Linear(4, 3), adaptviz.ACT())
probe = torch.randn(6, 4)
with adaptviz.TrainingLogger(
    OUT / "mine.run", network, probe, probe[:, 0] > 0, list("aabbcc"), every=2
) as log:
    for update in range(4):
        network.heads[0].bias.data[-1] += 1
        log.step(loss=1 / (update + 1))
run = adaptviz.TrainingRun.load(OUT / "mine.run")
arrays = ("updates", "steps", "right", "group_of", "step_accuracy", "gates", "mean_steps", "accuracy")
expected["mine.run"] = {name: getattr(run, name).tolist() for name in arrays}
expected["mine.run"] |= {"groups": run.groups, "terms": {k: v.tolist() for k, v in run.terms.items()}}

card, weights = checkpoint.read("clevr-dact")
card = replace(card, name="reasoner", config=card.config | {"width": 8, "max_steps": 4}, training=[])
small = type(adaptviz.load().network)(adaptviz.load().domain.pairs, **card.config)
checkpoint.save(OUT / "reasoner.safetensors", card, small.state_dict())
table = adaptviz.evaluate(
    adaptviz.load(OUT / "reasoner.safetensors"), SCENES / "questions.json", scenes=SCENES / "scenes.json"
).table
expected["reasoner.safetensors"] = table[["prediction", "steps"]].values.tolist()
shutil.copy(checkpoint.SHIPPED / "sudoku-act.safetensors", OUT / "sudoku.safetensors")
solver = adaptviz.load(OUT / "sudoku.safetensors")
solved = solver.ask(question=solver.samples()[0].question)
expected["sudoku.safetensors"] = {"question": solved.question, "answer": solved.answer, "steps": solved.steps}
shutil.copy(checkpoint.SHIPPED / "results" / "sudoku.json", OUT / "study.json")


def arguments(function):
    """Those that can be given by position, in order, and then the rest."""
    found = inspect.signature(function).parameters.values()
    return [[p.name for p in found if p.kind == kind] for kind in (1, 3)]


surface = {}
for module, prefix in ((adaptviz, ""), (adaptviz.figures, "figures.")):
    for name in set(module.__all__) - {"figures", "InputError"}:
        surface[prefix + name] = arguments(thing := getattr(module, name))
        for owner in getattr(thing, "__mro__", ()):
            for member in vars(owner) if owner.__module__.startswith("adaptviz") else ():
                if not member.startswith("_"):
                    value = getattr(thing, member)
                    surface[f"{name}.{member}"] = (
                        arguments(value) if inspect.isroutine(value) and callable(value) else None
                    )
commands = next(action.choices for action in parser()._actions if action.metavar == "COMMAND")
expected |= {
    "surface": dict(sorted(surface.items())),
    "flags": {name: sorted(command._option_string_actions) for name, command in commands.items()},
    "models": list(registry.shipped_cards()),
    "evaluations": sorted(path.stem for path in (checkpoint.SHIPPED / "results").glob("*.parquet")),
    "recipes": sorted(name for known in registry.recipes() for name in known),
    "studies": sorted(name for task in registry.TASKS for name in task.studies),
}
(OUT / "expected.json").write_text(json.dumps(expected))
