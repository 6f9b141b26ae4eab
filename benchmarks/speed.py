"""The library's speed and memory: python benchmarks/speed.py [--photos FOLDER]"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil
from PIL import Image

import adaptviz
from adaptviz.analysis import stored
from adaptviz.tasks.clevr.model import SCENES
from adaptviz.tasks.clevr.scenes import Thing, to_world

PICTURE = SCENES / "adaptviz_000.webp"
QUESTION = "What color is the small object that is behind the cube to the left of the large sphere?"


def seconds(work: Callable[[], object], repeats: int = 9) -> float:
    """The median, after one run to warm up."""
    work()
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def in_turn(first: Callable[[], object], second: Callable[[], object], repeats: int) -> tuple[float, float]:
    """Both medians. They take turns, so that a change in the machine's load falls on both."""
    times = [(seconds(first, 1), seconds(second, 1)) for _ in range(repeats)]
    return statistics.median(a for a, _ in times), statistics.median(b for _, b in times)


def command(*arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes of one adaptviz command."""
    began, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, "-m", "adaptviz", *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.1)
    assert process.returncode == 0
    return time.perf_counter() - began, peak / 1e6


def one_question() -> None:
    model, content = adaptviz.load(), PICTURE.read_bytes()
    print(
        f"Picture and question to trace: {1000 * seconds(lambda: model.ask(content, QUESTION).answer, 31):.0f} ms"
    )
    trace = model.ask(content, QUESTION)
    for method, pixels in (
        ("gradients", False),
        ("ablation", False),
        ("ablation", True),
        ("gradients", True),
    ):
        took = seconds(lambda m=method, p=pixels: adaptviz.attribute(model, trace, method=m, pixels=p), 1)
        print(f"Attribution of all steps, {method}{', pixels' * pixels}: {took:.2f} s")


def large_files(folder: Path) -> None:
    """Stored questions in the official layout, with programs, on a scene for every ten."""
    rows = (
        stored.evaluation("clevr-dact")
        .table[:9000]
        .sample(150_000, replace=True, random_state=0)
        .to_dict("records")
    )
    node = {"inputs": [0], "function": "filter_color", "value_inputs": ["red"]}
    for count in (15_000, 150_000):
        names = [f"{row['image']}-{i % (count // 2000)}" for i, row in enumerate(rows[:count])]
        questions = [
            {
                "image_filename": name,
                "question": row["question"],
                "answer": row["answer"],
                "program": [node] * row["program_length"],
            }
            for name, row in zip(names, rows, strict=False)
        ]
        things = {
            name: [Thing(*t) for t in json.loads(row["scene"])]
            for name, row in dict(zip(names, rows, strict=False)).items()
        }
        scenes = [
            {"image_filename": name, "objects": [t.attributes() | {"3d_coords": to_world(t)} for t in scene]}
            for name, scene in things.items()
        ]
        (folder / "q.json").write_text(json.dumps({"questions": questions}))
        (folder / "s.json").write_text(json.dumps({"scenes": scenes}))
        for save in ([], ["--save", folder / "r.parquet"])[: 1 + (count > 15_000)]:
            took, peak = command(
                "evaluate", "--questions", folder / "q.json", "--scenes", folder / "s.json", *save
            )
            print(
                f"evaluate{' --save' * bool(save)}, {count:,} questions: {took:.1f} s in all, {count / took:.0f} a second, {peak:.0f} MB"
            )


def large_picture(folder: Path) -> None:
    Image.open(PICTURE).resize((8484, 5656)).save(folder / "large.jpg")
    small, large = (command("ask", path, QUESTION)[1] for path in (PICTURE, folder / "large.jpg"))
    print(f"A 48-megapixel JPEG: {large:.0f} MB, against {small:.0f} MB for a small picture")


def photos(folder: Path) -> None:
    model, paths = adaptviz.load("photo-dact"), iter(sorted(folder.iterdir()))
    print(f"A new photo: {seconds(lambda: model.ask(next(paths), 'Is there a dog?'), 5):.2f} s")
    perception = model.see(next(paths))
    print(
        f"A further question: {1000 * seconds(lambda: model.ask(perception, 'What is left of the bowl?').answer):.0f} ms"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--photos", type=Path)
    args = parser.parse_args()
    one_question()
    with tempfile.TemporaryDirectory() as scratch:
        large_files(Path(scratch))
        large_picture(Path(scratch))
    if args.photos:
        photos(args.photos)
