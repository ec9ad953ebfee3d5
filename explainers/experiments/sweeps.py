"""The Theory page's experiments on one prediction: over seeds, sizes, bandwidths, and one part."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from explainers.api import runner
from explainers.api.runner import Given
from explainers.core import limits
from explainers.core.arrays import Floats, Ints, Masks
from explainers.core.capabilities import Capability
from explainers.core.diagnostics import LimeDiagnostics
from explainers.core.errors import NoTheory
from explainers.core.progress import Progress, silent
from explainers.core.results import Explanation
from explainers.game.bins import bins_of
from explainers.game.game import Game
from explainers.game.problem import Problem
from explainers.maskers.sampling import bernoulli_masks, uniforms
from explainers.maskers.table import TableMasker
from explainers.maskers.text import TextMasker
from explainers.methods import titles
from explainers.theory import lime
from explainers.theory.base import Options, Request
from explainers.theory.lime import routes
from explainers.theory.lime.solving import constants, is_well_conditioned, psi

T = TypeVar("T")

BANDWIDTHS: Floats = np.geomspace(0.02, 5, 41)
SAMPLE_SIZES = (100, 300, 1000, 3000, 10_000, 30_000)

# A weight counts as changing sign only if both sides are visible beside the largest weight.
_VISIBLE_SHARE = 0.01
_ESTIMATED_BANDWIDTHS = (0.05, 0.1, 0.15, 0.25, 0.5, 1.0, 5.0)
_TABLE_BANDWIDTHS = (0.05, 0.1, 0.14, 0.2, 0.3, 0.45, 0.75, 1.5, 5.0)
_FEWER_SAMPLE_SIZES = (100, 200, 400, 800)
_MOST_CELLS = 20_000_000
_FEWEST_SEEDS, _MOST_SEEDS, _CALLS_FOR_RUNS = 8, 30, 160_000
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Convergence:
    """Root-mean-square distances of runs from their limit, with a column for each sample size.

    `measured` has a row for each seed. `reported` is the runs' own standard error, and `predicted`
    is theory's figure, where it has one.
    """

    sizes: list[int]
    measured: Floats
    reported: Floats
    predicted: Floats | None


@dataclass(frozen=True)
class BandwidthSweep:
    """`limits` has a row for each bandwidth and a column for each part.

    Where no theory applies they are estimates, with standard `errors`.
    """

    bandwidths: Floats
    limits: Floats
    errors: Floats | None = None

    def sign_changes(self) -> dict[int, float]:
        """For each part whose weight changes sign, clearest first, the bandwidth where it does."""
        noise = 0 if self.errors is None else 4 * self.errors
        clarity = np.minimum((self.limits - noise).max(axis=0), -(self.limits + noise).min(axis=0))
        visible = _VISIBLE_SHARE * np.abs(self.limits).max()
        changes = {}
        for part in np.argsort(-clarity, kind="stable")[: int((clarity > visible).sum())].tolist():
            line = self.limits[:, part]
            at = int(np.flatnonzero((line[:-1] > 0) != (line[1:] > 0))[0])
            low, high = self.bandwidths[at : at + 2]
            changes[part] = float(low * (high / low) ** (line[at] / (line[at] - line[at + 1])))
        return changes


def weights_of(explanation: Explanation) -> Floats:
    assert explanation.attribution
    return np.array(explanation.attribution.values)


def reporting(items: Sequence[T], progress: Progress) -> Iterator[T]:
    for done, item in enumerate(items):
        progress(done / len(items))
        yield item


def weights_and_errors(runs: Sequence[Explanation]) -> tuple[Floats, Floats]:
    """The weights and their standard errors, each with a row for each run."""
    pairs = [(run.attribution.values, run.attribution.errors) for run in runs if run.attribution]
    values, errors = np.array(pairs).swapaxes(0, 1)
    return values, errors


def is_rounding(gaps: ArrayLike, reference: Explanation) -> bool:
    """Whether all these gaps are no more than numerical error, beside the reference's weights."""
    return bool(np.abs(gaps).max() <= _ROUNDING * np.abs(weights_of(reference)).max())


def is_expensive(problem: Problem[Any], given: Given) -> bool:
    """Whether model calls cost so much that a sweep should be smaller."""
    return runner.is_slow(problem, given) or problem.masker.is_costly


def fine_reference(
    problem: Problem[Any], name: str, given: Given, seed: int = 0, progress: Progress = silent
) -> Explanation:
    """Theory; or an estimate, with more model calls than a card's if they are cheap."""
    max_calls = None if is_expensive(problem, given) else limits.ENUMERATION_CALLS
    return runner.reference(problem, name, {**given, "max_calls": max_calls}, seed, progress)


def fred_searches(
    problem: Problem[Any], given: Given, seed: int, progress: Progress = silent
) -> dict[str, Explanation]:
    """FRED's drops by the published search and by ours."""
    plain = {**given, "n_counterfactuals": 0}
    return {
        search: runner.explain(problem, "fred", plain | {"search": search}, seed, progress)
        for search in ("published", "confirmed")
    }


def lime_runs(
    problem: Problem[Any], given: Given, n_seeds: int, progress: Progress = silent
) -> Floats:
    """LIME's weights, a row for each seed."""
    seeds = reporting(range(n_seeds), progress)
    return np.array([weights_of(runner.explain(problem, "lime", given, seed)) for seed in seeds])


def repeated_runs(
    problem: Problem[Any], name: str, given: Given, progress: Progress = silent
) -> list[Explanation]:
    """Runs with seeds 0, 1, 2, ...: fewer if each is costly, and only one if it is exact."""
    first = runner.explain(problem, name, given)
    if first.provenance.kind == "exact":
        return [first]
    calls = 0 if is_expensive(problem, given) else _CALLS_FOR_RUNS
    n_seeds = int(np.clip(calls // first.provenance.model_calls, _FEWEST_SEEDS, _MOST_SEEDS))
    seeds = reporting(range(1, n_seeds), progress)
    return [first, *(runner.explain(problem, name, given, seed) for seed in seeds)]


def convergence(
    problem: Problem[Any],
    name: str,
    given: Given,
    limit: Explanation,
    n_seeds: int,
    progress: Progress = silent,
) -> Convergence:
    """How far a method's weights are from their limit, at each sample size where it samples."""
    d, title, unit = problem.masker.size, titles()[name], problem.masker.unit
    sizes = _FEWER_SAMPLE_SIZES if is_expensive(problem, given) else SAMPLE_SIZES
    fitting = [n for n in sizes if 2 * d <= n <= _MOST_CELLS // d]
    if not fitting:
        raise NoTheory(f"{d:,} {unit}s are too many to rerun {title} at several sample sizes.")
    gaps, errors = {}, {}
    for n in reporting(fitting, progress):
        at_size = {**given, "n_samples": n}
        runs = [runner.explain(problem, name, at_size, seed) for seed in range(n_seeds)]
        values, reported = weights_and_errors(runs)
        if runs[0].provenance.kind != "exact" and not is_rounding(
            values - weights_of(limit), limit
        ):
            gaps[n], errors[n] = _rms(values - weights_of(limit)), _rms(reported).mean()
    if not gaps:
        raise NoTheory(f"Here {title} is exact, even with only {fitting[0]:,} samples.")
    predicted = None
    if limit.basis != "estimate" and name == "lime":
        known = [
            LimeDiagnostics.of(fine_reference(problem, name, {**given, "n_samples": n}))
            for n in gaps
        ]
        if all(each.sampling_errors and each.ridge_bias for each in known):
            predicted = _rms([np.hypot(each.ridge_bias, each.sampling_errors) for each in known])
    measured = np.array(list(gaps.values())).T
    return Convergence(list(gaps), measured, np.array(list(errors.values())), predicted)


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
        usable = [each for each in _ESTIMATED_BANDWIDTHS if is_well_conditioned(d, each)]
        return _references_at(usable, problem, {"scale": scale}, progress)
    bandwidths = _usable_bandwidths(d)
    rows = [lime.limit_of(source, d, bandwidth).values for bandwidth in bandwidths]
    return BandwidthSweep(bandwidths, np.array(rows))


def table_bandwidths(
    problem: Problem[TableMasker], given: Given, progress: Progress = silent
) -> BandwidthSweep:
    """The limit at a range of bandwidths, on a table."""
    return _references_at(_TABLE_BANDWIDTHS, problem, given, progress)


def _references_at(
    bandwidths: Sequence[float], problem: Problem[Any], given: Given, progress: Progress
) -> BandwidthSweep:
    of_limit = {**given, "n_samples": None, "selection": "none"}
    found = [
        runner.reference(problem, "lime", {**of_limit, "bandwidth": bandwidth})
        for bandwidth in reporting(bandwidths, progress)
    ]
    values, errors = weights_and_errors(found)
    is_estimate = any(each.basis == "estimate" for each in found)
    return BandwidthSweep(np.array(bandwidths), values, errors if is_estimate else None)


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


@dataclass(frozen=True)
class Contributions:
    """For each random order: how many parts came before this one, and what it then added."""

    n_before: Ints
    gains: Floats

    @property
    def error(self) -> float:
        """A cautious standard error of the mean gain, which estimates the Shapley value."""
        return float(self.gains.std(ddof=1) / np.sqrt(len(self.gains)))


@dataclass(frozen=True)
class ColumnSamples:
    """LIME's samples of a table: one column's values, the outputs and the kernel's weights."""

    values: Floats
    outputs: Floats
    weights: Floats
    in_own_bin: Masks

    def means(self) -> tuple[float, float]:
        """The weighted mean output in the row's bin, and outside it. Their gap is the weight."""
        inside, outside = (
            float(np.average(self.outputs[side], weights=self.weights[side]))
            for side in (self.in_own_bin, ~self.in_own_bin)
        )
        return inside, outside


def contributions(
    problem: Problem[Any], part: int, scale: str, n: int, seed: int, progress: Progress = silent
) -> Contributions:
    """What the part adds in n random orders. On a table, each starts from a reference row."""
    game, masker = Game(problem, progress), problem.masker
    numbers = uniforms(seed, "orders", n, masker.size)
    # The part comes at each position equally often, since a rare position can matter most.
    n_before = ((np.arange(n) + numbers[:, part]) * masker.size / n).astype(np.intp)
    numbers[:, part] = np.inf
    before = numbers.argsort(axis=1).argsort(axis=1) < n_before[:, None]
    masks = np.concatenate([before, before | (np.arange(masker.size) == part)])
    if problem.supports(Capability.ROWS):
        data = masker.table.values
        starts = data[(uniforms(seed, "starts", n, 1)[:, 0] * len(data)).astype(np.intp)]
        outputs = game.evaluate_rows(np.where(masks, masker.row.values, np.tile(starts, (2, 1))))
    else:
        outputs = game.evaluate(masks)
    without, with_part = outputs.on(scale).reshape(2, n)
    return Contributions(before.sum(axis=1), with_part - without)


def column_samples(
    problem: Problem[TableMasker],
    column: int,
    settings: dict[str, Any],
    n: int,
    seed: int,
    progress: Progress = silent,
) -> ColumnSamples:
    """n rows, drawn and weighted as LIME does with these settings."""
    row = problem.masker.row
    rows, in_own_bin = np.empty((n, row.size)), np.empty((n, row.size), dtype=bool)
    for j in range(row.size):
        bins = bins_of(row, j, settings["bins"])
        drawn, rows[:, j] = bins.draw(uniforms(seed, f"shown column {j}", n, 2))
        in_own_bin[:, j] = drawn == bins.own
    if len(np.unique(in_own_bin[:, column])) < 2:
        where = "inside" if in_own_bin[0, column] else "outside"
        raise NoTheory(
            f"All {n:,} samples fall {where} this row's bin, so there is no gap to show."
        )
    outputs = Game(problem, progress).evaluate_rows(rows).on(settings["scale"])
    weights = np.exp(-0.5 * (~in_own_bin).mean(axis=1) / settings["bandwidth"] ** 2)
    return ColumnSamples(rows[:, column], outputs, weights, in_own_bin[:, column])
