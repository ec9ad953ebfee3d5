"""The figures that a method or a reference reports beside its answer.

They are saved as `Explanation.details`, with the same keys.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NotRequired, Self, TypeAlias, TypedDict, dataclass_transform

# How the published Anchors search ended.
Ending: TypeAlias = Literal["accepted", "exhausted", "out of budget"]
# What a reference rests on, strongest first. All but an estimate count as theory.
Basis: TypeAlias = Literal["formula", "enumeration", "proof", "estimate"]


@dataclass(frozen=True)
class Route:
    """How a reference was obtained. `source` tells the papers' results from our own."""

    name: str
    source: Literal["published", "derived", "conjecture", "enumeration", "proof", "estimate"]
    assumptions: str
    formula: str
    credit: str = ""

    @property
    def basis(self) -> Basis:
        return self.source if self.source in ("enumeration", "proof", "estimate") else "formula"


class PrecisionStep(TypedDict):
    """The precision of a rule's first `length` conditions."""

    length: int
    precision: float


class MeasuredPrecision(TypedDict):
    precision: float
    interval: list[float]
    samples: int


class Remeasured(TypedDict):
    """A rule's precision or a subset's drop on an estimate's own samples, and its error."""

    value: float
    error: float
    samples: int


class KeptAlone(TypedDict):
    """The mean output from these parts alone, its error, and how often the class stays the same."""

    parts: list[int]
    value: float
    error: float
    precision: float


class Histogram(TypedDict):
    """A column's rows in each bar, and how many of them meet the rule's condition on it.

    `own` is the bar of the explained row, and `ends` are the labels of the axis.
    """

    counts: list[int]
    inside: list[int]
    own: int
    ends: list[str]


class SearchCounts(TypedDict):
    """The search rows inside a box, those with the instance's class, and how many must have it."""

    inside: int
    same_class: int
    needed: float


class BoxFamily(TypedDict):
    """The boxes that a proof covers: up to `conditions` conditions, on `bins` bins per column.

    `bins` is None if the grid has a cut between every two values. `cut_short` says that the
    method may use more conditions than the proof covers.
    """

    conditions: int
    bins: int | None
    cut_short: bool


class Prefixes(TypedDict):
    """Words in order of weight, and the precision of each prefix, starting with the empty one."""

    positions: list[int]
    weights: list[float]
    gaussian: NotRequired[list[float]]
    exact: NotRequired[list[float]]
    bound: NotRequired[list[float]]


class Interaction(TypedDict):
    """The Shapley interaction index of two parts, and its standard error."""

    parts: list[int]
    value: float
    error: float


@dataclass_transform(kw_only_default=True)
class _SparseRecord:
    """Like a dataclass, but it holds only the fields that were given, so only those are saved."""

    def __init__(self, **given: Any) -> None:
        vars(self).update(given)

    def __or__(self, other: Self) -> Self:
        return type(self)(**vars(self) | vars(other))


class Diagnostics(_SparseRecord):
    """A field that does not apply keeps its default. Combine two with `|`."""

    # Any method: its time budget, and the settings it used in place of ones that could not work.
    seconds: float | None = None
    out_of_time: bool = False
    instead: Mapping[str, str] = {}

    # Where an outside explanation came from. Sidelight did not compute it, and cannot run it again.
    source: str | None = None
    # What a plug-in's weights should add up to, if it says so.
    total: float | None = None

    # LIME's surrogate. On a table, `labels` are the row's bins.
    r_squared: float | None = None
    local_prediction: float | None = None
    effective_samples: float | None = None
    labels: Sequence[str] = ()
    # The parts that LIME's feature selection or L2X kept.
    selected: Sequence[int] | None = None
    # SHAP: the strongest pairs, of those that are known exactly or are clear of their error.
    interactions: Sequence[Interaction] = ()
    # L2X. `units` names what weights measure, if that is not the model's output.
    fidelity: float | None = None
    units: str | None = None

    # Rules. Precision was measured on `samples` (0 if it is exact), and coverage on the corpus or
    # the unseen rows.
    samples: int | None = None
    corpus_size: int | None = None
    unseen_rows: int | None = None
    steps: Sequence[PrecisionStep] = ()
    ending: Ending | None = None
    # MAIRE on masks: every part, from the last eliminated to the first.
    ranking: Sequence[int] = ()
    # Rules on tables. `ascent` has the exact and smooth measures of MAIRE's gradient ascent.
    histograms: Sequence[Histogram] = ()
    precision_on: Mapping[str, MeasuredPrecision] = {}
    ascent: Mapping[str, float] = {}
    on_search_rows: SearchCounts | None = None

    # FRED. The subset's drop must reach `needed`, and was measured on `support` samples.
    baseline: float = 0.0
    sample_mean: float = 0.0
    needed: float = 0.0
    drop_error: float = 0.0
    support: int = 0
    degrees_of_freedom: float | None = None

    # Counterfactuals on a table: each one's distance, and the indices of those unlike any real row.
    distances: Sequence[float] = ()
    far_from_data: Sequence[int] = ()
    # Their proof: there is none with fewer than `shortest_possible` changes, on a grid of so many
    # values for each column (None for all in the data). With `is_exhausted`, there is none at all.
    grid_values: int | None = None
    is_exhausted: bool = False

    # Every reference has a route, and no method has one.
    route: Route | None = None
    # Equally good rules or subsets.
    ties: Sequence[Sequence[int]] = ()

    # LIME's theory: the limit, and its bias and standard deviation at the run's sample size.
    limit: Sequence[float] = ()
    limit_kind: str | None = None
    ridge_bias: Sequence[float] = ()
    sampling_errors: Sequence[float] = ()
    sampling_errors_estimated: bool = False
    # The constants of Mardaoui and Garreau (2021), their 1.36 rule, and our correction of it.
    alpha: Sequence[float] = ()
    sigma: Sequence[float] = ()
    c_d: float | None = None
    published_rule: Sequence[float] = ()
    derived_rule: Sequence[float] = ()
    kappa: float | None = None

    # Theory of rules. With `is_floor`, the rule is only a baseline that a search should match.
    is_floor: bool = False
    proved_for: BoxFamily | None = None
    shortest_possible: int | None = None
    exact_precision: float | None = None
    prefixes: Prefixes | None = None
    # The number of copies from which a required word can be left out of an anchor.
    breakpoint: int | None = None
    # The Gaussian approximation of precision, and two bounds on its error.
    L: float | None = None
    gaussian_precision: float | None = None
    classical_bound: float | None = None
    published_bound: float | None = None
    published_bound_fails: str | None = None

    # FRED's theory: the best drop at each size, and the samples that the paper's search needs.
    best_drops: Sequence[float] = ()
    sample_size: int | None = None

    # An estimate of a rule or a subset: the method's own, measured again, and the smaller sets that
    # could be neither ruled out nor confirmed. No set under `shortest_possible` is enough.
    remeasured: Remeasured | None = None
    undecided: Sequence[Sequence[int]] = ()
    # An estimate for L2X: its selection, and the best one found. `baseline` is from no parts.
    kept_alone: KeptAlone | None = None
    best_alone: KeptAlone | None = None

    def to_details(self) -> dict[str, Any]:
        return vars(self) | ({"route": dict(vars(self.route))} if self.route else {})

    @classmethod
    def from_details(cls, details: Mapping[str, Any]) -> Self:
        route = {"route": Route(**details["route"])} if "route" in details else {}
        return cls(**{**details, **route})
