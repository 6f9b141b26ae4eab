"""How well a model copes with questions as people type them.

python benchmarks/wording.py typed clevr-humans-wording.txt
python benchmarks/wording.py photos GQA_IMAGES
"""

import argparse
from pathlib import Path
from random import Random

import adaptviz
from adaptviz.tasks.clevr.perception import true_perception
from adaptviz.tasks.clevr.scenes import random_scene


def labelled(name: str) -> list[list[str]]:
    lines = (Path(__file__).parent / name).read_text("utf-8").splitlines()
    return [line.split(" | ") for line in lines if not line.startswith("#")]


def score(asked: list[tuple[adaptviz.Trace, str]]) -> None:
    wrong = [(trace, answer) for trace, answer in asked if trace.answer != answer]
    for trace, answer in wrong:
        print(f"  {trace.question} {trace.answer}, not {answer}{' (warned)' * bool(trace.warnings)}")
    print(f"Right: {len(asked) - len(wrong)} of {len(asked)}")
    warned, caught = (sum(bool(trace.warnings) for trace, _ in some) for some in (asked, wrong))
    print(f"Warned: {caught} of the wrong answers, and {warned - caught} of the right ones")


def typed(model: adaptviz.Model, path: Path) -> None:
    lines, rng = path.read_text("utf-8").splitlines()[-1000:], Random("typed questions")
    scenes = [random_scene(rng, 4 + i % 5) for i in range(14)]
    for name in ("typed_answers.txt", "typed_answers_fresh.txt"):
        print(name)
        asked = [
            (model.ask(true_perception(scenes[int(scene)]), lines[int(line) - 1]), answer)
            for line, scene, answer in labelled(name)
        ]
        score(asked)
    read = [model.read(line) for line in lines]
    print(f"No unknown word: {sum(not w.unknown and not w.corrected for w in read) / len(read):.1%}")
    print(f"The same, with typos read as their near word: {sum(not w.unknown for w in read) / len(read):.1%}")


def photos(model: adaptviz.Model, folder: Path) -> None:
    rows = labelled("photo_questions.txt")
    perceptions = {name: model.see(folder / name) for name in {row[0] for row in rows}}
    score([(model.ask(perceptions[name], question), answer) for name, question, answer in rows])


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("kind", choices=("typed", "photos"))
    parser.add_argument("path", type=Path)
    parser.add_argument("--model")
    args = parser.parse_args()
    run, default = (typed, "clevr-dact") if args.kind == "typed" else (photos, "photo-dact")
    run(adaptviz.load(args.model or default), args.path)
