"""The small pieces that every HTML figure is made of. Users' text enters only through `escape`."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

from explainers.core.results import Explanation, Part

THEORY_MARK = "◆"

# In a mark for `marked_text`, this stands for the word as it is written there.
WORD = "\0"

_CONTEXT = 45
_WHOLE_UP_TO = 320


def tag(name: str, classes: str, *content: str, **attributes: str) -> str:
    """An element around content that is already HTML."""
    named = {"class": classes, **attributes}
    written = "".join(f' {key}="{escape(value)}"' for key, value in named.items() if value)
    return f"<{name}{written}>{''.join(content)}</{name}>"


def div(classes: str, *content: str) -> str:
    return tag("div", classes, *content)


def own(text: str) -> str:
    """Our own wording, in which theory's mark is drawn as it is in every chart."""
    return escape(text).replace(THEORY_MARK, tag("i", "diamond", THEORY_MARK))


def scrolling(*content: str) -> str:
    """For what may be wider than the page. The keyboard can reach it, and so scroll it."""
    return tag("div", "scroll", *content, tabindex="0")


def small(text: str) -> str:
    return tag("p", "small", escape(text))


def titled(title: str, *content: str, classes: str = "") -> str:
    return div(f"block {classes}".strip(), div("label", own(title)), *content)


def frame_of(explanation: Explanation) -> str:
    """Theory, which has no seed, gets theory's frame. Another run gets a plain one."""
    return "theory" if explanation.provenance.seed is None else "aside"


def side(value: float) -> str:
    return "for" if value >= 0 else "against"


def shade(
    name: str, value: float, largest: float, content: str, title: str, extra: str = ""
) -> str:
    """An element tinted by a value's sign and size."""
    strength = abs(value) / largest if largest else 0.0
    classes = f"shade {side(value)} {'marked' * (strength > 0.15)} {extra}"
    return tag(name, classes, content, style=f"--strength:{strength:.3f}", title=title)


def chips(words: Iterable[str], otherwise: str) -> str:
    return "".join(tag("bdi", "chip", escape(word)) for word in words) or escape(otherwise)


def legend(target: object, *more: str, against: str = "against") -> str:
    hues = [("for", f"for “{target}”"), ("against", against)]
    swatches = [tag("i", f"swatch {hue}") + escape(text) for hue, text in hues]
    return div("legend", *(tag("span", "", item) for item in (*swatches, *map(own, more))))


def figure(name: str, value: str, remark: str) -> str:
    return div("", div("label", escape(name)), tag("b", "", escape(value)), small(remark))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return html_table(header, (map(escape, row) for row in rows))


def html_table(header: Sequence[str], rows: Iterable[Iterable[str]], classes: str = "") -> str:
    """Its cells are HTML already."""
    head = tag("tr", "", *(tag("th", "", escape(cell), scope="col") for cell in header))
    body = (tag("tr", "", *(tag("td", "", cell) for cell in row)) for row in rows)
    content = tag("thead", "", head), tag("tbody", "", *body)
    return tag("table", f"figures-table {classes}".strip(), *content)


def marked_text(
    text: str, parts: Sequence[Part], marks: Mapping[int, str], *, abridge: bool = False
) -> str:
    """The text, with each marked part swapped for its HTML.

    With `abridge`, a long text keeps only the surroundings of its marks.
    """
    spans = sorted((span, html) for part, html in marks.items() for span in parts[part].spans)
    abridge = abridge and len(text) > _WHOLE_UP_TO
    pieces, done = [], 0
    for (start, end), html in [*spans, ((len(text), len(text)), "")]:
        between = text[done:start]
        if abridge:
            between = _abridged(between, keep_start=done > 0 or not spans, keep_end=bool(html))
        pieces += [escape(between), html.replace(WORD, escape(text[start:end]))]
        done = end
    return tag("div", "text", *pieces, dir="auto", tabindex="0" * (len(text) > _WHOLE_UP_TO))


def _abridged(between: str, *, keep_start: bool, keep_end: bool) -> str:
    between = between.replace("\n", " ")
    if len(between) <= _CONTEXT * (keep_start + keep_end) + 10:
        return between
    start = between[:_CONTEXT].rpartition(" ")[0] if keep_start else ""
    end = between[-_CONTEXT:].partition(" ")[2] if keep_end else ""
    return f"{start}{' ' * keep_start}…{' ' * keep_end}{end}"
