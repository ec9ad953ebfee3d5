"""Applying edits of a study file's [hosting] table to a running server."""

import logging
import threading
from pathlib import Path

from explainers.core.errors import ExplainError
from explainers.study import design_file
from explainers.study.design import Hosting
from explainers.study.errors import StorageError
from explainers.study.storage.location import open_repository
from explainers.study.storage.studies import StudyRepository

_LOG = logging.getLogger(__name__)


class HostingFollower:
    """Call it for the study's repository, with the file's latest hosting settings stored in it.

    The rest of the file reaches participants only when it is built, or saved on the page.
    """

    def __init__(self, path: Path, hosting: Hosting) -> None:
        self._path, self._hosting, self._content = path, hosting, b""
        self._lock = threading.Lock()
        self.repository = open_repository(path, hosting, simulated=False)

    def __call__(self) -> StudyRepository:
        with self._lock:
            try:
                content = self._path.read_bytes()
            except OSError:
                return self.repository
            if content != self._content:
                self._follow()
                self._content = content
            return self.repository

    def close(self) -> None:
        self.repository.database.close()

    def _follow(self) -> None:
        try:
            design = design_file.parse(design_file.read_text(self._path), self._path.name)
            if design.hosting.database != self._hosting.database:
                self._move(design.hosting)
        except ExplainError as error:
            _LOG.warning("%s The server goes on as before.", error)
            return
        if design.hosting != self._hosting:
            self.repository.store_hosting(design.hosting)
            self._hosting = design.hosting

    def _move(self, hosting: Hosting) -> None:
        """Serve from another database. The answers so far stay in the old one."""
        served, new = (
            self.repository.stored(),
            open_repository(self._path, hosting, simulated=False),
        )
        try:
            if served and not new.stored():
                new.store(served.design, served.frozen)
        except StorageError:
            new.database.close()
            raise
        self.close()
        self.repository = new
