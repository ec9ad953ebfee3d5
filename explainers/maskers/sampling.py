"""Seeded streams of masks.

A stream is named by its seed and its purpose, and asking it for more rows only extends it. So
methods can share rows without one changing what another sees.
"""

import zlib

import numpy as np
from numpy.typing import NDArray

from explainers.core import limits
from explainers.core.arrays import Bits, Floats, Ints, Masks
from explainers.core.errors import SettingsError

_BLOCK_CELLS = 1 << 20
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def bernoulli_masks(
    seed: int, purpose: str, n: int, n_parts: int, keep: float | Floats = 0.5
) -> Masks:
    """Masks that keep each part independently with probability `keep`, which may vary by part."""
    generator = _generator(seed, purpose, n, n_parts)
    if np.ndim(keep) == 0 and keep == 0.5:
        raw = generator.random_raw((n, -(-n_parts // 64))).view(np.uint8)
        # Unpacking row by row is several times slower than all at once.
        octets = -(-n_parts // 8)
        bits = np.unpackbits(raw[:, :octets]).reshape(n, 8 * octets)
        return np.ascontiguousarray(bits[:, :n_parts]).view(np.bool_)
    cut = np.minimum(keep * 2**32, 2**32 - 1).astype(np.uint32)
    masks = np.empty((n, n_parts), dtype=bool)
    block = max(1, _BLOCK_CELLS // n_parts)
    for start in range(0, n, block):
        rows = masks[start : start + block]
        np.less(_uniform(generator, len(rows), n_parts), cut, out=rows)
    return masks


def deletion_masks(seed: int, purpose: str, n: int, n_parts: int) -> Masks:
    """LIME's sampler for text: a uniform number of deletions from 1 to d, then a uniform set.

    Drawing a rate uniformly and deleting each part at that rate makes every number from 0 to d
    equally likely. So it is enough to reject the rows that delete nothing, and nothing is sorted.
    """
    generator = _generator(seed, purpose, n, n_parts)
    blocks, missing = [np.empty((0, n_parts), dtype=bool)], n
    while missing:
        rows = min(missing + missing // n_parts + 64, max(1, _BLOCK_CELLS // n_parts))
        numbers = _uniform(generator, rows, n_parts + 1)
        drawn = numbers[:, 1:] < numbers[:, :1]
        blocks.append(drawn.take((n_kept(drawn) < n_parts).nonzero()[0][:missing], axis=0))
        missing -= len(blocks[-1])
    return np.concatenate(blocks)


def masks_by_size(seed: int, purpose: str, n: int, size_weights: Floats) -> tuple[Masks, Ints]:
    """Masks that keep k parts in proportion to `size_weights[k]`, and how many each keeps."""
    numbers = integers(seed, purpose, n, len(size_weights))
    totals, ranks = size_weights.cumsum(), numbers[:, 1:]
    sizes = totals.searchsorted(totals[-1] * (numbers[:, 0] + 0.5) / 2**32)
    masks = ranks <= np.sort(ranks)[np.arange(n), sizes - 1, None]
    masks[sizes == 0] = False
    return masks, sizes


def n_kept(masks: Masks) -> Ints:
    """Each row's sum, several times faster than `sum`."""
    narrowest = np.min_scalar_type(masks.shape[1])
    return np.asarray(np.einsum("ij->i", masks.view(np.uint8), dtype=narrowest), dtype=np.intp)


def row_draws(seed: int, purpose: str, n: int) -> Bits:
    """One number per sample, which decides its replacements where those are random."""
    return _generator(seed, f"{purpose} replacements", n, 1).random_raw(n)


def uniforms(seed: int, purpose: str, n: int, columns: int) -> Floats:
    """Numbers strictly between 0 and 1."""
    return (integers(seed, purpose, n, columns) + 0.5) / 2**32


def integers(seed: int, purpose: str, n: int, columns: int) -> NDArray[np.uint32]:
    return _uniform(_generator(seed, purpose, n, columns), n, columns)


def indices(seed: int, purpose: str, n: int, size: int) -> Ints:
    """Indices under `size`, drawn with replacement."""
    return integers(seed, purpose, n, 1)[:, 0].astype(np.intp) % size


def position_draws(draws: Bits, size: int) -> Bits:
    """From each row's draw, an independent one for each of its positions."""
    return scramble(draws[:, None] ^ scramble(np.arange(1, size + 1, dtype=np.uint64)))


def fingerprints(masks: Masks) -> Bits:
    """A hash of each mask. Two different masks collide with probability about 2^-64."""
    n, n_parts = masks.shape
    width = -(-n_parts // 64)
    padded = np.zeros((n, 64 * width if width > 1 else 8 * 2 ** _log2_bytes(n_parts)), dtype=bool)
    padded[:, :n_parts] = masks
    packed = np.packbits(padded.reshape(-1))
    if width == 1:
        return packed.view(f"u{padded.shape[1] // 8}").astype(np.uint64)
    words = packed.view(np.uint64).reshape(n, width).T
    keys = words[0]
    for word in words[1:]:
        keys = scramble(keys) ^ word
    return np.asarray(keys)


def distinct(keys: Bits) -> tuple[Ints, Ints]:
    """One row for each distinct key; and for every row, which of those has its key."""
    # Sorting is far quicker than argsort, so each row's index is stored in a hash's low bits.
    low = np.uint64((1 << len(keys).bit_length()) - 1)
    tagged = (keys * _GOLDEN_RATIO & ~low) | np.arange(len(keys), dtype=np.uint64)
    tagged.sort()
    order = (tagged & low).view(np.int64)
    ordered = keys.take(order)
    is_first = np.ones(len(keys), dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    firsts, which = is_first.nonzero()[0], np.empty(len(keys), dtype=np.intp)
    which[order] = is_first.astype(np.intp).cumsum() - 1
    return order.take(firsts), which


def scramble(numbers: Bits) -> Bits:
    """The SplitMix64 finaliser: a one-to-one map whose outputs look independent."""
    numbers = (numbers ^ (numbers >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    numbers = (numbers ^ (numbers >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return numbers ^ (numbers >> np.uint64(31))


def _log2_bytes(n_bits: int) -> int:
    return ((n_bits - 1) // 8).bit_length()


def _generator(seed: int, purpose: str, n: int, n_parts: int) -> np.random.PCG64:
    if n * n_parts > limits.MAX_MASK_CELLS:
        raise SettingsError(
            f"{n:,} samples of {n_parts:,} parts are too many: at most "
            f"{limits.MAX_MASK_CELLS // n_parts:,} samples fit this instance."
        )
    # Raw bits, unlike a Generator's methods, are the same in every release of NumPy.
    return np.random.PCG64([zlib.crc32(purpose.encode()), seed])


def _uniform(generator: np.random.PCG64, rows: int, columns: int) -> NDArray[np.uint32]:
    return generator.random_raw((rows, -(-columns // 2))).view(np.uint32)[:, :columns]
