"""An evaluation's tables: a row an example, and a row a position."""

import hashlib
import math
import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from adaptviz.core.labels import joined
from adaptviz.core.pictures import Picture
from adaptviz.core.trace import Trace

COLUMNS = {
    "question": "string",
    "image": "string",
    "answer": "string",
    "family": "string",
    "family_name": "string",
    "group": "string",
    "program_length": "Int16",
    "scene": "category",  # long, and shared by many questions
    "prediction": "string",
    "steps": "int16",
    "max_steps": "int16",
    "settles": "Int16",
    "last_guess": "string",
    "references": "string",
    "cluster": "string",
    "id": "string",
}
POSITION_COLUMNS = {
    "example": "int32",
    "position": "int32",
    "name": "string",
    "answer": "string",
    "prediction": "string",
    "steps": "int16",
    "headline": "bool",  # whether it is part of the example's one answer: every cell, but only the last token
}


def typed(table: pd.DataFrame, max_steps: int) -> pd.DataFrame:
    """`table` with every column in its place and type. Examples run `max_steps` unless they say otherwise."""
    table = table.reindex(columns=list(COLUMNS)).fillna({"max_steps": max_steps}).astype(COLUMNS)
    scenes = table["scene"].cat
    return table.assign(scene=scenes.set_categories(scenes.categories.astype("string"), rename=True))


def digest(*parts: str | bytes) -> str:
    """A short name for this content, which other content all but never has."""
    hashed = hashlib.blake2b(digest_size=8)
    for part in parts:
        content = part if isinstance(part, bytes) else part.encode(errors="backslashreplace")
        hashed.update(b"%d:" % len(content))
        hashed.update(content)
    return hashed.hexdigest()


def picture_digest(picture: Picture) -> str:
    """The same for the same pixels, whatever file they came from."""
    return digest(repr(picture.image.size), picture.image.tobytes())


def _digests(table: pd.DataFrame, *columns: str) -> list[str]:
    texts = (table[name].astype("string").fillna("").tolist() for name in columns)
    return [digest(*row) for row in zip(*texts, strict=True)]


def content_ids(table: pd.DataFrame) -> list[str]:
    """An example is its picture or input, which `cluster` stands for, and its question."""
    return _digests(table, "cluster", "question")


def identified(table: pd.DataFrame) -> pd.DataFrame:
    """`table` with an `id` and a `cluster` for every example, made from the other columns where none is given."""
    if table["id"].notna().all() and table["cluster"].notna().all():
        return table
    known = table[["image", "scene", "question"]].astype("string").replace("", pd.NA)
    if len(table) > 1 and known["question"].nunique(dropna=False) == 1:
        known["question"] = pd.NA  # "Which digit?", asked of inputs that were not recorded, tells none apart
    # Of bare logits, all that is known is their place in a list of labels and groups.
    listed = digest(*_digests(table, "answer", "family")) if known.isna().all(axis=1).any() else ""
    places = pd.Series([f"{listed}:{row}" for row in range(len(table))], table.index, "string")
    content = known["scene"].fillna(known["question"]).map(digest, na_action="ignore").astype("string")
    source = known["image"].fillna(content).fillna(places)
    given = table["cluster"].notna()
    table = table.assign(cluster=table["cluster"].fillna(source))
    ids = pd.Series(content_ids(table), table.index, "string")
    if (by_scene := ~given & known["scene"].notna()).any():  # a picture's name alone may be another's too
        ids = ids.mask(by_scene, pd.Series(_digests(table, "cluster", "question", "scene"), table.index))
    return table.assign(id=table["id"].fillna(ids))


def example_row(trace: Trace) -> dict[str, Any]:
    """A trace's row of the table."""
    label = trace.label
    if isinstance(label, list):
        shown = label if trace.answer_at is None else [label[trace.answer_at]]
        label = joined(shown) if any(name is not None for name in shown) else None
    return {
        "question": trace.question,
        "answer": label,
        "family": trace.group,
        "prediction": trace.answer,
        "steps": trace.steps,
        "max_steps": trace.max_steps,
        "cluster": trace.picture and picture_digest(trace.picture),
    }


def position_rows(trace: Trace) -> dict[str, NDArray[Any]]:
    """A trace's rows of the table of positions, by column."""
    places = np.arange(len(trace.positions))
    return {
        "position": places,
        "name": np.array(trace.positions, object),
        "answer": np.array(trace.label or [None] * len(places), object),
        "prediction": np.array(trace.position_answers, object),
        "steps": np.array(trace.position_steps),
        "headline": np.full(len(places), True) if trace.answer_at is None else places == trace.answer_at,
    }


def with_settling(
    table: pd.DataFrame, positions: pd.DataFrame | None, guesses: NDArray[np.int32], answers: list[str]
) -> pd.DataFrame:
    """`table` with `settles` and `last_guess`, from each step's guess [answers given, N]."""
    same = np.cumprod(guesses[:, ::-1] == guesses[:, -1:], 1, dtype=np.int16).sum(1)
    last = {
        "steps": 1 + guesses.shape[1] - same,
        "prediction": pd.array(answers, "string").take(guesses[:, -1]),
    }
    settled = table.assign(**last) if positions is None else with_stops_of(table, positions.assign(**last))
    return table.assign(
        settles=settled["steps"].astype("Int16"), last_guess=settled["prediction"].astype("string")
    )


def with_stops_of(table: pd.DataFrame, positions: pd.DataFrame) -> pd.DataFrame:
    """`table` with each example's stop and answer as its positions give them."""
    headline = positions[positions["headline"]]
    starts = np.searchsorted(headline["example"].to_numpy(), np.arange(1, len(table)))
    answers = np.split(headline["prediction"].to_numpy(object), starts)
    steps = positions.groupby("example")["steps"].max().to_numpy()
    return table.assign(steps=steps, prediction=[joined(names) for names in answers])


def natural_key(text: str) -> tuple[tuple[float, str], ...]:
    """Sorts the numbers in a text by their value: "4" before "10", and "depth 0.25" before "depth 0.5"."""
    parts = re.findall(r"((?:^-)?\d+(?:\.\d+)?)|(\D+)", text)
    return tuple((float(number), "") if number else (math.inf, word.casefold()) for number, word in parts)


def families(table: pd.DataFrame, scores: "pd.Series[float]") -> pd.DataFrame:
    """A row a family, in natural order. Examples without a family come last, as one."""
    grouped = table.assign(score=scores).groupby("family", dropna=False)
    rows = grouped.agg(
        name=("family_name", "first"),
        group=("group", "first"),
        questions=("steps", "size"),
        accuracy=("score", "mean"),
        mean_steps=("steps", "mean"),
        program_length=("program_length", "mean"),
    ).reset_index()
    keys = [(True, ()) if pd.isna(family) else (False, natural_key(family)) for family in rows["family"]]
    return rows.iloc[sorted(range(len(rows)), key=keys.__getitem__)].reset_index(drop=True)


def family_json(row: Any) -> dict[str, Any]:
    """A row of `families`. A family that is a number is given as one."""
    family = None if pd.isna(row.family) else row.family
    if family is not None and family.isdecimal():
        family = int(family)
    return {
        "family": family,
        "questions": int(row.questions),
        "accuracy": None if pd.isna(row.accuracy) else float(row.accuracy),
        "mean_steps": float(row.mean_steps),
    }
