"""A condition is a control, or a method and the form in which it is shown, as in "lime:bars"."""

from explainers.core.results import InputKind
from explainers.methods import titles

CONTROLS = {"none": "No explanation", "random": "Random"}
DEFAULT_FORM = "list"
FORMS = {
    DEFAULT_FORM: "list",
    "bars": "bars",
    "saliency": "saliency map",
    "rule": "rule",
    "counterfactual": "counterfactual",
}

# What each method's result can be shown as. Any method can also be shown as a list.
_FORMS_OF_METHODS = {
    "lime": ("bars", "saliency"),
    "shap": ("bars", "saliency"),
    "fred": ("bars", "saliency", "counterfactual"),
    "anchors": ("rule",),
    "maire": ("rule",),
    "counterfactual": ("counterfactual",),
    "l2x": (),
}


def method_of(condition: str) -> str:
    return condition.partition(":")[0]


def form_of(condition: str) -> str:
    return condition.partition(":")[2] or DEFAULT_FORM


def condition_of(method: str, form: str) -> str:
    return method if form == DEFAULT_FORM else f"{method}:{form}"


def title_of(condition: str) -> str:
    method, form = method_of(condition), form_of(condition)
    title = (titles() | CONTROLS).get(method) or method.replace("_", " ").capitalize()
    return title if form == DEFAULT_FORM else f"{title}, {FORMS[form]}"


def forms_of(method: str) -> tuple[str, ...]:
    return (DEFAULT_FORM, *_FORMS_OF_METHODS.get(method, ("bars", "saliency", "rule")))


def forms_in(protocol: str, kind: InputKind | None) -> tuple[str, ...]:
    """The keywords protocol hides the instance, so it has only the forms that do not show it."""
    if protocol != "keywords":
        return tuple(FORMS)
    return (DEFAULT_FORM,) if kind == "image" else (DEFAULT_FORM, "bars", "rule")
