"""The likely causes, when a user's model fails on their data or does not fit its labels."""

from collections.abc import Iterator
from contextlib import contextmanager

from explainers.core.errors import ModelError
from explainers.core.messages import Flag, Message, message_of
from explainers.core.prose import quoted
from explainers.data.dataset import Dataset
from explainers.data.files.decoding import ENCODING_FLAG
from explainers.data.files.own_dataset import OwnDataset
from explainers.data.files.roles import ColumnRoles
from explainers.data.files.spelling import alternatives, cited
from explainers.models.files.input_schema import InputSchema
from explainers.models.files.misreading import why_names_differ


def of_poor_fit(dataset: Dataset, *, has_unnamed_columns: bool) -> str:
    if has_unnamed_columns:
        return (
            "The likely cause is the order of the columns, which the model does not name. It gets "
            f"{quoted(map(str, dataset.test.instances.columns), 12)}: put them in the order that "
            "it was trained on. If they were scaled or encoded first, save the whole pipeline."
        )
    prepared = {
        "table": "data that was scaled or encoded first",
        "text": "texts that were cleaned first",
        "image": "pixels that were scaled first, such as from 0 to 1",
    }[dataset.kind]
    return f"If the model was trained on {prepared}, save the whole pipeline."


def on_label(dataset: Dataset) -> str:
    """The label's column, which may be the wrong one."""
    if (
        not isinstance(dataset, OwnDataset)
        or not (roles := dataset.plan).label
        or roles.raw.is_folder
    ):
        return ""
    if roles.choices.label is not None:
        return Message(
            f" It may predict something other than {cited(roles.label)}", Flag("--label"), "."
        )
    rivals = alternatives(roles.rival_labels)
    return Message(
        f" We guessed that {cited(roles.label)} is the label. If it is not, choose another",
        f", such as {rivals}" if rivals else "",
        Flag("--label"),
        ", or none",
        Flag("--no-label"),
        ".",
    )


@contextmanager
def naming_the_encoding(schema: InputSchema, data: Dataset | ColumnRoles) -> Iterator[None]:
    """Columns and categories that do not match the model's may only be misread."""
    try:
        yield
    except ModelError as error:
        misread = isinstance(data, ColumnRoles) and why_names_differ(schema, data.raw)
        raise ModelError(misread or Message(message_of(error), on_encoding(data))) from error


def on_encoding(data: Dataset | ColumnRoles) -> str:
    detected = data.raw.detected_encodings if isinstance(data, ColumnRoles) else ()
    if not (guesses := [each for each in detected if each != "utf-8"]):
        return ""
    guess = f" The file was read as {guesses[0]}, which is a guess. If that garbles its words, "
    return Message(guess, "name the encoding", ENCODING_FLAG, ".")


def on_stand_in(dataset: Dataset) -> str:
    if not dataset.stands_in:
        return ""
    tried = f" It was tried on {dataset.stands_in}s. You can give it your own data"
    return Message(tried, Flag("--data"), ".")


def of_failure(dataset: Dataset) -> str:
    if dataset.stands_in:
        return on_stand_in(dataset)
    if dataset.kind == "image" and not isinstance(dataset, OwnDataset):
        tried = f" It was tried on the images of {cited(dataset.name)}. You can give it your own"
        return Message(tried, Flag("--data"), ".")
    if dataset.kind == "text" and isinstance(dataset, OwnDataset):
        roles = dataset.plan
        if len(roles.columns) - len(roles.index) > 1 + bool(roles.label):
            return Message(
                " If it reads the other columns too, say so", Flag("--with-columns"), "."
            )
    if dataset.kind != "table":
        return ""
    table = dataset.test.instances
    words = table.select_dtypes(exclude=["number", "bool"]).columns
    gaps = table.columns[table.isna().any()]
    found = {"categories": words, "missing values": gaps}
    facts = [f"{what} in {quoted(names)}" for what, names in found.items() if len(names)]
    if not facts:
        return ""
    return (
        f" The data has {', and '.join(facts)}. If that was dealt with before training, "
        "save the model as a pipeline that includes those steps."
    )
