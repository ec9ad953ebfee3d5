"""Integrated Gradients and gradient times input.

Unlike the other methods, they read the model: they take its gradients. Both work on the explained
output as a function of one gate for each part, which `models.neural.gates` describes.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.capabilities import Capability
from explainers.core.errors import InputError, ModelError
from explainers.core.prose import quoted
from explainers.core.results import Finding
from explainers.core.settings import scale_setting, setting
from explainers.game.game import Game
from explainers.game.view import ProblemView
from explainers.methods.base import Method, Variant
from explainers.models.neural.gates import gated
from explainers.models.neural.tensors import as_floats

_STEPS_A_BATCH = 8
# Where the weights miss their total by this share, the stretch of the path that is most to blame
# is halved. Each half gets so many steps, until `n_steps` has been spent so many times more.
_GAP, _STEPS_A_HALF, _MORE_STEPS = 0.01, 16, 8
_ROUNDING = 1e-3
_NO_GRADIENT = "The model's output has no gradient for its input. Use another method."
_NOTE = "This method reads the model's gradients."


@dataclass(frozen=True)
class Settings:
    scale: str = scale_setting()


@dataclass(frozen=True)
class IntegratedSettings(Settings):
    n_steps: int = setting(
        50,
        "Steps",
        "The points on the path at which the gradient is taken. More are added where it is steep.",
        (12, 25, 50, 100, 200),
        (2, 100_000),
    )


class _Function:
    """The explained output at each row of gates, and its slopes."""

    def __init__(self, game: Game[Any], scale: str, *, from_zero: bool) -> None:
        self._game, self._scale = game, scale
        self._network = gated(game.problem.model, game.masker, from_zero=from_zero)
        self.baseline, self.stepped = self._network.baseline, self._network.stepped
        self._check()

    def __call__(self, gates: Floats) -> Floats:
        import torch

        with torch.no_grad():
            return np.concatenate([as_floats(self._output(some)) for some in self._batches(gates)])

    def slopes(self, gates: Floats) -> Floats:
        import torch

        blocks = []
        for some in self._batches(gates):
            total = self._output(some.requires_grad_()).sum()
            if total.requires_grad:
                (found,) = torch.autograd.grad(total, some, allow_unused=True)
            if not total.requires_grad or found is None:
                if self.stepped.any():
                    return np.zeros_like(gates)
                raise ModelError(_NO_GRADIENT)
            blocks.append(as_floats(found))
        if not np.isfinite(slopes := np.concatenate(blocks)).all():
            raise ModelError("The model's gradient is NaN or infinite for this instance.")
        return slopes

    @property
    def notes(self) -> list[str]:
        parts = self._game.masker.parts
        if not (names := [parts[j].label for j in np.flatnonzero(self.stepped)]):
            return []
        return [
            f"The model has no gradient for {quoted(names)}, as with an index into an embedding. "
            "Such a column's weight is the change in the output from its values in the reference "
            "rows to its own. If those values are many, it is estimated from a sample."
        ]

    def _batches(self, gates: Floats) -> Iterator[Any]:
        import torch

        for start in range(0, len(gates), _STEPS_A_BATCH):
            self._game.checkpoint()
            yield torch.tensor(gates[start : start + _STEPS_A_BATCH], dtype=torch.float32)

    def _output(self, gates: Any) -> Any:
        output, link = self._game.problem.output, self._network.link
        table = self._network.outputs(gates).reshape(len(gates), -1)
        self._dtype = table.dtype
        is_score, is_single = output.is_score(self._scale), table.shape[1] == 1
        if link != "none" and not is_score:
            table = table.sigmoid() if link == "sigmoid" or is_single else table.softmax(dim=1)
        # A single output belongs to the second class.
        picked = self._game.problem.model.output_index
        column = table[:, 0 if is_single else output.index if picked is None else picked]
        if output.is_negated or (is_single and output.index == 0):
            return -column if is_score else 1 - column
        return column

    def _check(self) -> None:
        """With every gate open, this must be the output that the other methods explain."""
        import torch

        (ours,) = self(np.ones((1, self._game.masker.size)))
        theirs = self._game.problem.prediction(self._scale)
        epsilon = torch.finfo(self._dtype).eps if self._dtype.is_floating_point else 0
        if not abs(ours - theirs) <= max(_ROUNDING, 8 * epsilon) * (0.1 + abs(theirs)):
            raise ModelError(
                f"The function whose gradient would be taken gives {ours:.4g} for this instance, "
                f"and the model gives {theirs:.4g}. The model may be random. Use another method."
            )


@contextmanager
def _differentiating(game: Game[Any]) -> Iterator[None]:
    """Gradients are recorded, even if the caller has turned them off."""
    if not game.problem.model.has_gradients:
        raise InputError("Gradient methods need a torch module or a Hugging Face classifier.")
    import torch

    try:
        with torch.inference_mode(False), torch.enable_grad():
            yield
    except (RuntimeError, ValueError, IndexError, TypeError, AttributeError) as error:
        raise ModelError(
            f"The model's gradient cannot be taken. {type(error).__name__}: {error}"
        ) from error


class _Stretch(NamedTuple):
    """The weights earned on one stretch of the path, and how far they miss the output's change."""

    start: float
    end: float
    weights: Floats
    gap: float


def _integral(function: _Function, n_steps: int, stepped_gate: float) -> Floats:
    """Gauss-Legendre quadrature of the slopes, with the stepped parts' gates held fixed."""
    from scipy.special import roots_legendre

    def gates(places: Any) -> Floats:
        return np.where(function.stepped, stepped_gate, np.reshape(places, (-1, 1)))

    def stretch(start: float, end: float, n: int) -> _Stretch:
        (nodes, shares), half = roots_legendre(n), (end - start) / 2
        weights = half * shares @ function.slopes(gates(start + half * (nodes + 1)))
        before, after = function(gates([start, end]))
        return _Stretch(start, end, weights, after - before - weights.sum())

    stretches = [stretch(0, 1, n_steps)]
    change = abs(stretches[0].gap + stretches[0].weights.sum())
    for _ in range(_MORE_STEPS * n_steps // (2 * _STEPS_A_HALF)):
        if sum(abs(each.gap) for each in stretches) <= _GAP * change + 1e-7:
            break
        stretches.sort(key=lambda each: abs(each.gap))
        start, end, *_ = stretches.pop()
        middle = (start + end) / 2
        stretches += [stretch(start, middle, _STEPS_A_HALF), stretch(middle, end, _STEPS_A_HALF)]
    return np.where(function.stepped, 0.0, sum(each.weights for each in stretches))


def _steps(function: _Function, order: Any, smooth_gate: float) -> Floats:
    """The change in the output as each stepped part's gate is opened, in this order."""
    gates = np.tile(np.where(function.stepped, 0.0, smooth_gate), (len(order) + 1, 1))
    gates[:, order] = np.tri(len(order) + 1, len(order), -1)
    weights = np.zeros(len(function.stepped))
    weights[order] = np.diff(function(gates))
    return weights


def integrated_gradients(game: Game[Any], settings: IntegratedSettings, seed: int) -> Finding:
    with _differentiating(game):
        function = _Function(game, settings.scale, from_zero=False)
        weights = _integral(function, settings.n_steps, 1)
        if len(order := np.flatnonzero(function.stepped)):
            # The mean of two paths, on which the stepped parts come first and last.
            weights += _steps(function, order, 0) + _steps(function, order[::-1], 1)
            weights = (weights + _integral(function, settings.n_steps, 0)) / 2
        before, after = function(np.repeat([[0.0], [1.0]], len(weights), axis=1))
        is_lost = not weights.any() and not np.isclose(before, after, rtol=_ROUNDING)
        if is_lost and not _integral(function, IntegratedSettings().n_steps, 1).any():
            raise ModelError(_NO_GRADIENT)
    notes = [f"{_NOTE} The baseline is {function.baseline}.", *function.notes]
    view = ProblemView(game, settings.scale, seed)
    return view.weights(weights, total=after - before, notes=notes)


def gradient_x_input(game: Game[Any], settings: Settings, seed: int) -> Finding:
    with _differentiating(game):
        function = _Function(game, settings.scale, from_zero=True)
        is_open = np.ones((1, game.masker.size))
        (weights,) = function.slopes(is_open)
        if function.stepped.any():
            one_closed = 1 - np.eye(game.masker.size)[function.stepped]
            weights[function.stepped] = function(is_open) - function(one_closed)
    return ProblemView(game, settings.scale, seed).weights(weights, notes=[_NOTE, *function.notes])


def _method(run: Any, settings: type, summary: str, **described: Any) -> Method:
    return Method(
        name=run.__name__,
        summary=summary,
        settings=settings,
        run=run,
        variants=(Variant(Capability.ROWS, settings, run, summary),),
        on_request=True,
        needs_gradients=True,
        **described,
    )


INTEGRATED_GRADIENTS = _method(
    integrated_gradients,
    IntegratedSettings,
    "The mean gradient on the straight path from a baseline to the input, times their difference. "
    "The weights should add up to the output minus the output for the baseline.",
    title="Integrated Gradients",
    question="Where does the gradient put the credit?",
    formula=r"\phi_j = (x_j - b_j) \int_0^1 \partial_j f(b + t (x - b))\, dt",
    citation="Sundararajan, Taly and Yan (2017), “Axiomatic Attribution for Deep Networks”",
)
GRADIENT_X_INPUT = _method(
    gradient_x_input,
    Settings,
    "The gradient at the input, times the input. It is exact only for a linear model.",
    title="Gradient × input",
    question="What does the local slope say?",
    formula=r"\phi_j = x_j\, \partial_j f(x)",
    citation="Shrikumar, Greenside, Shcherbina and Kundaje (2016), “Not Just a Black Box”",
)
