"""Choosing a study's items, and explaining each under every condition."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from explainers.api.problems import make_problem
from explainers.core.errors import ExplainError, SettingsError
from explainers.core.progress import Progress, silent
from explainers.core.prose import count
from explainers.core.version import __version__
from explainers.game.problem import Problem
from explainers.models.neural import loading
from explainers.project import Project
from explainers.study.conditions import title_of
from explainers.study.design import Recipe, check_forms
from explainers.study.errors import StudyError
from explainers.study.evidence import ItemExplainer, settings_for
from explainers.study.seeded import shuffled
from explainers.study.stimuli import Item, Role, Stimuli

# The model's class, and whether that is wrong. Two classes make the four cells TP, FP, TN and FN.
Cell = tuple[str, bool]

# A model with more classes offers participants only those that occur in the items.
_MOST_CLASSES = 10
# A cell is given up after so many empty explanations in a row.
_MAX_EMPTY_IN_A_ROW = 100


class _Empty(Exception):
    """An explanation is empty. The arguments are its condition and the reason."""


def build(recipe: Recipe, project: Project, progress: Progress = silent) -> Stimuli:
    model = project.model
    kind, wanted = model.dataset.kind, _wanted(recipe)
    for method in recipe.conditions.distinct_methods:
        settings_for(method, kind, recipe)
    try:
        check_forms(recipe.conditions.methods, recipe.protocol, kind)
    except ValueError as error:
        raise StudyError(f"{error}.") from error
    if model.dataset.text_columns:
        raise StudyError("A study shows a text or a row, and not both. Leave out with_columns.")
    if "l2x" in recipe.conditions.methods:
        loading.require("L2X")
    pool = _Pool(recipe, project)
    if recipe.protocol == "assisted-decision" and not any(wrong for _, wrong in pool.cells):
        raise StudyError(
            "Assisted decisions need some wrong advice, and the model is not known to be wrong on "
            "any test instance. Choose a weaker model, or data with true labels."
        )
    items: list[Item] = []
    for role, number in wanted.items():
        for item in pool.take(role, number):
            items.append(item)
            progress(len(items) / sum(wanted.values()))
    classes = model.classes
    if len(classes) > _MOST_CLASSES:
        used = {name for item in items for name in (item.predicted, item.label)}
        classes = tuple(name for name in classes if name in used)
    notes = _notes(recipe, items, classes, pool.replaced)
    if kind == "table" and recipe.conditions.size >= len(items[0].content):
        notes.append("conditions.size allows every column, so explanations may hardly differ.")
    return Stimuli(
        recipe,
        __version__,
        kind,
        classes,
        f"{model.name} on {model.dataset.name}",
        model.accuracy,
        tuple(items),
        dict(pool.replaced),
        tuple(notes),
    )


def _wanted(recipe: Recipe) -> dict[Role, int]:
    examples = recipe.items.examples * (recipe.protocol == "forward-simulation")
    return {"trial": recipe.items.trials, "example": examples, "practice": recipe.items.practice}


class _Pool:
    """The test instances that are still unused, by cell and in a seeded order."""

    def __init__(self, recipe: Recipe, project: Project) -> None:
        self.project, model = project, project.model
        if not model.classes:
            raise StudyError("A study asks people about classes, and this model predicts a number.")
        self.recipe, self.model = recipe, model
        self.replaced: Counter[str] = Counter()
        self.cells: dict[Cell, list[int]] = {}
        instances, most = model.dataset.whole.instances, recipe.items.max_words
        predicted = model.test_predictions.predicted
        # Items are drawn from the end. So a study keeps its items whether the model is tested on
        # the test split or on the whole file, which starts with that split.
        n_split = min(len(model.dataset.test), len(predicted))
        parts = range(n_split, len(predicted)), range(n_split)
        for at in (at for part in parts for at in shuffled(part, recipe.seed, "items")):
            index = int(model.test_indices[at])
            if most and model.dataset.kind == "text" and len(instances[index].split()) > most:
                continue
            said = model.classes[predicted[at]]
            self.cells.setdefault((said, self._label(index) not in (None, said)), []).append(index)

    def take(self, role: Role, number: int) -> Iterator[Item]:
        """Draw each item from the cell that is furthest behind its share, to stay balanced."""
        taken: list[Cell] = []
        in_a_row, reason = 0, ""
        while len(taken) < number:
            open_cells = [cell for cell in sorted(self.cells) if self.cells[cell]]
            if not open_cells:
                raise StudyError(self._shortage(reason))
            n_wrong = sum(wrong for _, wrong in taken)
            is_due = n_wrong < round(self.recipe.items.wrong_share * (len(taken) + 1))
            classes = Counter(name for name, _ in taken)
            cell = min(open_cells, key=lambda c: (c[1] != is_due, taken.count(c), classes[c[0]]))
            try:
                yield self._item(self.cells[cell].pop(), role, cell[0])
            except _Empty as empty:
                self.replaced[empty.args[0]] += 1
                in_a_row, reason = in_a_row + 1, empty.args[1]
                if in_a_row % _MAX_EMPTY_IN_A_ROW == 0:
                    self.cells[cell].clear()
            else:
                taken.append(cell)
                in_a_row = 0

    def _label(self, index: int) -> str | None:
        return None if self.model.accuracy is None else self.model.dataset.label(index)

    def _item(self, index: int, role: Role, predicted: str) -> Item:
        is_explained = self.recipe.protocol != "forward-simulation" or role == "example"
        names = [name for name in self.recipe.conditions.names if is_explained and name != "none"]

        def work(problem: Problem[Any]) -> Item:
            explainer, evidence = ItemExplainer(problem, self.recipe, index), {}
            # The method that is most often empty goes first, so that the others need not run.
            for name in sorted(names, key=lambda name: -self.replaced[name]):
                try:
                    found = explainer.evidence(name)
                except SettingsError:
                    raise
                except ExplainError as error:
                    raise _Empty(name, f"{title_of(name)} failed: {error}") from error
                if found is None:
                    raise _Empty(name, f"{title_of(name)} gave an empty explanation.")
                evidence[name] = found
            evidence = {name: evidence[name] for name in names}
            return Item(index, role, self._label(index), predicted, explainer.content(), evidence)

        units, data = self.recipe.conditions.units, self.model.dataset
        given: dict[str, object] = {} if units == "words" else {"units": units}
        given |= {"text_columns": []} if data.kind == "table" else {}
        instance = data.instance(index)
        return self.project.settled(
            lambda: work(make_problem(self.model, instance, settings=given))
        )

    def _shortage(self, reason: str) -> str:
        needed = count(sum(_wanted(self.recipe).values()), "item")
        limit = " Or raise items.max_words." if self.recipe.items.max_words else ""
        last = f" On the last one tried, {reason}" if reason else ""
        return (
            f"The study needs {needed}, and {self.model.dataset.name} has too few test instances "
            f"that can be used.{last} Ask for fewer, or choose other data.{limit}"
        )


def _notes(
    recipe: Recipe, items: list[Item], classes: tuple[str, ...], replaced: Counter[str]
) -> list[str]:
    trials = [item for item in items if item.role == "trial"]
    cited = ", ".join(f"{title_of(name)} {number}" for name, number in replaced.items())
    notes = [
        f"Items replaced for an empty explanation: {replaced.total()}"
        + (f" ({cited})." if cited else ".")
    ]
    if trials[0].label is None:
        return [*notes, "The true classes are unknown, so items are balanced by prediction only."]
    cells = Counter((item.predicted, item.predicted != item.label) for item in trials)
    told = "; ".join(
        f"“{name}” {cells[name, False]} rightly and {cells[name, True]} wrongly"
        for name in sorted({name for name, _ in cells})
    )
    notes.append(f"On the trials, the model says {told}.")
    n_wrong = sum(number for (_, wrong), number in cells.items() if wrong)
    sizes = ([cells[name, wrong] for name in classes] for wrong in (False, True))
    is_even = all(max(row) - min(row) <= 1 for row in sizes)
    if not is_even or n_wrong != round(recipe.items.wrong_share * len(trials)):
        notes.append("That is not balanced as asked: the test set has too few usable items.")
    return notes
