"""The explanation methods. A new one is a module with a `Method`, and a line here."""

from typing import Any

from explainers.core.errors import SettingsError, unknown
from explainers.core.results import InputKind
from explainers.methods.anchors.table import TABLE_ANCHORS
from explainers.methods.anchors.text import ANCHORS
from explainers.methods.base import Method
from explainers.methods.fred import FRED
from explainers.methods.lime.table import TABLE_LIME
from explainers.methods.lime.text import LIME
from explainers.methods.maire.table import TABLE_MAIRE
from explainers.methods.maire.text import MAIRE
from explainers.methods.shap import SHAP, TABLE_SHAP

REGISTRY: list[Method[Any]] = [
    *(LIME, ANCHORS, FRED, MAIRE, SHAP),
    *(TABLE_MAIRE, TABLE_ANCHORS, TABLE_LIME, TABLE_SHAP),
]


def methods_for(kind: InputKind) -> dict[str, Method[Any]]:
    return {method.name: method for method in REGISTRY if method.takes == kind}


def titles() -> dict[str, str]:
    return {method.name: method.title for method in REGISTRY}


def method_named(name: str, kind: InputKind) -> Method[Any]:
    if not isinstance(name, str) or name.lower() not in titles():
        raise SettingsError(unknown("method", name, titles()))
    if name.lower() not in methods_for(kind):
        raise SettingsError(f"{titles()[name.lower()]} does not apply to a {kind}.")
    return methods_for(kind)[name.lower()]
