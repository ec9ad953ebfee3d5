"""Reading ARFF, the format of Weka, OpenML and KEEL, in its dense and sparse forms.

SciPy's reader takes neither strings nor sparse rows, and does not keep line numbers.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from explainers.core.errors import DataError
from explainers.core.prose import count
from explainers.data.files.grid import RawTable, check_shape, column_names
from explainers.data.files.options import ColumnType
from explainers.data.files.spelling import cited

_START = re.compile(r"^[ \t]*@relation\s.*\n(?:\s|%.*)*+@attribute[ \t]", re.I | re.M)
_HEADER_CHARACTERS = 1_000_000
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.I)
_UNCOMMENTED = re.compile(rf"(?:{_QUOTED}|\S%|[^%])*+")
_FIELD = re.compile(rf"\s*((?:\d+\s+)?(?:{_QUOTED})(?=\s*(?:,|$))|[^,]*)\s*(?:,|$)")
_ESCAPES = {"n": "\n", "r": "\n", "t": "\t"}


@dataclass(frozen=True)
class _Attribute:
    """`default` is the value of a cell that a sparse row omits."""

    name: str
    is_nominal: bool
    default: str


def is_arff(text: str) -> bool:
    return bool(_START.search(text, 0, _HEADER_CHARACTERS))


def read_arff(name: str, text: str) -> RawTable:
    lines = _lines(text)
    attributes = _attributes(name, lines)
    rows, numbers = [], []
    for number, line in lines:
        rows.append(_row(f"Line {number} of {name}", line, attributes))
        numbers.append(number)
        check_shape(name, len(rows), len(attributes))
    if not rows:
        raise DataError(f"{name} has an ARFF header but no rows of data under @data.")
    names = column_names(attribute.name for attribute in attributes)
    types: dict[str, ColumnType] = {
        column: "category" for column, a in zip(names, attributes, strict=True) if a.is_nominal
    }
    columns = dict(zip(names, zip(*rows, strict=True), strict=True))
    return RawTable(name, columns, numbers, separator=",", declared_types=types)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that hold more than a comment, with their numbers."""
    for number, line in enumerate(text.split("\n"), start=1):
        if "%" in line and (kept := _UNCOMMENTED.match(line)):
            line = kept[0]
        if line.strip():
            yield number, line.strip()


def _attributes(name: str, lines: Iterator[tuple[int, str]]) -> list[_Attribute]:
    """Read the header, and leave `lines` at the first row of data."""
    attributes = []
    for number, line in lines:
        if line.lower() == "@data":
            break
        if line.lower().startswith(("@relation", "@input", "@output")):
            continue
        declared = _ATTRIBUTE.fullmatch(line)
        if not declared:
            raise DataError(f"Line {number} of {name} should be an ARFF @attribute, or @data.")
        column, kind = _unquoted(declared[1]), declared[2]
        if kind.lower() == "relational":
            raise DataError(
                f"The ARFF attribute {cited(column)} in {name} is relational. "
                "Only flat tables can be read."
            )
        if kind.startswith("{"):
            attributes.append(_Attribute(column, True, _unquoted(_fields(kind.strip("{}"))[0])))
        else:
            attributes.append(_Attribute(column, False, "" if kind.lower() == "string" else "0"))
    return attributes


def _row(where: str, line: str, attributes: list[_Attribute]) -> list[str]:
    # A row may end with its weight in braces, which is not a column.
    line = re.sub(r",\s*\{[\d.]+\}$", "", line)
    if line.startswith("{") and line.endswith("}"):
        return _sparse_row(where, line[1:-1], attributes)
    fields = _fields(line)
    if len(fields) != len(attributes):
        raise DataError(
            f"{where} has {count(len(fields), 'value')}, but its ARFF header declares "
            f"{count(len(attributes), 'attribute')}."
        )
    return list(map(_unquoted, fields))


def _sparse_row(where: str, line: str, attributes: list[_Attribute]) -> list[str]:
    row = [attribute.default for attribute in attributes]
    for field in filter(None, _fields(line)):
        pair = re.fullmatch(r"([0-9]{1,9})\s+(.+)", field)
        if not pair or int(pair[1]) >= len(row):
            raise DataError(
                f"{where} has {cited(field)}, where sparse ARFF needs an attribute's number "
                "and a value."
            )
        row[int(pair[1])] = _unquoted(pair[2])
    return row


def _fields(line: str) -> list[str]:
    if "'" not in line and '"' not in line:
        return [field.strip() for field in line.split(",")]
    fields = [field.strip() for field in _FIELD.findall(line)]
    # The pattern also matches the empty end of the line, which is a field only after a comma.
    return fields if line.endswith(",") else fields[:-1]


def _unquoted(field: str) -> str:
    if field.startswith(("'", '"')) and re.fullmatch(_QUOTED, field):
        return re.sub(r"\\(.)", lambda mark: _ESCAPES.get(mark[1], mark[1]), field[1:-1]).strip()
    return "" if field == "?" else field
