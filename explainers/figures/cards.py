"""One method's card. What is drawn follows from what the explanation holds, not from its name."""

from collections.abc import Sequence
from html import escape

from explainers.core.prose import count, percent, quoted
from explainers.core.results import Explanation, Instance, Outcome
from explainers.figures import bars, boxes, image_cards, removal, rules
from explainers.figures.markup import THEORY_MARK, div, frame_of, own, small, tag, titled

_MOST_QUOTED = 20

STATUS_MARKS = {
    "agrees": "✓", "exact": "✓", "close": "≈", "differs": "✗", "unknown": "?", "failed": "!",
}  # fmt: skip


def theory_title(theory: Explanation) -> str:
    """Names a conjecture or an approximation as one."""
    if theory.details["route"]["source"] == "conjecture":
        return "Conjecture"
    if theory.details.get("is_floor"):
        return "The rule to beat"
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
    has_exact_limit = theory.details.get("limit_kind") == "exact"
    kind = (
        "exact limit, adjusted for the sample size" if has_exact_limit else theory.provenance.kind
    )
    return f"{route['name']} ({source}; {kind})"


def chosen_in_words(explanation: Explanation) -> str:
    """A rule or a subset with its figures, for where there is no HTML."""
    if rule := explanation.rule:
        return (
            f"{quoted(rule.conditions, _MOST_QUOTED) or 'empty'}. Precision "
            f"{percent(rule.precision)} ({rules.precision_remark(explanation)}); "
            f"coverage {percent(rule.coverage)}"
        )
    assert explanation.removal
    words = quoted((explanation.parts[p].label for p in explanation.removal.parts), _MOST_QUOTED)
    return f"{words}. {removal.drop_remark(explanation)}" if words else "none"


def route(theory: Explanation) -> str:
    """The route that theory took, and what it assumes."""
    heading = tag("p", "", tag("b", "", own(f"{THEORY_MARK} {route_remark(theory)}")))
    return div("block", heading, small(theory.details["route"]["assumptions"]))


def card(instance: Instance, outcome: Outcome) -> str:
    return div("sl", card_body(instance, outcome), card_verdict(outcome))


def card_body(instance: Instance, outcome: Outcome, said: Sequence[str] = ()) -> str:
    """`said` are notes that stand elsewhere on the page already."""
    found, theory, published = outcome.explanation, outcome.expected, outcome.published
    if found is None:
        return ""
    title = f"{THEORY_MARK} {theory_title(theory)}" if theory else ""
    others = [(title, theory), ("The published, sampled search", published)]
    image = str(instance) if found.segments else None
    if found.rule:
        pieces = [_rule(instance, found)]
        pieces += [rules.other_anchor(name, other) for name, other in others if other]
    elif found.removal:
        pieces = [
            image_cards.saliency(image, found)
            if image
            else removal.saliency(str(instance), found, theory),
            removal.subset("Subset to remove", found),
            *(removal.subset(name, other, frame_of(other)) for name, other in others if other),
            image_cards.counterfactuals(found)
            if image
            else removal.counterfactuals(str(instance), found),
        ]
    elif image:
        pieces = [image_cards.weights(image, found, theory)]
    else:
        pieces = [bars.weight_bars(found, theory)]
    every = dict.fromkeys([*found.notes, *(theory.notes if theory and theory.rule else ())])
    notes = [note for note in every if note not in said]
    return "".join(pieces) + div("block", *map(small, notes)) * bool(notes)


def _rule(instance: Instance, found: Explanation) -> str:
    if not isinstance(instance, str):
        return boxes.box_rule(found)
    return (image_cards.rule if found.segments else rules.anchor)(instance, found)


def estimate(long_run: Explanation) -> str:
    """A long run, which stands in where there is no theory but must not pass for it."""
    title = f"An estimate: a long run of {count(long_run.provenance.model_calls, 'input')}"
    if long_run.rule:
        return rules.other_anchor(title, long_run)
    if long_run.removal:
        return removal.subset(title, long_run, "aside")
    return titled(title, bars.weight_bars(long_run, None), classes="aside")


def card_verdict(outcome: Outcome) -> str:
    if outcome.verdict is None:
        return notice("failed", outcome.failure or "")
    remark = f"{THEORY_MARK} {route_remark(outcome.expected)}" if outcome.expected else ""
    return notice(outcome.verdict.status, outcome.verdict.sentence, remark)


def notice(status: str, sentence: str, remark: str = "") -> str:
    mark = tag("b", "", STATUS_MARKS[status], **{"aria-hidden": "true"})
    said = div("", tag("p", "", escape(sentence)), tag("p", "small", own(remark)) * bool(remark))
    return div(f"verdict {status}", mark, said)
