"""SHAP (Lundberg and Lee 2017): exact on few parts, and otherwise by paired KernelSHAP.

A coalition's value is the output with all other words or superpixels gone; or the mean output
with all other columns taken from reference rows. Pairing and the errors follow
Covert and Lee (2021). The default estimator adds control variates to that regression.
"""

from dataclasses import dataclass

import numpy as np

from explainers.core import limits
from explainers.core.arrays import Floats, Masks
from explainers.core.capabilities import Capability
from explainers.core.diagnostics import Diagnostics, Interaction, ShapDiagnostics
from explainers.core.errors import InputError
from explainers.core.results import Attribution, Finding, Kind
from explainers.core.settings import samples_setting, scale_setting, setting
from explainers.core.subsets import every_mask
from explainers.game.game import Game
from explainers.maskers.base import Masker
from explainers.maskers.fields import RowWithTextMasker
from explainers.maskers.sampling import indices, row_draws, uniforms
from explainers.maskers.table import TableMasker
from explainers.methods.base import Method, Variant
from explainers.methods.shap import estimators, interactions
from explainers.methods.shap.estimators import by_enumeration, by_regression, linear_system
from explainers.verdicts.weights import judge

_CALLS_AT_ONCE = 1 << 16
_ROUNDING = 1e-12


@dataclass(frozen=True)
class ShapSettings:
    n_samples: int = samples_setting(
        2048, "How many coalitions are evaluated. If there are at most twice this many, all are."
    )
    scale: str = scale_setting()
    estimator: str = setting(
        "auto",
        "Estimator",
        "The controlled one also fits the model's interactions, which takes a little longer and "
        "leaves far less error. The published one is paired KernelSHAP. With “auto”, that is used "
        "only for a text model with a fast path, where more samples cost less than the fit.",
        ("auto", "controlled", "published"),
    )


@dataclass(frozen=True)
class TableShapSettings(ShapSettings):
    n_samples: int = samples_setting(
        20_000,
        "How many coalitions are evaluated, each pair on one reference row. If every coalition "
        "on every row takes at most ten times this many calls, the values are exact.",
    )


def _automatic(game: Game[Masker]) -> dict[str, str]:
    return {"estimator": "published" if game.has_free_calls else "controlled"}


def run_on_masks(game: Game[Masker], settings: ShapSettings, seed: int) -> Finding:
    masker, d = game.masker, game.masker.size
    if d > limits.MAX_REGRESSION_PARTS:
        raise InputError(f"SHAP takes up to {limits.MAX_REGRESSION_PARTS:,} distinct words.")

    def value_of(masks: Masks) -> Floats:
        return game.evaluate(masks).on(settings.scale)

    is_exact = d <= settings.n_samples.bit_length()
    if masker.is_random:
        rows, _, is_complete = masker.background()
        is_exact = is_complete and len(rows) << d <= 10 * settings.n_samples
        if not is_exact:
            return _with_a_row_for_each_pair(game, settings, seed)
    if is_exact:
        values = value_of(every_mask(d))
        attribution, pairs_found = _exactly(values, d)
    else:
        pairs = estimators.enumerate_then_sample(d, settings.n_samples, seed)
        ends = np.repeat([[False], [True]], d, axis=1)
        values = value_of(np.concatenate([ends, pairs.masks, ~pairs.masks]))
        coalition_values, others = values[2:].reshape(2, -1)
        if settings.estimator == "controlled" and interactions.can_fit_interactions(pairs):
            attribution, pairs_found = interactions.fit_with_interactions(
                pairs, coalition_values, others, float(values[0]), float(values[1]), game.checkpoint
            )
        else:
            empty, pairs_found = np.full(len(others), values[0]), []
            system = linear_system(pairs, coalition_values, others, empty, values[1])
            attribution = by_regression(pairs, *system, empty, values[1])
    notes = _if_all_zero(attribution, values, masker.unit)
    kind: Kind = "exact" if is_exact else "estimated"
    return Finding(masker.parts, kind, attribution, notes=notes, diagnostics=_listing(pairs_found))


def _with_a_row_for_each_pair(game: Game[Masker], settings: ShapSettings, seed: int) -> Finding:
    """For a row with free text, whose hidden columns come from reference rows as on any table."""
    d, whole = game.masker.size, float(game.original.on(settings.scale)[0])
    if d == 1:
        draws = row_draws(seed, "reference rows", settings.n_samples)
        empty = game.evaluate(np.zeros((len(draws), 1), dtype=bool), draws=draws).on(settings.scale)
        base, error = float(empty.mean()), float(empty.std() / np.sqrt(len(empty)))
        return Finding(game.masker.parts, "estimated", Attribution((whole - base,), (error,), base))
    pairs = estimators.by_kernel(d, settings.n_samples, seed)
    masks = np.concatenate([pairs.masks, ~pairs.masks, np.zeros_like(pairs.masks)])
    masker = game.masker
    assert isinstance(masker, RowWithTextMasker)
    drawn = indices(seed, "reference rows", len(pairs.masks), len(masker.row.table.values))
    draws = np.tile(drawn.astype(np.uint64), 3)
    kept, hidden, empty = game.evaluate(masks, draws=draws).on(settings.scale).reshape(3, -1)
    design, targets = linear_system(pairs, kept, hidden, empty, whole)
    if settings.estimator == "controlled":
        of_columns = np.full(d, -1)
        of_columns[masker.places] = masker.columns
        targets, empty = estimators.without_row_noise(
            masker.row, drawn, design, targets, empty, game.checkpoint, of_columns
        )
    return Finding(masker.parts, "estimated", by_regression(pairs, design, targets, empty, whole))


def _exactly(coalition_values: Floats, d: int) -> tuple[Attribution, list[Interaction]]:
    found, indices = (
        by_enumeration(coalition_values, d),
        interactions.by_enumeration(coalition_values, d),
    )
    return found, interactions.strongest(indices, np.zeros((d, d)), np.array(found.values))


def _listing(pairs: list[Interaction]) -> Diagnostics:
    return ShapDiagnostics(interactions=pairs) if pairs else Diagnostics()


def _if_all_zero(attribution: Attribution, outputs: Floats, unit: str) -> tuple[str, ...]:
    """Values can be zero because nothing matters, or because effects cancel, as with XOR."""
    spread = float(np.ptp(outputs))
    if not spread:
        return (f"Every value is zero: the output was the same for every set of {unit}s tried.",)
    if np.abs(attribution.values).max() > _ROUNDING * spread:
        return ()
    return (
        f"Every value is zero, although the {unit}s do change the output: each one raises it in "
        "some combinations as much as it lowers it in others.",
    )


def run_on_rows(game: Game[TableMasker], settings: TableShapSettings, seed: int) -> Finding:
    row, data, d = game.masker.row, game.masker.table.values, game.masker.row.size
    game.masker.check_sample_size(settings.n_samples)

    def mixed(masks: Masks, others: Floats) -> Floats:
        rows = np.where(masks, row.values, others)
        return game.evaluate_rows(rows.reshape(-1, d)).on(settings.scale).reshape(rows.shape[:-1])

    if len(data) << d <= 10 * settings.n_samples:
        masks, block = every_mask(d)[:, None], max(1, _CALLS_AT_ONCE // len(data))
        coalition_values = [
            mixed(masks[at : at + block], data).mean(axis=1) for at in range(0, len(masks), block)
        ]
        attribution, found = _exactly(np.concatenate(coalition_values), d)
        return Finding(
            row.parts, "exact", attribution, notes=row.notes, diagnostics=_listing(found)
        )
    # A new row for each pair reaches the data's rare extremes, which a small background would miss.
    pairs = estimators.by_kernel(d, settings.n_samples, seed)
    order = uniforms(seed, "reference rows", len(data), 1)[:, 0].argsort()
    drawn = np.resize(order, len(pairs.masks))
    others = data[drawn]
    empty = game.evaluate_rows(others).on(settings.scale)
    whole = float(game.original.on(settings.scale)[0])
    kept, hidden = mixed(pairs.masks, others), mixed(~pairs.masks, others)
    design, targets = linear_system(pairs, kept, hidden, empty, whole)
    if settings.estimator == "controlled":
        targets, empty = estimators.without_row_noise(
            row, drawn, design, targets, empty, game.checkpoint
        )
    attribution = by_regression(pairs, design, targets, empty, whole)
    return Finding(row.parts, "estimated", attribution, notes=row.notes)


SHAP = Method(
    name="shap",
    title="SHAP",
    question="How is the credit shared?",
    summary=(
        "A {unit}'s Shapley value is what it adds to the output, on average over every order in "
        "which the {noun} could be built up. The values sum to the output, minus the output with "
        "every {unit} removed."
    ),
    formula=r"\phi_j = \sum_{S \not\ni j} \frac{|S|!\,(d - |S| - 1)!}{d!}(v(S \cup j) - v(S))",
    citation="Lundberg and Lee (2017), “A Unified Approach to Interpreting Model Predictions”",
    settings=ShapSettings,
    run=run_on_masks,
    judge=judge,
    automatic=_automatic,
    low_budget_samples=400,
    variants=(
        Variant(
            Capability.ROWS,
            TableShapSettings,
            run_on_rows,
            "A column's Shapley value is what learning its value adds to the output, on average "
            "over every order of the columns. Unknown columns come from reference rows, so the "
            "values sum to the output minus its mean.",
            low_budget_samples=1000,
        ),
    ),
)
