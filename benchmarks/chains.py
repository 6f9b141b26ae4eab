"""Do chains of relations have shortcuts, and do a model's steps follow a question's length?

python benchmarks/chains.py shortcuts clevr-val clevr-check
python benchmarks/chains.py steps clevr-val --models clevr-dact-joint clevr-act-joint

Official question files have no programs. A chain's is read from its wording, and is used only if it gives the
official answer. A program's length is that of its family's outline, and one for each attribute that is named.
"""

import argparse
import json
import re
from collections.abc import Iterator
from pathlib import Path
from random import Random

import pandas as pd

import adaptviz
from adaptviz.data import answer_text, split_words
from adaptviz.tasks.clevr.questions import CHAINS, EVERY_HOP_CLEVR, OFFICIAL_CLEVR
from adaptviz.tasks.clevr.questions.official import OFFICIAL
from adaptviz.tasks.clevr.questions.world import DIRECTIONS, clevr_world
from adaptviz.tasks.clevr.scenes import VALUES, read_scenes
from adaptviz.tasks.reasoner.grammar import Domain
from adaptviz.tasks.reasoner.programs import Node, Unsuitable, World, droppable_hops, members

SYNONYMS = {
    "tiny": "small",
    "big": "large",
    "matte": "rubber",
    "metallic": "metal",
    "shiny": "metal",
    "block": "cube",
    "ball": "sphere",
}
CHAIN_FAMILIES = [i for i, family in enumerate(OFFICIAL) if family.group in CHAINS]


def named_values(text: str) -> list[str]:
    words = (word.removesuffix("s") for word in split_words(text))
    return [value for word in words if (value := SYNONYMS.get(word, word)) in VALUES]


def chain_program(world: World, text: str, goal: str) -> Node:
    opening, _, rest = text.partition(";")
    *pieces, anchor = re.split(rf"\b({'|'.join(DIRECTIONS)})\b", f"{rest} {opening}")
    node = world.scene
    for phrase, relation in [(anchor, None), *reversed(list(zip(pieces[::2], pieces[1::2], strict=True)))]:
        if relation:
            node = world.apply("relate", relation, world.apply("unique", None, node))
        for value in named_values(phrase):
            node = world.apply("filter", value, node)
    if goal in ("count", "exist"):
        return world.apply(goal, None, node)
    return world.apply("query", goal, world.apply("unique", None, node))


def official_chains(folder: Path) -> Iterator[tuple[World, Node]]:
    scenes, unread = read_scenes(folder / "scenes.json"), 0
    for entry in json.loads((folder / "questions.json").read_text("utf-8"))["questions"]:
        if entry["question_family_index"] in CHAIN_FAMILIES:
            world = clevr_world(scenes[entry["image_filename"]].things)
            goal = OFFICIAL[entry["question_family_index"]].name.split()[-1]
            try:
                program = chain_program(world, entry["question"], goal)
            except Unsuitable:
                program = None
            if program and answer_text(program.result) == answer_text(entry["answer"]):
                yield world, program
            else:
                unread += 1
    print(f"{folder.name}: {unread} chains could not be read")


def our_chains(domain: Domain) -> Iterator[tuple[World, Node]]:
    for scene, question in domain.generate(Random("chains"), CHAIN_FAMILIES * 100):
        yield clevr_world(scene), question.program


def found_without_anchor(world: World, picked: Node) -> bool:
    """Whether "the cube left of X" is the leftmost cube, so that X need not be found."""
    node, kind = picked.inputs[0], world.everything
    while node.op == "filter":
        node, kind = node.inputs[0], kind & world.masks[node.argument]
    return 1 << min(members(kind), key=world.orders[node.argument]) == picked.result


def shortcuts(name: str, chains: Iterator[tuple[World, Node]]) -> None:
    hops, outermost = [], []
    for world, program in chains:
        hops.append(droppable_hops(world, program))
        picks = [node for node in program.walk() if node.op == "unique"][1:]
        outermost += [found_without_anchor(world, picked) for picked in picks]
    each = [droppable for chain in hops for droppable in chain]
    print(
        f"{name}: {len(hops)} chains. A hop can be dropped in {sum(map(any, hops)) / len(hops):.0%} of them,"
        f" which is {sum(each) / len(each):.0%} of all hops. Of {len(outermost)} objects that a relation picks,"
        f" {sum(outermost) / len(outermost):.1%} are the outermost of their kind."
    )


def steps(name: str, folder: Path) -> None:
    samples = OFFICIAL_CLEVR.generate(Random(0), range(len(OFFICIAL)))
    outlines = [sum(node.op != "filter" for node in question.program.walk()) for _, question in samples]
    result = adaptviz.evaluate(adaptviz.load(name), folder / "questions.json", scenes=folder / "scenes.json")
    table = result.table
    lengths = {
        "program": [
            outlines[int(f)] + len(named_values(q)) for f, q in zip(table.family, table.question, strict=True)
        ],
        "words": table.question.map(lambda text: len(split_words(text))),
    }
    ranks = pd.DataFrame(lengths).rank().corrwith(table.steps.rank())
    print(
        f"{Path(name).stem} on {folder.name}: {result.accuracy:.2%} in {result.mean_steps:.2f} steps. Steps with the"
        f" program's length {ranks['program']:.2f}, and with the number of words {ranks['words']:.2f}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("kind", choices=("shortcuts", "steps"))
    parser.add_argument("folders", type=Path, nargs="+", help="each with questions.json and scenes.json")
    parser.add_argument("--models", nargs="+", default=["clevr-dact-joint", "clevr-act-joint"])
    args = parser.parse_args()
    if args.kind == "shortcuts":
        shortcuts("Ours", our_chains(OFFICIAL_CLEVR))
        shortcuts("Ours that need every hop", our_chains(EVERY_HOP_CLEVR))
        shortcuts("Official", (chain for folder in args.folders for chain in official_chains(folder)))
    else:
        for folder in args.folders:
            for model in args.models:
                steps(model, folder)
