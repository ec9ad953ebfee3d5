"""L2X's two networks: one selects k parts, and one must recover the model's output from them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from explainers.core.arrays import Floats, Ints
from explainers.core.progress import Progress
from explainers.maskers.table import MISSING, Table
from explainers.maskers.tokens import EMOTICON, WORD, word_key

# Words and cells as numbers, so that one selector serves texts and tables. 0 is "unknown".

PADDING = -1

_MOST_WORDS = 10_000
_WORDS_PER_TEXT = 150
_BINS = 12


def tokens_of_texts(texts: Sequence[str]) -> tuple[Ints, dict[str, int]]:
    """A padded row of each text's distinct words, and the vocabulary."""
    found = (EMOTICON.findall(text) + WORD.findall(text) for text in map(word_key, texts))
    bags = [list(dict.fromkeys(words))[:_WORDS_PER_TEXT] for words in found]
    common = Counter(word for bag in bags for word in bag).most_common(_MOST_WORDS)
    vocabulary = {word: number for number, (word, n) in enumerate(common, start=1) if n > 1}
    rows = np.full((len(bags), max(1, *map(len, bags))), PADDING)
    for row, bag in zip(rows, bags, strict=True):
        row[: len(bag) or 1] = [vocabulary.get(word, 0) for word in bag] or 0
    return rows, vocabulary


def tokens_of_rows(table: Table, rows: Floats) -> tuple[Ints, int]:
    """A number for each cell, naming its column and its level or quantile; and how many exist."""
    numbers, first = np.empty(rows.shape, dtype=np.intp), 1
    for j, column in enumerate(table.columns):
        present = table.present(j)
        cuts = np.arange(len(column.levels), dtype=float)
        if column.kind == "number" and len(present):
            cuts = np.unique(np.quantile(present, np.arange(1, _BINS) / _BINS, method="lower"))
        cells = rows[:, j]
        numbers[:, j] = first + np.where(cells == MISSING, len(cuts) + 1, cuts.searchsorted(cells))
        first += len(cuts) + 2
    return numbers, first


# The networks and their training.

Weights = dict[str, Any]

_WIDTH, _HIDDEN = 24, 64
_STEPS, _BATCH = 1200, 64
_RATE, _DECAY = 0.005, 0.05
_TEMPERATURE = 0.5
_HELD_OUT = 0.15
# The predictor first learns from random selections, so that the selector gets useful gradients.
_WARM_UP_STEPS = 200


@dataclass(frozen=True)
class Selector:
    """`fidelity` is how often the selection gave the model's class, on `held_out` instances."""

    weights: dict[str, Floats]
    fidelity: float
    held_out: int

    def scores(self, tokens: Ints) -> Floats:
        import torch

        weights = {name: torch.from_numpy(array) for name, array in self.weights.items()}
        return np.asarray(_scores(weights, torch.from_numpy(tokens[None]))[0].double().numpy())


@contextmanager
def _one_thread() -> Iterator[None]:
    """The matrices are tiny: on a busy machine, threads spend their time waiting for each other."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@_one_thread()
def train(
    tokens: Ints, n_tokens: int, outputs: Floats, k: int, seed: int, progress: Progress
) -> Selector:
    """`outputs` has the model's distribution over classes for each row of `tokens`."""
    import torch

    random = torch.Generator().manual_seed(seed)
    weights = _initial(n_tokens, outputs.shape[1], random)
    rows, wanted = torch.from_numpy(tokens), torch.from_numpy(outputs).float()
    held_out = max(1, int(_HELD_OUT * len(rows)))
    optimiser = torch.optim.AdamW(weights.values(), _RATE, weight_decay=_DECAY, fused=True)
    for step in range(_STEPS):
        progress(step / _STEPS)
        batch = torch.randint(held_out, len(rows), (_BATCH,), generator=random)
        some = rows[batch][:, : int((rows[batch] != PADDING).sum(dim=1).max())]
        scores = _scores(weights, some) if step >= _WARM_UP_STEPS else -1e9 * (some == PADDING)
        uniform = torch.rand((k, *some.shape), generator=random).clamp(1e-9, 1 - 1e-7)
        relaxed = ((scores - (-uniform.log()).log()) / _TEMPERATURE).softmax(dim=2).amax(dim=0)
        loss = torch.nn.functional.cross_entropy(_predict(weights, some, relaxed), wanted[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    with torch.no_grad():
        unseen = rows[:held_out]
        best = _scores(weights, unseen).topk(min(k, unseen.shape[1])).indices
        selection = torch.zeros(unseen.shape).scatter(1, best, 1.0) * (unseen != PADDING)
        is_right = _predict(weights, unseen, selection).argmax(1) == wanted[:held_out].argmax(1)
    kept = {name: w.detach().numpy() for name, w in weights.items() if name.startswith("select")}
    return Selector(kept, float(is_right.double().mean()), held_out)


def _initial(n_tokens: int, n_classes: int, random: Any) -> Weights:
    import torch

    shapes = {
        "select tokens": (n_tokens, _WIDTH),
        "select part": (_WIDTH, _HIDDEN),
        "select context": (_WIDTH, _HIDDEN),
        "select out": (_HIDDEN, 1),
        "predict tokens": (n_tokens, _HIDDEN),
        "predict out": (_HIDDEN, n_classes),
        "predict bias": (1, n_classes),
    }
    return {
        name: (0.1 * torch.randn(shape, generator=random)).requires_grad_()
        for name, shape in shapes.items()
    }


def _scores(weights: Weights, tokens: Any) -> Any:
    """Each part's score, from its own embedding and the mean embedding of the instance."""
    is_part = tokens != PADDING
    vectors = _look_up(weights["select tokens"], tokens) * is_part[..., None]
    context = vectors.sum(dim=1, keepdim=True) / is_part.sum(dim=1)[:, None, None]
    hidden = (vectors @ weights["select part"] + context @ weights["select context"]).relu()
    return (hidden @ weights["select out"])[..., 0].masked_fill(~is_part, -1e9)


def _predict(weights: Weights, tokens: Any, selection: Any) -> Any:
    hidden = (selection[:, None] @ _look_up(weights["predict tokens"], tokens))[:, 0].relu()
    return hidden @ weights["predict out"] + weights["predict bias"]


def _look_up(table: Any, tokens: Any) -> Any:
    import torch

    return torch.nn.functional.embedding(tokens.clamp(min=0), table)
