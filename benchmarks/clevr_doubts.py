"""Whether the CLEVR model is right or warns, on a folder with `scenes.json` and `images/`.

python benchmarks/clevr_doubts.py pictures FOLDER      spoiled copies of each picture
python benchmarks/clevr_doubts.py questions FOLDER     questions about what is absent or ambiguous
"""

import argparse
import io
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

from PIL import Image, ImageEnhance

import adaptviz
from adaptviz.tasks.clevr.lab.train_references import fault
from adaptviz.tasks.clevr.perception import things
from adaptviz.tasks.clevr.questions import CLEVR
from adaptviz.tasks.clevr.scenes import ATTRIBUTES, Scene, read_scenes
from adaptviz.tasks.reasoner.references import ABSENT, AMBIGUOUS, SOUND


def tiny(image: Image.Image, rng: Random) -> Image.Image:
    width = rng.randint(48, 160)
    return image.resize((width, width * 2 // 3))


def washed_out(image: Image.Image, rng: Random) -> Image.Image:
    hazy = Image.blend(image, Image.new("RGB", image.size, "white"), rng.uniform(0.3, 0.6))
    flat = ImageEnhance.Contrast(image).enhance(rng.uniform(0.3, 0.6))
    return rng.choice((hazy, flat, ImageEnhance.Color(image).enhance(rng.uniform(0.3, 0.6))))


def tilted(image: Image.Image, rng: Random) -> Image.Image:
    degrees, corners = rng.choice((-1, 1)) * rng.uniform(3, 25), rng.choice(("black", "white", "#777"))
    return image.rotate(degrees, Image.Resampling.BICUBIC, expand=rng.random() < 0.3, fillcolor=corners)


SPOILED: dict[str, Callable[[Image.Image, Random], Image.Image]] = {
    "as it is": lambda image, _: image,
    "dim": lambda image, rng: ImageEnhance.Brightness(image).enhance(rng.uniform(0.2, 0.6)),
    "bright": lambda image, rng: ImageEnhance.Brightness(image).enhance(rng.uniform(1.4, 2.0)),
    "washed out": washed_out,
    "tiny": tiny,
    "tilted": tilted,
    "turned": lambda image, rng: image.rotate(rng.choice((90, 180, 270)), expand=True),
}
FORMS = (
    "What {name} is the {it}?",
    "What is the {name} of the {it}?",
    "How many objects are left of the {it}?",
    "Is there a cube behind the {it}?",
    "How many things have the same {name} as the {it}?",
)


def layout(scene: Scene) -> list[list[tuple[str, ...]]]:
    """The objects from left to right, and from front to back: all that an official question can ask."""
    return [[thing[:4] for thing in sorted(scene, key=lambda thing: thing[axis])] for axis in (4, 5)]


def pictures(model: adaptviz.Model, folder: Path, scenes: dict[str, Scene]) -> None:
    print("| Picture | Right | Warned | Misread with no warning |\n|---|---|---|---|")
    for kind, spoil in SPOILED.items():
        rng, counts = Random(kind), Counter[str]()
        for name, scene in scenes.items():
            with Image.open(folder / "images" / name) as image:
                spoiled = spoil(image.convert("RGB"), rng)
            spoiled.save(file := io.BytesIO(), "PNG" if kind == "as it is" else "JPEG", quality=88)
            seen = model.see(file.getvalue())
            right, warned = layout(things(seen.objects)) == layout(scene), bool(seen.warnings)
            counts.update({"right": right, "warned": warned, "missed": not right and not warned})
        print(f"| {kind} | {counts['right']:d} | {counts['warned']:d} | {counts['missed']:d} |", flush=True)
    print(f"Of {len(scenes)} pictures.")


def short_questions(scene: Scene, rng: Random) -> Iterator[tuple[str, int]]:
    """Two of each kind, in fixed forms that owe nothing to the training grammar."""
    found = defaultdict(set)
    for _ in range(60):
        name, *others = rng.sample(list(ATTRIBUTES), rng.randint(2, 4))
        values = {other: rng.choice(ATTRIBUTES[other]) for other in ATTRIBUTES if other in others}
        fits = sum(set(values.values()) <= set(thing[:4]) for thing in scene)
        it = " ".join((values | {"shape": values.get("shape", "object")}).values())
        found[(ABSENT, SOUND, AMBIGUOUS)[min(fits, 2)]].add(rng.choice(FORMS).format(name=name, it=it))
    for kind, texts in found.items():
        yield from ((text, kind) for text in rng.sample(sorted(texts), min(2, len(texts))))


def borrowed_questions(scene: Scene, rng: Random) -> Iterator[tuple[str, int]]:
    """Questions of the 90 official families that were made for other scenes, and do not suit this one."""
    for _, question in CLEVR.generate(rng, rng.choices(range(90), k=12)):
        if (kind := fault(question, scene)) in (ABSENT, AMBIGUOUS):
            yield question.text, kind


def questions(model: adaptviz.Model, folder: Path, scenes: dict[str, Scene]) -> None:
    official, rng, warned = defaultdict(list), Random("doubts"), defaultdict(list)
    any_doubt = []
    if (folder / "questions.json").exists():
        for entry in json.loads((folder / "questions.json").read_text())["questions"]:
            official[entry["image_filename"]].append((entry["question"], SOUND))
    for name, scene in scenes.items():
        seen = model.see(folder / "images" / name)
        asked = {
            "short": list(short_questions(scene, rng)),
            "borrowed": list(borrowed_questions(scene, rng)),
            "official": official[name],
        }
        rows = [(source, text, kind) for source, made in asked.items() for text, kind in made]
        wordings = [model.read(text) for _, text, _ in rows]
        outputs = model.run([(seen, wording) for wording in wordings])
        for i, (source, _, kind) in enumerate(rows):
            trace = model.describe(seen, wordings[i], {key: values[i] for key, values in outputs.items()})
            warned[source, kind].append(any("the model found" in warning for warning in trace.warnings))
            if source == "official":
                any_doubt.append(len(trace.warnings) > len(seen.warnings))
    for (source, kind), flags in sorted(warned.items()):
        label = {SOUND: "sound", ABSENT: "absent", AMBIGUOUS: "ambiguous"}[kind]
        print(f"{source}, {label}: {sum(flags)} of {len(flags)} warned, {sum(flags) / len(flags):.1%}")
    print(f"official, with a warning of any kind about the question: {sum(any_doubt)} of {len(any_doubt)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("kind", choices=("pictures", "questions"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="clevr-dact")
    args = parser.parse_args()
    truth = {name: record.things for name, record in read_scenes(args.folder / "scenes.json").items()}
    (pictures if args.kind == "pictures" else questions)(adaptviz.load(args.model), args.folder, truth)
