"""The few lines of Python that give a comparison and its scores again."""

from collections.abc import Mapping
from dataclasses import dataclass, field

_WIDTH = 88


@dataclass(frozen=True)
class Snippet:
    """`model` and `other` are Python expressions, and so is `instance`. The rest are keywords."""

    model: str
    instance: str
    comparing: Mapping[str, object] = field(default_factory=dict)
    scoring: Mapping[str, object] = field(default_factory=dict)
    other: str | None = None

    def __str__(self) -> str:
        imports = ["from pathlib import Path", ""] if self.instance.startswith("Path(") else []
        lines = [
            *imports,
            "import explainers as ex",
            "",
            f"model = {self.model}",
            f"instance = {self.instance}",
            call("comparison = ex.compare", "model", "instance", **self.comparing),
            call("scores = ex.score", "model", "comparison", **self.scoring),
        ]
        if self.other:
            lines.append(f"other_model = {self.other}")
            lines.append(call("other = ex.compare", "other_model", "instance", **self.comparing))
        return "\n".join([*lines, 'print(*scores.summary, sep="\\n")', ""])


def call(start: str, *arguments: str, **keywords: object) -> str:
    """Keywords that are None are left out."""
    named = (f"{key}={value!r}" for key, value in keywords.items() if value is not None)
    pieces = [*arguments, *named]
    line = f"{start}({', '.join(pieces)})"
    if len(line) <= _WIDTH:
        return line
    return "\n".join([f"{start}(", *(f"    {piece}," for piece in pieces), ")"])
