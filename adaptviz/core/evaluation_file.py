"""An evaluation as one Parquet file, a row an example. docs/formats.md lists the columns."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from numpy.typing import NDArray

from adaptviz.core import storage
from adaptviz.core.evaluation_replay import codes
from adaptviz.core.evaluation_store import NO_PICTURE, ParquetStore, Store
from adaptviz.core.evaluation_table import COLUMNS, POSITION_COLUMNS, content_ids
from adaptviz.errors import InputError
from adaptviz.halting import DACT, rule_from_json, rule_to_json
from adaptviz.halting.stepping import first_stop

if TYPE_CHECKING:
    from adaptviz.core.evaluation import Evaluation

MOST_CELLS = 50_000_000
"""Examples times steps, where each position counts as an example."""
_GROUP_BYTES = 8_000_000
"""Of traces and pictures in one row group: what is read to get at one of them."""
_HEAVY = pa.schema({"trace": pa.binary(), "picture": pa.binary(), "picture_row": pa.int64()})
_OF_POSITIONS = [name for name in POSITION_COLUMNS if name not in ("example", "position")]


def check_size(examples: int, steps: int) -> None:
    """Refuse an evaluation that would be too large to open again."""
    if examples * steps > MOST_CELLS:
        raise InputError(
            f"This evaluation has {examples * steps:,} cells (examples, or their positions, times steps), "
            f"over the limit of {MOST_CELLS:,} for one file. Evaluate the data in parts."
        )


def _lists(values: Any, lengths: NDArray[np.int64]) -> pa.Array:
    return pa.ListArray.from_arrays(np.cumsum([0, *lengths]), pa.array(values))


def _light_columns(result: "Evaluation") -> pa.Table:
    columns = result.table.astype({"scene": "string"})
    if columns["id"].tolist() == content_ids(columns):  # they would not compress, and are soon made again
        columns = columns.drop(columns="id")
    table = pa.Table.from_pandas(columns, preserve_index=False)
    counts = np.bincount(result.owners, minlength=len(table))
    arrays = {f"step_{name}": signal for name, signal in result.signals.items()}
    arrays |= {f"outcome_{i}": outcome for i, (_, outcome) in enumerate(result.outcomes)}
    for name, values in arrays.items():
        table = table.append_column(name, _lists(values.ravel(), counts * values.shape[1]))
    if result.positions is not None:
        for name in _OF_POSITIONS:
            column = pa.Table.from_pandas(result.positions[[name]])[name]
            table = table.append_column(f"position_{name}", _lists(column.combine_chunks(), counts))
    if result.costs is not None:
        table = table.append_column(
            "costs", pa.FixedSizeListArray.from_arrays(result.costs.ravel(), 1 + result.max_steps)
        )
    return table


def _heavy_groups(store: Store, examples: "pd.Index[int]") -> Iterator[pa.Table]:
    """The traces and pictures in row groups. A picture stands in the first row that needs it."""
    first_row: dict[int, int] = {NO_PICTURE: NO_PICTURE}
    rows, size = [], 0
    for row, (trace_slot, picture_slot) in enumerate(store.slots[examples].tolist()):
        trace, picture = store.read("trace", trace_slot), None
        if picture_slot not in first_row:
            first_row[picture_slot], picture = row, store.read("picture", picture_slot)
        rows.append({"trace": trace, "picture": picture, "picture_row": first_row[picture_slot]})
        size += len(trace) + len(picture or b"")
        if size >= _GROUP_BYTES or row == len(examples) - 1:
            yield pa.Table.from_pylist(rows, _HEAVY)
            rows, size = [], 0


def write(result: "Evaluation", sink: Any) -> None:
    """Write to a path or an Arrow stream, with one row group of the heavy parts in memory at a time."""
    check_size(len(result.answered), result.max_steps)
    light = _light_columns(result)
    header = {
        "model": result.model,
        "rule": rule_to_json(result.rule),
        "max_steps": result.max_steps,
        "answers": result.answers,
        "data": result.data,
        "details": result.details,
        "rounded": result.rounded,
        "outcomes": [rule_to_json(rule) for rule, _ in result.outcomes],
    }
    fields = [*light.schema, *(_HEAVY if result.store else [])]
    schema = pa.schema(fields, {storage.HEADER_KEY: storage.stamp("evaluation", header)})
    # Exact signals are nearly all different, and so are questions; the rest repeats.
    exact = [] if result.rounded else [f.name for f in light.schema if f.type == pa.list_(pa.float32())]
    repeating = [name for name in light.column_names if name not in ("question", *exact)]
    with pq.ParquetWriter(
        sink,
        schema,
        compression="zstd",
        compression_level=1 if result.store else 12,
        dictionary_pagesize_limit=2**26,
        use_dictionary=[*repeating, *(f"{name}.list.element" for name in repeating)],
        use_byte_stream_split=[f"{name}.list.element" for name in exact],
        write_statistics=False,
    ) as writer:
        if result.store is None:
            writer.write_table(light.cast(schema))
            return
        done = 0
        for heavy in _heavy_groups(result.store, result.table.index):
            writer.write_table(
                pa.table([*light.slice(done, len(heavy)).columns, *heavy.columns], schema=schema)
            )
            done += len(heavy)


def _flat(column: pa.ChunkedArray, width: int) -> NDArray[Any]:
    values: NDArray[Any] = np.concatenate([chunk.flatten().to_numpy() for chunk in column.chunks])
    return values.reshape(-1, width)


def _positions(table: pa.Table) -> pd.DataFrame:
    columns = {name: table[f"position_{name}"].combine_chunks() for name in _OF_POSITIONS}
    positions = pa.table({name: column.flatten() for name, column in columns.items()}).to_pandas()
    positions["example"] = columns["steps"].value_parent_indices().to_numpy()
    return pd.DataFrame(positions.assign(position=positions.groupby("example").cumcount()))


def _from_version_1(fields: dict[str, Any]) -> dict[str, Any]:
    """It kept whole thousandths, and for DACT whether each bound held at each step."""
    signals, rule, table = fields["signals"], fields["rule"], fields["table"]
    for name, scale in (("confidence", 1000), ("entropy", 1000), ("patience", 1)):
        if name in signals:
            signals[name] = (signals[name] / scale).astype(np.float32)
    held = {bound: signals.pop(bound) for bound in ("published", "tight") if bound in signals}
    stops = {rule: table["steps"].to_numpy()} if signals and rule.needs_gates else {}
    if isinstance(rule, DACT):  # the answer is the same under either bound, by proof
        for variant in (replace(rule, bound="published"), replace(rule, bound="tight")):
            if variant.bound in held:
                stops[variant] = first_stop(torch.from_numpy(held[variant.bound] > 0)).numpy()
    answers = codes(fields["answers"], table["prediction"])
    outcomes = [(known, np.stack([steps, answers], 1).astype(np.int32)) for known, steps in stops.items()]
    return fields | {"rounded": True, "outcomes": outcomes}


def read(source: storage.Source) -> dict[str, Any]:
    """The fields of an Evaluation. The file stays open if it has traces, which are read when asked for."""
    try:
        file = pq.ParquetFile(_opened(source))
        header = storage.check_stamp(
            "evaluation", (file.schema_arrow.metadata or {}).get(storage.HEADER_KEY.encode())
        )
        with storage.intact("evaluation"):
            steps = int(header["max_steps"])
            check_size(_most_answers(file, steps), steps)
        table = file.read([name for name in file.schema_arrow.names if name not in ("trace", "picture")])
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            "This is not a whole adaptviz evaluation: it is cut short, or another kind of file."
        ) from error
    with storage.intact("evaluation"):
        names = table.column_names
        fields = header | {
            "rule": rule_from_json(header["rule"]),
            "table": table.select([name for name in COLUMNS if name in names]).to_pandas(),
            "signals": {
                name.removeprefix("step_"): _flat(table[name], steps)
                for name in names
                if name.startswith("step_")
            },
        }
        if "outcomes" not in header:
            return _from_version_1(fields)
        return fields | {
            "outcomes": [
                (rule_from_json(rule), _flat(table[f"outcome_{i}"], 2))
                for i, rule in enumerate(header["outcomes"])
            ],
            "positions": _positions(table) if "position_steps" in names else None,
            "costs": _flat(table["costs"], 1 + steps) if "costs" in names else None,
            "store": ParquetStore(file, table["picture_row"].to_numpy()) if "picture_row" in names else None,
        }


def _opened(source: storage.Source) -> pa.NativeFile:
    if isinstance(source, bytes):
        return pa.BufferReader(source)
    storage.read_bytes(source, most=1)  # names the cause more plainly than Arrow, if it cannot be read
    return pa.OSFile(str(source))


def _most_answers(file: pq.ParquetFile, steps: int) -> int:
    """The number of examples or positions that the longest column is for, known without reading it."""
    groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
    lengths = [sum(group.column(i).num_values for group in groups) for i in range(file.metadata.num_columns)]
    widths = {"step": steps, "outcome": 2, "costs": 1 + steps}
    return max(
        length // widths.get(re.split("[_.]", name)[0], 1)
        for name, length in zip(file.schema_arrow.names, lengths, strict=True)
    )
