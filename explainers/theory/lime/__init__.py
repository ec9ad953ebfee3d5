"""What LIME converges to on text (after Mardaoui and Garreau 2021)."""

from typing import Protocol

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.errors import NoTheory
from explainers.core.results import Attribution, Finding
from explainers.core.subsets import every_mask
from explainers.maskers.sampling import deletion_masks
from explainers.theory.base import MaskRequest, Options, TextRequest
from explainers.theory.lime import routes, solving
from explainers.theory.lime.constants import check_bandwidth, constants, kappa
from explainers.theory.lime.moments import Affine
from explainers.theory.lime.solving import FiniteSystem, Solution
from explainers.theory.structure import Linear, part_weights

PUBLISHED_FACTOR = 1.36

_SPREAD_SAMPLES = 8192
_SPREAD_CELLS = 1 << 22


class Settings(Protocol):
    n_samples: int
    scale: str
    bandwidth: float
    ridge: float
    selection: str
    estimator: str


def expected(request: TextRequest, settings: Settings, options: Options) -> Finding:
    """The limit without ridge; or, if `n_samples` was given, the mean fit at that size."""
    masker = request.subject.deleting
    if masker.size == 1:
        return single_part(request, settings)
    check_selection(settings, masker.unit)
    source = routes.source_of(request, settings.scale, request.budget(options))
    d, bandwidth = masker.size, settings.bandwidth
    answer = limit = limit_of(source, d, bandwidth)
    known = constants(d, bandwidth)
    details: dict[str, object] = {
        **source.route.details(),
        "alpha": list(known.alpha),
        "sigma": list(known.sigma),
        "c_d": known.c_d,
        "limit": limit.values.tolist(),
    }
    if source.normalised:
        details |= _rules_of_thumb(source.normalised, bandwidth)
    kind, notes = source.kind, []
    if is_finite(request, settings):
        system = solving.finite_system(d, bandwidth, settings.n_samples, settings.ridge)
        answer, kind = system.solve(source.moments), "approximate"
        details["limit_kind"] = source.kind
        details["ridge_bias"] = (answer.values - limit.values).tolist()
        details |= _spread(request, settings, system, answer)
        notes.append(
            f"This is the mean over runs of {settings.n_samples:,} samples, ridge included."
        )
    if source.kind == "approximate":
        notes.append(f"It is computed numerically, to within {answer.error:.0e}.")
    attribution = Attribution(tuple(answer.values.tolist()), (answer.error,) * d, answer.intercept)
    return Finding(masker.parts, kind, attribution, notes=tuple(notes), details=details)


def is_finite(request: MaskRequest, settings: Settings) -> bool:
    """Only the published estimator has a mean of its own at each size. Ours aims at the limit."""
    return "n_samples" in request.given and settings.estimator == "published"


def limit_of(source: routes.Source, d: int, bandwidth: float) -> Solution:
    if isinstance(source.moments, Affine):
        return Solution(source.moments.slopes, source.moments.offset, 0.0)
    check_bandwidth(d, bandwidth, "word")
    return solving.limit_system(d, bandwidth).solve(source.moments)


def check_selection(settings: Settings, unit: str) -> None:
    if settings.selection != "none":
        raise NoTheory(
            f"No theory covers LIME with feature selection, because refitting on fewer {unit}s "
            "shifts their weights. Turn selection off to compare."
        )


def single_part(request: MaskRequest, settings: Settings) -> Finding:
    masker = request.subject.deleting
    empty, whole = request.scorer.score(masker, every_mask(1)).on(settings.scale).tolist()
    attribution = Attribution((whole - empty,), (0.0,), empty)
    return Finding(masker.parts, "exact", attribution, details=routes.ENUMERATION.details())


def _spread(
    request: TextRequest, settings: Settings, system: FiniteSystem, mean: Solution
) -> dict[str, object]:
    """The predicted sampling error. Its inner mean is exact on short texts, and sampled else."""
    from scipy.special import comb

    masker = request.subject.deleting
    d = masker.size
    is_exact = d < _SPREAD_SAMPLES.bit_length()
    if is_exact:
        masks = every_mask(d)[:-1]
        shares: Floats = 1 / (d * comb(d, masks.sum(axis=1)))
    else:
        masks = deletion_masks(0, "spread", min(_SPREAD_SAMPLES, _SPREAD_CELLS // d), d)
        shares = np.full(len(masks), 1 / len(masks))
    outputs = request.scorer.score(masker, masks).on(settings.scale)
    errors = solving.sampling_errors(system, mean, masks, shares, outputs)
    return {"sampling_errors": errors.tolist(), "sampling_errors_estimated": not is_exact}


def _rules_of_thumb(linear: Linear, bandwidth: float) -> dict[str, object]:
    """The paper's 1.36 rule, and our correction of it, for a score on normalised TF-IDF."""
    feature_map = linear.feature_map
    counts = feature_map.fixed + feature_map.counts.sum(axis=1)
    features = feature_map.vectoriser.weigh(counts, feature_map.columns)
    length = float(np.linalg.norm(features)) or 1.0
    products = part_weights(feature_map, linear.coefficients / length)
    squares = part_weights(feature_map, features / length**2)
    if products is None or squares is None:
        return {}
    factor = kappa(bandwidth)
    return {
        "published_rule": (PUBLISHED_FACTOR * products[0]).tolist(),
        "derived_rule": (factor * (products[0] - products[0].sum() * squares[0] / 2)).tolist(),
        "kappa": factor,
    }
