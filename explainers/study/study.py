"""A study file, and what lives beside it: the frozen stimuli and the answers."""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from explainers.core.paths import write_whole
from explainers.core.progress import Progress, silent
from explainers.models.catalogue import TrainedModel
from explainers.study import building, design_file, listing, stimuli
from explainers.study.design import Design, Recipe, changes
from explainers.study.errors import StudyError
from explainers.study.screens import Screens
from explainers.study.service import ParticipantService
from explainers.study.stimuli import Sealed
from explainers.study.storage.database import Database, address_of, file_address
from explainers.study.storage.participants import ParticipantRepository
from explainers.study.storage.records import Collected
from explainers.study.storage.studies import StudyRepository, locked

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
            raise StudyError(f"A study's file ends in .toml, and {path.name} does not.")
        if path.exists():
            raise StudyError(f"{path} exists already. Choose another name.")
        _write(path, design_file.example(protocol))
        listing.remember(path)
        return cls.open(path)

    @property
    def stimuli_path(self) -> Path:
        return self.path.with_suffix(".stimuli.json")

    def save(self, design: Design) -> Self:
        if changed := changes(self.design, design):
            self._refuse_if_begun(changed)
        _write(self.path, design_file.edited(self.text, design))
        return self.open(self.path)

    def restored(self) -> Self:
        """The file put back as its participants got it, with its present hosting."""
        _write(self.path, design_file.edited(self.text, self.collected().study.design))
        return self.open(self.path)

    def n_enrolled(self) -> int:
        with self._shelf(simulated=False) as shelf:
            return shelf.n_enrolled() if shelf else 0

    def build(self, model: Callable[[], TrainedModel], progress: Progress = silent) -> Sealed:
        """Compute and freeze the stimuli. Once people have enrolled, they are only restored."""
        with self._shelf(simulated=False) as shelf:
            frozen = shelf.frozen() if shelf and shelf.n_enrolled() else None
        if frozen:
            if changed := changes(frozen.design, self.design):
                self._refuse_if_begun(changed)
            sealed = frozen.sealed
        else:
            sealed = stimuli.seal(building.build(Recipe.of(self.design), model(), progress))
            with self._shelf(simulated=False) as shelf:
                if shelf and shelf.frozen():
                    # A server that is still up must not enrol anyone into the old design.
                    shelf.freeze(self.design, sealed)
        _write(self.stimuli_path, sealed.text)
        listing.remember(self.path)
        return self.sealed()

    def sealed(self) -> Sealed:
        """The frozen stimuli, if they are those that the file now asks for."""
        advice = f"Run: sidelight study build {self.path}"
        if not self.stimuli_path.exists():
            raise StudyError(f"{self.path.name} has not been built. {advice}")
        sealed = stimuli.unseal(design_file.read_text(self.stimuli_path), self.stimuli_path.name)
        if changed := changes(sealed.stimuli.recipe, Recipe.of(self.design)):
            self._refuse_if_begun(changed)
            raise StudyError(f"{', '.join(changed)} changed after the study was built. {advice}")
        building.check_class_names(self.design.texts.classes, sealed.stimuli)
        return sealed

    def screens(self) -> Screens:
        return Screens(self.design, self.sealed().stimuli)

    @contextmanager
    def service(self, *, simulated: bool = False) -> Iterator[ParticipantService]:
        """Open the study to participants. A pilot starts afresh, and is never closed or full."""
        sealed, hosting = self.sealed(), self.design.hosting
        if simulated:
            hosting = hosting.model_copy(update={"open": True, "places": 0, "require_id": False})
        with self._shelf(simulated=simulated, create=True) as shelf:
            assert shelf
            frozen = shelf.freeze(self.design, sealed, afresh=simulated)
            listing.remember(self.path)
            yield ParticipantService(ParticipantRepository(shelf.database, frozen, hosting))

    def collected(self, *, simulated: bool = False) -> Collected:
        """The answers, with the study as it was when they were given, whatever the file says."""
        with self._shelf(simulated=simulated) as shelf:
            frozen = shelf.frozen() if shelf else None
            people = shelf.participants() if shelf else []
        if frozen is None or not people:
            if simulated:
                raise StudyError("There are no simulated participants. Simulate some first.")
            raise StudyError("Nobody has taken part yet. Simulated participants are kept apart.")
        design = frozen.design.model_copy(update={"hosting": self.design.hosting})
        return Collected(dataclasses.replace(frozen, design=design), people)

    def _refuse_if_begun(self, changed: list[str]) -> None:
        if n_enrolled := self.n_enrolled():
            raise locked(n_enrolled, changed)

    @contextmanager
    def _shelf(self, *, simulated: bool, create: bool = False) -> Iterator[StudyRepository | None]:
        """None if the database is a file that nothing has needed yet."""
        given = self.design.hosting.database or os.environ.get(DATABASE_VARIABLE)
        own = self.path.with_suffix(".simulated.sqlite" if simulated else ".sqlite")
        url = address_of(given, self.path.parent) if given else file_address(own)
        if url.drivername == "sqlite" and not create and not Path(url.database or "").exists():
            yield None
            return
        with contextlib.closing(Database(url, is_durable=bool(given) or not simulated)) as database:
            # A study with a file of its own can be renamed along with it.
            yield StudyRepository(database, self.path.stem if given else "", simulated)


def _write(path: Path, text: str) -> None:
    try:
        write_whole(path, text.encode())
    except OSError as error:
        raise StudyError(f"Cannot write {path}: {error.strerror}.") from error
