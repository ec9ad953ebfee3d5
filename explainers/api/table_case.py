"""A prediction on a row of a table."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from explainers.api.case import Case, Given
from explainers.core import settings
from explainers.core.errors import InputError
from explainers.core.progress import Progress, silent
from explainers.core.results import Explanation
from explainers.data.dataset import Dataset, reference_of
from explainers.maskers.boxes import Box
from explainers.maskers.table import Row, Table
from explainers.methods.box_rules import maire_finding
from explainers.models.catalogue import TrainedModel, as_model, classes_on_reference
from explainers.models.table_scorer import TableScorer, TableSubject

_LONG_RUN_SAMPLES = 200_000


class TableCase(Case[TableSubject]):
    def __init__(
        self, model: object, row: object, data: object = None, target: object = None
    ) -> None:
        classes = None
        if isinstance(model, TrainedModel) and (data is None or data is model.dataset):
            data = model.dataset
            classes = classes_on_reference(model) if data.kind == "table" else None
        table = _table(data)
        self.subject = TableSubject(
            as_model(model), Row(table, _cells(row, table)), target, classes
        )

    def scorer(self, progress: Progress = silent) -> TableScorer:
        return TableScorer(self.subject, progress)

    def longer(self, used: Given) -> Given | None:
        return None if "threshold" in used else {"n_samples": _LONG_RUN_SAMPLES}

    def try_box(self, box: Box, given: Given, seed: int = 0) -> Explanation:
        """The precision and coverage of a box that somebody proposes."""
        method, chosen = self._prepare("maire", given)
        scorer = self.scorer()
        finding = maire_finding(scorer, box, chosen.threshold, seed)
        return self._sign(method, finding, settings.record(chosen), seed, scorer)


def _table(data: object) -> Table:
    import pandas as pd

    data = reference_of(data) if isinstance(data, Dataset) else data
    if isinstance(data, np.ndarray) and data.ndim == 2:
        data = pd.DataFrame(data)
    if not isinstance(data, Table | pd.DataFrame):
        raise InputError("To explain a row, pass reference rows as `data`: a DataFrame like it.")
    return data if isinstance(data, Table) else Table(data)


def _cells(row: Any, table: Table) -> Any:
    import pandas as pd

    if isinstance(row, pd.DataFrame):
        if len(row) != 1:
            raise InputError(f"The instance must be one row, and this DataFrame has {len(row):,}.")
        return row.astype(object).iloc[0]
    if isinstance(row, np.ndarray):
        if row.size != len(table.columns):
            raise InputError(
                f"The row has {row.size} values, and the data {len(table.columns)} columns."
            )
        return pd.Series(row.ravel(), [column.key for column in table.columns])
    return pd.Series(row, dtype=object) if isinstance(row, Mapping) else row
