"""Wrote 9161696/ when run at commit 9161696. It is kept as their record, and runs only there."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import torch
from adaptviz.models import checkpoint
from adaptviz.models.model import ARCHITECTURES
from PIL import Image

import adaptviz

OUT = Path(__file__).parent / "9161696"
QUESTION = "What color is the largest cube?"
torch.manual_seed(0)
expected = {}

image = Image.open(checkpoint.SHIPPED / "scenes" / "adaptviz_001.webp").convert("RGB")
trace = adaptviz.load("clevr-pondernet").ask(image, QUESTION + " sylinder")
trace = trace.replace(picture=replace(trace.picture, image=image.resize((60, 40))), label="red", group="g")
trace.save(OUT / "objects.trace")
expected["objects.trace"] = trace.to_json()
trace = adaptviz.Trace(
    torch.randn(5, 3), torch.randn(5), rule=adaptviz.ACT(), image_attention=torch.rand(5, 2, 3), stop_at=4
)
trace.save(OUT / "grid.trace")
expected["grid.trace"] = trace.to_json()

objects = [
    {"size": "large", "color": "red", "material": "metal", "shape": "cube", "3d_coords": [1, 0, 0.7]},
    {"size": "small", "color": "blue", "material": "rubber", "shape": "sphere", "3d_coords": [-2, 1, 0.35]},
]
asked = [(QUESTION, "red", 1), ("Is there a cylinder?", "no", 10), ("How many things are there?", "3", 10)]
questions = [
    {"image_filename": "a.png", "question": q, "answer": a, "question_family_index": f} for q, a, f in asked
]
(OUT / "scenes.json").write_text(json.dumps({"scenes": [{"image_filename": "a.png", "objects": objects}]}))
(OUT / "questions.json").write_text(json.dumps({"questions": questions}))

for name, shipped in (("reasoner", "clevr-dact"), ("digits", "mnist-act")):
    card = adaptviz.load(shipped).card
    card = replace(card, name=name, config=card.config | {"width": 8, "max_steps": 4}, training=[])
    network = ARCHITECTURES[card.architecture](**card.config)
    checkpoint.save(OUT / f"{name}.safetensors", card, network.state_dict())
model = adaptviz.load(OUT / "reasoner.safetensors")
table = adaptviz.evaluate(model, OUT / "questions.json", scenes=OUT / "scenes.json").table
expected["reasoner.safetensors"] = table[["prediction", "steps"]].values.tolist()

traces = [
    adaptviz.Trace(3 * torch.randn(6, 4), torch.randn(6), rule=adaptviz.PonderNet(), label=i % 4, group=i % 3)
    for i in range(12)
]
results = {
    "scenes.parquet": adaptviz.evaluate(adaptviz.load(), OUT / "questions.json", scenes=OUT / "scenes.json"),
    "traces.parquet": adaptviz.Evaluation.from_traces(traces, "mine"),
}
rules = [adaptviz.Confidence(threshold=0.9), adaptviz.Entropy(), adaptviz.Patience(), adaptviz.Fixed()]
for name, result in results.items():
    result.save(OUT / name)
    expected[name] = {
        "json": result.to_json(),
        "table": json.loads(result.table.to_json(orient="records")),
        "replayed": {r.name: result.replay(r).table[["prediction", "steps"]].values.tolist() for r in rules},
        "oracle": result.oracle().table["steps"].tolist(),
    }
tight = results["scenes.parquet"].replay(adaptviz.DACT(bound="tight"))
expected["tight"] = tight.table["steps"].tolist()
shutil.copy(checkpoint.SHIPPED / "results" / "photo-zoo.json", OUT / "study.json")
expected["models"] = [name for name in checkpoint.shipped_names() if name != "clevr-detector"]
expected["evaluations"] = sorted(path.stem for path in (checkpoint.SHIPPED / "results").glob("*.parquet"))
(OUT / "expected.json").write_text(json.dumps(expected))
