"""All methods at a glance: a row for each, and a column for each token."""

from collections.abc import Mapping, Sequence
from html import escape

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.prose import amount
from explainers.core.results import Explanation, Outcome, Part
from explainers.figures.markup import THEORY_MARK, div, legend, own, scrolling, shade, small, tag
from explainers.methods import titles

_MOST_COLUMNS = 30
_SIGNED_FROM = 0.15


def strip(parts: Sequence[Part], outcomes: Mapping[str, Outcome]) -> str:
    found = {name: o.explanation for name, o in outcomes.items() if o.explanation}
    if not found:
        return ""
    values, columns = layout(parts, outcomes)
    labels = (tag("th", "", tag("bdi", "", escape(parts[c].label)), scope="col") for c in columns)
    rows = (_row(name, outcomes[name], values[name], columns) for name in found)
    head = tag("thead", "", tag("tr", "", tag("td", ""), *labels))
    table = tag("table", "strip", head, tag("tbody", "", *rows))
    target = next(iter(found.values())).target
    has_theory = any(chosen_positions(outcome.expected) for outcome in outcomes.values())
    key = legend(target, "▢ in the method's set", *[f"{THEORY_MARK} in theory's set"] * has_theory)
    cut = small(f"The {len(columns)} most telling of {len(parts):,} parts, in their order.")
    return div("block", scrolling(table), key, cut * (len(columns) < len(parts)))


def layout(
    parts: Sequence[Part], outcomes: Mapping[str, Outcome]
) -> tuple[dict[str, Floats], list[int]]:
    """Each method's value at every position, and the positions that are worth showing."""
    values = {
        name: _by_position(o.explanation, len(parts))
        for name, o in outcomes.items()
        if o.explanation
    }
    notice = np.max([np.abs(v) / (np.abs(v).max() or 1) for v in values.values()], axis=0)
    for outcome in outcomes.values():
        notice[
            list(chosen_positions(outcome.explanation) | chosen_positions(outcome.expected))
        ] += 1
    return values, sorted(np.argsort(-notice, kind="stable")[:_MOST_COLUMNS].tolist())


def _row(name: str, outcome: Outcome, values: Floats, columns: list[int]) -> str:
    chosen, predicted = chosen_positions(outcome.explanation), chosen_positions(outcome.expected)
    has_weights = bool(outcome.explanation and outcome.explanation.attribution)
    largest = float(np.abs(values).max())
    cells = []
    for column in columns:
        value = float(values[column])
        sign = "+−"[value < 0] * (has_weights and abs(value) > _SIGNED_FROM * largest)
        content = own(THEORY_MARK) if column in predicted else sign
        title = amount(value, signed=True) if has_weights else ""
        cells.append(shade("td", value, largest, content, title, "chosen" * (column in chosen)))
    title = titles().get(name, name)
    return tag("tr", "", tag("th", "", escape(title), scope="row"), *cells)


def _by_position(explanation: Explanation, n_positions: int) -> Floats:
    values = np.zeros(n_positions)
    if explanation.attribution:
        for part, value in zip(explanation.parts, explanation.attribution.values, strict=True):
            values[list(part.positions)] = value
    else:
        values[list(chosen_positions(explanation))] = 1
    return values


def chosen_positions(explanation: Explanation | None) -> set[int]:
    chosen = explanation and (explanation.rule or explanation.removal)
    if not explanation or not chosen:
        return set()
    return {position for part in chosen.parts for position in explanation.parts[part].positions}
