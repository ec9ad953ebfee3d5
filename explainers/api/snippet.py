"""Python code that reproduces a comparison and its scores."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from explainers.data.files.assembly import OwnDataset
from explainers.data.files.options import ReadOptions
from explainers.models.catalogue import TrainedModel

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


def model_in_python(model: TrainedModel, *, stem: bool = False) -> str:
    """The call that loads the model. An upload appears under its file's name."""
    dataset, data = model.dataset, repr(model.dataset.name)
    if isinstance(dataset, OwnDataset):
        usual, made = vars(ReadOptions()), vars(dataset.plan.choices)
        if choices := {name: value for name, value in made.items() if value != usual[name]}:
            data = call("ex.load_dataset", data, **choices)
    return call("ex.load_model", data, repr(model.name), stem=stem or None)


def call(start: str, *arguments: str, **keywords: object) -> str:
    """Keywords that are None are left out."""
    named = (f"{key}={value!r}" for key, value in keywords.items() if value is not None)
    pieces = [*arguments, *named]
    line = f"{start}({', '.join(pieces)})"
    if len(line) <= _WIDTH:
        return line
    return "\n".join([f"{start}(", *(f"    {piece}," for piece in pieces), ")"])
