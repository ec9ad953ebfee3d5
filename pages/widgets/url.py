"""The URL holds the whole view: widgets read their values from it and write them back.

Streamlit's own binding stores labels, which would break old links whenever one is reworded.
"""

import base64
import binascii
import json
import zlib
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import streamlit as st

from explainers.core import limits

T = TypeVar("T")

# Longer values are compressed, under the same name with this ending.
_PACKED = ".z"
_PLAIN_UP_TO = 1000


def enter(page: str) -> None:
    """Streamlit clears the URL when the page changes; this carries the view across."""
    if st.session_state.get("page", page) != page and not st.query_params:
        st.query_params.from_dict(st.session_state.get("view", {}))
    st.session_state["page"], st.session_state["implied"] = page, {}
    st.session_state["view"] = st.query_params.to_dict()


def imply(**values: object) -> None:
    """Like `write`, for values that follow from the rest of the URL.

    They enter it only with the visitor's next change. Each write is a step in the browser's
    history, so writing them now would make Back lead here again.
    """
    st.session_state["implied"] = _implied() | values
    view = st.session_state["view"] | values
    st.session_state["view"] = {
        name: str(value) for name, value in view.items() if value is not None
    }


def _implied() -> dict[str, object]:
    return dict(st.session_state.get("implied", {}))


def read(name: str) -> str | None:
    if name in (implied := _implied()):
        return None if implied[name] is None else str(implied[name])
    packed = st.query_params.get(name + _PACKED)
    if packed is None:
        return st.query_params.get(name)
    try:
        unpacked = zlib.decompressobj().decompress(
            base64.urlsafe_b64decode(packed), 4 * limits.MAX_CHARACTERS
        )
        return unpacked.decode(errors="replace")
    except (binascii.Error, zlib.error, ValueError):
        return None


def write(**values: object) -> None:
    """Set these parameters. None removes one."""
    view = st.query_params.to_dict()
    values, st.session_state["implied"] = _implied() | values, {}
    for name, value in values.items():
        view.pop(name + _PACKED, None)
        text = None if value is None else str(value)
        if text is None or len(text) > _PLAIN_UP_TO:
            view.pop(name, None)
        if text is not None and len(text) > _PLAIN_UP_TO:
            packed = zlib.compress(text.encode(errors="replace"), 9)
            view[name + _PACKED] = base64.urlsafe_b64encode(packed).decode()
        elif text is not None:
            view[name] = text
    st.query_params.from_dict(view)
    st.session_state["view"] = view


def choice(name: str, options: Sequence[T], default: T) -> T:
    written = read(name)
    return next((option for option in options if str(option) == written), default)


def whole_number(name: str, default: int, stop: int) -> int:
    written = read(name) or ""
    is_valid = written.isdecimal() and len(written) < 12 and int(written) < stop
    return int(written) if is_valid else default


def mapping(name: str) -> dict[str, Any]:
    """A parameter that holds a JSON object."""
    try:
        found = json.loads(read(name) or "{}")
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def bind_entry(name: str, entry: str, value: object) -> dict[str, Any]:
    """Like `bind`, for one entry of a JSON object."""
    key = f"url:{name}:{entry}"
    st.session_state[key] = value
    return {
        "key": key,
        "on_change": lambda: write(
            **{name: json.dumps(mapping(name) | {entry: st.session_state[key]}, default=str)}
        ),
    }


def bind(name: str, value: object, default: object, clears: Sequence[str] = ()) -> dict[str, Any]:
    """The arguments that make a widget show `value` and write its changes to the URL.

    A change also removes the parameters in `clears`, which were chosen under the old value.
    """
    key = f"url:{name}"

    def changed() -> None:
        new = st.session_state[key]
        write(**{name: None if new == default else new}, **dict.fromkeys(clears))

    st.session_state[key] = value
    return {"key": key, "on_change": changed}


def slider(place: Any, name: str, label: str, stops: Sequence[T], default: T, **more: Any) -> T:
    value = choice(name, stops, default)
    place.select_slider(
        label, stops, format_func="{:g}".format, **bind(name, value, default), **more
    )
    return value


def on_click(**values: object) -> Callable[[], None]:
    return lambda: write(**values)
