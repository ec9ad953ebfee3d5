"""The explanation methods. To add one, write a module with a `Method` and list it here."""

from explainers.core.errors import SettingsError, unknown
from explainers.core.results import ONE, InputKind
from explainers.maskers import MASKERS
from explainers.maskers.base import Masker
from explainers.methods.anchors import ANCHORS
from explainers.methods.base import Method
from explainers.methods.fred import FRED
from explainers.methods.l2x import L2X
from explainers.methods.lime import LIME
from explainers.methods.maire import MAIRE
from explainers.methods.shap import SHAP

REGISTRY: list[Method] = [LIME, ANCHORS, FRED, MAIRE, SHAP, L2X]
# On a table, MAIRE comes first and the rules stand together. Batch files record this order.
_FIRST_ON: dict[InputKind, tuple[str, ...]] = {"table": ("maire", "anchors")}


def methods_for(on: Masker | InputKind, *, on_request: bool = False) -> dict[str, Method]:
    """The default methods for a masker or a kind of input; with `on_request`, all that apply."""
    masker = _masker_type(on)
    by_name = {method.name: method for method in REGISTRY}
    names = dict.fromkeys([*_FIRST_ON.get(masker.kind, ()), *by_name])
    adapted = (by_name[name].adapted_to(masker) for name in names)
    return {m.name: m for m in adapted if m and (on_request or not m.on_request)}


def titles() -> dict[str, str]:
    return {method.name: method.title for method in REGISTRY}


def method_named(name: str, on: Masker | InputKind, *, slow: bool = False) -> Method:
    """The method, adapted to a masker or a kind of input. `slow` lowers its default samples."""
    method = next((m for m in REGISTRY if isinstance(name, str) and m.name == name.lower()), None)
    if method is None:
        raise SettingsError(unknown("method", name, titles()))
    masker = _masker_type(on)
    if adapted := method.adapted_to(masker, slow=slow):
        return adapted
    raise SettingsError(f"{method.title} does not apply to {ONE[masker.kind]}.")


def _masker_type(on: Masker | InputKind) -> type[Masker]:
    return MASKERS[on] if isinstance(on, str) else type(on)
