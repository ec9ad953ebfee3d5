"""Typed settings that describe themselves, so that pages and commands can be built from them."""

import dataclasses
import math
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from explainers.core import limits
from explainers.core.capabilities import Capability
from explainers.core.errors import SettingsError, unknown

S = TypeVar("S")
V = TypeVar("V", int, float, str)
SettingValue: TypeAlias = int | float | str

MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Setting:
    """One setting. `options` are the values of a choice, or the stops of a number's slider."""

    default: Any
    label: str
    help: str
    options: tuple[Any, ...]
    bounds: tuple[float, float] | None = None
    # The setting exists only for maskers with this capability.
    requires: Capability | None = None
    # For a list or a mapping: from the given value to one that JSON can hold.
    parse: Callable[[object], Any] | None = None

    def check(self, name: str, value: object) -> Any:
        """The value in the setting's own type. Numbers may come as text, from a URL or a flag."""
        if self.parse:
            return self.parse(value)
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
    requires: Capability | None = None,
) -> V:
    """Declare a field of a settings dataclass: a choice, or a number within `bounds`."""
    described = Setting(default, label, help, options, bounds, requires)
    return dataclasses.field(default=default, metadata={"setting": described})


def structured_setting(label: str, help: str, parse: Callable[[object], Any]) -> Any:
    """Declare a field that holds a list or a mapping, and is None unless it is given."""
    return dataclasses.field(
        default=None, metadata={"setting": Setting(None, label, help, (), parse=parse)}
    )


def samples_setting(default: int, help: str) -> int:
    stops = (100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000)
    return setting(default, "Samples", help, stops, (10, limits.MAX_SAMPLES))


def scale_setting(default: str = "probability") -> str:
    return setting(
        default,
        "Output",
        "Explain the class's probability, or the raw score behind it. "
        "Only the score of a logistic model is linear. "
        "For a regressor, the choice is between its prediction and its raw score.",
        ("probability", "score", "prediction"),
    )


def threshold_setting() -> float:
    stops = (0.7, 0.8, 0.9, 0.95, 0.98, 0.99)
    return setting(0.95, "Threshold", "The precision that a rule must reach.", stops, (0.01, 1))


def perturb_probability_setting() -> float:
    return setting(
        0.5,
        "Share perturbed",
        "The probability that a sample hides or replaces each {unit} that is not held fixed.",
        (0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99),
        (0.01, 0.99),
    )


def conditions_setting(default: int, what: str) -> int:
    help = "The longest rule allowed; 0 sets no limit."
    return setting(default, f"Most {what}", help, (0, 1, 2, 3, 5, 10, 20), (0, limits.MAX_WORDS))


def describe(settings: type) -> dict[str, Setting]:
    return {field.name: field.metadata["setting"] for field in dataclasses.fields(settings)}


def resolve(
    described: Mapping[str, Setting], given: Mapping[str, object], owner: str
) -> dict[str, Any]:
    """The value of each of `owner`'s settings: the given one, checked, or else the default."""
    for name in given:
        if name not in described:
            raise SettingsError(unknown(f"{owner} setting", name, described))
    return {
        name: setting.default if given.get(name) is None else setting.check(name, given[name])
        for name, setting in described.items()
    }


def parse(settings: type[S], given: Mapping[str, object], owner: str) -> S:
    return settings(**resolve(describe(settings), given, owner))


def as_json(values: Mapping[str, Any]) -> dict[str, Any]:
    """Settings as JSON values, which `resolve` reads back. JSON has no infinity."""
    return {name: "inf" if value == math.inf else value for name, value in values.items()}


def checked_seed(seed: object) -> int:
    if not isinstance(seed, numbers.Integral) or not 0 <= int(seed) <= MAX_SEED:
        raise SettingsError(
            f"The seed must be a whole number from 0 to {MAX_SEED:,}, not {seed!r}."
        )
    return int(seed)
