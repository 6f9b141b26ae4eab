"""How often a photo of a digit is read rightly, and how often what is not one digit gets a warning.

    python benchmarks/digits.py MNIST_FOLDER [--split train] [--count 50] [--seed 1]

The photos are simulated: MNIST's handwriting and drawn strokes, put on paper and photographed by tests/paper_photos.py.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import adaptviz
from adaptviz.data.mnist import read_mnist

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from paper_photos import KINDS, ON_THE_LINE, WAYS, by_hand, photo, side_by_side, word

WORDS = ("hello", "cat", "seven", "no", "Test", "it", "digit", "OK")


def photos(folder: Path, split: str, count: int, seed: int) -> Iterator[tuple[str, str, bytes]]:
    """Each photo's kind, its digit (empty if it has not just one), and the JPEG."""
    rng, (images, labels) = np.random.default_rng(seed), read_mnist(folder, split)
    rows, papers = iter(rng.permutation(len(labels))), list(KINDS.values())

    def digit() -> tuple[Image.Image, str]:
        row = next(rows)
        return Image.fromarray((255 * images[row]).byte().numpy()), str(int(labels[row]))

    for n in range(count):
        for kind, parts in KINDS.items():
            strokes, label = digit()
            yield kind, label, photo(rng, strokes, parts)
        for kind, parts in 2 * [*ON_THE_LINE.items()]:
            strokes, label = digit()
            yield kind, label, photo(rng, strokes, parts)
        way, parts = list(WAYS)[n % len(WAYS)], list(ON_THE_LINE.values())[n % 2]
        yield "ballpoint, ways of 1, 4, 7 and 9", way[0], photo(rng, by_hand(rng, WAYS[way]), parts)
        paper = papers[n % len(papers)]
        yield "two digits", "", photo(rng, side_by_side(rng, [digit()[0], digit()[0]]), paper)
        yield "a word", "", photo(rng, word(str(rng.choice(WORDS))), paper)
        yield "an empty page", "", photo(rng, None, paper)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("mnist", type=Path)
    parser.add_argument("--split", choices=("train", "t10k"), default="t10k")
    parser.add_argument("--count", type=int, default=50, help="photos of each kind")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--model", default="mnist-pondernet")
    args = parser.parse_args()
    model, results = adaptviz.load(args.model), []
    for kind, label, jpeg in photos(args.mnist, args.split, args.count, args.seed):
        trace = model.ask(jpeg)
        right, warned = trace.answer == label, bool(trace.warnings)
        results.append(
            {"kind": kind, "right": right, "warned": warned, "wrong, unwarned": not (right or warned)}
        )
    table = pd.DataFrame(results).set_index("kind")
    summary = table.groupby("kind", sort=False).mean()
    summary.loc["every kind of paper, any pen"] = table.loc[list(KINDS)].mean()
    summary.loc["MNIST in ballpoint, on the line"] = table.loc[list(ON_THE_LINE)].mean()
    print(summary.to_string(float_format="{:.1%}".format))


if __name__ == "__main__":
    main()
