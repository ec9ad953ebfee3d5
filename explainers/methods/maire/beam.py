"""An exact count of many boxes: each condition is a bitset over the rows, and a beam joins them."""

import numpy as np

from explainers.core.arrays import Bits, Ints, Masks
from explainers.inputs.boxes import Box, faces_around, fine_cuts
from explainers.methods.maire.goal import Goal

_CUTS = 24
_MOST_ROWS = 40_000
_DEEPEST = 8
# A box that is not precise yet is judged by its hits less so many times its misses. Low prices
# favour wide boxes and high ones pure boxes, and the beam keeps some of each.
_PRICES = (1.5, 3, 6, 12, 25)
_KEPT_AT_EACH_PRICE = 5
_FINALISTS = 3


def search(goal: Goal) -> list[Box]:
    """The few best boxes that it meets."""
    row, rows = goal.row, goal.row.table.by_column[:, :_MOST_ROWS]
    faces = [
        face for j in range(row.size) for face in faces_around(row, j, fine_cuts(row, j, _CUTS))
    ]
    if not faces:
        return [Box()]
    # With the hits first and the misses after, one pass over a bitset counts both.
    hits = goal.hits[:_MOST_ROWS]
    groups = rows[:, hits], rows[:, ~hits]
    packed = [
        np.array([_pack(face.holds(group[face.column])) for face in faces]) for group in groups
    ]
    sets, split = np.hstack(packed), packed[0].shape[1]
    columns = np.array([face.column for face in faces])
    weight = len(goal.hits) / len(hits)

    beam = [(Box(), np.hstack([_pack(np.ones(group.shape[1], dtype=bool)) for group in groups]))]
    found = {Box(): goal.merit_of(Box())}
    for _ in range(min(goal.longest + 2, _DEEPEST)):
        counts = np.array([_count(sets & inside, split) for _, inside in beam]) * weight
        n_hits, n_misses = counts[:, 0], counts[:, 1]
        fits = np.array(
            [np.isin(columns, box.columns) | (len(box.faces) < goal.longest) for box, _ in beam]
        )
        narrows = n_misses < weight * np.array(
            [[_count(inside[None], split)[1, 0]] for _, inside in beam]
        )
        merit = np.where(fits & narrows, goal.merit(n_hits + n_misses, n_hits), -1)

        def grown(index: int, beam: list[tuple[Box, Bits]] = beam) -> tuple[Box, Bits]:
            (box, inside), face = beam[index // len(faces)], index % len(faces)
            return Box.of([*box.faces, faces[face]]), inside & sets[face]

        found |= {
            grown(i)[0]: float(merit.flat[i]) for i in _top(merit, _FINALISTS) if merit.flat[i] >= 0
        }
        hopeful = (merit >= 0) & (merit < 1) & (n_hits > goal.threshold * max(found.values()))
        chosen: dict[tuple[float, float], int] = {}
        for price in _PRICES:
            # Boxes with equal counts are nearly always the same rows, reached in another order.
            best = _top(
                np.where(hopeful, n_hits - price * n_misses, -np.inf), 8 * _KEPT_AT_EACH_PRICE
            )
            new = {(n_hits.flat[i], n_misses.flat[i]): i for i in best if hopeful.flat[i]}
            chosen |= dict(
                [item for item in new.items() if item[0] not in chosen][:_KEPT_AT_EACH_PRICE]
            )
        beam = [grown(index) for index in chosen.values()]
        if not beam:
            break
    return sorted(found, key=lambda box: -found[box])[:_FINALISTS]


def _pack(flags: Masks) -> Bits:
    return np.packbits(np.append(flags, np.zeros(64 - len(flags) % 64, dtype=bool))).view(np.uint64)


def _count(sets: Bits, split: int) -> Ints:
    return np.asarray(np.add.reduceat(np.bitwise_count(sets), [0, split], axis=1, dtype=np.int32).T)


def _top(values: np.ndarray, n: int) -> list[int]:
    return list(np.argsort(-values, axis=None, kind="stable")[:n].tolist())
