"""An estimate of FRED's drops, its subset measured again, and a search for a smaller one."""

import dataclasses

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.core.diagnostics import FredDiagnostics, Remeasured
from explainers.core.drops import DropGoal
from explainers.core.results import Finding
from explainers.game.samplers import perturbation_of
from explainers.maskers.base import Masker
from explainers.maskers.sampling import row_draws
from explainers.theory.base import Options, Request
from explainers.theory.estimates import budget, shorter
from explainers.theory.estimates.masks import FRESH_SAMPLES, Target, estimate
from explainers.theory.estimates.rules import REMEASURED
from explainers.theory.fred import Settings

_DROPS_SHARE = 0.6
# FRED confirms each size on new samples, and one subset takes far fewer to check.
_MOST_CALLS_A_SAMPLE = 1.5
_ROUTE = dataclasses.replace(
    FRESH_SAMPLES,
    assumptions=f"{REMEASURED.assumptions} Single drops come from a pilot fit and its residual.",
    formula=r"\Delta(c) = E[f(x)] - E[f(x) \mid c \text{ perturbed}]",
)


def fred(request: Request[Masker], settings: Settings, options: Options) -> Finding:
    problem, run, scale = request.problem, request.explanation(), settings.scale
    assert run.removal
    masker = perturbation_of(problem.masker, request.method, settings).masker
    keep, outputs = 1 - settings.perturb_probability, []

    def evaluate(masks: Masks) -> Floats:
        draws = row_draws(request.seed, "estimate drops", len(masks))
        outputs.append(request.game.evaluate(masks, masker, draws).on(scale))
        return outputs[0]

    spent = min(run.provenance.model_calls, int(_MOST_CALLS_A_SAMPLE * settings.n_samples))
    calls = budget.calls_for(request, options, masker, spent) - 1
    n, target = int(_DROPS_SHARE * calls), _target(masker.size, keep)
    drops = estimate(target, evaluate, n, request.seed, is_random=masker.is_random)
    mean, mean_error = drops.intercept, drops.intercept_error
    goal = DropGoal(
        settings.baseline,
        settings.epsilon,
        problem.prediction(scale),
        mean,
        problem.output.tolerance_on(scale),
    )
    experiment = shorter.experiment(
        request,
        masker,
        keep,
        lambda values: mean - values.on(scale),
        goal.needed_from_mean,
        float(outputs[0].std()),
        is_kept=False,
    )
    own = run.removal.parts
    largest = len(own) - 1 if run.removal.met else settings.max_size
    found = shorter.examine(experiment, own, largest if goal.is_meaningful else -1, calls - n)
    # From the instance's own output, the error of the mean adds to every drop.
    baseline_error = mean_error if settings.baseline == "original" else 0.0
    finding = goal.finding(
        masker.parts,
        "estimated",
        drops.values,
        np.hypot(drops.errors, baseline_error),
        found.best,
        float(found.outcomes.mean()),
        is_constant=False,
        unit=masker.unit,
        noun=masker.noun,
    )
    again = found.diagnostics.remeasured
    assert again
    diagnostics = FredDiagnostics(
        route=_ROUTE,
        degrees_of_freedom=drops.degrees_of_freedom,
        drop_error=float(np.hypot(found.outcomes.std() / np.sqrt(len(found.outcomes)), mean_error)),
        support=len(found.outcomes),
        remeasured=Remeasured(
            value=again["value"] + goal.baseline - mean,
            error=float(np.hypot(again["error"], mean_error)),
            samples=again["samples"],
        ),
    )
    return finding.with_more(found.diagnostics | diagnostics)


def _target(d: int, keep: float) -> Target:
    """A part's drop is E[(z_j - keep) f] / (1 - keep)."""
    from scipy.special import gammaln

    sizes = np.arange(d + 1)
    ways = gammaln(d + 1) - gammaln(sizes + 1) - gammaln(d - sizes + 1)
    chances = np.exp(ways + sizes * np.log(keep) + (d - sizes) * np.log1p(-keep))
    return Target(chances / (1 - keep), chances * (sizes / d - keep) / (1 - keep), chances)
