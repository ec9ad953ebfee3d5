"""One method's card, and the strip of all of them."""

from collections.abc import Mapping, Sequence

import numpy as np

from explainers.core.prose import amount
from explainers.core.results import Explanation, Instance, Outcome, Part
from explainers.figures import bars, cards, removal, strip
from explainers.figures.chart import FOR, NEUTRAL, THEORY, hue
from explainers.figures.markup import THEORY_MARK
from explainers.figures.scores.measures import title_of
from explainers.figures.static import images, texts
from explainers.figures.static.scores import cell, cells
from explainers.figures.static.sheet import INK, Sheet, legible

_LONGEST_LABEL = 32


def card(instance: Instance, outcome: Outcome, sheet: Sheet) -> None:
    found, theory = outcome.explanation, outcome.expected
    assert found
    _heading(found, sheet)
    if found.rule or found.removal or found.segments:
        _marked(instance, found, sheet)
    if found.rule or found.removal:
        sheet.say(f"{'Rule' if found.rule else 'Subset'}: {cards.chosen_in_words(found)}")
        if theory:
            sheet.say(
                f"{THEORY_MARK} {cards.theory_title(theory)}: {cards.chosen_in_words(theory)}",
                THEORY,
            )
    else:
        _bars(found, theory, sheet)
    for each in found.counterfactuals if found.parts[0].spans else ():
        output = removal.output_text(found, each.prediction)
        sheet.remark(f"This gives “{each.label}”, with “{found.target}” at {output}:")
        sheet.passage(texts.changed(str(instance), found, each))
    if outcome.verdict:
        sheet.remark(outcome.verdict.sentence)


def highlighted(text: str, found: Explanation, sheet: Sheet) -> None:
    _heading(found, sheet)
    _marked(text, found, sheet)


def side_by_side(parts: Sequence[Part], outcomes: Mapping[str, Outcome], sheet: Sheet) -> None:
    """On a sheet, the parts run down the side."""
    sheet.title("Side by side")
    values, shown = strip.layout(parts, outcomes)
    labels = [legible(parts[position].label, _LONGEST_LABEL) for position in shown]
    axes = cells(sheet, labels, list(map(title_of, values)))
    for column, (name, weights) in enumerate(values.items()):
        outcome, largest = outcomes[name], np.abs(weights).max() or 1.0
        chosen, predicted = map(strip.chosen_positions, (outcome.explanation, outcome.expected))
        has_weights = outcome.explanation and outcome.explanation.attribution
        for row, position in enumerate(shown):
            value = float(weights[position])
            text = amount(value, signed=True) if has_weights else ""
            text += f" {THEORY_MARK}" * (position in predicted)
            colour = hue(value), 0.04 + 0.6 * abs(value) / largest
            edge = INK if position in chosen else "none"
            cell(axes, row, column, text, facecolor=colour, edgecolor=edge)
    sheet.remark(f"Framed: in the method's set. {THEORY_MARK} in theory's set.")


def _heading(found: Explanation, sheet: Sheet) -> None:
    sheet.title(f"{title_of(found.method)}, for “{found.target}”")


def _marked(instance: Instance, found: Explanation, sheet: Sheet) -> None:
    if not isinstance(instance, str):
        _ranges(found, sheet)
        return
    if found.segments:
        images.overlay(instance, found, sheet)
    else:
        sheet.passage((texts.by_rule if found.rule else texts.by_weight)(instance, found))
    if found.attribution:
        framed = " The subset to remove is framed." * bool(found.removal)
        sheet.remark(f"Blue is for “{found.target}”, and orange against.{framed}")


def _bars(found: Explanation, theory: Explanation | None, sheet: Sheet) -> None:
    assert found.attribution
    shown = bars.strongest(found)
    labels = [legible(bars.label_of(found, part), _LONGEST_LABEL) for part in shown]
    values, rows = np.array(found.attribution.values)[shown], range(len(shown))
    margins = bars.Z_95 * np.array(found.attribution.errors)[shown]
    axes = sheet.axes(0.3 * len(shown) + 0.1, sheet.label_room(labels), below=0.45)
    whiskers = {"xerr": margins, "ecolor": INK, "capsize": 3} if margins.any() else {}
    axes.barh(rows, values, height=0.62, color=list(map(hue, values)), **whiskers)
    if theory and theory.attribution:
        marks = np.array(theory.attribution.values)[shown]
        axes.plot(marks, rows, "D", color=THEORY, markeredgecolor="white", markersize=6, zorder=3)
    axes.axvline(0, color=NEUTRAL, linewidth=0.8)
    axes.set_yticks(rows, labels)
    axes.use_sticky_edges = False
    scale = found.provenance.settings.get("scale", "output")
    axes.set(ylim=(len(shown) - 0.5, -0.5), xlabel=f"Weight, in units of {scale}")
    keys = ["Whiskers: 95% interval."] * bool(whiskers) + [f"{THEORY_MARK} theory."] * bool(theory)
    sheet.remark(" ".join(keys))


def _ranges(found: Explanation, sheet: Sheet) -> None:
    assert found.rule
    histograms = found.details.get("histograms", ())
    for condition, histogram in zip(found.rule.conditions, histograms, strict=False):
        sheet.say(condition)
        counts, inside = np.array(histogram["counts"]), np.array(histogram["inside"])
        heights, places = np.sqrt(counts), range(len(counts))
        axes = sheet.axes(0.5, below=0.3, above=0)
        axes.bar(places, heights, 0.94, color=(NEUTRAL, 0.35))
        axes.bar(places, heights * inside / np.maximum(counts, 1), 0.94, color=FOR)
        axes.plot(histogram["own"], 0, "^", color=INK, clip_on=False)
        ends = [legible(end, 16) for end in histogram["ends"]]
        axes.set_xticks([places[0], places[-1]], ends)
        axes.set_yticks([])
        axes.spines["left"].set_visible(False)
    if histograms:
        sheet.remark("Blue rows meet the condition, and ▲ is this row.")
