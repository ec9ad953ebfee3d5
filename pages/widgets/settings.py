"""A method's controls, built from its own description."""

import contextlib
import dataclasses
import math
from typing import Any

import streamlit as st

from explainers.api import runner
from explainers.core.errors import SettingsError
from explainers.core.settings import Setting
from explainers.game.output import Scale
from explainers.game.problem import Problem
from explainers.methods import method_named
from explainers.methods.base import Method
from pages.widgets import url

# On a table, theory covers more models' scores than probabilities, so cards open on the score.
TABLE_SCALE: Scale = "score"
_NAMES = {
    "pos": "part of speech",
    "embedding": "similar word",
    "mlm": "language model",
    "mlm-one-pass": "language model, one pass",
    "sample_mean": "sample mean",
    "highest": "highest weights",
    "lasso": "lasso path",
}


def popover(method: Method, problem: Problem[Any], place: Any) -> dict[str, object]:
    """The settings that differ from their defaults. They are drawn only while it is open."""
    slow = runner.is_slow(problem, {"sampler": url.read(f"{method.name}.sampler")})
    described = dict(method_named(method.name, problem.masker, slow=slow).described_settings)
    if scale := runner.with_table_scale(problem, method.name, {}, TABLE_SCALE).get("scale"):
        described["scale"] = dataclasses.replace(described["scale"], default=str(scale))
    values = {name: _from_url(f"{method.name}.{name}", each) for name, each in described.items()}
    changed = {name: value for name, value in values.items() if value != described[name].default}
    panel = place.popover("Settings", key=f"settings:{method.name}", on_change="rerun")
    if panel.open:
        with panel:
            grid = st.grid(2, min_column_width=240, width=560, gap=("small", "medium"))
            for name, setting in described.items():
                options = problem.output.scales if name == "scale" else setting.options
                if len(options) > 1:
                    with grid:
                        _control(f"{method.name}.{name}", setting, values[name])
            reset = url.on_click(**{f"{method.name}.{name}": None for name in described})
            st.button("Reset", key=f"reset:{method.name}", on_click=reset, disabled=not changed)
    return dict(changed)


def summary(method: Method, changed: dict[str, Any]) -> str:
    """The changed settings in words, so that a shared link does not hide them."""
    described = method.described_settings
    return " · ".join(
        f"{described[name].label}: {_name(value)}"
        for name, value in changed.items()
        if not described[name].parse
    )


def _from_url(name: str, setting: Setting) -> Any:
    with contextlib.suppress(SettingsError):
        return setting.default if url.read(name) is None else setting.check(name, url.read(name))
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
