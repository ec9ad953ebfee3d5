"""One instance's results, and its line in a batch file."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from explainers.api import tidy
from explainers.api.comparison import Comparison
from explainers.api.scoring import Scores
from explainers.core.errors import InputError
from explainers.data.dataset import Dataset
from explainers.evaluation.leaderboard import Leaderboard

FORMAT = 1
LINE_START = '{"index": '


@dataclass(frozen=True)
class Record:
    """`batch` is the job's recipe, and `label` is the true class.

    Where the instance itself failed, there is an `error` and no comparison.
    """

    index: int
    label: str
    batch: Mapping[str, Any]
    comparison: Comparison | None = None
    scores: Scores | None = None
    seconds: Mapping[str, float] = field(default_factory=dict)
    error: str | None = None
    # What the instance is called in a user's file: its ids and names, and its place.
    names: Mapping[str, str] = field(default_factory=dict)

    @property
    def failures(self) -> Mapping[str, str]:
        if self.comparison:
            return self.comparison.failures
        return dict.fromkeys(self.batch["methods"], self.error or "")

    def is_about(self, dataset: Dataset) -> bool:
        """Whether a user's file still has this instance under this index."""
        if not self.names:
            return True
        if not 0 <= self.index < dataset.size or self.label != dataset.label(self.index):
            return False
        names = dataset.names_of(self.index)
        if any(names.get(key, name) != name for key, name in self.names.items()):
            return False
        return not self.comparison or dataset.collection.matches(
            self.index, self.comparison.instance
        )

    def to_line(self) -> str:
        """A Comparison's own JSON, with extra keys that `Comparison.from_json` ignores."""
        heading = {
            "index": self.index,
            "label": self.label,
            **({"names": self.names} if self.names else {}),
        }
        ending = {"batch": {"format": FORMAT, **self.batch}}
        if not (self.comparison and self.scores):
            failed = {"error": self.error, "explanations": {}, "failures": self.failures}
            return json.dumps(heading | failed | ending) + "\n"
        objects = (
            json.dumps(heading),
            self.comparison.to_json(),
            f'{{"scores": {self.scores.to_json()}}}',
            json.dumps({"seconds": self.seconds} | ending),
        )
        # Joining the JSON as text avoids parsing a long line again.
        return f"{{{', '.join(text[1:-1] for text in objects)}}}\n"

    @staticmethod
    def from_line(line: str | bytes) -> "Record":
        try:
            content = json.loads(line)
            batch = dict(content["batch"])
            if (written := batch.pop("format")) > FORMAT:
                raise NewerFormat(
                    f"it has format {written}, and this Sidelight reads formats up to {FORMAT}"
                )
            heading = int(content["index"]), str(content["label"]), batch
            names = dict(content.get("names", {}))
            if "error" in content:
                return Record(*heading, error=str(content["error"]), names=names)
            scores = Scores.from_json(json.dumps(content["scores"]))
            seconds = {name: float(value) for name, value in content["seconds"].items()}
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise InputError("it is not a line of a batch") from error
        return Record(*heading, Comparison.from_json(line), scores, seconds, names=names)

    def add_to(self, board: Leaderboard) -> None:
        found = self.comparison.explanations if self.comparison else {}
        calls = {name: each.provenance.model_calls for name, each in found.items()}
        costs = {"seconds": self.seconds, "model_calls": calls}
        board.add(self.index, self.scores, costs, self.failures)

    def rows(self, *, per_part: bool) -> Iterator[tidy.Row]:
        if not (self.comparison and self.scores):
            rows = iter([{"method": name, "failure": self.error} for name in self.failures])
        elif per_part:
            rows = tidy.part_rows(self.comparison)
        else:
            rows = tidy.method_rows(self.comparison, self.scores)
        for row in rows:
            seconds = self.seconds.get(row["method"] or "")
            yield {
                "index": self.index,
                "label": self.label,
                **row,
                "seconds": seconds,
                **tidy.named(self.names),
            }


class NewerFormat(InputError):
    """A line that is whole, but was written by a later release."""


def columns(names: Mapping[str, str], *, per_part: bool) -> tidy.Columns:
    """`names` are those of any one instance."""
    own = dict.fromkeys(tidy.named(names), str)
    if per_part:
        return {"index": int, **tidy.PART_COLUMNS, **own}
    return {"index": int, "label": str, **tidy.METHOD_COLUMNS, "seconds": float, **own}
