"""A method's controls, built from its own description."""

import contextlib
import dataclasses
import math
from typing import Any

import streamlit as st

from explainers.api.case import Case
from explainers.core.errors import SettingsError
from explainers.core.settings import Setting, describe
from explainers.methods.base import Method
from pages.widgets import url

_NAMES = {
    "pos": "part of speech",
    "embedding": "similar word",
    "mlm": "language model",
    "mlm-one-pass": "language model, one pass",
    "sample_mean": "sample mean",
    "highest": "highest weights",
    "lasso": "lasso path",
}


def popover(method: Method[Any], case: Case[Any], place: Any) -> dict[str, object]:
    """The settings that differ from their defaults. They are drawn only while it is open."""
    described, subject = describe(method.settings), case.subject
    if method.low_budget_samples and case.is_slow({"sampler": url.read(f"{method.name}.sampler")}):
        few = method.low_budget_samples
        described["n_samples"] = dataclasses.replace(described["n_samples"], default=few)
    usual = {name: setting.default for name, setting in described.items()}
    if subject.kind == "table" and "scale" in described and "score" in subject.scales:
        # On a table only the score has theory, so that is what a card opens on.
        described["scale"] = dataclasses.replace(described["scale"], default="score")
    values = {name: _from_url(f"{method.name}.{name}", each) for name, each in described.items()}
    changed = {name: value for name, value in values.items() if value != usual[name]}
    panel = place.popover("Settings", key=f"settings:{method.name}", on_change="rerun")
    if panel.open:
        with panel:
            grid = st.grid(2, min_column_width=240, width=560, gap=("small", "medium"))
            for name, setting in described.items():
                options = subject.scales if name == "scale" else setting.options
                if len(options) > 1:
                    with grid:
                        _control(f"{method.name}.{name}", setting, values[name])
            reset = url.on_click(**{f"{method.name}.{name}": None for name in described})
            st.button("Reset", key=f"reset:{method.name}", on_click=reset, disabled=not changed)
    return dict(changed)


def summary(method: Method[Any], changed: dict[str, Any]) -> str:
    """The changed settings in words, so that a shared link does not hide them."""
    described = describe(method.settings)
    return " · ".join(f"{described[name].label}: {_name(value)}" for name, value in changed.items())


def _from_url(name: str, setting: Setting) -> int | float | str:
    with contextlib.suppress(SettingsError):
        return setting.check(name, url.read(name))
    return setting.default


def _control(name: str, setting: Setting, value: Any) -> None:
    common = {"help": setting.help, "format_func": _name, **url.bind(name, value, setting.default)}
    if setting.bounds:
        st.select_slider(
            setting.label, sorted({*setting.options, setting.default, value}), **common
        )
    elif len(setting.options) > 3:
        st.selectbox(setting.label, setting.options, **common)
    else:
        st.segmented_control(setting.label, setting.options, required=True, **common)


def _name(option: int | float | str) -> str:
    if isinstance(option, str):
        return _NAMES.get(option, option)
    return "∞" if option == math.inf else f"{option:,.10g}"
