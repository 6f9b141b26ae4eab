"""Evaluating a language model on a text file."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from adaptviz.core.evaluation import Evaluation
from adaptviz.core.evaluation_builder import EvaluationBuilder
from adaptviz.core.examples import DataFiles, Dataset, Example
from adaptviz.core.inputs import Perception
from adaptviz.core.model import MOST_CHARACTERS
from adaptviz.data.jsonstream import open_text
from adaptviz.errors import InputError

if TYPE_CHECKING:
    from adaptviz.tasks.language.model import LanguageModel


def _pieces(model: "LanguageModel", line: str) -> Iterator[str]:
    """The line, halved at a space until each part fits the model."""
    if len(line) == 1 or (
        len(line) <= MOST_CHARACTERS
        and len(model.exits.tokenizer(line, verbose=False).input_ids) <= model.most_tokens
    ):
        yield line
        return
    middle = len(line) // 2
    space = line.rfind(" ", middle // 2 + 1, middle + 1)
    cut = middle if space < 0 else space
    yield from _pieces(model, line[:cut])
    yield from _pieces(model, line[cut:])


def text_dataset(model: "LanguageModel", files: DataFiles) -> Dataset:
    """Each line with text is an example. In a folder, each .txt file is a family."""
    source = files.questions or files.data
    if source is None:
        raise InputError(f"{model.name} is evaluated on --data, a text file with one example a line.")
    examples = []
    for path in sorted(source.glob("*.[tT][xX][tT]")) if source.is_dir() else [source]:
        with open_text(path) as file:
            lines = [(number, line.rstrip()) for number, line in enumerate(file, 1) if line.strip()]
        family = path.stem if source.is_dir() else None
        examples += [
            Example(piece, f"{path.name}:{number}", family=family, family_name=family or "")
            for number, line in lines
            for piece in _pieces(model, line)
        ]
    if not examples:
        raise InputError(
            f"{source} has no text. Give a .txt file with one example a line, or a folder of them."
        )
    return Dataset(source.name, examples)


def evaluate_texts(
    model: "LanguageModel", dataset: Dataset, *, replayable: bool, progress: bool
) -> Evaluation:
    """Each token is scored against the next one of its line. Traces wait on disk, so memory stays flat."""
    builder, began = EvaluationBuilder("logits" if replayable else "stops"), time.perf_counter()
    model = model.generating(0)  # it would be scored against its own words
    heads = []
    for example in tqdm(dataset.examples, desc=model.name, unit=" texts", disable=not progress, delay=0.5):
        row = {"image": example.image, "family": example.family, "family_name": example.family_name}
        wording = model.read(example.question)
        builder.add(model.trace(Perception(), wording, labelled=True), row)
        heads.append(model.costs(wording).heads)
    warnings = []
    if len({example.image for example in dataset.examples}) < len(dataset.examples):
        warnings.append(f"Lines of over {model.most_tokens:,} tokens were cut into several examples.")
    details = model.details() | {"seconds": round(time.perf_counter() - began, 3), "warnings": warnings}
    details |= {"cost_unit": "FLOPs", "head_costs": np.mean(heads, 0).tolist()}
    return Evaluation.from_builder(builder, data=dataset.name, details=details)
