"""A study file, and the files kept next to it: the frozen stimuli and the answers."""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sqlalchemy import URL

from explainers.core.progress import Progress, silent
from explainers.core.version import __version__
from explainers.core.writing import write_file
from explainers.models.catalogue import TrainedModel
from explainers.study import building, design_file, listing, stimuli
from explainers.study.design import Design, Recipe, changes
from explainers.study.errors import NotBuilt, StudyError
from explainers.study.screens import Screens
from explainers.study.service import ParticipantService
from explainers.study.stimuli import FrozenStimuli
from explainers.study.storage.database import Database, database_url, sqlite_url
from explainers.study.storage.participants import ParticipantRepository
from explainers.study.storage.records import StudyData
from explainers.study.storage.studies import StudyRepository, locked_error

DATABASE_VARIABLE = "SIDELIGHT_DATABASE_URL"


@dataclass(frozen=True)
class Study:
    path: Path
    text: str
    design: Design

    @classmethod
    def open(cls, path: Path) -> Self:
        text = design_file.read_text(path)
        return cls(path, text, design_file.parse(text, path.name))

    @classmethod
    def create(cls, path: Path, protocol: str) -> Self:
        if path.suffix != ".toml":
            raise StudyError(f"A study file's name must end in .toml, and {path.name} does not.")
        if path.exists():
            raise StudyError(f"{path} already exists. Choose another name.")
        write_file(path, design_file.example(protocol))
        listing.remember(path)
        return cls.open(path)

    @property
    def stimuli_path(self) -> Path:
        return self.path.with_suffix(".stimuli.json")

    @property
    def inputs(self) -> list[Path]:
        """The files that an export or a report must never overwrite."""
        folder, source = self.path.parent, self.design.source
        named = [folder / Path(name).expanduser() for name in (source.data, source.model) if name]
        urls = (self._url(simulated=simulated) for simulated in (False, True))
        databases = [Path(url.database or "") for url in urls if url.drivername == "sqlite"]
        return [self.path, self.stimuli_path, *databases, *named]

    def save(self, design: Design) -> Self:
        if changed := changes(self.design, design):
            self._refuse_if_enrolled(changed)
        write_file(self.path, design_file.edited(self.text, design))
        return self.open(self.path)

    def restored(self) -> Self:
        """Rewrite the file with the design that participants were given, keeping [hosting]."""
        write_file(self.path, design_file.edited(self.text, self.collected().study.design))
        return self.open(self.path)

    def n_enrolled(self) -> int:
        with self._repository(simulated=False) as repository:
            return repository.n_enrolled() if repository else 0

    def build(
        self,
        model: Callable[[], TrainedModel],
        progress: Progress = silent,
        *,
        recompute: bool = False,
    ) -> FrozenStimuli:
        """Compute and freeze the stimuli. If anyone has enrolled, restore the stored ones.

        Stimuli from another version of Sidelight are kept while they fit the design, since this
        version may compute different ones. `recompute` replaces them.
        """
        with self._repository(simulated=False) as repository:
            stored = repository.stored() if repository and repository.n_enrolled() else None
        if stored:
            if changed := changes(stored.design, self.design):
                self._refuse_if_enrolled(changed)
            frozen = stored.frozen
        else:
            kept = None if recompute else self._from_another_version()
            frozen = kept or stimuli.freeze(
                building.build(Recipe.of(self.design), model(), progress)
            )
            with self._repository(simulated=False) as repository:
                if repository and repository.stored():
                    # A server that is still running must not enrol anyone into the old design.
                    repository.store(self.design, frozen)
        write_file(self.stimuli_path, frozen.text)
        listing.remember(self.path)
        return self.frozen_stimuli()

    def frozen_stimuli(self) -> FrozenStimuli:
        """The frozen stimuli. Raises `NotBuilt` if they are missing or do not match the file."""
        if not self.stimuli_path.exists():
            raise NotBuilt(f"{self.path.name} has not been built.", self.path)
        frozen = stimuli.read_frozen(
            design_file.read_text(self.stimuli_path), self.stimuli_path.name
        )
        if changed := changes(frozen.stimuli.recipe, Recipe.of(self.design)):
            self._refuse_if_enrolled(changed)
            raise NotBuilt(f"{', '.join(changed)} changed after the study was built.", self.path)
        building.check_class_names(self.design.texts.classes, frozen.stimuli)
        return frozen

    def screens(self) -> Screens:
        return Screens(self.design, self.frozen_stimuli().stimuli)

    @contextmanager
    def service(self, *, simulated: bool = False) -> Iterator[ParticipantService]:
        """Open the study to participants. A simulation starts empty and is never closed or full."""
        frozen, hosting = self.frozen_stimuli(), self.design.hosting
        if simulated:
            hosting = hosting.model_copy(update={"open": True, "places": 0, "require_id": False})
        with self._repository(simulated=simulated, create=True) as repository:
            assert repository
            stored = repository.store(self.design, frozen, afresh=simulated)
            listing.remember(self.path)
            yield ParticipantService(ParticipantRepository(repository.database, stored, hosting))

    def collected(self, *, simulated: bool = False) -> StudyData:
        """The answers, with the design stored in the database, even if the file has changed."""
        with self._repository(simulated=simulated) as repository:
            stored = repository.stored() if repository else None
            people = repository.participants() if repository else []
        if stored is None or not people:
            if simulated:
                raise StudyError("There are no simulated participants. Simulate some first.")
            raise StudyError("Nobody has taken part yet. Simulated participants are not counted.")
        design = stored.design.model_copy(update={"hosting": self.design.hosting})
        return StudyData(dataclasses.replace(stored, design=design), people)

    def _from_another_version(self) -> FrozenStimuli | None:
        try:
            frozen = self.frozen_stimuli()
        except StudyError:
            return None
        return frozen if frozen.stimuli.version != __version__ else None

    def _url(self, *, simulated: bool) -> URL:
        own = self.path.with_suffix(".simulated.sqlite" if simulated else ".sqlite")
        given = self._given_database
        return database_url(given, self.path.parent) if given else sqlite_url(own)

    @property
    def _given_database(self) -> str:
        return self.design.hosting.database or os.environ.get(DATABASE_VARIABLE, "")

    def _refuse_if_enrolled(self, changed: list[str]) -> None:
        if n_enrolled := self.n_enrolled():
            raise locked_error(n_enrolled, changed)

    @contextmanager
    def _repository(
        self, *, simulated: bool, create: bool = False
    ) -> Iterator[StudyRepository | None]:
        """Yields None if the SQLite file does not exist yet and `create` is false."""
        given, url = self._given_database, self._url(simulated=simulated)
        if url.drivername == "sqlite" and not create and not Path(url.database or "").exists():
            yield None
            return
        with contextlib.closing(Database(url, is_durable=bool(given) or not simulated)) as database:
            # In its own SQLite file a study has no name, so that the files can be renamed together.
            yield StudyRepository(database, self.path.stem if given else "", simulated)
