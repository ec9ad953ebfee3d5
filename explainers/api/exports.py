"""One prediction's results as files."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape

from explainers.api import tidy
from explainers.api.comparison import Comparison, outcomes_of
from explainers.api.scoring import Scores
from explainers.core.version import __version__
from explainers.figures.markup import div, small, tag
from explainers.figures.report import document
from explainers.figures.static.figure import StaticFigure
from explainers.figures.static.gallery import FORMATS, static_figures
from explainers.models.catalogue import TrainedModel


@dataclass(frozen=True)
class Exports:
    """`about` names the data and the model. `more` holds extra HTML sections, by heading."""

    comparison: Comparison
    scores: Scores
    about: str
    code: str = ""
    more: Mapping[str, str] | None = None

    def report(self) -> bytes:
        sections = dict(self.more or {})
        if self.code:
            sections["In Python"] = tag("pre", "", escape(self.code))
        pieces = [
            div("sl", small(f"{self.about}. Made by Sidelight {__version__}.")),
            self.comparison._repr_html_(),
            self.scores._repr_html_(),
            *(div("sl", tag("h2", "", escape(title)), html) for title, html in sections.items()),
        ]
        page = document("Sidelight", "".join(tag("section", "", piece) for piece in pieces))
        return _encoded(page)

    def comparison_json(self) -> bytes:
        return _encoded(self.comparison.to_json())

    def scores_json(self) -> bytes:
        return _encoded(self.scores.to_json(indent=1))

    def weights_csv(self) -> bytes:
        return _encoded(tidy.csv_text(tidy.PART_COLUMNS, tidy.part_rows(self.comparison)))

    def scores_csv(self) -> bytes:
        rows = tidy.method_rows(self.comparison, self.scores)
        return _encoded(tidy.csv_text(tidy.METHOD_COLUMNS, rows))

    def static_figures(self) -> dict[str, StaticFigure]:
        found = self.comparison
        return static_figures(found.instance, found.parts, outcomes_of(found), self.scores)

    def figures(self) -> dict[str, bytes]:
        figures = self.static_figures().items()
        return {f"{name}.{kind}": each.file(kind) for name, each in figures for kind in FORMATS}

    def figures_zip(self) -> bytes:
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in self.figures().items():
                archive.writestr(name, content)
        return file.getvalue()


def about(model: TrainedModel, seed: int, *, stem: bool = False) -> str:
    stemmed = ", with word stems," if stem else ""
    return f"Model {model.name}{stemmed} on {model.dataset.name}, seed {seed}"


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")
