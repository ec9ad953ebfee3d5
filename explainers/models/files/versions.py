"""A note for a model that was saved by another version of scikit-learn."""

import warnings
from collections.abc import Callable
from typing import Any


def load_noting_version(load: Callable[[], Any]) -> tuple[Any, list[str]]:
    """Turn scikit-learn's warnings, one for each step and invisible on a page, into one note."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = load()
    notes = {
        f"The model was saved with scikit-learn {said.original_sklearn_version}, and this is "
        f"{said.current_sklearn_version}. Check that it still predicts as it did."
        for said in (warning.message for warning in caught)
        if hasattr(said, "original_sklearn_version") and hasattr(said, "current_sklearn_version")
    }
    return model, sorted(notes)
