"""What LIME converges to on an image, where each part is hidden with probability 1/2."""

import numpy as np

from explainers.core.diagnostics import LimeDiagnostics
from explainers.core.results import Attribution, Finding
from explainers.core.subsets import every_mask
from explainers.game.samplers import BERNOULLI
from explainers.maskers.base import Masker
from explainers.theory.base import Request
from explainers.theory.lime import routes, solving
from explainers.theory.lime.constants import check_bandwidth
from explainers.theory.lime.settings import Settings, is_finite


def expected(request: Request[Masker], settings: Settings, source: routes.RouteMoments) -> Finding:
    masker, d = request.problem.masker, request.problem.masker.size
    check_bandwidth(d, settings.bandwidth, masker.unit)
    law = BERNOULLI.size_probabilities(d)
    answer = solving.limit_system(d, settings.bandwidth, law).solve(source.moments)
    diagnostics = LimeDiagnostics(route=source.route, limit=answer.values.tolist())
    kind, notes = source.kind, []
    if is_finite(request, settings):
        n = settings.n_samples
        system = solving.finite_system(d, settings.bandwidth, n, settings.ridge, law)
        answer, masks, kind = system.solve(source.moments), every_mask(d), "approximate"
        outputs = request.game.evaluate(masks).on(settings.scale)
        errors = solving.sampling_errors(system, answer, masks, np.full(2**d, 0.5**d), outputs)
        diagnostics |= LimeDiagnostics(limit_kind="exact", sampling_errors=errors.tolist())
        notes.append(f"This is the mean over runs of {n:,} samples, ridge included.")
    attribution = Attribution(tuple(answer.values.tolist()), (answer.error,) * d, answer.intercept)
    return Finding(masker.parts, kind, attribution, notes=tuple(notes), diagnostics=diagnostics)
