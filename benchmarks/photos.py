"""Measurements of a photo model: python benchmarks/photos.py MEASURE FOLDER [--model blip-dact]

speed     beside Transformers' own `generate`, on a GQA folder
pointing  whether the picture map points at the thing asked about, on CLEVR pictures with their scenes.json
premises  how often a thing that is there, and one that is not, is said to be absent, on a GQA folder.
          With --choose, the threshold for that, on photos that are not reported on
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
from adaptviz import Perception, halting
from adaptviz.tasks.photos import gqa, questions
from adaptviz.tasks.photos.answers import LONGEST
from adaptviz.tasks.photos.lab import blip
from adaptviz.tasks.photos.lab.recording import Cache
from adaptviz.tasks.photos.model import Photo, PhotoModel, checksum, perceived

FALSE_ALARMS = 0.05
CLEVR_FOCAL_LENGTH = 530
"""In pixels of its 480×320 pictures."""
CLEVR_RADIUS = {"small": 0.35, "large": 0.7}


def seeing(model: PhotoModel, args: argparse.Namespace) -> Callable[[Path], Perception]:
    """`model.see`, with each photo's tokens from the cache that training fills."""
    cache = Cache(model.backbone_kind, model.base, blip.record, args.runs, rough=True)

    def see(path: Path) -> Perception:
        picture = adaptviz.read_picture(path)
        return perceived(picture, Photo(cache.tokens(picture.image).float(), checksum(picture)))

    return see


def questions_by_photo(folder: Path, count: int) -> dict[Path, list[str]]:
    """For the first photos by name."""
    examples, found = list(gqa.questions_in(folder).values()), defaultdict(list)
    photos = gqa.photos_in(folder, examples)
    for example in examples:
        found[photos[example.image]].append(example.question)
    return dict(sorted(found.items())[:count])


def speed(model: PhotoModel, args: argparse.Namespace) -> None:
    """Every way takes its turn on each photo, so that a change in the machine's load falls on all."""
    from transformers import BlipImageProcessorPil

    backbone, processor, times = model.backbone, BlipImageProcessorPil(), defaultdict(list)

    def generate(path: Path, question: str) -> None:
        ids = backbone.tokenizer(question, return_tensors="pt")["input_ids"]
        backbone.network.generate(
            ids, **processor(Image.open(path), return_tensors="pt"), max_new_tokens=LONGEST
        )

    def stop(seen: Perception, question: str, rule: adaptviz.Rule) -> None:
        halting.run_until_halt(model, model.start([seen], [model.read(question)]), rule)

    def timed(name: str, work: Callable[..., Any], *arguments: Any) -> Any:
        began = args.clock()
        result = work(*arguments)
        times[name].append(args.clock() - began)
        return result

    (warm_up, _), *photos = questions_by_photo(args.folder, 1 + (args.count or 6)).items()
    model.ask(warm_up, "What is this?")
    generate(warm_up, "What is this?")
    for path, (first, *others) in photos:
        timed("generate", generate, path, first)
        seen = model.recall(timed("ask, a new photo", model.ask, path, first))
        for question in others[:3]:
            timed("ask, a further question", model.ask, seen, question)
            timed("a further one, never stopping", stop, seen, question, adaptviz.Fixed())
            timed("a further one, really stopping", stop, seen, question, model.rule)
    means = {name: statistics.mean(each) for name, each in times.items()}
    for name, mean in means.items():
        print(f"{name:32} {mean:6.3f} s  {mean / means['generate']:.3f} of generate")


def about_objects(objects: list[dict[str, Any]]) -> list[tuple[int, str]]:
    """A question about each object that its colour or its shape picks out."""
    counts, asked = Counter(o[name] for o in objects for name in ("color", "shape")), []
    for i, o in enumerate(objects):
        if counts[o["color"]] == 1:
            forms = (
                f"What is the {o['color']} {o['shape']} made of?",
                f"What shape is the {o['color']} thing?",
                f"Is the {o['color']} {o['shape']} shiny?",
            )
            asked.append((i, forms[i % 3]))
        if counts[o["shape"]] == 1:
            asked.append((i, f"What color is the {o['shape']}?"))
    return asked


def pointing(model: PhotoModel, args: argparse.Namespace) -> None:
    """A map points at an object if its peak's centre is in the square that the object's radius spans.

    The control scores the same peak against the objects that the picture's other questions ask about.
    """
    see, grid, rows, stops, pictures = seeing(model, args), model.backbone.grid, defaultdict(list), [], []
    cells = torch.cartesian_prod(*[(torch.arange(grid) + 0.5) / grid] * 2).flip(1)  # (x, y), row by row
    for scene in json.loads((args.folder / "scenes.json").read_text())["scenes"][: args.count]:
        if len(asked := about_objects(scene["objects"])) < 2:
            continue
        seen, objects = see(args.folder / "images" / scene["image_filename"]), scene["objects"]
        assert seen.picture
        targets = torch.tensor([i for i, _ in asked])
        places = torch.tensor([objects[i]["pixel_coords"] for i in targets])
        radii = (
            torch.tensor([CLEVR_RADIUS[objects[i]["size"]] for i in targets])
            * CLEVR_FOCAL_LENGTH
            / places[:, 2]
        )
        inside = ((cells * torch.tensor(seen.picture.size))[:, None] - places[:, :2]).abs().amax(-1) <= radii
        state = model.start([seen] * len(asked), [model.read(question) for _, question in asked])
        outputs = halting.record(model, state | {"look": True})
        stops.append(model.rule.replay(outputs["logits"], outputs.get("gate_logits")).steps)
        hits = inside[
            outputs["image_attention"].flatten(2).argmax(-1)
        ].float()  # [questions, steps, questions]
        others = (targets[:, None] != targets).float()[:, None]
        rows["the thing named"].append(hits.diagonal(dim1=0, dim2=2).T)
        rows["another thing"].append((hits * others).sum(-1) / others.sum(-1).clamp(min=1))
        rows["a random cell"].append(inside.float().mean(0)[:, None].expand(-1, model.max_steps))
        pictures += [scene["image_filename"]] * len(asked)
    stop = torch.cat(stops)[:, None]
    taken = torch.arange(model.max_steps) < stop
    for name, parts in rows.items():
        hits = torch.cat(parts)
        print(f"{name}, per cent at each step:", *(f"{share:.0f}" for share in 100 * hits.mean(0)))
        for where, shares in (
            ("steps taken", (hits * taken).sum(1, True) / stop),
            ("stop", hits.gather(1, stop - 1)),
        ):
            print(f"  {where}: {adaptviz.mean_of(shares[:, 0].numpy(), pictures, kind='share')}")


def premises(model: PhotoModel, args: argparse.Namespace) -> None:
    """A thing counts as there if GQA asks about it, and as absent if only other photos' questions name it."""
    photos, rng, see = questions_by_photo(args.folder, args.count or 30), Random(0), seeing(model, args)
    things = {
        path: [thing for each in asked if (thing := questions.thing_asked_about(model.split(each)))]
        for path, asked in photos.items()
    }
    everything, denials = sorted({thing for own in things.values() for thing in own}), defaultdict(list)
    for path, own in things.items():
        text, seen = " ".join(photos[path]).lower(), see(path)
        there = rng.sample(own, min(4, len(own)))
        absent = rng.sample([thing for thing in everything if thing.split()[-1] not in text], 4)
        asked = [model.read(questions.question_about(thing)) for thing in there + absent]
        denial = model.denial(model.run([(seen, wording) for wording in asked])["logits"][:, -1])
        denials["there"].append(denial[: len(there)])
        denials["absent"].append(denial[len(there) :])
    if args.choose:  # under one half, the model would not have said no
        type(model).absent = round(max(0.5, float(torch.cat(denials["there"]).quantile(1 - FALSE_ALARMS))), 2)
    threshold = model.absent
    print(f"Doubted, from a probability of {threshold:.2f} for “no”:")
    for name, parts in denials.items():
        warned = (torch.cat(parts) >= threshold).float()
        print(f"{warned.mean():.0%} of {len(warned)} things that are {name}")


MEASURES = {"speed": speed, "pointing": pointing, "premises": premises}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=MEASURES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, help="of pictures")
    parser.add_argument("--model", default="blip-dact", help="speed needs a model on BLIP")
    parser.add_argument(
        "--choose", action="store_true", help="the threshold that doubts 5%% of what is there"
    )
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
