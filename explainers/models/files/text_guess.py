"""Whether a user's model may read another of the file's texts than the one that we guessed."""

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.errors import ModelError
from explainers.core.messages import Flag, Message
from explainers.data.files.own_dataset import OwnDataset
from explainers.data.files.roles import ColumnRoles
from explainers.data.files.spelling import cited
from explainers.models.catalogue import TrainedModel, as_model
from explainers.models.files.evidence import is_clearly_better
from explainers.models.predictions import Predictions

_MOST_TEXTS, _MOST_COLUMNS = 500, 3
_FEWEST_WORDS = 2


def why_another_text(trained: TrainedModel) -> str | None:
    """A message, if the model responds as much to another column, and no label rules that out."""
    dataset, model = trained.dataset, as_model(trained)
    if not isinstance(dataset, OwnDataset) or model.is_costly:
        return None
    roles = dataset.plan
    if roles.kind != "text" or roles.choices.text_column or roles.raw.is_folder:
        return None
    n = min(_MOST_TEXTS, len(trained.test_predictions.predicted))
    ours = trained.test_predictions.take(np.arange(n))
    rows = dataset.rows[trained.test_indices[:n]].tolist()
    for name in _other_texts(roles)[:_MOST_COLUMNS]:
        cells = roles.raw.columns[name]
        try:
            theirs = model.predict([str(cells[row]) for row in rows])
        except ModelError:
            continue
        if not ours.matches(theirs) and _is_as_likely(trained, ours, theirs):
            return Message(
                f"The model gets the text in {cited(roles.text_column)}, which is a guess: it "
                f"could as well read {cited(name)}. Choose the column that it was trained on",
                Flag("--text-column"),
                ".",
            )
    return None


def _other_texts(roles: ColumnRoles) -> list[str]:
    taken = (roles.text_column, roles.label, *roles.given_types, *roles.index)
    return [
        name
        for name, column in roles.columns.items()
        if name not in taken
        and column.kind in ("text", "category")
        and column.cells.words >= _FEWEST_WORDS
        and len(column.cells.distinct) > len(column.values) / 2
    ]


def _is_as_likely(trained: TrainedModel, ours: Predictions, theirs: Predictions) -> bool:
    def spread(outputs: Predictions) -> float:
        values: Floats = outputs.shown if trained.classes else outputs.numbers
        return float(values.std(axis=-1).max())

    # Names and addresses hold few words that the model knows, so they hardly move it.
    if spread(theirs) < spread(ours) / 2:
        return False
    labels = np.array(trained.test_labels[: len(ours.predicted)])
    if trained.test_errors is not None:
        errors = [np.abs(each.numbers - labels.astype(float)) for each in (ours, theirs)]
        return not is_clearly_better(errors[0] < errors[1], errors[1] < errors[0])
    if trained.accuracy is None:
        return True
    classes = np.array(as_model(trained).classes, dtype=str)
    return not is_clearly_better(*(classes[each.predicted] == labels for each in (ours, theirs)))
