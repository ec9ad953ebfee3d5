"""The form fields of a screen, and validation of the values that a browser sends back."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from explainers.study.errors import StudyError
from explainers.study.words import Words

LONGEST_TEXT = 2000

_UNSTORABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True)
class FormField:
    """One input on a screen.

    `options` maps each label shown to the value stored. A field of the kind "buttons" is submitted
    with a single click.
    """

    name: str
    text: str
    kind: str
    options: Mapping[str, Any] = field(default_factory=dict)
    required: bool = True

    def public(self) -> dict[str, Any]:
        return {**vars(self), "options": list(self.options), "longest": LONGEST_TEXT}

    def read(self, sent: object, words: Words) -> Any:
        """The value to store for what the browser sent. An option is sent as its index."""
        if isinstance(sent, str):
            sent = _UNSTORABLE.sub("", sent).strip()
        if sent in (None, ""):
            if self.required:
                raise StudyError(words("please_answer", question=self.text))
            return None
        if self.options and type(sent) is int and 0 <= sent < len(self.options):
            return list(self.options.values())[sent]
        if self.kind == "number" and is_number(sent):
            return sent
        if self.kind == "text" and isinstance(sent, str) and len(sent) <= LONGEST_TEXT:
            return sent
        raise StudyError(words("impossible_answer", question=self.text))


def read_all(
    fields: Sequence[FormField], sent: Mapping[str, object], words: Words
) -> dict[str, Any]:
    return {each.name: each.read(sent.get(each.name), words) for each in fields}


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e15 and math.isfinite(value)
