"""All methods side by side: a row for each method, and a column for each part."""

from collections.abc import Mapping, Sequence

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.prose import abridged, amount
from explainers.core.results import Explanation, Outcome, Part
from explainers.figures.blocks import NOTABLE_STRENGTH, Block, Caption, Cell, Grid, Group, Heading
from explainers.figures.describe.references import repeats, style_of
from explainers.figures.describe.weights import legend, strengths
from explainers.figures.measures import title_of

_MOST_COLUMNS = 30


def strip(parts: Sequence[Part], outcomes: Mapping[str, Outcome]) -> Group:
    """Empty if every method failed."""
    found = {name: o.explanation for name, o in outcomes.items() if o.explanation}
    if not found:
        return Group(())
    values = {name: _by_position(each, len(parts)) for name, each in found.items()}
    # Parts in a rule or a subset come first, and then those that any method weighs highly.
    priority = np.abs([strengths(each.tolist()) for each in values.values()]).max(axis=0)
    for outcome in outcomes.values():
        priority[list(_selected(outcome.explanation) | _by_reference(outcome))] += 1
    shown = sorted(np.argsort(-priority, kind="stable")[:_MOST_COLUMNS].tolist())
    grid = Grid(
        "strip",
        tuple(Heading(title_of(name)) for name in found),
        tuple(Heading(abridged(parts[position].label)) for position in shown),
        tuple(_row(outcomes[name], values[name], shown) for name in found),
    )
    references = [o.reference for o in outcomes.values() if o.reference and _by_reference(o)]
    marks = dict.fromkeys(f"{s.mark} selected by {s.noun}" for s in map(style_of, references))
    first = next(iter(found.values()))
    blocks: list[Block] = [grid, legend(first, "▢ selected by the method", *marks)]
    if len(shown) < len(parts):
        caption = f"The {len(shown)} most important of {len(parts):,} parts, in their order."
        blocks.append(Caption(caption))
    return Group(tuple(blocks))


def _row(outcome: Outcome, values: Floats, shown: Sequence[int]) -> tuple[Cell, ...]:
    selected, expected = _selected(outcome.explanation), _by_reference(outcome)
    has_weights = bool(outcome.explanation and outcome.explanation.attribution)
    reference_mark = style_of(outcome.reference).mark if outcome.reference else ""
    shares, cells = strengths(values.tolist()), []
    for position in shown:
        strength = shares[position]
        weight = amount(values[position], signed=True) if has_weights else ""
        mark = reference_mark if position in expected else ""
        sign = "−" if strength < 0 else "+"
        cells.append(
            Cell(
                f"{weight} {mark}".strip(),
                symbol=mark or (sign if has_weights and abs(strength) > NOTABLE_STRENGTH else ""),
                tooltip=weight,
                strength=strength,
                is_outlined=position in selected,
            )
        )
    return tuple(cells)


def _by_position(explanation: Explanation, n_positions: int) -> Floats:
    values = np.zeros(n_positions)
    if explanation.attribution:
        for part, value in zip(explanation.parts, explanation.attribution.values, strict=True):
            values[list(part.positions)] = value
    else:
        values[list(_selected(explanation))] = 1
    return values


def _by_reference(outcome: Outcome) -> set[int]:
    found, reference = outcome.explanation, outcome.reference
    return set() if found and reference and repeats(found, reference) else _selected(reference)


def _selected(explanation: Explanation | None) -> set[int]:
    """The positions in the explanation's rule or subset."""
    selection = explanation and (explanation.rule or explanation.removal)
    if not explanation or not selection:
        is_changed = explanation and not explanation.attribution and explanation.counterfactuals
        return set(explanation.counterfactuals[0].parts) if explanation and is_changed else set()
    return {position for part in selection.parts for position in explanation.parts[part].positions}
