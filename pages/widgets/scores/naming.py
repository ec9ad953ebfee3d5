"""The page's choices as Python code, for the snippet that reproduces it."""

from typing import Any

from explainers.models.catalogue import TrainedModel
from pages.widgets import url
from pages.widgets.own import offer
from pages.widgets.selection import Selection


def is_stemmed(model: TrainedModel) -> bool:
    can_stem = model.dataset.kind == "text" and model.pipeline is not None
    return can_stem and url.choice("stem", [True], False)


def instance_in_python(selection: Selection[Any]) -> str:
    dataset = selection.model.dataset
    if selection.truth is not None:
        index = url.whole_number("index", offer.entry_of(dataset).example, len(dataset.test))
        accessor = ".iloc" if hasattr(dataset.test.instances, "iloc") else ""
        return f"model.dataset.test.instances{accessor}[{index}]"
    if dataset.kind == "image":
        return 'Path("image.png")  # the file that you uploaded'
    return repr(selection.problem.masker.instance)
