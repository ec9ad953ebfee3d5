"""Reading formats with named fields: JSON Lines, a table as JSON, and Parquet."""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from explainers.core.errors import DataError
from explainers.data.files.decoding import decode_exactly, plain_lines
from explainers.data.files.folders import LABEL
from explainers.data.files.grid import (
    Cell,
    Originals,
    RawTable,
    as_cell,
    check_shape,
    column_names,
    in_full,
)
from explainers.data.files.options import ReadOptions
from explainers.data.files.packing import check_unpacked
from explainers.data.files.spelling import fold
from explainers.maskers.columns import as_objects

if TYPE_CHECKING:
    import pandas as pd

# What may stand between records: an array's own marks, comments and a code fence.
_BETWEEN = re.compile(r"(?:[\s,\]]+|\[(?=\s*[{\]])|(?://|#|```).*)*")
_BATCH_ROWS = 1024
# Under this key, a saved project's Parquet file lists its `index_columns`, one to a line.
INDEX_MARK = b"sidelight.index"


def read_json(name: str, content: bytes, options: ReadOptions) -> RawTable:
    text, detected, notes = decode_exactly(name, content, options.encoding)
    text = plain_lines(text)
    columns: dict[str, list[Any]] = {}
    spellings: dict[str, str] = {}
    lines: list[int] = []
    fullest: dict[str, Any] = {}
    for line, record in _records(name, text):
        for key, value in record.items():
            if key not in columns:
                first = spellings.setdefault(fold(key), key)
                key = key if first in record else first
            cells = columns.setdefault(key, [])
            cells += [None] * (len(lines) - len(cells))
            cells[len(lines) :] = [as_cell(value) if isinstance(value, list) else value]
            check_shape(name, len(lines) + 1, len(columns))
        lines.append(line)
        fullest = max(fullest, record, key=len)
    if not columns:
        raise DataError(f"{name} is empty.")
    # A key that the first record lacks must not move to the end, where the label is looked for.
    columns = {key: columns[key] for key in (*fullest, *columns) if key in columns}
    filled = [cells + [None] * (len(lines) - len(cells)) for cells in columns.values()]
    values = dict(zip(column_names(map(as_cell, columns)), filled, strict=True))
    named = {key: list(map(as_cell, cells)) for key, cells in values.items()}
    raw = RawTable(
        name,
        named,
        lines,
        "line",
        notes,
        read_originals=partial(_series, values),
        detected_encodings=detected,
    )
    if len(set(lines)) < len(lines):
        return replace(raw, places=range(1, len(lines) + 1), place_kind="record")
    return raw


def _series(columns: dict[str, list[Any]]) -> Originals:
    import pandas as pd

    return {name: pd.Series(values) for name, values in columns.items()}


def _records(name: str, text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    decoder, end, line, counted = json.JSONDecoder(strict=False), 0, 1, 0
    may_be_whole = not name.lower().endswith((".jsonl", ".ndjson"))
    while (start := _next_record(text, end)) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            record, end = decoder.raw_decode(text, start)
            if not isinstance(record, dict):
                raise DataError(
                    f'Line {line} of {name} is not a record such as {{"text": "…", "label": "…"}}.'
                )
            is_whole = may_be_whole and _next_record(text, end) == len(text)
            for each in (is_whole and _rows_inside(name, record)) or [record]:
                yield line, dict(_flat(each))
            may_be_whole = False
        except (ValueError, RecursionError) as error:
            why = getattr(error, "msg", "it is nested too deeply, or a number is too long")
            at = getattr(error, "lineno", line)
            where = f", on line {at}" if at != line else ""
            raise DataError(
                f"The record on line {line} of {name} is not valid JSON: {why.lower()}{where}."
            ) from error


def _next_record(text: str, position: int) -> int:
    gap = _BETWEEN.match(text, position)
    return gap.end() if gap else position


def _rows_inside(name: str, whole: dict[str, Any]) -> list[dict[str, Any]]:
    """The records of an object that is a whole table, as pandas and web services write one."""
    values = list(whole.values())
    listed = [each for each in values if isinstance(each, list) and _all_are(dict, each)]
    if listed:
        return listed[0] if len(listed) == 1 else []
    names, rows = whole.get("columns"), whole.get("data")
    if isinstance(names, list) and isinstance(rows, list) and _all_are(list, rows):
        header = column_names(map(as_cell, names))
        is_even = all(len(row) == len(header) for row in rows)
        return [dict(zip(header, row, strict=True)) for row in rows] if is_even else []
    if _all_are(list, values) and len(set(map(len, values))) == 1:
        return [dict(zip(whole, row, strict=True)) for row in zip(*values, strict=True)]
    if _all_are(dict, values):
        keys = dict.fromkeys(key for each in values for key in each)
        # The rows are the level whose keys are numbers, or else the level with more keys.
        outer, inner = (all(map(str.isdecimal, each)) for each in (whole, keys))
        if outer > inner or (outer == inner and len(whole) > len(keys)):
            return values
        check_shape(name, len(keys), len(whole))
        return [{column: cells.get(key) for column, cells in whole.items()} for key in keys]
    return []


def _all_are(kind: type, values: list[Any]) -> bool:
    return bool(values) and all(isinstance(value, kind) for value in values)


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def read_parquet(name: str, content: bytes) -> RawTable:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(io.BytesIO(content))
        about = file.metadata
        check_shape(name, about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        check_unpacked(name, sum(group.total_byte_size for group in groups))
        columns: dict[str, list[Cell]] = {}
        size = 0
        # Repeated values are stored once, so the true size shows only while reading.
        for batch in file.iter_batches(_BATCH_ROWS):
            table = pa.Table.from_batches([batch]).flatten()
            check_unpacked(name, size := size + table.nbytes)
            for key, column in zip(column_names(table.column_names), table.columns, strict=True):
                columns.setdefault(key, []).extend(_cells(column))
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise DataError(
            f"{name} cannot be read as Parquet: it is damaged or incomplete."
        ) from error
    columns = {key: cells for key, cells in columns.items() if not key.startswith("__index_level_")}
    if not columns:
        raise DataError(f"{name} has no rows of data.")
    originals = partial(_parquet_series, content)
    marked = (about.metadata or {}).get(INDEX_MARK, b"").decode(errors="replace").split("\n")
    rows, ids = range(1, about.num_rows + 1), tuple(key for key in columns if key in marked)
    return RawTable(name, columns, rows, "row", read_originals=originals, index_columns=ids)


def _parquet_series(content: bytes) -> Originals:
    """The columns in their own types, from a file that has been read within the limits."""
    import pyarrow as pa
    from pyarrow import parquet

    table, found = parquet.ParquetFile(io.BytesIO(content)).read().flatten(), {}
    for name, column in zip(column_names(table.column_names), table.columns, strict=True):
        if not pa.types.is_nested(column.type):
            # pandas would round large whole numbers if any is missing.
            series = column.to_pandas(integer_object_nulls=True)
            is_whole = pa.types.is_integer(column.type) and column.null_count
            found[name] = series.convert_dtypes() if is_whole else series
    return found


def read_frame(name: str, frame: "pd.DataFrame") -> RawTable:
    check_shape(name, *frame.shape)
    if frame.empty:
        raise DataError(f"{name} has no rows of data.")
    values = as_objects(frame)
    names = column_names(map(as_cell, frame.columns))
    columns = {key: list(map(as_cell, values.iloc[:, i])) for i, key in enumerate(names)}
    originals = {key: frame.iloc[:, i].reset_index(drop=True).copy() for i, key in enumerate(names)}
    ids, rows = _ids_in_index(frame, columns), range(1, len(frame) + 1)
    return RawTable(
        name, ids | columns, rows, "row", read_originals=originals.copy, index_columns=tuple(ids)
    )


def _ids_in_index(frame: "pd.DataFrame", columns: dict[str, list[Cell]]) -> dict[str, list[Cell]]:
    """The levels of the index that name the rows. Unnamed numbers are only what a filter left."""
    import pandas as pd

    index, found = frame.index, dict[str, list[Cell]]()
    for level in map(index.get_level_values, range(index.nlevels)):
        if level.name is None and not (level.inferred_type == "string" and index.is_unique):
            continue
        if index.nlevels == 1 and level.equals(pd.RangeIndex(len(frame))):
            continue
        cells = list(map(as_cell, as_objects(pd.DataFrame({0: level}))[0]))
        own = as_cell(level.name) or "index"
        # It may have been kept as a column too.
        if cells != columns.get(str(own)):
            # Labels that are given apart from the frame become a column later.
            unique = column_names([*dict.fromkeys([*columns, LABEL]), *found, own])[-1]
            found[unique] = list(map(in_full, cells))
    return found


def _cells(column: Any) -> list[Cell]:
    import pyarrow as pa

    if pa.types.is_float32(column.type):
        # Casting through text keeps 0.1 from becoming 0.10000000149.
        column = column.cast(pa.string()).cast(pa.float64())
    if pa.types.is_dictionary(column.type):
        levels = [*map(as_cell, column.combine_chunks().dictionary.to_pylist()), ""]
        return [levels[-1 if i is None else i] for i in column.combine_chunks().indices.to_pylist()]
    return list(map(as_cell, column.to_pylist()))
