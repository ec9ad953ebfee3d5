"""A text with its words highlighted: by weight, as a rule, or as changed by a counterfactual."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from explainers.core.prose import amount
from explainers.core.results import Counterfactual, Explanation, Part
from explainers.figures.blocks import HighlightedText, Span
from explainers.figures.describe.references import style_of
from explainers.figures.describe.weights import strengths

# In characters. A longer text is abridged, or scrolls.
SHORT_TEXT = 320
_CONTEXT = 45


def highlighted(
    text: str, parts: Sequence[Part], marks: Mapping[int, Sequence[Span]]
) -> HighlightedText:
    """Replace each copy of a marked part by its spans. The first span keeps the word's text."""
    spans, done = [], 0
    copies = sorted((at, part) for part in marks for at in parts[part].spans)
    for (start, end), part in copies:
        first, *others = marks[part]
        own = replace(first, text=text[start:end], positions=parts[part].positions)
        spans += [Span(text[done:start]), own, *others]
        done = end
    return HighlightedText((*spans, Span(text[done:])))


def by_weight(
    text: str, found: Explanation, reference: Explanation | None = None, largest: float = 0.0
) -> HighlightedText:
    """Words shaded by their weights. The subset to remove, if there is one, is outlined."""
    assert found.attribution
    values = found.attribution.values
    name, subset = ("drop", found.removal.parts) if found.removal else ("weight", ())
    tooltips = [f"{name} {amount(value, signed=True)}" for value in values]
    if reference and reference.attribution:
        noun = style_of(reference).noun
        for part, value in enumerate(reference.attribution.values):
            tooltips[part] += f"; {noun} {amount(value, signed=True)}"
    marks = {
        part: [Span("", "shaded", strength, part in subset, tooltips[part])]
        for part, strength in enumerate(strengths(values, largest))
    }
    return highlighted(text, found.parts, marks)


def by_selection(text: str, found: Explanation) -> HighlightedText:
    """The text with a rule's words highlighted, or a subset's words struck out."""
    selection = found.rule or found.removal
    assert selection
    mark = [Span("", "held" if found.rule else "deleted")]
    return highlighted(text, found.parts, dict.fromkeys(selection.parts, mark))


def by_change(text: str, found: Explanation, counterfactual: Counterfactual) -> HighlightedText:
    marks = {
        part: [Span("", "deleted"), *([Span(word, "inserted")] if word else [])]
        for part, word in zip(counterfactual.parts, counterfactual.replacements, strict=True)
    }
    return highlighted(text, found.parts, marks)


def length(text: HighlightedText) -> int:
    return sum(len(span.text) for span in text.spans)


def abridged(text: HighlightedText) -> HighlightedText:
    """A long text keeps only the words around its highlights."""
    if length(text) <= SHORT_TEXT:
        return text
    spans = list(_joined(text.spans))
    for index, span in enumerate(spans):
        if span.style == "plain":
            keep_start, keep_end = index > 0 or len(spans) == 1, index < len(spans) - 1
            spans[index] = Span(_ends_of(span.text, keep_start=keep_start, keep_end=keep_end))
    return replace(text, spans=tuple(spans))


def _joined(spans: Sequence[Span]) -> Iterator[Span]:
    """The spans, with adjacent plain ones merged."""
    for is_plain, group in groupby(spans, lambda span: span.style == "plain"):
        run = list(group)
        yield from [Span("".join(span.text for span in run))] if is_plain else run


def _ends_of(text: str, *, keep_start: bool, keep_end: bool) -> str:
    text = text.replace("\n", " ")
    if len(text) <= _CONTEXT * (keep_start + keep_end) + 10:
        return text
    start = f"{text[:_CONTEXT].rpartition(' ')[0]} " if keep_start else ""
    end = f" {text[-_CONTEXT:].partition(' ')[2]}" if keep_end else ""
    return f"{start}…{end}"
