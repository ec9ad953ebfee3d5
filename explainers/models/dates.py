"""Dates as numbers, for a model that is trained on them. Saved pipelines name this function."""

from typing import Any

import numpy as np

from explainers.core.arrays import Floats


def as_years(rows: Any) -> Floats:
    """Each date column as years with a fraction: 1 July 2024 is 2024.497."""
    columns = []
    for _, dates in rows.items():
        days = dates.dt.day_of_year - 1 + (dates - dates.dt.normalize()).dt.total_seconds() / 86_400
        columns.append(dates.dt.year + days / (365 + dates.dt.is_leap_year))
    return np.column_stack(columns).astype(float)
