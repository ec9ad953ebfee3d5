"""What a reference is called and how it is marked. Every figure takes both from here."""

from dataclasses import replace

from explainers.core.results import Explanation
from explainers.figures.blocks import Frame, ReferenceStyle
from explainers.figures.chart import THEORY
from explainers.figures.markup import THEORY_MARK

_THEORY = ReferenceStyle("Theory", "theory", THEORY_MARK, THEORY, "theory")
_SOURCES = {
    "published": "published result",
    "derived": "our own derivation",
    "conjecture": "published conjecture",
    "enumeration": "enumeration",
    "proof": "proof",
    "estimate": "estimate",
}


def style_of(reference: Explanation) -> ReferenceStyle:
    """The title says so if the reference is a conjecture, a baseline or an approximation."""
    diagnostics = reference.diagnostics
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


def origin(reference: Explanation) -> str:
    """How the reference was obtained, and whether it is exact."""
    diagnostics = reference.diagnostics
    assert diagnostics.route
    is_limit = diagnostics.limit_kind == "exact"
    kind = "exact limit, adjusted for the sample size" if is_limit else reference.provenance.kind
    source = _SOURCES[diagnostics.route.source]
    return f"{style_of(reference).mark} {diagnostics.route.name} ({source}; {kind})"
