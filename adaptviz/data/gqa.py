"""What is particular to the files of GQA (Hudson and Manning, 2019): question ids and object features."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adaptviz.data.examples import Example
from adaptviz.data.records import read_record
from adaptviz.data.text_files import entries
from adaptviz.errors import InputError

FEATURE_INDEX = "gqa_objects_info.json"


def questions_by_id(path: Path) -> Iterator[tuple[str, Example]]:
    """Each question of a GQA file, after GQA's own id for it."""
    for name, record in entries(path):
        yield name, read_record(record, f"Question {name!r} of {path.name}")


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
