"""A rule on a table: as a sentence, and as ranges over each column's histogram."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

from explainers.core.conditions import written
from explainers.core.prose import interval, percent
from explainers.core.results import Explanation, Label
from explainers.figures.markup import div, small, table, tag
from explainers.figures.rules import rule_figures


def conjunction(conditions: Iterable[str]) -> str:
    return " and ".join(tag("bdi", "held", escape(text)) for text in conditions)


def sentence(found: Explanation) -> str:
    assert found.rule
    start = (
        f"If {conjunction(found.rule.conditions)} then" if found.rule.conditions else "For any row,"
    )
    return tag("p", "sentence", f"{start} “{escape(str(found.target))}”.")


def box_rule(found: Explanation) -> str:
    assert found.rule
    ranges = map(_range, found.rule.conditions, found.details.get("histograms", ()))
    key = small("Blue rows meet the condition, and ▲ is this row.") * bool(found.rule.parts)
    return sentence(found) + rule_figures(found) + div("block", div("ranges", *ranges), key)


def both_laws(rules: Mapping[str, Explanation]) -> str:
    """Each rule under MAIRE's measure of precision and under Anchors'."""
    rows = []
    for title, found in rules.items():
        assert found.rule
        cells = map(_precision, found.details["precision_on"].values())
        rows.append([title, percent(found.rule.coverage), *cells])
    return table(["Rule", "Coverage", "Precision on unseen rows", "When forced on any row"], rows)


def cells_table(cells: Mapping[str, Label | None]) -> str:
    pairs = (div("", div("label", escape(name)), escape(written(v))) for name, v in cells.items())
    return div("figures", *pairs)


def _precision(figures: Mapping[str, Any]) -> str:
    if not figures["samples"]:
        return "no row inside"
    return f"{percent(figures['precision'])}\n{interval(*figures['interval'])}"


def _range(condition: str, histogram: Mapping[str, Any]) -> str:
    tallest = max(histogram["counts"]) or 1
    bars = []
    for index, (n, inside) in enumerate(zip(histogram["counts"], histogram["inside"], strict=True)):
        # Square roots keep a rare value's bar visible beside a dominant one.
        style = f"height:{(n / tallest) ** 0.5:.0%};--inside:{inside / max(n, 1):.0%}"
        bars.append(tag("i", "own" * (index == histogram["own"]), style=style))
    ends = div("ends small", *(tag("bdi", "", escape(end)) for end in histogram["ends"]))
    return div("", tag("bdi", "small", escape(condition)), div("histogram", *bars), ends)
