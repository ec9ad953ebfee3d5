"""An anchor: highlighted in its text, measured, and beside theory's."""

from html import escape

from explainers.core.prose import amount, count, in_terms_of, interval, percent, quoted
from explainers.core.results import Explanation
from explainers.figures.markup import (
    WORD,
    chips,
    div,
    figure,
    frame_of,
    marked_text,
    small,
    table,
    tag,
    titled,
)

_RANKED_WORDS = 8


def precision_remark(explanation: Explanation) -> str:
    """How well the precision is known, and what that proves."""
    rule = explanation.rule
    assert rule
    lower, upper = rule.precision_interval
    if (lower, upper) == (0, 1):
        return "no row to measure it on" if rule.box is not None else "approximate"
    is_exact = upper - lower <= (0.001 if explanation.provenance.seed is None else 0)
    known = "exact" if is_exact else interval(lower, upper)
    if not rule.met:
        return f"{known}, threshold missed"
    if explanation.provenance.seed is None:
        return known
    return f"{known}, {'certified' if rule.certified else 'not certified'}"


def coverage_remark(explanation: Explanation) -> str:
    assert explanation.rule
    if unseen := explanation.details.get("unseen_rows"):
        return f"{round(explanation.rule.coverage * unseen):,} of {count(unseen, 'unseen row')}"
    size = explanation.details.get("corpus_size")
    if not size:
        return f"of the perturbed {'images' if explanation.segments else 'texts'}"
    return f"{round(explanation.rule.coverage * size):,} of {count(size, 'text')}"


def rule_figures(found: Explanation) -> str:
    assert found.rule
    return div(
        "figures",
        figure("Precision", percent(found.rule.precision), precision_remark(found)),
        figure("Coverage", percent(found.rule.coverage), coverage_remark(found)),
    )


def anchor(text: str, found: Explanation) -> str:
    assert found.rule
    marks = {p: tag("span", "held", WORD) for p in found.rule.parts}
    return (
        marked_text(text, found.parts, marks, abridge=True)
        + rule_figures(found)
        + steps(found)
        + ranking(found)
    )


def other_anchor(title: str, other: Explanation) -> str:
    assert other.rule
    words = div("", chips(other.rule.conditions, in_terms_of(other.method, "The empty anchor")))
    coverage = f"; coverage {percent(other.rule.coverage)}" * (other.rule.box is not None)
    precision = small(
        f"Precision {percent(other.rule.precision)} ({precision_remark(other)}){coverage}"
    )
    return titled(title, words, precision, classes=frame_of(other))


def theory_table(theory: Explanation) -> str:
    """Those of theory's own figures that its route has."""
    details, rows = theory.details, []
    if details.get("L") is not None:
        published, obstacle = details["published_bound"], details["published_bound_fails"]
        rows += [
            ("L(A)", amount(details["L"]), "published"),
            ("Gaussian precision", percent(details["gaussian_precision"]), "published"),
            ("Its error is at most", amount(details["classical_bound"]), "derived"),
            (
                "The paper's bound on that error",
                f"does not apply: {obstacle}"
                if obstacle
                else "over 1, so it says nothing"
                if published >= 1
                else amount(published),
                "published",
            ),
        ]
    if details.get("breakpoint"):
        rows.append(
            ("A required word drops out from", f"{details['breakpoint']} copies", "derived")
        )
    for tie in details.get("ties", [])[1:4]:
        rows.append(("Just as good", quoted(theory.parts[p].label for p in tie), "enumeration"))
    return table(("Figure", "Value", "Source"), rows) if rows else ""


def ranking(found: Explanation) -> str:
    order = found.details.get("ranking", [])[:_RANKED_WORDS]
    items = (tag("li", "", tag("bdi", "", escape(found.parts[part].label))) for part in order)
    return titled("Last to be eliminated", tag("ol", "ranking", *items)) * bool(order)


def steps(found: Explanation) -> str:
    assert found.rule
    taken = found.details.get("steps", [])
    if len(taken) < 2:
        return ""
    threshold = tag("i", "threshold", style=f"left:{found.provenance.settings['threshold']:.1%}")
    cells, before = [], 0
    for step in taken:
        added = found.rule.conditions[before : step["length"]]
        label = f"+ {', '.join(added)}" if added else "nothing"
        bar = tag("i", "bar for", style=f"width:{step['precision']:.1%}")
        cells += [
            tag("bdi", "", escape(label), title=label, dir="ltr"),
            div("track", bar, threshold),
            div("value", f"{step['precision']:.0%}"),
        ]
        before = step["length"]
    estimated = "" if found.provenance.kind == "exact" else ", estimated"
    return titled(f"Precision step by step{estimated}", div("bars tight", *cells))
