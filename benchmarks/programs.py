"""Runs official programs through our executor: python benchmarks/programs.py QUESTIONS SCENES..."""

import sys
from pathlib import Path

from adaptviz.data import answer_text, entries
from adaptviz.tasks.clevr.questions.world import clevr_world
from adaptviz.tasks.clevr.scenes import read_scenes
from adaptviz.tasks.reasoner.programs import run_official

questions, *files = map(Path, sys.argv[1:])
worlds = {name: clevr_world(s.things) for file in files for name, s in read_scenes(file).items()}
agree = [
    answer_text(run_official(worlds[q["image_filename"]], q["program"]).result) == answer_text(q["answer"])
    for q in entries(questions, "questions")
]
print(f"The executor gives the official answer for {sum(agree)} of {len(agree)} questions.")
