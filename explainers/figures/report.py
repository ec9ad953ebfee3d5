"""Whole HTML documents, which need nothing from the network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from explainers.core.paths import asset
from explainers.core.results import Explanation, Instance, Outcome, Part, kind_of
from explainers.figures.boxes import cells_table
from explainers.figures.cards import card
from explainers.figures.images import img, numbered_svg
from explainers.figures.markup import div, marked_text, scrolling, small, table, tag, titled
from explainers.figures.removal import output_text
from explainers.figures.strip import strip
from explainers.methods import methods_for

_PAGE_STYLE = (
    "body{font-family:system-ui,sans-serif;max-width:80rem;margin:2rem auto;padding:0 1rem}"
    "section{margin-bottom:2.5rem}section p{max-width:50rem}"
)


@dataclass(frozen=True)
class Section:
    """One experiment's results. `figures` are Plotly figures."""

    title: str
    protocol: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    findings: Sequence[str] = ()
    figures: Sequence[Any] = ()


def comparison_html(
    instance: Instance, parts: Sequence[Part], outcomes: Mapping[str, Outcome]
) -> str:
    cards, kind = [], kind_of(instance, parts)
    for name, outcome in outcomes.items():
        method = methods_for(kind, on_request=True).get(name)
        heading = tag("h3", "", escape(method.title if method else name))
        question = small(method.question) if method else ""
        cards.append(div("card block", heading, question, card(instance, outcome)))
    answers = [outcome.explanation for outcome in outcomes.values() if outcome.explanation]
    found = next((each for each in answers if "scale" in each.provenance.settings), None)
    said = (
        div("headline", escape(f"{found.target} · {output_text(found, found.prediction)}"))
        if found
        else ""
    )
    content = (
        _instance(instance, parts, answers),
        titled("Class explained", said) * bool(said),
        div("cards", *cards),
        titled("Side by side", strip(parts, outcomes)) * bool(answers),
    )
    return f"<style>{asset('cards.css')}</style>{div('sl', *content)}"


def _instance(instance: Instance, parts: Sequence[Part], answers: Sequence[Explanation]) -> str:
    if not isinstance(instance, str):
        return cells_table(instance)
    if kind_of(instance, parts) == "text":
        return marked_text(instance, parts, {})
    segments = next((found.segments for found in answers if found.segments), None)
    return img(numbered_svg(instance, segments) if segments else instance, "The image")


def sections_html(sections: Sequence[Section]) -> str:
    from plotly.offline import get_plotlyjs

    pieces = [f"<style>{asset('cards.css')}</style>"]
    if any(section.figures for section in sections):
        pieces.append(f"<script>{get_plotlyjs()}</script>")
    for section in sections:
        pieces.append(
            tag(
                "section",
                "sl",
                tag("h2", "", escape(section.title)),
                tag("p", "", escape(section.protocol)),
                scrolling(table(section.header, section.rows)) * bool(section.rows),
                *(tag("p", "", escape(finding)) for finding in section.findings),
                *(f.to_html(full_html=False, include_plotlyjs=False) for f in section.figures),
            )
        )
    return "".join(pieces)


def document(title: str, body: str) -> str:
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title>'
        '<meta name="viewport" content="width=device-width,initial-scale=1">'
        f"<style>{_PAGE_STYLE}</style><body><h1>{escape(title)}</h1>{body}</body></html>"
    )
