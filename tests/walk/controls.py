"""The controls on a page, found in AppTest's tree, and the ways to operate each.

A move is the message that a browser would send. AppTest's own setters need a menu's Python values,
which a visitor cannot see, and it has none for tabs, popovers, charts or components.
"""

import base64
import json
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from streamlit.testing.v1.element_tree import Block, Grid, Widget

from tests.own_files import loans, swatches

WHOLE_MENU = 7
PICTURE = ("red.png", swatches(1)["red/0.png"], "image/png")
TABLE = ("other.csv", loans(40).to_csv(index=False).encode(), "text/csv")
# It is a word of the texts, and is markup, a pattern and a template if anything reads it as one.
TYPED = "film <i>(é* {0"


@dataclass(frozen=True)
class Move:
    """`field` is that of Streamlit's `WidgetState`."""

    said: str
    field: str
    value: Any


@dataclass(frozen=True)
class Control:
    """`place` names the cards, tabs, popovers and grids around it. `now` would undo a move."""

    place: tuple[str, ...]
    kind: str
    label: str
    node: Any
    id: str
    moves: list[Move]
    now: Move | None = None

    @property
    def is_fold(self):
        return self.kind in ("popover", "expander")


def controls_on(tree):
    """By a name that stays the same from run to run."""
    found, seen = {}, Counter()
    for place, node in _placed(tree, ()):
        if control := _control(place, node):
            name = " > ".join([*filter(None, place), f"{control.kind} “{control.label}”"])
            if control.kind == "button":
                # Its label may hold a count or a time, and one of several alike stands for all.
                found.setdefault(re.sub(r"\b\d[\d,.]*| \(.*\)", "", name), control)
                continue
            seen[name] += 1
            found[name if seen[name] == 1 else f"{name} {seen[name]}"] = control
    return found


def _placed(block, place):
    for _, node in sorted(block.children.items()):
        yield place, node
        if isinstance(node, Block):
            title = node.proto.popover.label if node.type == "popover" else _label(node)
            yield from _placed(node, (*place, title) if title or isinstance(node, Grid) else place)


def _label(node):
    return re.sub(r"\\(.)", r"\1", getattr(node.proto, "label", ""))


def _control(place, node):
    if node.type not in KINDS:
        assert not isinstance(node, Widget), f"The walk must be taught to operate a {node.type}."
        return None
    proto = getattr(node.proto, node.type) if type(node) is Block else node.proto
    if not proto.id or (getattr(proto, "disabled", False) and node.type != "dataframe"):
        return None
    now, moves = KINDS[node.type](node, proto)
    label = getattr(proto, "label", "") or getattr(proto, "alt", "")
    moves = [move for move in moves if not now or move.value != now.value]
    return Control(place, node.type, re.sub(r"\\(.)", r"\1", label), node, proto.id, moves, now)


def _moves(field, now, values):
    return Move(f"to {now!r}", field, now), [Move(f"to {v!r}", field, v) for v in values]


def _sampled(options):
    """A long menu's first, middle and last."""
    options = list(options)
    if len(options) <= WHOLE_MENU:
        return options
    return [options[0], options[len(options) // 2], options[-1]]


def _button(node, proto):
    return None, [Move("pressed", "trigger_value", True)]


def _download(node, proto):
    return None, [Move("downloaded", "download", None)]


def _switch(node, proto):
    return _moves("bool_value", node.value, [False, True])


def _fold(node, proto):
    return _moves("bool_value", proto.open if node.type == "popover" else proto.expanded, [True])


def _tabs(node, proto):
    labels = [tab.label for tab in node.children.values()]
    return _moves("string_value", labels[proto.default_tab_index], labels)


def _menu(node, proto):
    now = None if node.index is None else node.options[node.index]
    return _moves("string_value", now, _sampled(node.options))


def _several(node, proto):
    """All at once, so that every type of column and every method is among them."""
    now = list(node._widget_state.string_array_value.data)
    return _moves("string_array_value", now, [node.options[:12], node.options[-1:]])


def _buttons(node, proto):
    if proto.click_mode != proto.SINGLE_SELECT:
        return _several(node, proto)
    now = list(node.formatted_values)
    return _moves("string_array_value", now, [[each] for each in _sampled(node.options)])


def _stops(node, proto):
    """The lowest stop and the next one up, since high ones often mean much work."""
    stops, now = node.options, list(node._widget_state.string_array_value.data)
    if len(now) == 2:
        return _moves("string_array_value", now, [[stops[0], stops[-1]], [stops[-1]] * 2])
    above = stops[min(stops.index(now[0]) + 1, len(stops) - 1)]
    return _moves("string_array_value", now, [[s] for s in dict.fromkeys([stops[0], above])])


def _slider(node, proto):
    now = list(node._widget_state.double_array_value.data)
    return _moves("double_array_value", now, [[end] * len(now) for end in (proto.min, proto.max)])


def _number(node, proto):
    lowest = proto.min if proto.has_min and proto.min > -1e15 else 0
    step = (lowest if node.value is None else node.value) + proto.step
    values = dict.fromkeys([min(step, proto.max) if proto.has_max else step, lowest])
    return _moves("double_value", node.value, values)


def _text(node, proto):
    return _moves("string_value", node.value, [TYPED, proto.placeholder or ""])


def _date(node, proto):
    now = list(node._widget_state.string_array_value.data)
    return _moves("string_array_value", now, [["2020-02-29"], []])


def _uploader(node, proto):
    file = PICTURE if any("png" in ending for ending in proto.type) else TABLE
    return None, [Move(f"given {file[0]}", "file", file)]


def _chart(node, proto):
    for curve, trace in enumerate(json.loads(proto.spec)["data"] if proto.selection_mode else []):
        if data := trace.get("customdata"):
            if isinstance(data, dict):
                values = np.frombuffer(base64.b64decode(data["bdata"]), data["dtype"])
                data = values.reshape(json.loads(f"[{data.get('shape', -1)}]")).tolist()
            point = {"curve_number": curve, "point_index": 0, "customdata": data[0]}
            chosen = {"points": [point], "point_indices": [0], "box": [], "lasso": []}
            return None, [Move("clicked", "string_value", json.dumps({"selection": chosen}))]
    return None, []


def _table(node, proto):
    if not proto.selection_mode:
        return None, []
    chosen = {"rows": [], "columns": [], "cells": [[0, str(node.value.columns[-1])]]}
    return None, [Move("clicked", "string_value", json.dumps({"selection": chosen}))]


def _parts(node, proto):
    return None, [Move("clicked", "json_value", json.dumps({"out": {"positions": [0]}}))]


KINDS = {
    "button": _button,
    "download_button": _download,
    "checkbox": _switch,
    "toggle": _switch,
    "popover": _fold,
    "expander": _fold,
    "tab_container": _tabs,
    "selectbox": _menu,
    "radio": _menu,
    "multiselect": _several,
    "button_group": _buttons,
    "select_slider": _stops,
    "slider": _slider,
    "number_input": _number,
    "text_input": _text,
    "text_area": _text,
    "date_input": _date,
    "file_uploader": _uploader,
    "plotly_chart": _chart,
    "dataframe": _table,
    "bidi_component": _parts,
}
