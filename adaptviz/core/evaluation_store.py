"""Where an evaluation's traces and pictures wait until one is asked for: on disk, never all in memory."""

import io
import json
import tempfile
import threading
import weakref
from abc import ABC, abstractmethod
from array import array
from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy
from numpy.typing import NDArray
from PIL import PngImagePlugin
from torch import Tensor

from adaptviz.core import storage
from adaptviz.core.evaluation_table import picture_digest
from adaptviz.core.pictures import Picture, read_picture
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError

if TYPE_CHECKING:
    from adaptviz.core.evaluation import Evaluation

Part = Literal["trace", "picture"]
NO_PICTURE = -1
GATE, NAMED = "gate", "signal:"
"""The name of the gate's logits among kept arrays, and what stands before a model's own signal."""


class Store(ABC):
    """Numbered traces and pictures, as bytes. Several examples may share a picture."""

    slots: NDArray[np.int64]
    """[examples, 2]: the number of each example's trace, and of its picture or NO_PICTURE."""

    @abstractmethod
    def read(self, part: Part, slot: int) -> bytes: ...

    def picture(self, example: int) -> Picture | None:
        if (slot := self.slots[example, 1]) == NO_PICTURE:
            return None
        image = read_picture(self.read("picture", slot)).image
        width, height = json.loads(image.info.pop("original size"))
        return Picture(image, (int(width), int(height)))


class Spool(Store):
    """A temporary file, filled while an evaluation is made, and gone with it."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the evaluation)
        weakref.finalize(self, self._file.close)
        self._offsets, self._lock = array("q", [0]), threading.Lock()
        self._pictures: dict[tuple[str, tuple[int, int]], int] = {}

    def add(self, content: bytes) -> int:
        """Keep `content`, and give its number."""
        with self._lock:
            try:
                self._file.seek(self._offsets[-1])
                self._file.write(content)
            except OSError as error:
                raise InputError(
                    f"Cannot keep the traces in {tempfile.gettempdir()}: {error.strerror}. "
                    'Set TMPDIR to a folder with more room, or use keep="signals".'
                ) from error
            self._offsets.append(self._offsets[-1] + len(content))
            return len(self._offsets) - 2

    def add_picture(self, picture: Picture) -> int:
        """Keep a picture without loss, once however often it comes."""
        if (key := (picture_digest(picture), picture.size)) not in self._pictures:
            notes = PngImagePlugin.PngInfo()
            notes.add_text("original size", json.dumps(picture.size))
            picture.image.save(png := io.BytesIO(), "PNG", compress_level=1, pnginfo=notes)
            self._pictures[key] = self.add(png.getvalue())
        return self._pictures[key]

    def add_trace(self, trace: Trace, heavy: bool) -> tuple[int, int]:
        """Keep a trace, with its picture and attention if `heavy`, and give its slots."""
        if heavy and trace.picture:
            return self.add(trace.replace(picture=None).to_bytes()), self.add_picture(trace.picture)
        return self.add(storage.pack("trace", *trace.to_parts(heavy=heavy))), NO_PICTURE

    def add_arrays(self, batch: Mapping[str, Tensor]) -> list[int]:
        """Keep each row of a batch as bare arrays. The evaluation's table has the rest of its trace."""
        arrays = {name: tensor.contiguous().numpy() for name, tensor in batch.items()}
        rows = zip(*arrays.values(), strict=True)
        return [self.add(safetensors.numpy.save(dict(zip(arrays, row, strict=True)))) for row in rows]

    def read(self, part: Part, slot: int) -> bytes:
        with self._lock:
            self._file.seek(self._offsets[slot])
            return self._file.read(self._offsets[slot + 1] - self._offsets[slot])


class ParquetStore(Store):
    """The heavy columns of an open evaluation file, read a row group at a time."""

    def __init__(self, file: pq.ParquetFile, picture_rows: NDArray[np.int64]) -> None:
        self.slots = np.stack([np.arange(len(picture_rows)), picture_rows], 1)
        self._file, self._lock = file, threading.Lock()
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
        self._starts = np.cumsum([0, *sizes])
        self._last: dict[Part, tuple[int, pa.ChunkedArray]] = {}

    def read(self, part: Part, slot: int) -> bytes:
        group = int(np.searchsorted(self._starts, slot, "right")) - 1
        with self._lock:
            if part not in self._last or self._last[part][0] != group:
                try:
                    self._last[part] = group, self._file.read_row_group(group, [part])[part]
                except (pa.ArrowException, OSError) as error:
                    raise InputError(
                        "This evaluation's file is damaged, or was changed since it was opened."
                    ) from error
            return bytes(self._last[part][1][slot - self._starts[group]].as_py())


def recorded_trace(result: "Evaluation", example: int, picture: bool = False) -> Trace:
    """The example in that row of the table, under the rule that it ran under."""
    if result.store is None:
        raise InputError(
            f"This evaluation of {result.model} kept no traces. Ask the model that example again, "
            "or evaluate again and save the result."
        )
    number = int(result.table.index[example])
    with storage.intact("evaluation"):
        content = result.store.read("trace", result.store.slots[number, 0])
        if storage.header_text(content) is None:
            return _from_arrays(result, example, content)
        trace = Trace.load(content)
        shown = result.store.picture(number) if picture else None
        return trace.replace(picture=shown) if shown else trace


def _from_arrays(result: "Evaluation", example: int, content: bytes) -> Trace:
    try:
        arrays = safetensors.numpy.load(content)
    except safetensors.SafetensorError as error:
        raise InputError(f"This evaluation is damaged at example {example}.") from error
    row = result.table.iloc[example].dropna()
    return Trace(
        arrays["logits"],
        arrays.get(GATE),
        rule=result.outcomes[0][0],
        gate_meaning=result.outcomes[0][0].gate_meaning,
        answers=[result.answers[code] for code in arrays["classes"]],
        model=result.model,
        question=row.get("question", ""),
        label=row.get("answer"),
        group=row.get("family"),
        key=int(arrays["key"][0]),
        signals={
            name.removeprefix(NAMED): signal for name, signal in arrays.items() if name.startswith(NAMED)
        },
    )


def without_heavy_parts(store: Store) -> Spool:
    """The same traces, less their pictures and attention."""
    spool, slots = Spool(), []
    for slot in store.slots[:, 0]:
        content = store.read("trace", slot)
        if storage.header_text(content) is None:
            slots.append((spool.add(content), NO_PICTURE))
        else:
            slots.append(spool.add_trace(Trace.load(content), heavy=False))
    spool.slots = np.array(slots)
    return spool
