"""Typed settings that describe themselves, so that pages and commands can be built from them."""

import dataclasses
import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from explainers.core import limits
from explainers.core.errors import SettingsError, unknown

S = TypeVar("S")
V = TypeVar("V", int, float, str)


@dataclass(frozen=True)
class Setting:
    """One setting. `options` are the values of a choice, or the stops of a number's slider."""

    default: int | float | str
    label: str
    help: str
    options: tuple[Any, ...]
    bounds: tuple[float, float] | None = None

    def check(self, name: str, value: object) -> int | float | str:
        """The value in the setting's own type. Numbers may come as text, from a URL or a flag."""
        if self.bounds is None:
            if not isinstance(value, str) or value not in self.options:
                raise SettingsError(unknown(name, value, self.options))
            return value
        low, high = self.bounds
        whole = isinstance(self.default, int)
        number = _as_number(value)
        if not low <= number <= high or (whole and not number.is_integer()):
            kind = "a whole number" if whole else "a number"
            raise SettingsError(
                f"{name} must be {kind} from {low:,.10g} to {high:,.10g}, not {value!r}."
            )
        return int(number) if whole else number


def _as_number(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real | str):
        return math.nan
    try:
        return float(value)
    except (ValueError, OverflowError):
        return math.nan


def setting(
    default: V,
    label: str,
    help: str,
    options: tuple[V, ...],
    bounds: tuple[float, float] | None = None,
) -> V:
    """Declare a field of a settings dataclass: a choice, or a number within `bounds`."""
    described = Setting(default, label, help, options, bounds)
    return dataclasses.field(default=default, metadata={"setting": described})


def samples_setting(default: int, help: str) -> int:
    stops = (100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000)
    return setting(default, "Samples", help, stops, (10, limits.MAX_SAMPLES))


def scale_setting() -> str:
    return setting(
        "probability",
        "Output",
        "Explain the class's probability, or the raw score behind it. "
        "Only the score of a logistic model is linear.",
        ("probability", "score"),
    )


def threshold_setting() -> float:
    stops = (0.7, 0.8, 0.9, 0.95, 0.98, 0.99)
    return setting(0.95, "Threshold", "The precision that a rule must reach.", stops, (0.01, 1))


def conditions_setting(default: int, noun: str) -> int:
    help = "The longest rule allowed; 0 sets no limit."
    return setting(default, f"Most {noun}", help, (0, 1, 2, 3, 5, 10, 20), (0, limits.MAX_WORDS))


def describe(settings: type) -> dict[str, Setting]:
    return {field.name: field.metadata["setting"] for field in dataclasses.fields(settings)}


def parse(settings: type[S], given: Mapping[str, object], owner: str) -> S:
    """The settings of `owner`, with each given value checked. None stands for the default."""
    described = describe(settings)
    for name in given:
        if name not in described:
            raise SettingsError(unknown(f"{owner} setting", name, described))
    chosen = {name: value for name, value in given.items() if value is not None}
    return settings(**{name: described[name].check(name, value) for name, value in chosen.items()})


def record(settings: object) -> dict[str, Any]:
    """The settings as JSON values, which `parse` reads back. JSON has no infinity."""
    return {name: "inf" if value == math.inf else value for name, value in vars(settings).items()}
