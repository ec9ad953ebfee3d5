"""The exhibits on boxes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import streamlit as st

from explainers.core.prose import percent
from explainers.core.results import Rule
from explainers.figures.blocks import Notice
from explainers.figures.exhibits import plane
from explainers.figures.markup import table
from explainers.lessons import seedlings
from pages.widgets import show, url
from pages.widgets.lessons import controls

_RIVAL = "MAIRE"


def scatter() -> None:
    _chart("seedlings", {})


def draw_a_box() -> None:
    ends = tuple(map(_range, st.columns(2, gap="medium"), seedlings.RANGES, seedlings.FIRST_BOX))
    own, rival = seedlings.drawn(ends), seedlings.found_by(_RIVAL)
    _chart("drawing", {"Yours": own, _RIVAL: rival}, is_draggable=True)
    figures = f"Precision {percent(own.precision)}, coverage {percent(own.coverage)}"
    if not seedlings.holds_seedling(ends):
        status, sentence = "differs", "The starred seedling must be inside your box."
    elif not own.met:
        status, sentence = "differs", f"{figures}: under the threshold."
    elif own.coverage <= rival.coverage:
        status, sentence = "close", f"{figures}. MAIRE covers {percent(rival.coverage)}."
    else:
        status, sentence = "agrees", f"{figures}: you beat MAIRE's {percent(rival.coverage)}."
    show.html(Notice(status, sentence))


def binning() -> None:
    chosen = controls.choice(
        "search", "Beside MAIRE", [s for s in seedlings.SEARCHES if s != _RIVAL]
    )
    rules = {name: seedlings.found_by(name) for name in (chosen, _RIVAL)}
    _chart("binning", rules)
    rows = ([name, percent(r.precision), percent(r.coverage)] for name, r in rules.items())
    show.html(table(["Rule", "Precision", "Coverage"], rows))


def _range(place: Any, name: str, default: tuple[float, float]) -> tuple[float, float]:
    least, most = seedlings.RANGES[name]
    key = controls.PREFIX + name
    try:
        low, high = sorted(min(max(int(end), least), most) for end in str(url.read(key)).split("_"))
    except ValueError:
        low, high = map(int, default)
    st.session_state[key] = (low, high)

    def moved() -> None:
        url.write(**{key: "_".join(map(str, st.session_state[key]))})

    place.slider(name.capitalize(), least, most, (least, most), key=key, on_change=moved)
    return low, high


def _chart(key: str, rules: Mapping[str, Rule], *, is_draggable: bool = False) -> None:
    def dragged() -> None:
        shares = (st.session_state[key].get("box") or {}).get("ends", [])
        for (name, ends), pair in zip(seedlings.RANGES.items(), shares, strict=False):
            values = np.interp(sorted(pair), (0, 1), ends)
            url.write(**{controls.PREFIX + name: "_".join(f"{value:.0f}" for value in values)})

    alt = "Seedlings by warmth and water, and the boxes around one of them"
    row = seedlings.seedling_problem().masker.row
    svg = plane(row, seedlings.RANGES, seedlings.same_class(), seedlings.CLASSES, rules, alt)
    data = {"svg": svg, "draggable": is_draggable}
    show.component("plane")(key=key, data=data, on_box_change=dragged)
