"""Calling a user's code, and checking the form of what it returns."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from explainers.core.arrays import Floats
from explainers.core.errors import ExplainError, InputError, ModelError

_LARGEST_SCORE = 1e30


class AskAgain(ModelError):
    """A service's client has mended its request. Sending that costs a call, but is no retry."""


class SeveralOutputs(ModelError):
    """A regressor returns several numbers, and none of them was chosen."""

    count = 0


def call(function: Callable[[Any], Any], batch: Any) -> Any:
    try:
        return function(batch)
    except ExplainError:
        raise
    except Exception as error:
        given = "a list of texts" if isinstance(batch, list) else "a batch of rows"
        if getattr(batch, "ndim", 0) > 2:
            given = f"images ({batch.dtype} of shape {tuple(batch.shape)})"
        elif isinstance(batch, list) and batch and getattr(batch[0], "ndim", 0) > 1:
            given = "a list of images"
        raise ModelError(
            f"The model failed on {given} with {type(error).__name__}: {error}"
        ) from error


def answer_of(function: Callable[[Any], Any], batch: Any, n: int | None = None) -> NDArray[Any]:
    """The function's answer with one column for each input."""
    n = len(batch) if n is None else n
    returned = call(function, batch)
    if hasattr(returned, "detach"):
        # A torch tensor may need a gradient, lie on a GPU, or have a type that NumPy lacks.
        returned = returned.detach().cpu()
        returned = returned.double() if returned.is_floating_point() else returned
        returned = returned.numpy()
    try:
        answer = np.asarray(returned)
        if answer.ndim and answer.dtype.kind in "OU" and _has_missing(returned):
            raise ModelError("The model returned NaN or None in place of a class for some inputs.")
        if answer.dtype == object:
            answer = np.array(answer.tolist())
    except ModelError:
        raise
    except (ValueError, TypeError, RuntimeError) as error:
        raise ModelError(f"The model's answer is not an array of class scores: {error}") from error
    if n == 1 and answer.ndim < 2 and answer.dtype.kind in ("f" if answer.ndim else "biufU"):
        # A model that ends in squeeze() drops the axis of a batch of one.
        answer = answer.reshape(1, -1)
    if answer.ndim not in (1, 2) or len(answer) != n or not answer.size:
        raise ModelError(
            f"The model was given {n} input(s) and returned {type(returned).__name__} of shape "
            f"{answer.shape}. It must return one row of class scores for each input."
        )
    if answer.dtype.kind not in "biufU":
        raise ModelError(
            f"The model returned {type(answer.flat[0]).__name__} values, "
            "where numbers or class labels are expected."
        )
    return np.ascontiguousarray(answer.reshape(n, -1).T)


def _has_missing(returned: Any) -> bool:
    """Among words, NumPy would turn NaN into the word "nan"."""
    import pandas as pd

    return bool(pd.isna(np.asarray(returned, dtype=object)).any())


def one_number(answer: NDArray[Any], output: int | None = None) -> Floats:
    """A regressor's answer. `output` picks one of several."""
    if output is None and len(answer) > 1:
        several = SeveralOutputs(
            f"The model returns {len(answer)} numbers for each input. Choose one with target=0 "
            "and so on, or load it with data whose label is one of them."
        )
        several.count = len(answer)
        raise several
    if output is not None and len(answer) == 1:
        raise InputError(f"This model is a regressor, so it has no class {output}.")
    if (output or 0) >= len(answer):
        raise InputError(f"The model's outputs are 0 to {len(answer) - 1}, and not {output}.")
    return finite(answer[output or 0])


def finite(answer: NDArray[Any]) -> Floats:
    if answer.dtype.kind == "U":
        raise ModelError("The model returned words where numbers are expected.")
    numbers = answer.astype(float)
    if not (np.abs(numbers) < _LARGEST_SCORE).all():
        raise ModelError("The model returned NaN, or a score too large to use, for some inputs.")
    return numbers
