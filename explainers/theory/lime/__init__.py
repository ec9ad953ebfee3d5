"""What LIME converges to on masks (after Mardaoui and Garreau 2021)."""

from explainers.core.diagnostics import Diagnostics
from explainers.core.results import Attribution, Finding
from explainers.core.subsets import every_mask
from explainers.game.samplers import DELETIONS, lime_sampler
from explainers.maskers.base import Masker
from explainers.theory.base import Options, Request
from explainers.theory.lime import bernoulli, deletions, routes
from explainers.theory.lime.settings import Settings


def expected(request: Request[Masker], settings: Settings, options: Options) -> Finding:
    """The limit without ridge; or, if `n_samples` was given, the mean fit at that size."""
    masker = request.problem.masker
    if masker.size == 1:
        empty, whole = request.game.evaluate(every_mask(1)).on(settings.scale).tolist()
        attribution = Attribution((whole - empty,), (0.0,), empty)
        diagnostics = Diagnostics(route=routes.ENUMERATION)
        return Finding(masker.parts, "exact", attribution, diagnostics=diagnostics)
    source = routes.moments_of(request, settings.scale, request.budget(options))
    under_sampler = deletions if lime_sampler(masker) is DELETIONS else bernoulli
    finding: Finding = under_sampler.expected(request, settings, source)
    return finding
