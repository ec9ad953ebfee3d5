"""Blocks as an SVG or PNG file."""

from dataclasses import dataclass
from typing import assert_never

from explainers.figures import blocks
from explainers.figures.blocks import NOTABLE_STRENGTH, Block, HighlightedText, Span
from explainers.figures.chart import AGAINST, FOR, THEORY, hue
from explainers.figures.describe import texts
from explainers.figures.describe.scores import LineChart
from explainers.figures.static import charts
from explainers.figures.static.sheet import INK, Format, Sheet, TextRun, render

# A file cannot scroll, so a text beyond this many characters keeps only its strongest words.
_LONGEST_TEXT = 4000
_MOST_WORDS = 40
_MOST_COPIES = 5
# In inches.
_IMAGE_HEIGHTS = {"images": 2.6, "beside": 1.2}
_IMAGE_HEIGHT = 4.0


@dataclass(frozen=True)
class StaticFigure:
    """`title` names the figure in a menu. The file is headed by `heading`, or else by `title`."""

    title: str
    content: tuple[Block | LineChart, ...]
    heading: str = ""

    def file(self, kind: Format) -> bytes:
        # The repr holds every character that will be drawn, so fonts can be found for them.
        return render(self._draw, kind, repr(self))

    def _draw(self, sheet: Sheet) -> None:
        sheet.title(self.heading or self.title)
        for block in self.content:
            _draw(block, sheet)


def _draw(block: Block | LineChart, sheet: Sheet, image_height: float = _IMAGE_HEIGHT) -> None:
    match block:
        case blocks.Caption():
            sheet.caption(block.text)
        case blocks.Legend():
            colours = f"Blue: {block.positive}", f"Orange: {block.negative}"
            sheet.caption(" · ".join([*colours, *block.symbols]))
        case blocks.Bars():
            charts.bars(block, sheet)
        case HighlightedText():
            sheet.passage([_run(span) for span in _fitted(block).spans])
        case blocks.Statistics():
            for item in block.items:
                sheet.paragraph(str(item))
        case blocks.PartList():
            sheet.paragraph(str(block), THEORY if block.frame in ("theory", "estimate") else INK)
        case blocks.ConditionHistogram():
            charts.histogram(block, sheet)
        case blocks.Overlay():
            charts.overlay(block, sheet, image_height)
        case blocks.Grid():
            charts.grid(block, sheet)
        case LineChart():
            charts.lines(block, sheet)
        case blocks.Notice():
            sheet.paragraph(f"{block.mark} {block.sentence}")
            sheet.caption(block.remark)
        case blocks.Group():
            sheet.subtitle("" if block.layout == "collapsed" else block.title)
            for each in block.blocks:
                _draw(each, sheet, _IMAGE_HEIGHTS.get(block.layout, image_height))
        case blocks.Graphic():
            _draw(block.figure, sheet)
        case _:
            assert_never(block)


def _run(span: Span) -> TextRun:
    match span.style:
        case "plain":
            return TextRun(span.text)
        case "held":
            return TextRun(span.text, (FOR, 0.26), FOR)
        case "deleted":
            return TextRun(span.text, (AGAINST, 0.24), line="through")
        case "inserted":
            return TextRun(f" {span.text}")
        case "shaded":
            fill = hue(span.strength), 0.62 * abs(span.strength)
            frame, is_dotted = INK if span.is_outlined else None, span.strength < -NOTABLE_STRENGTH
            return TextRun(span.text, fill, frame, "dotted" if is_dotted else None)


def _fitted(text: HighlightedText) -> HighlightedText:
    if texts.length(text) <= _LONGEST_TEXT:
        return text
    marked = [(at, span) for at, span in enumerate(text.spans) if span.style != "plain"]
    marked.sort(key=lambda pair: (not pair[1].is_outlined, -abs(pair[1].strength)))
    copies: dict[str, list[int]] = {}
    for at, span in marked:
        copies.setdefault(span.text, []).append(at)
    kept = {at for places in list(copies.values())[:_MOST_WORDS] for at in places[:_MOST_COPIES]}
    spans = (span if at in kept else Span(span.text) for at, span in enumerate(text.spans))
    return texts.abridged(HighlightedText(tuple(spans)))
