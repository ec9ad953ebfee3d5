"""Running a torch network without changing it: its inputs, its batches and its outputs."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain
from typing import Any

import numpy as np

from explainers.core.arrays import Floats
from explainers.models.pixels import scaled

_TOKENS_A_BATCH = 2048
_MOST_PADDING = 1.3
_ROWS_FOR_ONEDNN = 32


def is_module(model: object) -> bool:
    return "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)


def as_input(
    module: Any, batch: Any, convert: Callable[[Any], Any] | None = None, scaling: str | None = None
) -> Any:
    """A batch of ours as a tensor on the module's device. Texts stay as they are.

    If the user gave a tensor, `convert` makes one like it.
    """
    import torch

    if isinstance(batch, list) and isinstance(batch[0], str | tuple):
        return batch
    held = chain(module.parameters(), module.buffers())
    weight = next((each for each in held if each.is_floating_point()), torch.empty(0))
    if not (convert and torch.is_tensor(tensor := convert(batch))):
        array = batch.to_numpy(dtype=float) if hasattr(batch, "columns") else np.asarray(batch)
        if array.ndim > 2:
            if array.dtype.kind == "u":
                array = array / np.iinfo(array.dtype).max
                array = scaled(array * 255, scaling) if scaling else array
            array = np.moveaxis(array, 3, 1) if array.ndim == 4 else array[:, None]
        tensor = torch.tensor(np.ascontiguousarray(array), dtype=weight.dtype)
    return tensor.to(weight.device)


def outputs_of(module: Any, inputs: Any) -> Any:
    with evaluating(module):
        output = module(inputs)
    return getattr(output, "logits", output)


def as_floats(tensor: Any) -> Floats:
    """Apple's GPU has no float64, so the numbers leave it first."""
    return np.asarray(tensor.detach().cpu().double().numpy())


@contextmanager
def evaluating(module: Any) -> Iterator[None]:
    """In training mode, dropout would be random and batch normalisation would learn from us."""
    modes = {part: part.training for part in module.modules()}
    try:
        module.eval()
        yield
    finally:
        for part, mode in modes.items():
            part.training = mode


def with_onednn(network: Any) -> AbstractContextManager[object]:
    """Within this block, oneDNN does the linear layers' large products, and not MKL.

    MKL, torch's default on x86, reaches under half the speed on AMD's recent processors.
    """
    import torch

    backends = torch.backends
    has_both = backends.mkl.is_available() and backends.mkldnn.is_available()
    if not (has_both and backends.mkldnn.enabled and network.device.type == "cpu"):
        return nullcontext()

    class Mode(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
        def __torch_function__(
            self, function: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            if function is torch.nn.functional.linear and not kwargs:
                rows, weights, *_ = args
                is_plain = type(weights) is torch.nn.Parameter and rows.dtype == torch.float32
                if is_plain and rows.shape[:-1].numel() >= _ROWS_FOR_ONEDNN:
                    return function(rows.to_mkldnn(), *args[1:]).to_dense()
            return function(*args, **kwargs or {})

    return Mode()


def token_limit(network: Any, tokeniser: Any) -> int:
    """XLNet declares -1 positions, since it has no limit. RoBERTa's start after its padding's."""
    positions = getattr(network.config, "max_position_embeddings", None) or -1
    table = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    if (padding := getattr(table, "padding_idx", None)) is not None:
        positions -= padding + 1
    return int(min(limit for limit in (tokeniser.model_max_length, positions, 2**16) if limit > 0))


def shares_padding(network: Any, tokeniser: Any) -> bool:
    padding = tokeniser.pad_token_id
    return padding is not None and padding == getattr(network.config, "pad_token_id", None)


def by_length(
    encoded: Mapping[str, Sequence[Sequence[int]]],
    tokeniser: Any,
    network: Any,
    *,
    may_pad: bool = True,
) -> Iterator[tuple[list[int], dict[str, Any]]]:
    """The rows of each batch, and the network's arguments.

    The tokeniser pads, since it knows on which side. Without a padding token that the network
    knows too, a batch is one row. Unless it `may_pad`, its rows have one length.
    """
    import torch

    lengths = list(map(len, encoded["input_ids"]))
    can_pad = shares_padding(network, tokeniser)
    batches: list[list[int]] = []
    for row in sorted(range(len(lengths)), key=lengths.__getitem__):
        length, last = lengths[row], batches[-1] if batches else []
        has_room = can_pad and 0 < len(last) < _TOKENS_A_BATCH // max(length, 1)
        if has_room and length <= (
            _MOST_PADDING * lengths[last[0]] + 2 if may_pad else lengths[last[0]]
        ):
            last.append(row)
        else:
            batches.append([row])
    for rows in batches:
        some = {name: [values[row] for row in rows] for name, values in encoded.items()}
        padded = tokeniser.pad(some, verbose=False) if len(rows) > 1 else some
        yield rows, {name: torch.tensor(padded[name], device=network.device) for name in padded}
