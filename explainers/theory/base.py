"""What every theory is given, and how it names the route that it took."""

from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from explainers.core import limits
from explainers.core.settings import setting
from explainers.models.mask_scorer import MaskScorer
from explainers.models.mask_subject import MaskSubject
from explainers.models.scorer import Scorer
from explainers.models.subject import Subject
from explainers.models.table_scorer import TableScorer, TableSubject
from explainers.models.text_scorer import TextScorer
from explainers.models.text_subject import TextSubject

S = TypeVar("S", bound=Subject, covariant=True)
C = TypeVar("C", bound=Scorer, covariant=True)


@dataclass(frozen=True)
class Options:
    max_calls: int = setting(
        0,
        "Enumeration budget",
        "How many model calls theory may spend on scoring every mask; 0 leaves that to the model.",
        (0, 2**18, 2**20, 2**22),
        (0, limits.MAX_ENUMERATION_CALLS),
    )


@dataclass(frozen=True)
class Request(Generic[S, C]):
    """`given` names the settings that the caller chose, as against defaults."""

    subject: S
    scorer: C
    given: frozenset[str]

    def budget(self, options: Options) -> int:
        return options.max_calls or budgets(self.subject)[0]


def budgets(subject: Subject) -> tuple[int, int]:
    """How many calls enumeration may take unasked, and how many are worth offering."""
    if subject.model.slow:
        return limits.SLOW_ENUMERATION_CALLS, limits.IMAGE_ENUMERATION_CALLS
    if subject.kind == "image":
        return limits.IMAGE_ENUMERATION_CALLS, limits.ENUMERATION_CALLS
    return limits.ENUMERATION_CALLS, limits.MAX_ENUMERATION_CALLS


MaskRequest = Request[MaskSubject, MaskScorer]
TextRequest = Request[TextSubject, TextScorer]
TableRequest = Request[TableSubject, TableScorer]


@dataclass(frozen=True)
class Route:
    """One way to an answer. `source` keeps the papers' results apart from our own."""

    name: str
    source: Literal["published", "derived", "conjecture", "enumeration"]
    assumptions: str
    formula: str
    credit: str = ""

    def details(self) -> dict[str, object]:
        return {"route": dict(vars(self))}


LIME_PAPER = "Mardaoui and Garreau (2021), “An Analysis of LIME for Text Data”"
ANCHORS_PAPER = "Lopardo, Precioso and Garreau (2023), “A Sea of Words”"
