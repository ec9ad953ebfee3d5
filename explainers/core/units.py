"""Dates, times and durations as numbers, so that conditions on them can be ranges.

A date or datetime is counted in days since 1970, and a time of day in hours since midnight.
Round numbers are then also round in the column's own terms.
"""

import datetime
import re
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from explainers.core.arrays import Floats

if TYPE_CHECKING:
    import pandas as pd

Unit: TypeAlias = Literal[
    "date", "datetime", "datetime UTC", "time", "days", "hours", "minutes", "seconds"
]

_SECONDS: dict[Unit, int] = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
_EPOCH = datetime.datetime(1970, 1, 1)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]*(Z|[+-]\d\d:?\d\d)?)?")


def unit_of(values: "pd.Series[Any]") -> Unit | None:
    """The unit that suits these values, of which none is missing. None if they are not temporal."""
    import pandas as pd

    first: Any = values.iloc[0] if len(values) else None
    if isinstance(first, str):
        is_temporal = all(isinstance(each, str) and _ISO_DATE.fullmatch(each) for each in values)
    else:
        kinds = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, pd.Period)
        is_temporal = isinstance(first, kinds)
    if not is_temporal:
        return None
    try:
        if isinstance(first, datetime.timedelta):
            typical = np.median(np.abs(measure(values, "seconds")))
            return next((unit for unit, size in _SECONDS.items() if size <= typical), "seconds")
        if isinstance(first, datetime.time):
            measure(values, "time")
            return "time"
        has_times = (measure(values, "date") % 1).any()
    except (TypeError, ValueError):
        # Values of several kinds, or text that only looks like dates, have no common order.
        return None
    if not isinstance(first, pd.Period) and pd.Timestamp(str(first)).tzinfo:
        return "datetime UTC"
    return "datetime" if has_times else "date"


def measure(values: "pd.Series[Any]", unit: Unit | None) -> Floats:
    """The values as numbers, with NaN where they are missing. They may be given as text."""
    import pandas as pd

    if unit is None:
        return values.to_numpy(dtype=float, na_value=np.nan)
    if not values.notna().any():
        return np.full(len(values), np.nan)
    if values.dtype.kind not in "mM":
        # Through their text, dates, periods and times of any type take one path.
        values = values.astype(object).map(_as_text, na_action="ignore")
    if unit in _SECONDS or unit == "time":
        elapsed = pd.to_timedelta(values)
        size = _SECONDS["hours" if unit == "time" else unit]
    else:
        moments = pd.to_datetime(values, utc=True, format="ISO8601").astype("datetime64[us, UTC]")
        elapsed, size = moments.dt.tz_localize(None) - _EPOCH, _SECONDS["days"]
    return np.asarray(elapsed.to_numpy(dtype="timedelta64[us]") / np.timedelta64(size, "s"))


def in_words(number: float, unit: Unit) -> str:
    """A number in this unit, as a rule prints it."""
    if unit in _SECONDS:
        digits = repr(number + 0.0).removesuffix(".0")
        return f"{digits} {unit.removesuffix('s') if number == 1 else unit}"
    moment = _EPOCH + datetime.timedelta(hours=number if unit == "time" else 24 * number)
    if unit == "date":
        return moment.date().isoformat()
    clock = moment.time().isoformat().removesuffix(":00")
    return clock if unit == "time" else f"{moment.date()} {clock}{unit.removeprefix('datetime')}"


def day_of_year(year: float) -> float:
    """Release 0.1.0 gave dates as years with a fraction, such as 2024.497. This is that day."""
    start, end = (datetime.datetime(int(year) + k, 1, 1) for k in (0, 1))
    return float((start - _EPOCH).days + round(year % 1 * (end - start).days))


def like(example: Any, value: Any) -> Any:
    """A temporal value or its text, in the type of the example."""
    import pandas as pd

    if isinstance(example, str):
        return value if isinstance(value, str) else str(value).removesuffix(" 00:00:00")
    if isinstance(example, pd.Period):
        return pd.Period(value, example.freqstr)
    if isinstance(example, datetime.timedelta):
        return pd.Timedelta(value)
    if isinstance(example, datetime.time):
        return datetime.time.fromisoformat(str(value))
    moment = pd.Timestamp(value)
    if not isinstance(example, datetime.datetime | np.datetime64):
        return moment.date()
    zone = getattr(example, "tzinfo", None)
    return moment.tz_convert(zone) if moment.tzinfo else moment.tz_localize(zone)


def _as_text(value: Any) -> str:
    import pandas as pd

    if isinstance(value, int | float):
        raise TypeError(f"{value!r} is a plain number")
    return str(value.start_time if isinstance(value, pd.Period) else value)
