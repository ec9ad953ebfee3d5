"""The answers as CSV files."""

import csv
import io
from collections.abc import Collection, Iterable

from explainers.core.sheets import inert
from explainers.study import tidy
from explainers.study.storage.records import StudyData

RECRUITMENT = ".recruitment"


def csv_files(collected: StudyData) -> dict[str, str]:
    """The text of each CSV file, keyed by its name's suffix before ".csv" ("" for the trials)."""
    design, people = collected.study.design, tidy.participant_rows(collected)
    of_trials, of_people = tidy.trial_columns(design), tidy.participant_columns(design)
    codebook = (
        {"file": file, "column": column, "meaning": meaning}
        for file, columns in (("trials", of_trials), ("participants", of_people))
        for column, meaning in columns.items()
    )
    files = {
        "": _csv(of_trials, tidy.trial_rows(collected)),
        ".participants": _csv(of_people, people),
        ".codebook": _csv(("file", "column", "meaning"), codebook),
    }
    # Written even if empty, so that it replaces an earlier export with a withdrawn person's id.
    recruited = [row for row in people if "PROLIFIC_PID" in row]
    return files | {RECRUITMENT: _csv(tidy.RECRUITMENT_COLUMNS, recruited)}


def _csv(columns: Collection[str], rows: Iterable[tidy.Row]) -> str:
    """Excel needs the byte order mark to read UTF-8. R and pandas pass over it."""
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    text = file.getvalue()
    return text if text.isascii() else f"\ufeff{text}"


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return int(value)
    return inert(value) if isinstance(value, str) else value
