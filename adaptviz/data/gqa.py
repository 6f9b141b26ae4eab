"""Readers for GQA (Hudson and Manning, 2019): questions and object features."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adaptviz.core.examples import Example, answer_text
from adaptviz.data.jsonstream import entries, has_key
from adaptviz.errors import InputError

FEATURE_INDEX = "gqa_objects_info.json"


def is_gqa(path: Path) -> bool:
    """GQA's question files map ids to entries. CLEVR's have a list under `questions`."""
    return path.is_dir() or not has_key(path, "questions")


def read_questions(path: Path) -> Iterator[Example]:
    """`path` is a file, or a folder of them like `train_all_questions`."""
    for file in sorted(path.glob("*.json")) if path.is_dir() else [path]:
        for name, entry in entries(file):
            if (
                not isinstance(entry, dict)
                or not isinstance(entry.get("question"), str)
                or "imageId" not in entry
            ):
                raise InputError(
                    f'Entry {name!r} of {file.name} is neither a GQA question, with "question" and "imageId", nor part of a CLEVR file.'
                )
            types, answer = entry.get("types") or {}, entry.get("answer")
            yield Example(
                entry["question"],
                str(entry["imageId"]),
                None if answer is None else answer_text(answer),
                types.get("detailed"),
                types.get("detailed") or "",
                types.get("structural") or "",
                len(entry.get("semantic") or ()) or None,
            )


class ObjectFeatures:
    """A folder of `gqa_objects_N.h5`, with their index `gqa_objects_info.json`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.index = folder, dict(entries(folder / FEATURE_INDEX))

    def __contains__(self, image: object) -> bool:
        return image in self.index

    def __getitem__(self, image: str) -> NDArray[np.float32]:
        """[2048, 1, 100]. Slots past the picture's `objectsNum` are zero."""
        import h5py

        entry: dict[str, Any] = self.index[image]
        path = self.folder / f"gqa_objects_{entry['file']}.h5"
        try:  # opened anew each time, because a handle must not cross into a loader's process
            with h5py.File(path) as file:
                rows: NDArray[np.float32] = file["features"][entry["idx"]].astype(np.float32)
        except (OSError, KeyError, IndexError) as error:
            raise InputError(f"{path.name} is missing or damaged, and picture {image} is in it.") from error
        rows[entry["objectsNum"] :] = 0
        return rows.T[:, None]
