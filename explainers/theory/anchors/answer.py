"""The anchor that a route predicts, and the routes' descriptions."""

from dataclasses import dataclass, field

from explainers.core.diagnostics import Diagnostics, Route
from explainers.core.results import Kind
from explainers.theory.base import ANCHORS_PAPER


@dataclass(frozen=True)
class BestRule:
    """`interval` is guaranteed or 95% sure; an approximation, which has none, leaves it out."""

    anchor: list[int]
    precision: float
    interval: tuple[float, float] | None
    kind: Kind
    route: Route
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    notes: tuple[str, ...] = ()


_SHORTEST = r"\min_A |A| \quad\text{with}\quad p(A) \ge 1 - \varepsilon"
_GAUSSIAN = (
    r"\mathrm{Prec}(A) \approx 1 - \Phi(L), \quad L = -\frac{2\lambda_0 + \sum_j w_j (m_j + a_j)}"
    r"{\sqrt{\sum_j w_j^2 (m_j - a_j)}}"
)
EXHAUSTIVE = Route(
    "Exhaustive search",
    "enumeration",
    "None: the model scored every combination of the parts that can matter.",
    _SHORTEST,
    ANCHORS_PAPER,
)
EMPIRICAL = Route(
    "Exhaustive search on sampled precision",
    "published",
    "Every anchor's precision is estimated from samples of its own, so luck favours some.",
    _SHORTEST,
    ANCHORS_PAPER,
)
RULE = Route(
    "Rule on word presence",
    "derived",
    "The model asks only which words are present. One copy holds a word; a free word with m "
    "copies vanishes with chance 2^-m.",
    r"\mathrm{Prec}(A) = \prod_{j \text{ required},\; a_j = 0} (1 - 2^{-m_j})",
)
PREFIX = Route(
    "Prefix of the ranked words",
    "derived",
    "There are two classes, and the score is linear in features that are not normalised. The "
    "paper states this for Gaussian precision; it holds for exact precision without conditions.",
    r"A = \text{the first } \ell \text{ words by } w_j = \lambda_j v_j",
    ANCHORS_PAPER,
)
GAUSSIAN = Route(
    "Exhaustive search on Gaussian precision",
    "published",
    "The score is linear in raw TF-IDF, and is treated as a Gaussian variable.",
    _GAUSSIAN,
    ANCHORS_PAPER,
)
GAUSSIAN_PREFIX = Route(
    "Gaussian precision of the ranked words",
    "derived",
    "The score is linear in raw TF-IDF and is treated as Gaussian. Only words with a positive "
    "weight are tried, which is what makes the paper's prefix proposition true.",
    _GAUSSIAN,
    ANCHORS_PAPER,
)
NORMALISED = Route(
    "Normalised approximation",
    "published",
    "The length of the TF-IDF vector is replaced by its mean, and the score is treated as "
    "Gaussian. There is no error bound, and the best anchor need not be a prefix.",
    r"\lambda_0 \to \lambda_0 \sqrt{\bar D}, \quad \bar D = \tfrac14 \sum_j v_j^2"
    r" \big((m_j + a_j)^2 + m_j - a_j\big)",
    ANCHORS_PAPER,
)
GRADIENT = Route(
    "Gradient times IDF",
    "conjecture",
    "The paper observes, without proof, that anchors follow this ranking. The length and the "
    "precision are estimated by sampling.",
    r"w_j = v_j \, \frac{\partial g}{\partial \varphi_j}(\xi)",
    ANCHORS_PAPER,
)
