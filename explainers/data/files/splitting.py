"""Which rows are for training and which for testing: as the user says, or else every fourth."""

import os
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from explainers.core.arrays import Ints, Masks
from explainers.core.errors import DataError
from explainers.core.messages import Flag, Message
from explainers.core.prose import quoted
from explainers.data.files.cells import FEW_VALUES, Cells
from explainers.data.files.grid import Originals, RawTable, check_shape, in_full
from explainers.data.files.spelling import NOT_A_QUANTITY, cited, fold, match_name, name_words
from explainers.maskers.copies import linked
from explainers.maskers.sampling import scramble

if TYPE_CHECKING:
    import pandas as pd

_TEST_EVERY = 4
_TRAIN = frozenset("train training fit tr".split())
_TEST = frozenset("test testing holdout hold-out eval evaluation te".split())
_VALIDATION = frozenset("val valid validation dev".split())
_YES, _NO = frozenset("1 1.0 true yes".split()), frozenset("0 0.0 false no".split())
_SPLIT_NAMES = frozenset("split set subset partition fold sample dataset usage".split())
# Equal rows are copies if independent columns would give fewer such rows than this, on average.
_BY_CHANCE = 0.1
# A value that so large a share of the rows has is a kind of row, and not one row's copies.
_MOST_COPIES = 0.05
_LARGEST_GROUP = 0.5


@dataclass(frozen=True, eq=False, kw_only=True)
class JoinedTable(RawTable):
    """A file, followed from row `n_first` on by the file `test_name`, which lacks some columns."""

    n_first: int
    test_name: str
    lacking: tuple[str, ...]


def names_a_file(split: str, raw: RawTable) -> bool:
    """Whether `split` is a path. A plain word is taken for a column, even a misspelt one."""
    if not split or match_name(split, list(raw.columns)):
        return False
    return any(mark in split for mark in "./\\") or os.path.isdir(split)  # noqa: PTH112


def joined(first: RawTable, test: RawTable) -> JoinedTable:
    """The test file's columns may come in any order. Those that only it has are dropped."""
    found = {name: match_name(name, list(test.columns)) for name in first.columns}
    if not any(found.values()) or bool(first.images) != bool(test.images):
        raise DataError(
            f"{test.name} cannot be the test set of {first.name}: it has other columns, "
            f"{quoted(test.columns)}."
        )
    check_shape(first.name, len(first.places) + len(test.places), len(first.columns))
    blank = [""] * len(test.places)
    both = replace(
        first,
        columns={
            name: [*first.columns[name], *(test.columns[own] if own else blank)]
            for name, own in found.items()
        },
        places=[*first.places, *(f"{place} of {test.name}" for place in test.places)],
        notes=(*first.notes, *(note for note in test.notes if note not in first.notes)),
        detected_encodings=tuple(dict.fromkeys(first.detected_encodings + test.detected_encodings)),
        images=[*first.images, *test.images],
        read_originals=partial(_joined_originals, first, test, found),
    )
    return JoinedTable(
        **vars(both),
        n_first=len(first.places),
        test_name=test.name,
        lacking=tuple(
            name for name, own in found.items() if not own and name not in first.index_columns
        ),
    )


def _joined_originals(first: RawTable, test: RawTable, found: dict[str, str | None]) -> Originals:
    import pandas as pd

    columns: dict[str, Any] = {}
    for name, own in found.items():
        parts = [first.original(name), test.original(own) if own else [""] * len(test.places)]
        if all(isinstance(part, pd.Series) for part in parts):
            columns[name] = pd.concat(parts, ignore_index=True)
        else:
            columns[name] = [*parts[0], *parts[1]]
    return columns


def looks_like_split(cells: Cells) -> bool:
    """A column "transport" may hold "train" too, so the other values must fit as well."""
    if not could_be_split(cells) or not (values := set(map(fold, cells.distinct))) & _TRAIN:
        return False
    return {"train", "test"} <= values or bool(_SPLIT_NAMES & set(name_words(cells.name)))


def could_be_split(cells: Cells) -> bool:
    """Whether the column holds only train and test, or yes and no under a name that fits."""
    if not 1 < len(cells.distinct) <= FEW_VALUES:
        return False
    values = set(map(fold, cells.distinct)) - {""}
    is_named_so = (_SPLIT_NAMES | _TRAIN | _TEST | _VALIDATION) & set(name_words(cells.name))
    return values <= _TRAIN | _TEST | _VALIDATION or bool(is_named_so and values <= _YES | _NO)


def marked_for_testing(cells: Cells) -> Masks:
    """Validation rows are for testing if no others are. "Yes" is too, unless under "is train"."""
    values = list(map(fold, cells.distinct))
    present = set(values) - {""}
    if present <= _YES | _NO:
        wanted = _NO if _TRAIN & set(name_words(cells.name)) else _YES
    elif odd := present - _TRAIN - _TEST - _VALIDATION:
        raise DataError(
            Message(
                f"The column {cited(cells.name)} cannot be the split, since it holds "
                f"{quoted(sorted(odd))}. Mark each row as train or test, or choose another",
                Flag("--split"),
                ".",
            )
        )
    else:
        wanted = _TEST if present & _TEST else _VALIDATION
    return np.array([value in wanted for value in values])[cells.codes]


def shuffled(rows: Ints) -> Ints:
    return np.asarray(rows[scramble(np.arange(1, len(rows) + 1, dtype=np.uint64)).argsort()])


def every_fourth(rows: Ints, labels: Any, groups: Ints | None = None) -> tuple[Ints, Ints]:
    """The test rows and the training rows, each shuffled.

    Every fourth group of each class is for testing, and no class is left without training. A
    group's class is that of its first row.
    """
    import pandas as pd

    rows = shuffled(rows)
    classes = pd.factorize(labels[rows])[0]
    members = np.arange(len(rows)) if groups is None else pd.factorize(groups[rows])[0]
    leading = pd.Series(classes[np.unique(members, return_index=True)[1]])
    is_test = (leading.groupby(leading).cumcount() % _TEST_EVERY == 1).to_numpy(copy=True)
    for untrained in np.setdiff1d(classes, classes[~is_test[members]]):
        is_test[members[np.argmax(classes == untrained)]] = False
    return rows[is_test[members]], rows[~is_test[members]]


def sharing_an_id(cells: Cells, in_two_files: bool = False) -> Ints:
    """A number for each row, which is the same for rows with one id. A missing id is no id."""
    import pandas as pd

    codes, ids = cells.codes, cells.distinct
    if in_two_files:
        # pandas and spreadsheets read 000584 as 584, which may have happened to one of them.
        plain = [each.lstrip("0") or each[-1:] for each in map(in_full, ids)]
        places, distinct = pd.factorize(np.array(plain, dtype=object))
        codes, ids = places[codes], distinct.tolist()
    is_shared = np.bincount(codes) > 1
    is_shared[is_shared] = [fold(ids[at]) not in NOT_A_QUANTITY for at in np.flatnonzero(is_shared)]
    return _alone_unless(is_shared[codes], codes)


def copies_of_rows(table: "pd.DataFrame") -> Ints:
    """The same for equal rows, unless their columns have so few values that rows must coincide."""
    import pandas as pd

    n = len(table)
    keys, log_expected = np.zeros(n, dtype=np.uint64), np.full(n, np.log(n))
    for _, column in table.items():
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        counts = np.bincount(codes)
        if len(counts) == n:
            return np.arange(n)
        keys = scramble(keys ^ codes.astype(np.uint64)) + np.uint64(1)
        log_expected += np.log(counts / n)[codes]
    equal = pd.factorize(keys)[0]
    is_few = np.bincount(equal)[equal] <= max(4, _MOST_COPIES * n)
    return _alone_unless(is_few & (log_expected < np.log(_BY_CHANCE)), equal)


def _alone_unless(is_shared: Masks, codes: Ints) -> Ints:
    import pandas as pd

    return np.asarray(pd.factorize(np.where(is_shared, codes, -1 - np.arange(len(codes))))[0])


def merged(groups: Ints, others: Ints) -> Ints | None:
    """The groups that arise when rows are together in either. None if one would swallow the file.

    That happens with the ids of both buyers and products, which link nearly all rows.
    """
    found = linked(groups, others)
    return None if np.bincount(found).max() > _LARGEST_GROUP * len(groups) else found
