"""Integrated Gradients and gradient times input, through Captum.

They are plug-ins, and unlike the other methods they read the model: they take its gradients.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.errors import InputError, ModelError, needs_extra
from explainers.core.results import Finding
from explainers.game.view import ProblemView
from explainers.methods.plugins import as_method
from explainers.models.neural.tensors import as_input, evaluating, is_module

_STEPS_A_BATCH = 8


class _Path(NamedTuple):
    """The network's input for the instance and for the baseline, which `described` names.

    `by_part` sums what belongs to each part. With a `layer`, gradients are taken at its output.
    """

    forward: Callable[[Any], Any]
    inputs: Any
    baseline: Any
    described: str
    by_part: Callable[[Any], Floats]
    layer: Any = None


def integrated_gradients(problem: ProblemView, n_steps: int = 50, scale: str = "score") -> Finding:
    """The mean gradient on the straight path from a baseline to the input, times their difference.

    The weights should add up to the output minus the output for the baseline.
    """
    if n_steps < 2:
        raise InputError("Integrated Gradients needs at least 2 steps.")
    with _path_of(problem) as path:
        from captum import attr

        method = (
            attr.LayerIntegratedGradients(path.forward, path.layer)
            if path.layer
            else attr.IntegratedGradients(path.forward)
        )
        found = method.attribute(
            path.inputs, path.baseline, n_steps=n_steps, internal_batch_size=_STEPS_A_BATCH
        )
        total = (path.forward(path.inputs) - path.forward(path.baseline)).item()
    note = f"This method reads the model's gradients. The baseline is {path.described}."
    return problem.weights(path.by_part(found), total=total, notes=[note])


def gradient_x_input(problem: ProblemView, scale: str = "score") -> Finding:
    """The gradient at the input, times the input. It is exact only for a linear model."""
    with _path_of(problem) as path:
        from captum import attr

        if path.layer:
            found = attr.LayerGradientXActivation(path.forward, path.layer).attribute(path.inputs)
        else:
            found = attr.InputXGradient(path.forward).attribute(path.inputs.requires_grad_())
    return problem.weights(path.by_part(found), notes=["This method reads the model's gradients."])


@contextmanager
def _path_of(problem: ProblemView) -> Iterator[_Path]:
    model = problem.model
    network = model if is_module(model) else getattr(model, "model", None)
    if not is_module(network) or not (network is model or hasattr(model, "max_length")):
        raise InputError("Gradient methods need a torch module or a Hugging Face classifier.")
    if not find_spec("captum"):
        raise ModelError(needs_extra("A gradient method", "neural"))
    with evaluating(network):
        if problem.segments is not None:
            yield _on_image(problem, network)
        elif not isinstance(problem.instance, str):
            yield _on_row(problem, network)
        elif network is not model and isinstance(problem.inputs(_masks(problem))[0], str):
            yield _on_text(problem, network)
        else:
            raise InputError("Gradient methods take one text, for a Hugging Face classifier.")


def _on_text(problem: ProblemView, network: Any) -> _Path:
    import torch

    tokeniser, text = problem.model.tokenizer, str(problem.instance)
    options = {"truncation": True, "max_length": problem.model.max_length}
    encoded = tokeniser(text, return_offsets_mapping=True, **options)
    part_at = np.full(len(text), -1)
    for index, part in enumerate(problem.parts):
        for start, end in part.spans:
            part_at[start:end] = index
    owners = np.array([part_at[a:b].max(initial=-1) for a, b in encoded["offset_mapping"]])
    ids = torch.tensor([encoded["input_ids"]], device=network.device)
    # Tokens outside every part stay as they are, so that the parts account for the whole change.
    padding = next(i for i in (tokeniser.pad_token_id, tokeniser.unk_token_id, 0) if i is not None)
    baseline = ids.masked_fill(torch.tensor(owners >= 0, device=ids.device), padding)

    def by_part(found: Any) -> Floats:
        return (
            np.bincount(owners + 1, _numbers(found).sum(axis=1), len(problem.parts) + 1)[1:] * 1.0
        )

    forward = _explained(problem, lambda x: network(x, attention_mask=torch.ones_like(x)).logits)
    described = "the text with padding in place of its words"
    return _Path(forward, ids, baseline, described, by_part, network.get_input_embeddings())


def _on_image(problem: ProblemView, network: Any) -> _Path:
    images, labels = problem.inputs(_masks(problem)), np.ravel(problem.segments)  # type: ignore[arg-type]
    if network is not problem.model:
        options = {"do_resize": False, "do_center_crop": False, "return_tensors": "pt"}
        images = problem.model.image_processor(list(images), **options)["pixel_values"]
    both = as_input(network, images)

    def by_part(found: Any) -> Floats:
        return np.bincount(labels, _numbers(found).reshape(-1, len(labels)).sum(axis=0)) * 1.0

    forward = _explained(problem, network)
    return _Path(forward, both[:1], both[1:], "the image with every superpixel hidden", by_part)


def _on_row(problem: ProblemView, network: Any) -> _Path:
    kept, hidden = (problem.inputs(mask) for mask in _masks(problem))
    names = [str(key) for key in getattr(kept, "columns", [part.label for part in problem.parts])]
    labels = [part.label for part in problem.parts]
    # One-hot columns belong to the part whose name they start with.
    owners = [
        labels.index(
            name
            if name in labels
            else max((label for label in labels if name.startswith(f"{label}_")), key=len)
        )
        for name in names
    ]

    def by_part(found: Any) -> Floats:
        return np.bincount(owners, _numbers(found)) * 1.0

    inputs, baseline = as_input(network, kept)[:1], as_input(network, hidden).mean(0, keepdim=True)
    return _Path(
        _explained(problem, network), inputs, baseline, "the mean of the reference rows", by_part
    )


def _masks(problem: ProblemView) -> Any:
    """Every part kept, and none."""
    return np.repeat([[True], [False]], len(problem.parts), axis=1)


def _explained(problem: ProblemView, network: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """The function from inputs to the explained output."""
    has_logits = not is_module(problem.model)
    is_probability = problem.scale == "probability" and problem.class_index is not None

    def forward(inputs: Any) -> Any:
        outputs = network(inputs)
        table = getattr(outputs, "logits", outputs).reshape(len(inputs), -1)
        if has_logits and is_probability:
            is_separate = problem.model.model.config.problem_type == "multi_label_classification"
            table = table.sigmoid() if is_separate or table.shape[1] == 1 else table.softmax(dim=1)
        if table.shape[1] > 1:
            return table[:, problem.class_index]
        return float(is_probability) - table[:, 0] if problem.class_index == 0 else table[:, 0]

    return forward


def _numbers(found: Any) -> Floats:
    return np.asarray(found[0].detach().cpu().double().numpy())


_OWN: dict[str, Any] = {"has_card": False, "is_plugin": False, "needs_gradients": True}
INTEGRATED_GRADIENTS = as_method(
    integrated_gradients,
    title="Integrated Gradients",
    question="Where does the gradient put the credit?",
    formula=r"\phi_j = (x_j - b_j) \int_0^1 \partial_j f(b + t (x - b))\, dt",
    citation="Sundararajan, Taly and Yan (2017), “Axiomatic Attribution for Deep Networks”",
    **_OWN,
)
GRADIENT_X_INPUT = as_method(
    gradient_x_input,
    title="Gradient × input",
    question="What does the local slope say?",
    formula=r"\phi_j = x_j\, \partial_j f(x)",
    citation="Shrikumar, Greenside, Shcherbina and Kundaje (2016), “Not Just a Black Box”",
    **_OWN,
)
