"""The explanation methods. A new one is a module with a `Method`, and a line here."""

from typing import Any

from explainers.core.errors import SettingsError, unknown
from explainers.core.results import ONE, InputKind
from explainers.methods.anchors.table import TABLE_ANCHORS
from explainers.methods.anchors.text import ANCHORS
from explainers.methods.base import Method
from explainers.methods.fred import FRED
from explainers.methods.images import IMAGE_METHODS
from explainers.methods.l2x import L2X, TABLE_L2X
from explainers.methods.lime.table import TABLE_LIME
from explainers.methods.lime.text import LIME
from explainers.methods.maire.table import TABLE_MAIRE
from explainers.methods.maire.text import MAIRE
from explainers.methods.shap import SHAP, TABLE_SHAP

REGISTRY: list[Method[Any]] = [
    *(LIME, ANCHORS, FRED, MAIRE, SHAP, L2X),
    *(TABLE_MAIRE, TABLE_ANCHORS, TABLE_LIME, TABLE_SHAP, TABLE_L2X),
    *IMAGE_METHODS,
]


def methods_for(kind: InputKind, *, on_request: bool = False) -> dict[str, Method[Any]]:
    """Those that run by default, and with `on_request` the others too."""
    return {m.name: m for m in REGISTRY if m.takes == kind and (on_request or not m.on_request)}


def titles() -> dict[str, str]:
    return {method.name: method.title for method in REGISTRY}


def method_named(name: str, kind: InputKind) -> Method[Any]:
    if not isinstance(name, str) or name.lower() not in titles():
        raise SettingsError(unknown("method", name, titles()))
    methods = methods_for(kind, on_request=True)
    if name.lower() not in methods:
        raise SettingsError(f"{titles()[name.lower()]} does not apply to {ONE[kind]}.")
    return methods[name.lower()]
