"""The MAIRE paper's checks on images (Sharma et al. 2021), with ResNet-18 in place of VGG16."""

import numpy as np

from explainers.api import runner
from explainers.api.problems import make_problem
from explainers.core.diagnostics import RuleDiagnostics
from explainers.core.errors import DownloadError
from explainers.core.prose import amount, percent
from explainers.data.downloads import find_local
from explainers.evaluation.removal_checks import Lead, removal_checks
from explainers.experiments.papers.protocol import RunOptions
from explainers.experiments.sweeps import reporting
from explainers.figures import removal_charts
from explainers.figures.report import Section
from explainers.game.game import Game
from explainers.models.catalogue import load_model

BEAGLE = "Beagle_Original.jpg"

_CONFIDENT = 0.5
_ORDERS = 30
_TOP = 4
_TITLE = "Hiding MAIRE's superpixels"
_HEADER = [
    "Image",
    "Confidence",
    "Rule",
    "Rule hidden / random",
    "Lead over the rule",
    "Lead over a third",
    f"Top {_TOP} hidden",
    "Only the rule / random",
]


def checks(plan: RunOptions) -> Section:
    orders = max(2, plan.runs or _ORDERS)
    protocol = (
        "The paper used VGG16, and we use ResNet-18, with 24 SLIC superpixels hidden by grey. For "
        f"each photograph classified with at least {_CONFIDENT:.0%}: the confidence once the "
        f"rule's superpixels are hidden, against the mean over {orders} random sets of its size. A "
        "lead is how far the curve in order of importance lies under the random one on average, "
        "± two standard errors: up to the rule's size, and up to a third of the superpixels."
    )
    try:
        model = load_model("photos", "resnet18")
    except DownloadError as error:
        return Section(_TITLE, protocol, _HEADER, [], [f"This was left out. {error}"])
    photos = model.dataset.test.instances
    images: dict[str, object] = dict(zip(photos.names, photos, strict=True))
    if beagle := find_local(BEAGLE):
        images["the paper's beagle"] = beagle
    rows, figures = [], []
    findings = [f"In the paper, hiding the top {_TOP} superpixels of a beagle took it under 50%."]
    for name, image in reporting(list(images.items())[: plan.documents], plan.progress):
        problem = make_problem(model, image)
        title, confidence = (
            f"{name} ({problem.output.target})",
            problem.prediction(),
        )
        if confidence < _CONFIDENT:
            findings.append(f"Left out: {title}, at {percent(confidence)}.")
            continue
        found = runner.explain(problem, "maire", {})
        assert found.rule
        if not (size := len(found.rule.parts)):
            findings.append(f"Left out: {title}, whose rule is empty.")
            continue
        ranking = RuleDiagnostics.of(found).ranking
        curves = removal_checks(problem, ranking, size, 0, orders)
        end, masker = curves.rule_end, problem.masker
        top = Game(problem).evaluate(~np.isin(range(masker.size), ranking[:_TOP])[None], masker)
        hidden, alone = float(curves.random[:, end].mean()), float(curves.only_random.mean())
        rows.append(
            [
                title,
                percent(confidence),
                str(size),
                f"{percent(curves.by_importance[end])} / {percent(hidden)}",
                *(_cell(curves.lead(last)) for last in (end, len(curves.steps) - 1)),
                percent(top.probability[0]),
                f"{percent(curves.only_kept[end])} / {percent(alone)}",
            ]
        )
        for draw in (removal_charts.hiding_chart, removal_charts.showing_chart):
            chart = draw(curves, "probability")
            figures.append(chart.update_layout(title=title, margin={"t": 90}, height=360))
    return Section(_TITLE, protocol, _HEADER, rows, findings, figures)


def _cell(lead: Lead) -> str:
    return f"{amount(lead.value, signed=True)} ± {amount(2 * lead.error)}"
