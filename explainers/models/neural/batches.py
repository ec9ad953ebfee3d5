"""Token sequences in batches of about one length, so that little work goes to padding."""

from collections.abc import Iterator, Sequence
from typing import Any

_TOKENS_A_BATCH = 2048
_MOST_PADDING = 1.3


def by_length(
    sequences: Sequence[Sequence[int]], padding: int | None, device: Any
) -> Iterator[tuple[list[int], dict[str, Any]]]:
    """The rows of each batch, and the network's arguments. With no padding token, one row each."""
    import torch

    batches: list[list[int]] = []
    for row in sorted(range(len(sequences)), key=lambda row: len(sequences[row])):
        length, last = len(sequences[row]), batches[-1] if batches else []
        has_room = padding is not None and 0 < len(last) < _TOKENS_A_BATCH // max(length, 1)
        if has_room and length <= _MOST_PADDING * len(sequences[last[0]]) + 2:
            last.append(row)
        else:
            batches.append([row])
    for rows in batches:
        lengths = torch.tensor([len(sequences[row]) for row in rows])
        is_token = torch.arange(int(lengths.max())) < lengths[:, None]
        ids = torch.full(is_token.shape, padding or 0)
        ids[is_token] = torch.tensor([token for row in rows for token in sequences[row]])
        yield rows, {"input_ids": ids.to(device), "attention_mask": is_token.long().to(device)}
