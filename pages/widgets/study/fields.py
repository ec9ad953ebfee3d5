"""Widgets that edit a draft of the study file, addressed by dotted keys such as "items.trials"."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from explainers.study.study import Study


class Draft:
    """The unsaved design. Widgets start from the file's values, and reset when it changes."""

    def __init__(self, study: Study, *, is_locked: bool) -> None:
        self.content: dict[str, Any] = study.design.model_dump()
        self.is_locked = is_locked
        self._edition = f"{study.path}:{zlib.crc32(study.text.encode())}"

    def __getitem__(self, key: str) -> Any:
        table, name = self._place(key)
        return table[name]

    def __setitem__(self, key: str, value: object) -> None:
        table, name = self._place(key)
        table[name] = value

    def options(self, key: str, variant: str = "") -> dict[str, Any]:
        """A widget's `key` and `disabled` arguments. Changing `variant` resets the widget."""
        is_disabled = self.is_locked and not key.startswith("hosting.")
        return {"key": f"{self._edition}:{key}:{variant}", "disabled": is_disabled}

    def edit(self, widget: Callable[..., Any], label: str, key: str, **more: Any) -> None:
        self[key] = widget(label, value=self[key], **more, **self.options(key))

    def choose(
        self, label: str, key: str, choices: Sequence[Any], variant: str = "", **more: Any
    ) -> None:
        index = choices.index(self[key]) if self[key] in choices else 0
        self[key] = st.selectbox(label, choices, index, **more, **self.options(key, variant))

    def pick(self, label: str, key: str, titles: dict[str, str], variant: str = "") -> None:
        """Select several options. Those that stay selected keep their order."""
        kept = [name for name in self[key] if name in titles]
        picked = st.pills(
            label,
            list(titles),
            selection_mode="multi",
            default=kept,
            format_func=titles.__getitem__,
            **self.options(key, variant),
        )
        self[key] = [name for name in dict.fromkeys([*kept, *picked]) if name in picked]

    def _place(self, key: str) -> tuple[dict[str, Any], str]:
        *tables, name = key.split(".")
        table = self.content
        for step in tables:
            table = table[step]
        return table, name
