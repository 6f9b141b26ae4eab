"""The held-out CLEVR scenes that stored questions are about, and their pictures."""

from functools import cache
from random import Random

from PIL import Image
from tqdm import tqdm

from adaptviz.tasks.clevr.render import render
from adaptviz.tasks.clevr.scenes import Thing, random_scene
from adaptviz.training.study_folders import StudyFolders

COUNT = 200
SAMPLES = 6
"""The first ones are Ask's samples, and are rendered with more care."""


@cache
def held_out_scenes(count: int) -> dict[str, list[Thing]]:
    """By picture name. As in CLEVR, every object can be seen."""
    rng, scenes = Random("held-out scenes"), dict[str, list[Thing]]()
    while len(scenes) < count:
        scene = random_scene(
            rng, (7, 5, 8, 10, 4, 9)[len(scenes)] if len(scenes) < SAMPLES else 3 + len(scenes) % 8
        )
        scene = [t._replace(x=round(t.x, 4), y=round(t.y, 4), rotation=round(t.rotation, 4)) for t in scene]
        owners = render(scene, width=90, samples=1).owners
        if all((owners == i).sum() >= (18 if len(scenes) < SAMPLES else 9) for i in range(len(scene))):
            scenes[f"adaptviz_{len(scenes):03}.webp"] = scene
    return scenes


def render_scenes(folders: StudyFolders) -> None:
    for i, (name, scene) in enumerate(tqdm(held_out_scenes(folders.scaled(COUNT)).items(), "rendering")):
        if not (path := folders.folder("scenes") / name).exists():
            pixels = render(scene, seed=i, samples=folders.scaled(96 if i < SAMPLES else 8)).pixels
            Image.fromarray(pixels).save(path, quality=95 if i < SAMPLES else 82)
