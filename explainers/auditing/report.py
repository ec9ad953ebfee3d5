"""An audit as one document, which opens offline and prints well."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from html import escape

import numpy as np

from explainers.api import runner
from explainers.api.problems import make_problem, settled
from explainers.api.survey import Survey
from explainers.auditing.result import Audit
from explainers.core import conditions
from explainers.core.errors import ExplainError, cause_of
from explainers.core.prose import amount, count, first_few, percent
from explainers.core.showing import as_figure, as_html, as_report
from explainers.core.version import __version__
from explainers.figures import audit as figures
from explainers.figures import html, plots, whole_model
from explainers.figures.blocks import Block, Caption, Group
from explainers.figures.describe import cards, overlays
from explainers.figures.markup import div, paragraph, plain_text, small, style_sheets, styled, tag
from explainers.figures.report import document, section
from explainers.figures.static.figure import StaticFigure
from explainers.figures.static.sheet import Format
from explainers.models.catalogue import TrainedModel, as_model

_SHEETS = ("scores", "audit")
_WORKED, _LISTED, _PLOTTED_COLUMNS, _MOST_NAMED, _MOST_WORDS = 3, 5, 4, 30, 8


@as_html.register
def _in_a_notebook(audit: Audit) -> str:
    return styled(div("sl audit", *_findings(audit), *_groups(audit)), sheets=_SHEETS)


@as_figure.register
def _figure(audit: Audit, kind: Format) -> bytes:
    shown: list[Block] = [Caption(f"{audit.summary} {audit.basis}")]
    for number, found in enumerate(audit.findings, start=1):
        shown.append(Group(figures.in_brief(found), figures.heading(number, found)))
    shown += [] if audit.findings else figures.checks(audit.checks)
    return StaticFigure(audit.title, tuple(shown)).file(kind)


@as_report.register
def _report(audit: Audit) -> str:
    sections = {
        "Findings": _findings(audit),
        "The data and its split": _data(audit),
        "Performance and calibration": _performance(audit),
        "Groups": _groups(audit),
        "What the model relies on": _with_model(audit, _importance),
        "Worked instances": _with_model(audit, _worked_instances),
        "How to repeat it": _repeating(audit),
    }
    body = (section(title, *pieces, classes="sl audit") for title, pieces in sections.items())
    return document(audit.title, style_sheets(*_SHEETS), *body)


def _with_model(
    audit: Audit, part: Callable[[Audit, TrainedModel], Iterator[str]]
) -> Iterator[str]:
    """A saved audit has no model to ask. If asking fails, the findings are still reported."""
    if (origin := audit.origin) and not origin.is_capped:
        try:
            yield settled(origin.model, lambda: "".join(part(audit, origin.model)))
        except ExplainError as error:
            yield paragraph(f"This could not be worked out. {cause_of(error)}")


def _findings(audit: Audit) -> Iterator[str]:
    yield figures.summary(audit.summary, audit.basis)
    for number, found in enumerate(audit.findings, start=1):
        examples = ""
        if audit.origin and found.keys:
            dataset = audit.origin.model.dataset
            titles = map(dataset.title_of, map(dataset.index_of, found.keys[:_LISTED]))
            examples = (
                f"{count(found.n_instances, audit.noun)} in all, among them: {'; '.join(titles)}."
            )
        yield div("entry block", html.render(figures.finding(number, found)), small(examples))
    yield from map(paragraph, audit.remarks)
    yield div("entry sl", html.render(*figures.checks(audit.checks)))


def _data(audit: Audit) -> Iterator[str]:
    data, noun = audit.data, audit.noun
    shares = [f"“{name}” {percent(n / data.n_audited)}" for name, n in data.class_counts.items()]
    searched = count(data.n_audited - data.n_confirming, noun)
    facts = {
        "Data": f"{data.name}, {count(data.n_instances, noun)}",
        "Model": audit.model,
        "Compared with": audit.versus,
        "Label": data.label if data.has_labels else "None that the model can be compared with",
        "Classes": first_few(shares or [f"“{name}”" for name in data.classes], _MOST_NAMED),
        "The model is given": first_few(data.columns, _MOST_NAMED),
        "Trained on": count(data.n_training, noun) if data.n_training else "Not known",
        "Split": data.split,
        "Halves": f"{searched} to search in, and {data.n_confirming:,} to confirm on",
    }
    pairs = (
        tag("dt", "", name) + tag("dd", "", escape(fact)) for name, fact in facts.items() if fact
    )
    yield tag("dl", "", *pairs)
    yield from map(small, data.notes)


def _performance(audit: Audit) -> Iterator[str]:
    if not audit.performance:
        yield paragraph("Neither can be measured without labels.")
        return
    table = html.render(figures.performance(audit.performance_by_model))
    remark = f"On all {count(audit.data.n_audited, audit.noun)}, with 95% intervals."
    plot = small("The model gives no probabilities, so it has no calibration.")
    if audit.calibration:
        titles = {0: "Mean prediction", 2: f"Probability of “{audit.target}”"}
        title = titles.get(len(audit.data.classes), "Probability of the predicted class")
        plot = plots.calibration(audit.calibration, title) + small(
            f"Each point is for {audit.noun}s with a similar prediction, with its 95% interval. "
            "A calibrated model's points lie on the dashed line."
        )
    yield div("pair", div("block", table, small(remark)), div("block", plot))


def _groups(audit: Audit) -> Iterator[str]:
    for grouping in audit.groups:
        yield tag("h3", "", escape(f"By {grouping.column}"))
        yield from map(html.render, figures.groups(grouping, audit.noun, audit.target))
    if audit.groups:
        yield small(figures.ABOUT_GROUPS)


def _importance(audit: Audit, model: TrainedModel) -> Iterator[str]:
    """Images have no parts in common, and a slow or paid model is spared the calls."""
    dataset = model.dataset
    if as_model(model).slow and dataset.kind != "image":
        yield paragraph("This is left out, since the model is slow. Whole model has it on request.")
        return
    if dataset.kind == "table":
        found = Survey.of_rows(model, audit.target, audit.seed).shapley_values()
        yield paragraph(whole_model.ABOUT_IMPORTANCE)
        bars = html.render(whole_model.importance_bars(found.importance))
        yield div("importance block", bars, small(whole_model.source_of(found)))
        drawn = [plots.dependence(found, j) for j in found.with_values[:_PLOTTED_COLUMNS]]
        if drawn:
            about = paragraph("Each row's Shapley value against its value, in the first columns.")
            yield div("block", about, div("multiples", *drawn))
    if dataset.kind == "text" or dataset.text_columns:
        explained = Survey.of_texts(model, audit.seed).explanations("lime")
        about = f"The words that LIME cites in {count(len(explained), audit.noun)}."
        tables = whole_model.word_tables(explained, _MOST_WORDS)
        yield div("sl", paragraph(f"{about} {whole_model.ABOUT_WORDS}"), tables)


def _worked_instances(audit: Audit, model: TrainedModel) -> Iterator[str]:
    yield paragraph("Each has its Shapley values, with a verdict on how far to trust them.")
    told: list[str] = []
    for index, role in _to_work_through(audit, model).items():
        entry, notes = _worked(audit, model, index, role, told)
        told += notes
        yield entry


def _to_work_through(audit: Audit, model: TrainedModel) -> dict[int, str]:
    """The most telling instance of each of the first findings, and then an error and a success."""
    chosen: dict[int, str] = {}
    for number, found in enumerate(audit.findings, start=1):
        if found.keys:
            chosen.setdefault(model.dataset.index_of(found.keys[0]), f"From finding {number}")
    outputs, indices = model.test_predictions, model.test_indices
    if (errors := model.test_errors) is not None:
        chosen.setdefault(int(indices[np.abs(errors).argmax()]), "The largest error")
    elif model.accuracy is not None:
        is_wrong = np.array(model.classes)[outputs.predicted] != np.array(model.test_labels)
        if is_wrong.any():
            chosen.setdefault(int(indices[is_wrong.argmax()]), "The first error")
    chosen.setdefault(int(indices[0]), f"The first test {audit.noun}")
    return dict(list(chosen.items())[:_WORKED])


def _worked(
    audit: Audit, model: TrainedModel, index: int, role: str, told: list[str]
) -> tuple[str, tuple[str, ...]]:
    """The instance, the prediction beside the label, and SHAP's card; and the card's notes.

    Those that were `told` under an earlier instance are not shown again.
    """
    dataset = model.dataset
    problem = make_problem(model, dataset.instance(index))
    run = runner.run(problem, {"shap": {}}, audit.seed, table_scale="score")
    outcome, output, instance = dict(run)["shap"], problem.output, problem.masker.instance
    said = f"“{output.target}”" if model.classes else amount(problem.prediction())
    if "probability" in output.scales:
        said += f", with a probability of {percent(problem.prediction())}"
    said = f"The model predicts {said}."
    if label := dataset.label(index):
        said += f" The label is “{label}”." if model.classes else f" The label is {label}."
    if not isinstance(instance, str):
        cells = [f"{name} = {conditions.shown(value)}" for name, value in instance.items()]
        shown = small(first_few(cells, _MOST_NAMED))
    elif dataset.kind == "image":
        shown = html.render(overlays.numbered(instance, None, "The image"))
    else:
        shown = plain_text(instance)
    title = tag(
        "h3", "", escape(f"{role}: {figures.instance_title(dataset.title_of(index), audit.noun)}")
    )
    verdict = replace(cards.verdict(outcome), remark="")
    about = div("block", title, paragraph(said), shown, html.render(verdict))
    card = div("importance block", html.render(*cards.body(instance, outcome, told)))
    notes = outcome.explanation.notes if outcome.explanation else ()
    return div("entry worked", about, card), notes


def _repeating(audit: Audit) -> Iterator[str]:
    yield paragraph(
        f"Made by Sidelight {__version__}, with the seed {audit.seed}. The same data, model, seed "
        "and version give the same findings."
    )
    if (origin := audit.origin) is None or origin.is_capped:
        why = (
            "The audit's calls were capped" if origin else "This audit was saved without its model"
        )
        yield small(f"{why}, so the report has no importance and no worked instances.")
    if origin and origin.command:
        yield tag("pre", "", escape(origin.command))
    python = origin.python if origin else ""
    if not python:
        groups = [each.column for each in audit.groups]
        given = {"label": audit.data.label, "groups": groups, "target": audit.target}
        named = [f"{name}={value!r}" for name, value in given.items() if value]
        named += ["versus=versus"] if audit.versus else []
        python = f"ex.audit({', '.join(['model', 'data', *named, f'seed={audit.seed}'])})"
    yield tag("pre", "", escape(python))
