"""Diagnostics that only the pages show, as HTML: assumptions, bounds and precisions."""

from collections.abc import Mapping

from explainers.core.diagnostics import AnchorDiagnostics, BoxDiagnostics, MeasuredPrecision
from explainers.core.prose import amount, interval, percent, quoted
from explainers.core.results import Explanation
from explainers.figures.describe.references import origin
from explainers.figures.markup import div, small, table, tag, with_marks


def assumptions(reference: Explanation) -> str:
    """How the reference was obtained, and what it assumes."""
    route = reference.diagnostics.route
    assert route
    heading = tag("p", "", tag("b", "", with_marks(origin(reference))))
    return div("block", heading, small(route.assumptions))


def anchor_theory(theory: Explanation) -> str:
    """Whichever numbers the theory of this anchor provides."""
    known, rows = AnchorDiagnostics.of(theory), []
    if known.L is not None:
        assert known.gaussian_precision is not None
        assert known.classical_bound is not None
        if known.published_bound_fails or known.published_bound is None:
            bound = f"does not apply: {known.published_bound_fails}"
        elif known.published_bound >= 1:
            bound = "over 1, so it says nothing"
        else:
            bound = amount(known.published_bound)
        rows += [
            ("L(A)", amount(known.L), "published"),
            ("Gaussian precision", percent(known.gaussian_precision), "published"),
            ("Its error is at most", amount(known.classical_bound), "derived"),
            ("The paper's bound on that error", bound, "published"),
        ]
    if known.breakpoint:
        rows.append(("A required word drops out from", f"{known.breakpoint} copies", "derived"))
    for tie in known.ties[1:4]:
        rows.append(("Just as good", quoted(theory.parts[p].label for p in tie), "enumeration"))
    return table(("Figure", "Value", "Source"), rows) if rows else ""


def both_precisions(rules: Mapping[str, Explanation]) -> str:
    """Each rule on a table, under MAIRE's definition of precision and under Anchors'."""
    rows = []
    for title, found in rules.items():
        assert found.rule
        cells = map(_precision, BoxDiagnostics.of(found).precision_on.values())
        rows.append([title, percent(found.rule.coverage), *cells])
    return table(
        ["Rule", "Coverage", "Precision on unseen rows", "Precision on perturbed rows"], rows
    )


def _precision(measured: MeasuredPrecision) -> str:
    if not measured["samples"]:
        return "no row inside"
    return f"{percent(measured['precision'])}\n{interval(*measured['interval'])}"
