"""One instance's scores as HTML: the summary, faithfulness, and agreement."""

from collections.abc import Iterable
from html import escape

from explainers.evaluation.scores import Scores
from explainers.figures import html
from explainers.figures.describe import scores as describe
from explainers.figures.markup import div, tag, titled
from explainers.figures.measures import AGREEMENTS, Measure


def summary(scores: Scores) -> str:
    return div("summing-up", *(tag("p", "", escape(sentence)) for sentence in scores.summary))


def glossary(measures: Iterable[Measure], unit: str) -> str:
    entries = (
        tag("p", "small", tag("b", "", escape(m.title)), escape(f": {m.meaning.format(unit=unit)}"))
        for m in measures
    )
    return tag("details", "", tag("summary", "", "What these mean"), *entries)


def all_agreements(table: describe.Agreements, unit: str, top: int | None, runs: int) -> str:
    matrices = (
        titled(measure.title, html.render(describe.agreement(table, name, unit, top, runs)))
        for name, measure in AGREEMENTS.items()
    )
    return div("pair", *matrices)
