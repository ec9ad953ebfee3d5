"""What LIME converges to on an image, where each superpixel is kept by a fair coin."""

import numpy as np

from explainers.core.results import Attribution, Finding
from explainers.core.subsets import every_mask
from explainers.theory.base import MaskRequest, Options
from explainers.theory.lime import (
    Settings,
    check_selection,
    is_finite,
    routes,
    single_part,
    solving,
)
from explainers.theory.lime.constants import check_bandwidth


def expected(request: MaskRequest, settings: Settings, options: Options) -> Finding:
    """The limit without ridge; or, if `n_samples` was given, the mean fit at that size."""
    from scipy.special import comb

    masker, d = request.subject.deleting, request.subject.deleting.size
    if d == 1:
        return single_part(request, settings)
    check_selection(settings, masker.unit)
    source = routes.source_of(request, settings.scale, request.budget(options))
    check_bandwidth(d, settings.bandwidth, masker.unit)
    law = comb(d, np.arange(d + 1)) / 2**d
    answer = limit = solving.limit_system(d, settings.bandwidth, law).solve(source.moments)
    details: dict[str, object] = {**source.route.details(), "limit": limit.values.tolist()}
    at_size, n = is_finite(request, settings), settings.n_samples
    if at_size:
        system = solving.finite_system(d, settings.bandwidth, n, settings.ridge, law)
        answer, masks = system.solve(source.moments), every_mask(d)
        outputs = request.scorer.score(masker, masks).on(settings.scale)
        errors = solving.sampling_errors(system, answer, masks, np.full(2**d, 0.5**d), outputs)
        details |= {"limit_kind": "exact", "sampling_errors": errors.tolist()}
    attribution = Attribution(tuple(answer.values.tolist()), (answer.error,) * d, answer.intercept)
    notes = (f"This is the mean over runs of {n:,} samples, ridge included.",) * at_size
    kind = "approximate" if at_size else source.kind
    return Finding(masker.parts, kind, attribution, notes=notes, details=details)
