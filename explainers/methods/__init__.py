"""The explanation methods. A new one is a module with a `Method`, and a line here."""

from typing import Any

from explainers.core.errors import SettingsError, unknown
from explainers.methods.anchors import ANCHORS
from explainers.methods.base import Method
from explainers.methods.fred import FRED
from explainers.methods.lime import LIME

METHODS: dict[str, Method[Any]] = {method.name: method for method in (LIME, ANCHORS, FRED)}


def method_named(name: str) -> Method[Any]:
    if not isinstance(name, str) or name.lower() not in METHODS:
        raise SettingsError(unknown("method", name, METHODS))
    return METHODS[name.lower()]
