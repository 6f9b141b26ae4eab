"""Measurements of vlm-dact: python benchmarks/vlm.py speed|pointing|premises FOLDER

speed     beside Transformers' own `generate`, on a GQA folder
pointing  whether the picture map points at the thing asked about, on CLEVR pictures with their scenes.json
premises  how often a thing that is there, and one that is not, is said to be absent, on a GQA folder
"""

import argparse
import json
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

import torch
from PIL import Image

import adaptviz
from adaptviz.core.hub import hub_file
from adaptviz.core.inputs import Perception
from adaptviz.core.pictures import read_picture
from adaptviz.tasks.vlm import gqa_folder, perception, premises
from adaptviz.tasks.vlm.cache import cache_in
from adaptviz.tasks.vlm.finishing import MOST_TOKENS
from adaptviz.tasks.vlm.model import VLM
from adaptviz.tasks.vlm.stopping import stop_early


def seen(model: VLM, path: Path, runs: Path) -> Perception:
    """With the picture's tokens from the cache that training fills."""
    picture, cache = read_picture(path), cache_in(runs, model.card.config["backbone"])
    return perception.see(picture, model.backbone, cache.picture_tokens(picture.image))


def questions_by_photo(folder: Path, count: int) -> dict[Path, list[str]]:
    """For the first photos by name."""
    examples, found = list(gqa_folder.questions_in(folder).values()), defaultdict(list)
    photos = gqa_folder.photos_in(folder, examples)
    for example in examples:
        found[photos[example.image]].append(example.question)
    return dict(sorted(found.items())[:count])


def speed(model: VLM, args: argparse.Namespace) -> None:
    """Every way takes its turn on each photo, so that a change in the machine's load falls on all."""
    from transformers import Idefics3ImageProcessorPil

    backbone, times = model.backbone, defaultdict(list)
    settings = json.loads(hub_file(model.source, "preprocessor_config.json").read_text())
    processor = Idefics3ImageProcessorPil(**settings | {"do_image_splitting": False})
    picture = [backbone.network.config.image_token_id] * backbone.grid**2
    end = backbone.tokenizer.convert_tokens_to_ids("<end_of_utterance>")

    def generate(path: Path, question: str) -> None:
        ids = backbone.before + picture + backbone.after + backbone.encode(question)[0] + backbone.suffix
        pixels = processor(Image.open(path), return_tensors="pt")
        backbone.network.generate(
            input_ids=torch.tensor([ids]),
            **pixels,
            max_new_tokens=MOST_TOKENS,
            eos_token_id=end,
            pad_token_id=end,
        )

    def timed(name: str, work: Callable[..., Any], *arguments: Any, share: int = 1) -> Any:
        began = args.clock()
        result = work(*arguments)
        times[name].append((args.clock() - began) / share)
        return result

    full = model.with_rule(adaptviz.Fixed())
    (warm_up, _), *photos = questions_by_photo(args.folder, 1 + (args.count or 6)).items()
    model.ask(warm_up, "What is this?")
    for path, (first, *others) in photos:
        timed("generate", generate, path, first)
        trace = timed("ask, a new photo", model.ask, path, first)
        held = model.recall(trace)
        for question in others[:3]:
            timed("ask, a further question", model.ask, held, question)
        wordings = [model.read(question) for question in others[:32]]
        timed("evaluate's loop, all layers", stop_early, full, held, wordings, share=len(wordings))
        timed("evaluate's loop, stopping", stop_early, model, held, wordings, share=len(wordings))
    means = {name: statistics.mean(each) for name, each in times.items()}
    for name, mean in means.items():
        print(f"{name:30} {mean:6.3f} s  {mean / means['generate']:.3f} of generate")


def about_objects(objects: list[dict[str, Any]]) -> list[tuple[int, str]]:
    """A question about each object that its colour or its shape picks out."""
    counts, questions = Counter(o[name] for o in objects for name in ("color", "shape")), []
    for i, o in enumerate(objects):
        if counts[o["color"]] == 1:
            forms = (
                f"What is the {o['color']} {o['shape']} made of?",
                f"What shape is the {o['color']} thing?",
            )
            questions.append((i, forms[len(questions) % 2]))
        if counts[o["shape"]] == 1:
            questions.append((i, f"What color is the {o['shape']}?"))
    return questions


def pointing(model: VLM, args: argparse.Namespace) -> None:
    """A map points at an object if its peak is within a cell of the object's centre.

    The control scores the same peak against the objects that the picture's other questions ask about.
    """
    backbone, rows, stops = model.backbone, defaultdict(list), []
    centres = torch.cartesian_prod(*[torch.arange(backbone.grid) + 0.5] * 2).flip(1)  # (x, y), row by row
    for scene in json.loads((args.folder / "scenes.json").read_text())["scenes"][: args.count or None]:
        if len(asked := about_objects(scene["objects"])) < 2:
            continue
        held = seen(model, args.folder / "images" / scene["image_filename"], args.runs)
        targets = torch.tensor([i for i, _ in asked])
        places = torch.tensor([scene["objects"][i]["pixel_coords"][:2] for i in targets])
        places = places / torch.tensor(held.picture.size) * backbone.grid
        near = (centres[:, None] - places).abs().amax(-1) <= 1  # [cells, questions]
        wordings = [model.read(question) for _, question in asked]
        outputs = model.run([(held, words) for words in wordings])
        stops.append(model.rule.replay(outputs["logits"], outputs.get("gate_logits")).steps)
        steps = backbone.all_steps(*backbone.prompts([w.ids for w in wordings]), held.features.memory)
        plain = torch.stack([backbone.on_picture(step.attention[:, :, -1].mean(1)) for step in steps], 1)
        others = (targets[:, None] != targets).float()[:, None]
        for name, maps in {"our map": outputs["image_attention"].flatten(2), "last token": plain}.items():
            hits = near[maps.argmax(-1)].float()  # [questions, steps, questions]
            rows[name].append(hits.diagonal(dim1=0, dim2=2).T)
            rows[f"{name}, control"].append((hits * others).sum(-1) / others.sum(-1).clamp(min=1))
        rows["a random cell"].append(near.float().mean(0)[:, None].expand(-1, backbone.steps))
    stop = torch.cat(stops)[:, None] - 1
    print(
        f"{len(stop)} questions about {len(stops)} pictures. Per cent at each step, over all, and at the stop:"
    )
    for name, parts in rows.items():
        hits = 100 * torch.cat(parts)
        by_step = " ".join(f"{share:3.0f}" for share in hits.mean(0))
        print(f"{name:20} {by_step} | {hits.mean():3.0f} | {hits.gather(1, stop).mean():3.0f}")


def absent_things(model: VLM, args: argparse.Namespace) -> None:
    """A thing counts as there if GQA asks about it, and as absent if only other photos' questions name it."""
    photos, rng, denials = questions_by_photo(args.folder, args.count or 40), Random(0), defaultdict(list)
    things = {
        path: [thing for q in questions if (thing := premises.thing_asked_about(model.split(q)))]
        for path, questions in photos.items()
    }
    everything = sorted({thing for own in things.values() for thing in own})
    for path, own in things.items():
        text, held = " ".join(photos[path]).lower(), seen(model, path, args.runs)
        foreign = [thing for thing in everything if thing.split()[-1] not in text]
        there = rng.sample(own, min(5, len(own)))
        asked = [model.read(premises.question_about(thing)) for thing in there + rng.sample(foreign, 5)]
        denial = model.denial(model.run([(held, words) for words in asked]))
        denials["there"].append(denial[: len(there)])
        denials["absent"].append(denial[len(there) :])
    thresholds = torch.tensor([0.5, 0.6, 0.7, 0.8, 0.9, 0.95])
    print(f"Per cent warned, by threshold ({premises.ABSENT} is in use):", *(f"{t:.2f}" for t in thresholds))
    for name, parts in denials.items():
        warned = (torch.cat(parts)[:, None] >= thresholds).float()
        print(f"{len(warned):4} {name:7}", *(f"{share:4.0f}" for share in 100 * warned.mean(0)))


MEASURES = {"speed": speed, "pointing": pointing, "premises": absent_things}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=MEASURES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, help="of pictures")
    parser.add_argument("--model", default="vlm-dact")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where pictures' tokens are kept")
    parser.add_argument(
        "--cpu",
        dest="clock",
        action="store_const",
        const=time.process_time,
        default=time.perf_counter,
        help="processor time, for a busy machine",
    )
    arguments = parser.parse_args()
    with torch.inference_mode():
        MEASURES[arguments.measure](adaptviz.load(arguments.model), arguments)
