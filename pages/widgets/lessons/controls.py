"""A lesson's controls and answers, kept in the URL under names of their own."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import streamlit as st

from pages.widgets import url

T = TypeVar("T")

PREFIX = "l."


def in_use() -> list[str]:
    return [name for name in st.query_params if name.startswith(PREFIX)]


def slider(name: str, label: str, stops: Sequence[T], default: T) -> T:
    value = url.choice(PREFIX + name, stops, default)
    bound = url.bind(PREFIX + name, value, default)
    st.select_slider(label, stops, format_func=lambda stop: f"{stop:,g}", **bound)
    return value


def choice(name: str, label: str, options: Sequence[T], title: Callable[[T], str] = str) -> T:
    """The first option is the default. The URL holds its number, so that it can be reworded."""
    number = url.whole_number(PREFIX + name, 0, len(options))
    st.segmented_control(
        label,
        range(len(options)),
        format_func=lambda n: title(options[n]),
        required=True,
        **url.bind(PREFIX + name, number, 0),
    )
    return options[number]


def answer(name: str, n_options: int) -> int | None:
    return url.choice(PREFIX + name, [*range(n_options), None], None)
