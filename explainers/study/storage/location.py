"""Finding and opening the database of a study file."""

import os
from pathlib import Path

from sqlalchemy import URL

from explainers.study.design import Hosting
from explainers.study.storage.database import Database, database_url, sqlite_url
from explainers.study.storage.studies import StudyRepository

DATABASE_VARIABLE = "SIDELIGHT_DATABASE_URL"


def sqlite_file(path: Path, hosting: Hosting, *, simulated: bool) -> Path | None:
    """None if the study uses PostgreSQL."""
    url = _url(path, hosting, simulated)
    return Path(url.database or "") if url.drivername == "sqlite" else None


def open_repository(path: Path, hosting: Hosting, *, simulated: bool) -> StudyRepository:
    """Creates the database if need be. The caller closes it."""
    is_shared = bool(_given(hosting))
    database = Database(_url(path, hosting, simulated), is_durable=is_shared or not simulated)
    # In its own SQLite file a study has no name, so that the files can be renamed together.
    return StudyRepository(database, path.stem if is_shared else "", simulated, path)


def _given(hosting: Hosting) -> str:
    return hosting.database or os.environ.get(DATABASE_VARIABLE, "")


def _url(path: Path, hosting: Hosting, simulated: bool) -> URL:
    if given := _given(hosting):
        return database_url(given, path.parent)
    return sqlite_url(path.with_suffix(".simulated.sqlite" if simulated else ".sqlite"))
