"""Word weights as bars, with their intervals and theory's mark."""

from html import escape

import numpy as np

from explainers.core.prose import amount, count
from explainers.core.results import Explanation, unit_of
from explainers.figures.markup import THEORY_MARK, div, legend, own, side, small, tag

Z_95 = 1.96
TOP_WORDS = 10


def strongest(explanation: Explanation, most: int = TOP_WORDS) -> list[int]:
    """The parts with the largest absolute weights, largest first."""
    assert explanation.attribution
    order = np.argsort(-np.abs(explanation.attribution.values), kind="stable").tolist()
    selected = explanation.details.get("selected", order)
    return [part for part in order[: len(selected)] if part in selected][:most]


def label_of(explanation: Explanation, part: int) -> str:
    """A part's name, or the bin that its weight is about."""
    labels = explanation.details.get("labels")
    return str(labels[part]) if labels else explanation.parts[part].label


def weight_bars(found: Explanation, theory: Explanation | None, most: int = TOP_WORDS) -> str:
    assert found.attribution
    shown = strongest(found, most)
    values = np.array(found.attribution.values)[shown]
    margins = Z_95 * np.array(found.attribution.errors)[shown]
    marks = np.array(theory.attribution.values)[shown] if theory and theory.attribution else None
    ends = np.concatenate([[0], values - margins, values + margins, [] if marks is None else marks])
    low, span = ends.min(), (ends.max() - ends.min()) or 1.0

    def at(value: float) -> float:
        return float(2 + 96 * (value - low) / span)

    def stretch(classes: str, a: float, b: float) -> str:
        return tag("i", classes, style=f"left:{at(min(a, b)):.2f}%;width:{abs(at(a) - at(b)):.2f}%")

    heads = ["", "", "found", THEORY_MARK] if marks is not None else []
    cells = [div("value", own(head)) for head in heads]
    for row, (part, value, margin) in enumerate(zip(shown, values, margins, strict=True)):
        label = label_of(found, part)
        title = f"{label}: {amount(value, signed=True)} ± {amount(margin)}"
        track = [stretch("axis", 0, 0), stretch(f"bar {side(value)}", 0, value)]
        if margin:
            track.append(stretch("whisker", value - margin, value + margin))
        if marks is not None:
            title += f"; theory {amount(marks[row], signed=True)}"
            track.append(tag("i", "diamond", style=f"left:{at(marks[row]):.2f}%"))
        cells += [
            tag("bdi", "", escape(label), title=label),
            tag("div", "track", *track, title=title, role="img", **{"aria-label": title}),
            div("value", amount(value, signed=True)),
        ]
        if marks is not None:
            cells.append(div("value", amount(marks[row], signed=True)))
    keys = ["⊢⊣ 95% interval"] * bool(margins.any()) + [f"{THEORY_MARK} theory"] * bool(theory)
    scale = found.details.get("units") or found.provenance.settings.get("scale", "output")
    among = f"The {len(shown)} strongest of " if len(shown) < len(found.parts) else ""
    caption = small(f"{among}{count(len(found.parts), unit_of(found))}, in units of {scale}.")
    key = legend(found.target, *keys) * ("units" not in found.details)
    return div("bars with-theory" if heads else "bars", *cells) + div("block", key, caption)
