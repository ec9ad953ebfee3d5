"""SHAP (Lundberg and Lee 2017): exact on few parts, and else by paired KernelSHAP.

A coalition's value is the output with all other words or superpixels gone; or the mean output
with all other columns taken from reference rows. Pairing and the errors follow
Covert and Lee (2021).
"""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from explainers.core import limits
from explainers.core.arrays import Floats, Masks
from explainers.core.errors import InputError
from explainers.core.results import Attribution, Finding
from explainers.core.settings import samples_setting, scale_setting
from explainers.core.subsets import every_mask, sizes
from explainers.inputs.masks import uniforms
from explainers.methods.base import Method
from explainers.methods.regression import ridge_inverse
from explainers.models.mask_scorer import MaskScorer
from explainers.models.table_scorer import TableScorer

_PAIRS_A_PART = 3
_CALLS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class ShapSettings:
    n_samples: int = samples_setting(
        2048, "How many coalitions are scored. All are, if they are at most twice as many."
    )
    scale: str = scale_setting()


@dataclass(frozen=True)
class TableShapSettings(ShapSettings):
    n_samples: int = samples_setting(
        20_000,
        "How many coalitions are scored, each pair with a reference row of its own. Every "
        "coalition meets every row if that takes at most ten times as many calls.",
    )


def run_on_masks(scorer: MaskScorer, settings: ShapSettings, seed: int) -> Finding:
    view, d = scorer.deleting, scorer.deleting.size
    if d > limits.MAX_REGRESSION_PARTS:
        raise InputError(f"SHAP takes up to {limits.MAX_REGRESSION_PARTS:,} distinct words.")

    def game(masks: Masks) -> Floats:
        return scorer.score(view, masks).on(settings.scale)

    if is_exact := d <= settings.n_samples.bit_length():
        shares = _by_enumeration(game(every_mask(d)), d)
    else:
        empty, whole = game(np.repeat([[False], [True]], d, axis=1))
        masks = _coalitions(d, settings.n_samples, seed)
        shares = _by_regression(
            masks, game(masks) - game(~masks), np.full(len(masks), empty), whole
        )
    notes = ("Every value is zero: no deletion that was tried changes the output.",) * (
        not any(shares.values)
    )
    return Finding(view.parts, "exact" if is_exact else "estimated", shares, notes=notes)


def run_on_table(scorer: TableScorer, settings: TableShapSettings, seed: int) -> Finding:
    row, data, d = scorer.row, scorer.table.values, scorer.row.size
    scorer.check_room(settings.n_samples)

    def mixed(masks: Masks, others: Floats) -> Floats:
        rows = np.where(masks, row.values, others)
        return scorer.score(rows.reshape(-1, d)).on(settings.scale).reshape(rows.shape[:-1])

    if len(data) << d <= 10 * settings.n_samples:
        masks, block = every_mask(d)[:, None], max(1, _CALLS_AT_ONCE // len(data))
        worth = [
            mixed(masks[at : at + block], data).mean(axis=1) for at in range(0, len(masks), block)
        ]
        return Finding(
            row.parts, "exact", _by_enumeration(np.concatenate(worth), d), notes=row.notes
        )
    # A new row for each pair reaches the data's rare extremes, which a small background would miss.
    masks = _coalitions(d, settings.n_samples, seed)
    order = uniforms(seed, "reference rows", len(data), 1)[:, 0].argsort()
    others = data[np.resize(order, len(masks))]
    empty = scorer.score(others).on(settings.scale)
    whole = float(scorer.original.on(settings.scale)[0])
    shares = _by_regression(masks, mixed(masks, others) - mixed(~masks, others), empty, whole)
    return Finding(row.parts, "estimated", shares, notes=row.notes)


def _by_enumeration(worth: Floats, d: int) -> Attribution:
    chances = np.array([1 / (d * math.comb(d - 1, size)) for size in range(d)])[sizes(d - 1)]
    gains = (np.diff(worth.reshape(-1, 2, 1 << part), axis=1).ravel() for part in range(d))
    return Attribution(tuple(float(chances @ gain) for gain in gains), (0.0,) * d, float(worth[0]))


def _by_regression(masks: Masks, gaps: Floats, empty: Floats, whole: float) -> Attribution:
    """`gaps` are each coalition's value less its complement's, and `empty` each pair's base."""
    n, d = masks.shape
    share_kept = masks.mean(axis=1)
    # An equal split already sums to the right total. The regression finds the differences from it.
    targets = gaps / 2 - (share_kept - 0.5) * (whole - empty)
    design = masks - share_kept[:, None]
    # Adding 1 pins the one direction, a shift of all values, that centred rows cannot see.
    pull = design @ ridge_inverse(design.T @ design + 1, 0.0)
    differences, base = targets @ pull, float(empty[0] + (empty - empty[0]).mean())
    leverage = np.einsum("ij,ij->i", pull, design)
    pull *= ((targets - design @ differences) / np.maximum(1 - leverage, 1e-3))[:, None]
    pull -= ((empty - base) / (n * d))[:, None]
    errors = np.sqrt(np.einsum("ij,ij->j", pull, pull))
    return Attribution(
        tuple((differences + (whole - base) / d).tolist()), tuple(errors.tolist()), base
    )


def _coalitions(d: int, n_samples: int, seed: int) -> Masks:
    """One of each pair. Sizes follow Shapley's kernel, 1 / (k (d - k)); parts are then uniform."""
    numbers = uniforms(seed, "coalitions", max(n_samples // 2, _PAIRS_A_PART * d), d + 1)
    kernel = np.cumsum(1 / (np.arange(1, d) * np.arange(d - 1, 0, -1)))
    last = np.searchsorted(kernel / kernel.max(initial=1e-9), numbers[:, :1])
    return np.asarray(numbers[:, 1:] <= np.take_along_axis(np.sort(numbers[:, 1:]), last, axis=1))


SHAP: Method[Any] = Method(
    name="shap",
    title="SHAP",
    question="How is the credit shared?",
    summary=(
        "A word's Shapley value is what it adds to the output, on average over every order in "
        "which the text could be built up. The values sum to the output less that of the empty "
        "text."
    ),
    formula=r"\phi_j = \sum_{S \not\ni j} \frac{|S|!\,(d - |S| - 1)!}{d!}(v(S \cup j) - v(S))",
    citation="Lundberg and Lee (2017), “A Unified Approach to Interpreting Model Predictions”",
    settings=ShapSettings,
    run=run_on_masks,
    few_samples=400,
)
TABLE_SHAP: Method[Any] = dataclasses.replace(
    SHAP,
    summary=(
        "A column's Shapley value is what learning its value adds to the output, on average over "
        "every order of the columns. Unknown columns come from reference rows, so the values sum "
        "to the output less its mean."
    ),
    settings=TableShapSettings,
    run=run_on_table,
    takes="table",
    few_samples=0,
)
