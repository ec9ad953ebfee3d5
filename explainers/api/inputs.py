"""Instances and data from other libraries, and the forms in which a model may want them back."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from explainers.core.errors import InputError, SettingsError
from explainers.data.dataset import Dataset
from explainers.maskers.corpus import Corpus
from explainers.maskers.table import Row, Table
from explainers.models.adapters import FunctionModel
from explainers.models.base import Model

# Turns our batch into what the model is given. None leaves it a DataFrame, a list or an array.
Convert: TypeAlias = Callable[[Any], Any] | None

_CHANNELS = (1, 3, 4)
_MOST_SPARSE_CELLS = 30_000_000
_ARRAY: tuple[Convert, ...] = (np.asarray,)


class Native(NamedTuple):
    """A value as pandas or NumPy holds it, and the forms to try on the model, in order."""

    value: Any
    forms: tuple[Convert, ...] = (None,)


def native(value: Any) -> Native:
    """Polars and Arrow frames become DataFrames, and sparse matrices and tensors become arrays."""
    if isinstance(value, Native):
        return value
    library = type(value).__module__.partition(".")[0]
    if library in ("polars", "pyarrow") and hasattr(value, "to_pandas"):
        return Native(value.to_pandas(), (_polars if library == "polars" else _arrow, None))
    if hasattr(value, "toarray"):
        if np.prod(value.shape) > _MOST_SPARSE_CELLS:
            raise InputError(
                f"The sparse matrix has the shape {value.shape}, and may have "
                f"{_MOST_SPARSE_CELLS:,} cells. Pass a sample of its rows."
            )
        # XGBoost reads a cell that a sparse matrix leaves out as missing, and a dense zero as zero.
        return Native(value.toarray(), (_sparse, np.asarray))
    if library == "torch":
        array = value.detach().cpu().numpy()
        array = array[0] if array.ndim == 4 and len(array) == 1 else array
        if _is_channels_first(array, is_usual=True):
            return Native(np.moveaxis(array, 0, 2), (partial(_tensor, value.dtype, True),))
        return Native(array, (partial(_tensor, value.dtype, False), np.asarray))
    if isinstance(value, np.ndarray) and _is_channels_first(value, is_usual=False):
        return Native(np.moveaxis(value, 0, 2), (_channels_first,))
    return Native(value)


def corpus_of(data: object) -> Corpus | None:
    data = data.reference if isinstance(data, Dataset) else native(data).value
    if data is None or isinstance(data, Corpus):
        return data
    texts: list[Any] = []
    if isinstance(data, Iterable) and not isinstance(data, str | bytes | Mapping):
        texts = list(data) if getattr(data, "ndim", 1) == 1 else []
    if not texts or not all(isinstance(text, str) for text in texts):
        raise InputError(
            "For a text, `data` must be a data set of texts or a list of texts, "
            "with at least one text and no missing values."
        )
    return Corpus(texts)


def rows_of(data: object, feature_names: Any = None) -> Native:
    """The reference rows, as a DataFrame or a `Table`."""
    import pandas as pd

    rows, forms = Native(data.reference) if isinstance(data, Dataset) else native(data)
    if isinstance(rows, np.ndarray) and rows.ndim == 2:
        if forms == (None,):
            forms = _ARRAY if feature_names is None else (np.asarray, None)
        rows = pd.DataFrame(rows, columns=_checked_names(feature_names, rows.shape[1]))
    elif feature_names is not None:
        raise SettingsError("feature_names is for `data` that is an array, which has no names.")
    if not isinstance(rows, Table | pd.DataFrame):
        raise InputError("To explain a row, pass reference rows as `data`: a DataFrame like it.")
    return Native(rows, forms)


def frame_of(data: object, feature_names: Any = None) -> Native:
    """The reference rows as a DataFrame."""
    import pandas as pd

    if isinstance(data, Dataset) and data.kind == "table":
        data = pd.concat([data.train.instances, data.test.instances])
    return rows_of(data, feature_names)


def reference_table(data: object, given: Mapping[str, Any]) -> Native:
    """The reference rows as a `Table`."""
    is_grouped = given.get("one_hot", True)
    rows, forms = (rows_of if is_grouped else frame_of)(data, given.get("feature_names"))
    return Native(rows if isinstance(rows, Table) else Table(rows, one_hot=bool(is_grouped)), forms)


def row_of(instance: object, data: object, given: Mapping[str, Any], model: Model) -> Native:
    """The instance as a `Row` among the reference rows."""
    (cells, own_forms), (table, forms) = native(instance), reference_table(data, given)
    if own_forms != (None,) and forms in ((None,), _ARRAY):
        forms = own_forms
    elif forms == _ARRAY and not isinstance(model, FunctionModel):
        # The other adapters make the array themselves, and keep their fast paths that way.
        forms = (None, *_ARRAY)
    return Native(Row(table, cells_of(cells, table)), forms)


def _checked_names(names: Any, width: int) -> list[str] | None:
    if names is None:
        return None
    listed = [str(name) for name in names] if np.ndim(names) == 1 else []
    if len(listed) != width:
        raise SettingsError(f"feature_names must list a name for each of the {width} columns.")
    return listed


def cells_of(row: Any, table: Table) -> Any:
    import pandas as pd

    if isinstance(row, pd.DataFrame):
        if len(row) != 1:
            raise InputError(f"The instance must be one row, and this DataFrame has {len(row):,}.")
        return row.astype(object).iloc[0]
    if isinstance(row, np.ndarray):
        if row.size != len(table.keys):
            raise InputError(
                f"The row has {row.size} values, and the data {len(table.keys)} columns."
            )
        return pd.Series(row.ravel(), table.keys)
    return row


def _is_channels_first(array: Any, *, is_usual: bool) -> bool:
    """`is_usual` decides for an image so small that either end could be its channels."""
    if array.ndim != 3 or len(array) not in _CHANNELS:
        return False
    return is_usual or array.shape[2] not in _CHANNELS


def _channels_first(images: Any) -> Any:
    return np.ascontiguousarray(np.moveaxis(images, 3, 1))


def _tensor(dtype: Any, is_image: bool, batch: Any) -> Any:
    import torch

    return torch.tensor(_channels_first(batch) if is_image else np.asarray(batch), dtype=dtype)


def _sparse(rows: Any) -> Any:
    from scipy.sparse import csr_matrix

    return csr_matrix(np.asarray(rows))


def _polars(rows: Any) -> Any:
    import polars

    return polars.from_pandas(rows)


def _arrow(rows: Any) -> Any:
    import pyarrow

    return pyarrow.Table.from_pandas(rows, preserve_index=False)
