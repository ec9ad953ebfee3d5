"""One instance's scores as HTML that needs no script and no network."""

from explainers.core.paths import asset
from explainers.evaluation.scores import Scores
from explainers.figures import html
from explainers.figures.describe.scores import CURVES, faithfulness, measured
from explainers.figures.markup import div, tag
from explainers.figures.measures import MEASURES
from explainers.figures.overlay_svg import svg_uri
from explainers.figures.scores import tables
from explainers.figures.static.gallery import curves_figure


def scores_html(scores: Scores) -> str:
    pieces = [
        tag("h2", "", "Which explanation should I trust?"),
        tables.summary(scores),
        tag("h3", "", "Faithfulness"),
        html.render(faithfulness(scores)),
        tables.glossary((MEASURES[name] for name in measured(scores)), scores.unit),
        div("pair", *(_curves(scores, which) for which in CURVES)),
        tag("h3", "", "Agreement"),
        tables.all_agreements(scores.agreement, scores.unit, scores.top, scores.runs),
    ]
    return f"<style>{asset('cards.css')}{asset('scores.css')}</style>{div('sl', *pieces)}"


def _curves(scores: Scores, which: str) -> str:
    source = svg_uri(curves_figure(scores, which).file("svg"))
    return f'<img class="curves" alt="Each method’s {which} curve" src="{source}">'
