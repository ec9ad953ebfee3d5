"""What a reference is called and how it is marked. Every figure takes both from here."""

from dataclasses import replace

from explainers.core.diagnostics import BoxDiagnostics, LimeDiagnostics
from explainers.core.prose import count
from explainers.core.results import Explanation
from explainers.figures.blocks import Frame, ReferenceStyle
from explainers.figures.chart import THEORY
from explainers.figures.markup import ESTIMATE_MARK, THEORY_MARK

_THEORY = ReferenceStyle("Theory", "theory", THEORY_MARK, THEORY, "theory")
_ESTIMATE = ReferenceStyle("Estimate", "estimate", ESTIMATE_MARK, THEORY, "estimate")
_SOURCES = {
    "published": "published result",
    "derived": "our own derivation",
    "conjecture": "published",
}


def style_of(reference: Explanation) -> ReferenceStyle:
    """The title says so if the reference is a conjecture, a baseline or an approximation."""
    diagnostics = BoxDiagnostics.of(reference)
    if reference.basis == "estimate":
        # An estimate's rule is shown only if it is better than the method's own.
        return replace(_ESTIMATE, title="Estimate: a better one") if reference.rule else _ESTIMATE
    if reference.basis == "proof":
        return replace(_THEORY, title="The widest box on the grid", noun="the proof")
    if diagnostics.route and diagnostics.route.source == "conjecture":
        return replace(_THEORY, title="Conjecture")
    if diagnostics.is_floor:
        return replace(_THEORY, title="The rule to beat")
    if reference.rule and reference.provenance.kind != "exact":
        return replace(_THEORY, title="Theory, approximate")
    return _THEORY


def frame_of(explanation: Explanation) -> Frame:
    """The border of a result that is shown beside a method's own."""
    return style_of(explanation).frame if explanation.is_reference else "aside"


def repeats(found: Explanation, reference: Explanation) -> bool:
    """Whether an estimate found nothing better than the method's own rule or subset."""
    ours, theirs = (each.rule or each.removal for each in (found, reference))
    if not (ours and theirs and reference.basis == "estimate"):
        return False
    return not theirs.met or set(ours.parts) == set(theirs.parts)


def origin(reference: Explanation) -> str:
    """How the reference was obtained, and whether it is exact."""
    diagnostics = LimeDiagnostics.of(reference)
    assert diagnostics.route
    route, mark = diagnostics.route, style_of(reference).mark
    if route.basis == "estimate":
        calls = count(reference.provenance.model_calls, "model call")
        return f"{mark} Estimate: {route.name.lower()} ({calls})"
    is_limit = diagnostics.limit_kind == "exact"
    kind = "exact limit, adjusted for the sample size" if is_limit else reference.provenance.kind
    remarks = "; ".join(filter(None, [_SOURCES.get(route.source), kind]))
    basis = "conjecture" if route.source == "conjecture" else route.basis
    return f"{mark} {basis.title()}: {route.name} ({remarks})"
