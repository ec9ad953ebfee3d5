"""How Python and the command would name the data, the model and the instance of a page."""

from typing import Any

from explainers.api.snippet import call
from explainers.cli.source import arguments_for
from explainers.data.files.assembly import OwnDataset
from explainers.data.files.options import ReadOptions
from explainers.models.catalogue import TrainedModel
from pages.widgets import url
from pages.widgets.own import offer
from pages.widgets.selection import Selection


def is_stemmed(model: TrainedModel) -> bool:
    can_stem = model.dataset.kind == "text" and model.pipeline is not None
    return can_stem and url.choice("stem", [True], False)


def model_in_python(model: TrainedModel, *, stem: bool = False) -> str:
    """An upload is named as the file that it came from."""
    dataset, data = model.dataset, repr(model.dataset.name)
    if isinstance(dataset, OwnDataset):
        usual, made = vars(ReadOptions()), vars(dataset.plan.choices)
        if choices := {name: value for name, value in made.items() if value != usual[name]}:
            data = call("ex.load_dataset", data, **choices)
    return call("ex.load_model", data, repr(model.name), stem=stem or None)


def model_in_a_command(model: TrainedModel) -> list[str]:
    return [*arguments_for(model.dataset), "--model", model.name]


def instance_in_python(selection: Selection[Any]) -> str:
    dataset = selection.model.dataset
    if selection.truth is not None:
        index = url.whole_number("index", offer.entry_of(dataset).example, len(dataset.test))
        return f"model.dataset.test.instances{'.iloc' * (dataset.kind == 'table')}[{index}]"
    if dataset.kind == "image":
        return 'Path("image.png")  # the file that you uploaded'
    return repr(selection.problem.masker.instance)
