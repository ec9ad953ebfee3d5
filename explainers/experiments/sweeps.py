"""One prediction under many seeds, sample sizes and bandwidths."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from explainers.api import runner
from explainers.api.runner import Given
from explainers.core import limits
from explainers.core.arrays import Floats
from explainers.core.errors import NoTheory
from explainers.core.progress import Progress, silent
from explainers.core.results import Explanation
from explainers.game.game import Game
from explainers.game.problem import Problem
from explainers.maskers.sampling import bernoulli_masks
from explainers.maskers.text import TextMasker
from explainers.theory.base import Options, Request
from explainers.theory.lime import deletions, routes
from explainers.theory.lime.constants import constants, is_well_conditioned, psi

T = TypeVar("T")

BANDWIDTHS: Floats = np.geomspace(0.02, 5, 41)
SAMPLE_SIZES = (100, 300, 1000, 3000, 10_000, 30_000)

# A weight counts as changing sign only if both sides are visible beside the largest weight.
_VISIBLE_SHARE = 0.01
_ESTIMATED_BANDWIDTHS = (0.05, 0.1, 0.15, 0.25, 0.5, 1.0, 5.0)
_ESTIMATE_SAMPLES = 20_000


@dataclass(frozen=True)
class Convergence:
    """Without theory there is no prediction, and distances are to a long run."""

    sizes: list[int]
    measured: Floats
    predicted: Floats | None


@dataclass(frozen=True)
class BandwidthSweep:
    """`limits` has a row for each bandwidth and a column for each word.

    Where no theory applies they are estimates, with standard `errors`.
    """

    bandwidths: Floats
    limits: Floats
    errors: Floats | None = None

    def sign_changes(self) -> dict[int, float]:
        """For each word whose weight changes sign, clearest first, the bandwidth where it does."""
        doubt = 0 if self.errors is None else 4 * self.errors
        clarity = np.minimum((self.limits - doubt).max(axis=0), -(self.limits + doubt).min(axis=0))
        visible = _VISIBLE_SHARE * np.abs(self.limits).max()
        changes = {}
        for word in np.argsort(-clarity, kind="stable")[: int((clarity > visible).sum())].tolist():
            line = self.limits[:, word]
            at = int(np.flatnonzero((line[:-1] > 0) != (line[1:] > 0))[0])
            low, high = self.bandwidths[at : at + 2]
            changes[word] = float(low * (high / low) ** (line[at] / (line[at] - line[at + 1])))
        return changes


def weights_of(explanation: Explanation) -> Floats:
    assert explanation.attribution
    return np.array(explanation.attribution.values)


def reporting(items: Sequence[T], progress: Progress) -> Iterator[T]:
    for done, item in enumerate(items):
        progress(done / len(items))
        yield item


def lime_runs(
    problem: Problem[TextMasker], given: Given, n_seeds: int, progress: Progress = silent
) -> Floats:
    """LIME's weights, a row for each seed."""
    seeds = reporting(range(n_seeds), progress)
    return np.array([weights_of(runner.explain(problem, "lime", given, seed)) for seed in seeds])


def lime_convergence(
    problem: Problem[TextMasker], given: Given, n_seeds: int, progress: Progress = silent
) -> Convergence:
    """The RMS distance of runs from the limit, and what theory predicts for it."""
    d = problem.masker.size
    if d < 2:
        raise NoTheory("With one word, LIME is exact and samples nothing.")
    sizes = [n for n in SAMPLE_SIZES if 2 * d <= n <= limits.MAX_MASK_CELLS // (10 * d)]
    if not sizes:
        raise NoTheory("This text is too long to rerun at many sample sizes.")
    predicted = None
    try:
        theories = [
            runner.expected(problem, "lime", {**given, "n_samples": n}).diagnostics for n in sizes
        ]
        goal = np.array(theories[0].limit)
        predicted = _rms([np.hypot(t.ridge_bias, t.sampling_errors) for t in theories])
    except NoTheory:
        goal = weights_of(
            runner.long_run(problem, "lime", {**given, "n_samples": None}, 0, progress)
        )
    measured = [
        _rms(lime_runs(problem, {**given, "n_samples": n}, n_seeds) - goal)
        for n in reporting(sizes, progress)
    ]
    return Convergence(sizes, np.array(measured).T, predicted)


def lime_bandwidths(
    problem: Problem[TextMasker], scale: str, progress: Progress = silent
) -> BandwidthSweep:
    """The limit at every bandwidth. The model is read once: only the kernel changes."""
    d = problem.masker.size
    if d < 2:
        raise NoTheory("With one word, LIME is exact and has no bandwidth.")
    request = Request(problem, Game(problem, progress), "lime")
    try:
        source = routes.moments_of(request, scale, request.budget(Options()))
    except NoTheory:
        return _estimated_bandwidths(problem, scale, progress)
    bandwidths = _usable_bandwidths(d)
    rows = [deletions.limit_of(source, d, bandwidth).values for bandwidth in bandwidths]
    return BandwidthSweep(bandwidths, np.array(rows))


def _estimated_bandwidths(
    problem: Problem[TextMasker], scale: str, progress: Progress
) -> BandwidthSweep:
    given = {"scale": scale, "ridge": 0, "n_samples": _ESTIMATE_SAMPLES}
    runs = [
        runner.explain(problem, "lime", {**given, "bandwidth": bandwidth}).attribution
        for bandwidth in reporting(_ESTIMATED_BANDWIDTHS, progress)
    ]
    values, errors = np.array([(run.values, run.errors) for run in runs if run]).swapaxes(0, 1)
    return BandwidthSweep(np.array(_ESTIMATED_BANDWIDTHS), values, errors)


def lime_constants(d: int) -> tuple[Floats, dict[str, dict[str, Floats]]]:
    """The bandwidths, and the lines of psi, alpha and sigma / c_d over them."""
    bandwidths = _usable_bandwidths(d)
    known = [constants(d, bandwidth) for bandwidth in bandwidths]
    alphas = np.array([each.alpha for each in known])
    sigmas = np.abs([np.divide(each.sigma, each.c_d) for each in known])
    digits = "₀₁₂₃"
    return bandwidths, {
        "ψ, a sample's weight": {
            f"{share:.0%} deleted": np.array([psi(share, b) for b in bandwidths])
            for share in (0.25, 0.5, 0.9)
        },
        "α": {f"α{digit}": alphas[:, p] for p, digit in enumerate(digits)},
        "|σ| / c": {f"σ{digit}": sigmas[:, p] for p, digit in enumerate(digits)},
    }


def sampled_prefixes(
    problem: Problem[TextMasker], order: Sequence[int], keep: float, n_samples: int, seed: int
) -> list[float]:
    """The precision of each prefix of `order`, the empty one first, from samples of its own.

    A word outside the prefix is kept with probability `keep`.
    """
    game = Game(problem)
    precisions = []
    for length in range(len(order) + 1):
        masks = bernoulli_masks(
            seed, f"prefix {length}", n_samples, game.masker.positional.size, keep
        )
        masks[:, list(order[:length])] = True
        kept = game.output.holds(game.evaluate(masks, game.masker.positional))
        precisions.append(float(kept.mean()))
    return precisions


def anchor_words(explanation: Explanation) -> tuple[str, ...]:
    assert explanation.rule
    return tuple(sorted(word.lower() for word in explanation.rule.conditions))


def anchor_tally(
    problem: Problem[TextMasker], given: Given, n_seeds: int, progress: Progress = silent
) -> Counter[tuple[str, ...]]:
    """How often a search returns each anchor, as its sorted words."""
    seeds = reporting(range(n_seeds), progress)
    return Counter(anchor_words(runner.explain(problem, "anchors", given, seed)) for seed in seeds)


def _usable_bandwidths(d: int) -> Floats:
    return BANDWIDTHS[[is_well_conditioned(d, bandwidth) for bandwidth in BANDWIDTHS]]


def _rms(rows: ArrayLike) -> Floats:
    return np.asarray(np.sqrt(np.square(rows).mean(axis=1)))
