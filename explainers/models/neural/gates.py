"""A network's outputs as a function of gates, one for each part of the instance.

A gate of 1 gives the part its own value, 0 gives it the baseline's, and a gate between them lies on
the straight line. The slope along a gate is therefore the gradient times the part's distance from
the baseline, summed over all that belongs to the part.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from explainers.core.arrays import Ints, Masks
from explainers.core.errors import InputError, ModelError
from explainers.maskers.base import Masker
from explainers.maskers.superpixels import ImageMasker
from explainers.maskers.table import TableMasker
from explainers.models.base import Model
from explainers.models.neural.classifiers import ImageClassifier, TextClassifier
from explainers.models.neural.tensors import as_floats, as_input, is_module, outputs_of

_MOST_ROWS, _PATH_PROBES = 256, 64


class Gated(NamedTuple):
    """`outputs` takes a tensor with a row of gates for each input, and gives a row for each.

    The `stepped` parts change the outputs but have no gradient, so their gates are only 0 or 1.
    `link` turns the outputs into probabilities: "softmax", "sigmoid" or "none".
    """

    outputs: Callable[[Any], Any]
    baseline: str
    stepped: Masks
    link: str = "none"


def gated(model: Model, masker: Masker, *, from_zero: bool) -> Gated:
    """With `from_zero`, the baseline is an input, or an embedding, of zeros."""
    if isinstance(model, TextClassifier):
        return _text(model, masker, from_zero)
    if isinstance(masker, ImageMasker):
        return _image(model, masker, from_zero)
    if isinstance(masker, TableMasker) and is_module(model.source):
        return _row(model, masker, from_zero)
    raise InputError("On a text, gradient methods need a Hugging Face classifier.")


def _between(baseline: Any, own: Any, gates: Any) -> Any:
    """Exactly `own` where a gate is 1."""
    return own + (gates.to(own.device, own.dtype) - 1) * (own - baseline)


def _text(model: TextClassifier, masker: Masker, from_zero: bool) -> Gated:
    """Only the embeddings change. Positions and pooling may depend on the tokens, which stay."""
    import torch

    network, tokeniser = model.source.model, model.source.tokenizer
    if not tokeniser.is_fast:
        raise ModelError("Gradient methods need a tokeniser that says where each token is.")
    given = masker.render(masker.original)[0]
    encoded, places = model.tokens_of(given)
    ids = torch.tensor(encoded["input_ids"][0])
    owners = torch.tensor(_owners(masker, given, places))
    padding = next(i for i in (tokeniser.pad_token_id, tokeniser.unk_token_id, 0) if i is not None)

    def mix(gates: Any, table: Any, arguments: Any, embedded: Any) -> Any:
        found = _aligned(arguments[0].cpu(), ids, owners, len(gates)) if arguments else None
        if found is None:
            return embedded
        # Tokens outside every part have the owner -1, and so the last gate, which stays open.
        with_open = torch.cat([gates, torch.ones(len(gates), 1)], dim=1)
        baseline = 0 if from_zero else table.forward(torch.full_like(arguments[0], padding))
        return _between(baseline, embedded, with_open[found][..., None])

    def outputs(gates: Any) -> Any:
        batch = {k: torch.tensor(v * len(gates), device=network.device) for k, v in encoded.items()}
        with model.running(), _after_embedding(network, partial(mix, gates)):
            return network(**batch).logits

    baseline = "the text with the embedding of padding in place of its words"
    return Gated(outputs, baseline, np.zeros(masker.size, bool), model.link)


def _owners(masker: Masker, given: str | tuple[str, ...], places: list[tuple[int, ...]]) -> Ints:
    """Each token's part, or -1. A place is a token's field, start and end."""
    stored = str(masker.instance)
    part_at = np.full(len(stored), -1)
    for index, part in enumerate(masker.parts):
        for start, end in part.spans:
            part_at[start:end] = index
    # A pair is stored as two lines, each after its field's name.
    starts = (
        [0] if isinstance(given, str) else [stored.index(": ") + 2, len(stored) - len(given[1])]
    )
    spans = (part_at[starts[field] + a : starts[field] + b] for field, a, b in places)
    return np.array([span.max(initial=-1) for span in spans])


def _aligned(looked_up: Any, ids: Any, owners: Any, n: int) -> tuple[Any, Any] | None:
    """The input and the part of each token that a table looks up, if those are the text's.

    XLNet looks them up transposed, BART's decoder one place later, and Longformer with padding.
    """
    import torch

    for is_transposed, shift in ((False, 0), (False, 1), (True, 0)):
        rows = looked_up.mT if is_transposed and looked_up.ndim == 2 else looked_up
        if rows.ndim != 2 or len(rows) != n or rows.shape[1] < len(ids):
            continue
        length = min(len(ids), rows.shape[1] - shift)
        if (rows[:, shift : shift + length] == ids[:length]).all():
            parts = torch.full(rows.shape, -1)
            parts[:, shift : shift + length] = owners[:length]
            inputs = torch.arange(n)[:, None].expand(rows.shape)
            return (inputs.T, parts.T) if is_transposed else (inputs, parts)
    return None


@contextmanager
def _after_embedding(network: Any, change: Callable[[Any, Any, Any], Any]) -> Iterator[None]:
    """For this thread alone. An encoder and a decoder may each have a table of the vocabulary."""
    size, thread = network.get_input_embeddings().num_embeddings, threading.get_ident()

    def hook(*given: Any) -> Any:
        return change(*given) if threading.get_ident() == thread else None

    with ExitStack() as hooks:
        for module in network.modules():
            if getattr(module, "num_embeddings", None) == size:
                hooks.enter_context(module.register_forward_hook(hook))
        yield


def _image(model: Model, masker: ImageMasker, from_zero: bool) -> Gated:
    import torch

    images = masker.render(np.repeat([[True], [False]], masker.size, axis=1))
    run: Callable[[Any], Any]
    if isinstance(model, ImageClassifier):
        (own, hidden), run, link = model.pixel_values(images), model.forward, model.link
    else:
        own, hidden = as_input(model.source, images, model.convert, model.scaling)
        run, link = partial(outputs_of, model.source), "none"
    if not own.is_floating_point():
        raise InputError("Gradient methods need an image of floating-point numbers.")
    owners = torch.tensor(masker.labels).long()
    if own.ndim == 3:
        owners = owners[None] if own.shape[1:] == owners.shape else owners[..., None]

    def outputs(gates: Any) -> Any:
        return run(_between(0 if from_zero else hidden, own, gates[:, owners]))

    return Gated(
        outputs, "the image with every superpixel hidden", np.zeros(masker.size, bool), link
    )


def _row(model: Model, masker: TableMasker, from_zero: bool) -> Gated:
    """A stepped column, such as a category's index, has no mean that the model could take.

    With its gate at 0, it has the reference rows' values, and the outputs are averaged.
    """
    import torch

    run, table = partial(outputs_of, model.source), masker.table
    own, rows = (
        as_input(model.source, masker.render(values), model.convert)
        for values in (masker.original, table.values)
    )
    part_of = {column.key: j for j, column in enumerate(table.columns)}
    part_of |= {key: part_of[group.name] for group in table.groups for key in group.columns}
    owners = np.array([part_of[key] for key in table.keys])
    mean = rows.cpu().double().nanmean(dim=0).to(own.device, own.dtype)
    is_flat = np.bincount(owners, _has_gradient(run, own, mean, rows)) == 0
    stepped = np.zeros(masker.size, bool)
    stepped[is_flat] = [_matters(run, own, rows, owners == j) for j in np.flatnonzero(is_flat)]
    is_smooth = torch.tensor(~is_flat[owners], device=own.device)
    is_stepped = torch.tensor(stepped[owners], device=own.device)
    others, shares = _distinct(rows, stepped[owners])
    # A missing value in a column that stays would make the slopes NaN.
    start, end = 0 if from_zero else torch.where(is_smooth, mean, 0), torch.where(is_smooth, own, 0)

    def outputs(gates: Any) -> Any:
        gates = gates[:, None, owners]
        inputs = torch.where(is_smooth, _between(start, end, gates), own)
        inputs = torch.where(is_stepped & (gates == 0).to(own.device), others, inputs)
        found = run(inputs.flatten(0, 1)).reshape(len(gates), len(others), -1)
        return (found * shares.to(found.device)[:, None]).sum(dim=1)

    return Gated(outputs, "the mean of the reference rows", stepped)


def _spread(rows: Any) -> Any:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_ROWS)).astype(int)]


def _has_gradient(run: Callable[[Any], Any], own: Any, mean: Any, rows: Any) -> Masks:
    """For each input column, whether it has a value, and a slope on the path or in other rows."""
    import torch

    found = np.zeros(own.shape[1], bool)
    if own.is_floating_point():
        path = _between(mean, own, torch.linspace(0, 1, _PATH_PROBES)[:, None])
        probes = torch.cat([path, _spread(rows)])
        outputs = run(probes.requires_grad_().clone()).reshape(len(probes), -1)
        if outputs.requires_grad:
            # Probabilities add up to 1, so the slope of their plain sum would be 0.
            total = (
                outputs * torch.arange(1, outputs.shape[1] + 1).to(outputs.device).sqrt()
            ).sum()
            (slopes,) = torch.autograd.grad(total, probes, materialize_grads=True)
            found = (np.nan_to_num(as_floats(slopes)) != 0).any(axis=0)
    return np.asarray(found & np.isfinite(as_floats(own[0])))


def _matters(run: Callable[[Any], Any], own: Any, rows: Any, columns: Masks) -> bool:
    """Whether some output changes when these columns take other values than the instance's."""
    import torch

    values, contexts = _distinct(rows, columns)[0], torch.cat([own, _spread(rows)])
    values = values[np.arange(len(contexts)) % len(values)]
    chosen = torch.tensor(columns, device=own.device)
    with torch.no_grad():
        before, after = (run(torch.where(chosen, each, contexts)) for each in (own, values))
    return not np.array_equal(as_floats(before), as_floats(after), equal_nan=True)


def _distinct(rows: Any, columns: Masks) -> tuple[Any, Any]:
    """A row for each set of values in these columns, and its share. If they are many, a sample."""
    import torch

    values = np.nan_to_num(as_floats(rows)[:, columns], nan=np.inf)
    _, first, counts = np.unique(values, axis=0, return_index=True, return_counts=True)
    if len(first) > _MOST_ROWS:
        first, counts = _spread(np.arange(len(rows))), np.ones(_MOST_ROWS, int)
    return rows[first], torch.tensor(counts / counts.sum(), dtype=torch.float32)
