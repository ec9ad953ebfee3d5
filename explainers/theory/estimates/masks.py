"""Estimates of LIME's weights and of Shapley values, on words and superpixels."""

import dataclasses
from typing import Protocol

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.core.diagnostics import Route, WeightDiagnostics
from explainers.core.results import Attribution, Finding
from explainers.game.samplers import lime_sampler
from explainers.maskers.base import Masker
from explainers.theory.base import Options, Request
from explainers.theory.estimates import budget, by_size
from explainers.theory.estimates.by_size import Estimate, Target
from explainers.theory.lime import solving
from explainers.theory.lime.constants import check_bandwidth
from explainers.theory.lime.settings import Settings, is_finite

FRESH_SAMPLES = Route(
    "Fresh samples",
    "estimate",
    "None about the model. A pilot fit g has known weights, and the mean of its residual on other "
    "samples corrects them. The method saw none of these samples.",
    r"\hat\beta = \beta(g) + \Sigma^{-1} \, \frac1n \sum_i \pi_i Z_i \big(f(x_i) - g(x_i)\big)",
)


class SampledSettings(Protocol):
    n_samples: int
    scale: str


def lime(request: Request[Masker], settings: Settings, options: Options) -> Finding:
    """The limit; or, if `n_samples` was given, the mean fit at that size with the ridge."""
    masker = request.problem.masker
    d, sizes = masker.size, lime_sampler(masker).size_probabilities(masker.size)
    system: solving.System
    if is_finite(request, settings):
        n, ridge = settings.n_samples, settings.ridge
        system = solving.finite_system(d, settings.bandwidth, n, ridge, sizes)
    else:
        check_bandwidth(d, settings.bandwidth, masker.unit)
        system = solving.limit_system(d, settings.bandwidth, sizes)
    weights = system.weights
    common = weights * (system.kept - system.mean_kept) / system.along
    base = weights / system.total - system.mean_kept * common

    def evaluate(masks: Masks) -> Floats:
        return request.game.evaluate(masks).on(settings.scale)

    calls = budget.calls_for(request, options, masker, _distinct(sizes, settings.n_samples))
    target = Target(weights / system.across, common, base)
    return _finding(
        masker, by_size.estimate(target, evaluate, calls, request.seed, is_random=False)
    )


def shap(request: Request[Masker], settings: SampledSettings, options: Options) -> Finding:
    """A game's Shapley values are those of its odd part, (f(z) - f(1 - z)) / 2."""
    masker, d = request.problem.masker, request.problem.masker.size
    sizes = np.arange(1, d)
    common, base = np.zeros((2, d + 1))
    common[[0, d]] = -1 / d, 1 / d
    target = Target(np.pad(d / (sizes * (d - sizes)), 1), common, base)

    def odd_part(masks: Masks) -> Floats:
        outputs = request.game.evaluate(np.concatenate([masks, ~masks])).on(settings.scale)
        return np.asarray(outputs[: len(masks)] - outputs[len(masks) :]) / 2

    empty = request.game.evaluate(np.zeros((1, d), dtype=bool)).on(settings.scale)
    calls = budget.calls_for(request, options, masker, settings.n_samples)
    found = by_size.estimate(target, odd_part, calls // 2, request.seed, is_random=False)
    return _finding(masker, dataclasses.replace(found, intercept=float(empty[0])))


def _distinct(sizes: Floats, n_samples: int) -> int:
    """The mean number of distinct masks among LIME's samples, which is its number of calls."""
    from scipy.special import comb

    masks = comb(len(sizes) - 1, np.arange(len(sizes))).clip(max=1e15)
    return int(masks @ -np.expm1(-n_samples * sizes / masks))


def _finding(masker: Masker, found: Estimate) -> Finding:
    weights = Attribution(
        tuple(found.values.tolist()), tuple(found.errors.tolist()), found.intercept
    )
    diagnostics = WeightDiagnostics(
        route=FRESH_SAMPLES, degrees_of_freedom=found.degrees_of_freedom
    )
    return Finding(masker.parts, "estimated", weights, diagnostics=diagnostics)
