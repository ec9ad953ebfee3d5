"""One method's card. What is drawn follows from what the explanation holds, not from its name."""

from html import escape

from explainers.core.results import Explanation, Outcome
from explainers.figures import bars, removal, rules
from explainers.figures.markup import THEORY_MARK, div, small, tag

STATUS_MARKS = {
    "agrees": "✓", "exact": "✓", "close": "≈", "differs": "✗", "unknown": "?", "failed": "!",
}  # fmt: skip


def theory_title(theory: Explanation) -> str:
    """Names a conjecture or an approximation as one."""
    if theory.details["route"]["source"] == "conjecture":
        return "Conjecture"
    is_rough = theory.rule is not None and theory.provenance.kind != "exact"
    return "Theory, approximate" if is_rough else "Theory"


def route_remark(theory: Explanation) -> str:
    route = theory.details["route"]
    source = {
        "published": "published result",
        "derived": "our own derivation",
        "conjecture": "published conjecture",
        "enumeration": "enumeration",
    }[route["source"]]
    return f"{route['name']} ({source}; {theory.provenance.kind})"


def card(text: str, outcome: Outcome) -> str:
    return div("sl", card_body(text, outcome), card_verdict(outcome))


def card_body(text: str, outcome: Outcome) -> str:
    found, theory, published = outcome.explanation, outcome.expected, outcome.published
    if found is None:
        return ""
    title = f"{THEORY_MARK} {theory_title(theory)}" if theory else ""
    others = [(title, theory), ("The published, sampled search", published)]
    if found.rule:
        pieces = [rules.anchor(text, found)]
        pieces += [rules.other_anchor(name, other) for name, other in others if other]
    elif found.removal:
        pieces = [removal.saliency(text, found, theory), removal.subset("Subset to remove", found)]
        pieces += [removal.subset(name, other, "theory") for name, other in others if other]
        pieces.append(removal.counterfactuals(text, found))
    else:
        pieces = [bars.weight_bars(found, theory)]
    notes = dict.fromkeys([*found.notes, *(theory.notes if theory and theory.rule else ())])
    return "".join(pieces) + div("block", *map(small, notes)) * bool(notes)


def card_verdict(outcome: Outcome) -> str:
    if outcome.verdict is None:
        return notice("failed", outcome.failure or "")
    remark = f"{THEORY_MARK} {route_remark(outcome.expected)}" if outcome.expected else ""
    return notice(outcome.verdict.status, outcome.verdict.sentence, remark)


def notice(status: str, sentence: str, remark: str = "") -> str:
    mark = tag("b", "", STATUS_MARKS[status], **{"aria-hidden": "true"})
    said = div("", tag("p", "", escape(sentence)), small(remark) * bool(remark))
    return div(f"verdict {status}", mark, said)
