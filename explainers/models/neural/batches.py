"""Tokenised texts in batches of about one length, so that little work goes to padding."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

_TOKENS_A_BATCH = 2048
_MOST_PADDING = 1.3


def by_length(
    encoded: Mapping[str, Sequence[Sequence[int]]], tokeniser: Any, network: Any
) -> Iterator[tuple[list[int], dict[str, Any]]]:
    """The rows of each batch, and the network's arguments.

    The tokeniser pads, since it knows on which side. Without a padding token that the network
    knows too, a batch is one row.
    """
    import torch

    lengths = list(map(len, encoded["input_ids"]))
    padding = tokeniser.pad_token_id
    can_pad = padding is not None and padding == network.config.pad_token_id
    batches: list[list[int]] = []
    for row in sorted(range(len(lengths)), key=lengths.__getitem__):
        length, last = lengths[row], batches[-1] if batches else []
        has_room = can_pad and 0 < len(last) < _TOKENS_A_BATCH // max(length, 1)
        if has_room and length <= _MOST_PADDING * lengths[last[0]] + 2:
            last.append(row)
        else:
            batches.append([row])
    for rows in batches:
        some = {name: [values[row] for row in rows] for name, values in encoded.items()}
        padded = tokeniser.pad(some, verbose=False) if len(rows) > 1 else some
        yield rows, {name: torch.tensor(padded[name], device=network.device) for name in padded}
