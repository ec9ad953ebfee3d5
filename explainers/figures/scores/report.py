"""One instance's scores as HTML that needs no script and no network."""

import base64
from functools import partial

from explainers.core.paths import asset
from explainers.evaluation.scores import Scores
from explainers.figures.markup import div, tag
from explainers.figures.scores import tables
from explainers.figures.scores.charts import CURVES
from explainers.figures.scores.measures import MEASURES
from explainers.figures.static import scores as stills
from explainers.figures.static.sheet import render


def scores_html(scores: Scores) -> str:
    pieces = [
        tag("h2", "", "Which explanation should I trust?"),
        tables.summary(scores),
        tag("h3", "", "Faithfulness"),
        tables.faithfulness(scores),
        tables.glossary((MEASURES[name] for name in tables.values_of(scores)), scores.unit),
        div("pair", *(_curves(scores, which) for which in CURVES)),
        tag("h3", "", "Agreement"),
        tables.all_agreements(scores.agreement, scores.unit, scores.top, scores.runs),
    ]
    return f"<style>{asset('cards.css')}{asset('scores.css')}</style>{div('sl', *pieces)}"


def _curves(scores: Scores, which: str) -> str:
    image = base64.b64encode(render(partial(stills.curves, scores, which), "svg")).decode()
    source = f"data:image/svg+xml;base64,{image}"
    return f'<img class="still" alt="Each method’s {which} curve" src="{source}">'
