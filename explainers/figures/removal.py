"""FRED's saliency map, its subset, and counterfactuals as changes to the text."""

from html import escape

from explainers.core.prose import amount, count, percent
from explainers.core.results import Counterfactual, Explanation
from explainers.figures.bars import Z_95
from explainers.figures.markup import chips, div, legend, marked_text, shade, small, tag, titled


def output_text(explanation: Explanation, value: float) -> str:
    is_probability = explanation.provenance.settings.get("scale") != "score"
    return percent(value) if is_probability else f"score {amount(value)}"


def drop_remark(explanation: Explanation) -> str:
    removal = explanation.removal
    assert removal
    if not removal.parts:
        return ""
    error = explanation.details.get("drop_error", 0)
    margin = f" ± {amount(Z_95 * error)}" if error > 1e-9 else ""
    needed = amount(explanation.details["needed"])
    outcome = f"where {needed} is needed" if removal.met else f"short of the {needed} needed"
    return f"Drop {amount(removal.drop)}{margin}, {outcome}"


def saliency(text: str, found: Explanation, theory: Explanation | None) -> str:
    assert found.attribution
    assert found.removal
    values = found.attribution.values
    largest = max(map(abs, values))
    marks = {}
    for index, (part, value) in enumerate(zip(found.parts, values, strict=True)):
        title = f"drop {amount(value, signed=True)}"
        if theory and theory.attribution:
            title += f"; theory {amount(theory.attribution.values[index], signed=True)}"
        chosen = "chosen" * (index in found.removal.parts)
        marks[index] = shade("span", value, largest, escape(part.label), title, chosen)
    key = legend(found.target, "▢ subset", against="against (dotted)")
    return div("block", marked_text(text, found.parts, marks), key)


def subset(title: str, explanation: Explanation, classes: str = "") -> str:
    assert explanation.removal
    words = (explanation.parts[part].label for part in explanation.removal.parts)
    remark = drop_remark(explanation)
    return titled(
        title, div("", chips(words, "No subset")), small(remark) * bool(remark), classes=classes
    )


def counterfactuals(text: str, found: Explanation) -> str:
    if not found.counterfactuals:
        return ""
    first, *others = (_change(text, found, each) for each in found.counterfactuals)
    more = tag("details", "", tag("summary", "", f"{len(others)} more"), *others) * bool(others)
    return titled("Counterfactuals", first, more)


def _change(text: str, found: Explanation, counterfactual: Counterfactual) -> str:
    marks = {
        part: tag("del", "", escape(found.parts[part].label))
        + (tag("ins", "", escape(word)) if word else "")
        for part, word in zip(counterfactual.parts, counterfactual.replacements, strict=True)
    }
    outcome = (
        f"→ “{counterfactual.label}” after {count(len(marks), 'change')}; "
        f"“{found.target}” is at {output_text(found, counterfactual.prediction)}"
    )
    return div(
        "counterfactual", marked_text(text, found.parts, marks, abridge=True), small(outcome)
    )
