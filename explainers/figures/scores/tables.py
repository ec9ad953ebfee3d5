"""One instance's scores as HTML: the summing-up, faithfulness, and agreement."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

from explainers.core.prose import count
from explainers.evaluation.agreement import Agreement
from explainers.evaluation.scores import RANDOM, Scores
from explainers.figures.markup import div, scrolling, small, tag, titled
from explainers.figures.scores.measures import AGREEMENTS, MEASURES, Measure, title_of

Agreements = Mapping[str, Mapping[str, Agreement]]

NOTHING = "–"


def summary(scores: Scores) -> str:
    return div("summing-up", *(tag("p", "", escape(sentence)) for sentence in scores.summary))


def values_of(scores: Scores) -> dict[str, dict[str, float]]:
    """Each measure that any method has, by method."""
    columns = {
        name: {m: v for m, f in scores.faithfulness.items() if (v := vars(f).get(name)) is not None}
        for name in MEASURES
    }
    columns |= {"stability": dict(scores.stability)}
    columns |= {"theory_distance": dict(scores.theory_distance)}
    return {name: column for name, column in columns.items() if column}


def faithfulness(scores: Scores) -> str:
    columns = values_of(scores)
    rows = {}
    for method in scores.faithfulness:
        rows[method] = [_cell(name, column, method) for name, column in columns.items()]
    table = grid([MEASURES[name] for name in columns], rows, scores.unit)
    return div("block", table, small(faithfulness_remark(scores)))


def faithfulness_remark(scores: Scores) -> str:
    best = scores.unit if scores.size == 1 else count(scores.size, scores.unit)
    remark = (
        f"Every method is tested on its best {best}. The floor is an estimate, from several "
        "random choices."
    )
    short = [title_of(name) for name, n in scores.rule_sizes.items() if n < scores.size]
    return remark + f" Shorter rules are filled up at random: {', '.join(short)}." * bool(short)


def grid(measures: Iterable[Measure], rows: Mapping[str, Sequence[str]], unit: str) -> str:
    """A row of ready cells for each method. A heading tells its meaning when pointed at."""
    headings = (
        tag("th", "", escape(m.heading), scope="col", title=m.meaning.format(unit=unit))
        for m in measures
    )
    lines = (
        tag("tr", "floor" * (name == RANDOM), _heading(name, "row"), *cells)
        for name, cells in rows.items()
    )
    head = tag("thead", "", tag("tr", "", tag("td", ""), *headings))
    return scrolling(tag("table", "scores", head, tag("tbody", "", *lines)))


def glossary(measures: Iterable[Measure], unit: str) -> str:
    entries = (
        tag("p", "small", tag("b", "", escape(m.title)), escape(f": {m.meaning.format(unit=unit)}"))
        for m in measures
    )
    return tag("details", "", tag("summary", "", "What these mean"), *entries)


def agreement_values(table: Agreements, measure: str) -> dict[str, dict[str, float]]:
    """Only the methods to which the measure applies."""
    values = {
        a: {b: v for b, each in row.items() if (v := getattr(each, measure)) is not None}
        for a, row in table.items()
    }
    return {name: row for name, row in values.items() if row}


def agreement_matrix(table: Agreements, measure: str) -> str:
    values = agreement_values(table, measure)
    if not values:
        return small("There is no pair of explanations to which this measure applies.")
    head = tag("tr", "", tag("td", ""), *(_heading(name, "col") for name in values))
    rows = (
        tag("tr", "", _heading(a, "row"), *(agreement_cell(row.get(b), a == b) for b in values))
        for a, row in values.items()
    )
    matrix = tag("table", "matrix", tag("thead", "", head), tag("tbody", "", *rows))
    return scrolling(matrix)


def all_agreements(table: Agreements, unit: str, top: int | None, runs: int) -> str:
    matrices = (
        titled(
            measure.title,
            agreement_matrix(table, name),
            small(agreement_remark(name, unit, top, runs)),
        )
        for name, measure in AGREEMENTS.items()
    )
    return div("pair", *matrices)


def agreement_cell(value: float | None, is_own: bool = False) -> str:
    if value is None:
        return tag("td", "", NOTHING)
    return tag(
        "td",
        "own" * is_own,
        AGREEMENTS["feature"].written(value),
        style=f"--strength:{max(value, 0):.2f}",
        title="Against itself, under other seeds" * is_own,
    )


def agreement_remark(measure: str, unit: str, top: int | None, runs: int) -> str:
    meaning = AGREEMENTS[measure].meaning.format(unit=unit)
    meaning = meaning.replace("top k", f"top {top}") if top else meaning
    rules = "For a shorter rule, it is the share of its own."
    if measure not in ("feature", "rank"):
        rules = "Rules have no weights, so they are left out."
    floor = f" The outlined diagonal is the noise floor, over {count(runs, 'other seed')}."
    return f"{meaning} {rules}{floor * bool(runs)}"


def _heading(method: str, scope: str) -> str:
    return tag("th", "", escape(title_of(method)), scope=scope)


def _cell(measure: str, column: Mapping[str, float], method: str) -> str:
    if method not in column:
        return tag("td", "", NOTHING)
    described, value = MEASURES[measure], column[method]
    text = described.written(value)
    best = described.written((max if described.better == "↑" else min)(column.values()))
    is_best = text == best and len(set(map(described.written, column.values()))) > 1
    largest = max(map(abs, column.values())) or 1.0
    if measure in ("proportion", "stability", "theory_distance"):
        largest = max(largest, 1.0)
    bar = tag("i", "amount", style=f"width:{max(value, 0) / largest:.0%}")
    return tag("td", "", tag("b", "", text) if is_best else text, bar)
