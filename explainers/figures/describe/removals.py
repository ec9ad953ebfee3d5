"""FRED's subset to remove, and its counterfactuals."""

from collections.abc import Iterator

from explainers.core.diagnostics import FredDiagnostics
from explainers.core.prose import amount, count, quoted
from explainers.core.results import Explanation
from explainers.figures.blocks import (
    MOST_QUOTED,
    Block,
    Caption,
    Frame,
    Graphic,
    Group,
    Overlay,
    PartList,
)
from explainers.figures.describe import texts
from explainers.figures.describe.outputs import outcome_of
from explainers.figures.describe.weights import Z_95


def subset(title: str, explanation: Explanation, frame: Frame = "") -> PartList:
    removal, diagnostics = explanation.removal, FredDiagnostics.of(explanation)
    assert removal
    labels = tuple(explanation.parts[part].label for part in removal.parts)
    margin = f" ± {amount(Z_95 * diagnostics.drop_error)}" if diagnostics.drop_error > 1e-9 else ""
    needed = amount(diagnostics.needed)
    outcome = f"where {needed} is needed" if removal.met else f"short of the {needed} needed"
    remark = f"Drop {amount(removal.drop)}{margin}, {outcome}" if labels else ""
    return PartList(title, labels, "No subset", remark, frame)


def text_counterfactuals(text: str, found: Explanation) -> Iterator[Block]:
    """The first is shown, and the others are collapsed."""
    shown: list[Block] = []
    for each in found.counterfactuals:
        caption = Caption(f"After {count(len(each.parts), 'change')}, {outcome_of(found, each)}.")
        changed = texts.abridged(texts.by_change(text, found, each))
        changes = (
            found.parts[part].label + (f" → {word}" if word else "")
            for part, word in zip(each.parts, each.replacements, strict=True)
        )
        in_words = f"With {quoted(changes, MOST_QUOTED)} replaced, {outcome_of(found, each)}."
        shown.append(Graphic(Group((changed, caption), layout="counterfactual"), Caption(in_words)))
    if others := tuple(shown[1:]):
        shown[1:] = [Group(others, f"{len(others)} more", "collapsed")]
    if shown:
        yield Group(tuple(shown), "Counterfactuals")


def image_counterfactuals(found: Explanation) -> Iterator[Block]:
    shown = []
    for each in found.counterfactuals:
        hidden = quoted((found.parts[part].label for part in each.parts), MOST_QUOTED)
        image = Overlay(str(each.instance), "The image with these superpixels hidden")
        caption = Caption(f"With {hidden} hidden, {outcome_of(found, each)}.")
        shown.append(Group((image, caption), layout="beside"))
    if shown:
        yield Group(tuple(shown), "Counterfactuals")
