"""What is worked out once for a model and its reference rows, and kept for the next instance.

The cache is keyed on content: the pickled model, the data, and the pipeline's features for some
rows. So a refitted or edited model never gets an earlier model's results.
"""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np

from explainers.core.arrays import Floats
from explainers.maskers.table import Row
from explainers.models.structure.pipelines import Unreadable

T = TypeVar("T")

_MOST_MODELS = 4


class Preparation:
    """The results kept for one model and table. None of them refers to the model itself."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}

    def once(self, name: Hashable, work: Callable[[], T]) -> T:
        """The result of `work`, which runs only the first time. A refusal is remembered too."""
        if name not in self._results:
            try:
                self._results[name] = work()
            except Unreadable as refusal:
                self._results[name] = Unreadable(str(refusal))
        result: T = self._results[name]
        if isinstance(result, Unreadable):
            raise Unreadable(str(result))
        return result


_recent: OrderedDict[bytes, Preparation] = OrderedDict()
_lock = threading.Lock()


def preparation_for(steps: Sequence[Any], row: Row, features: Floats) -> Preparation:
    """`features` are the pipeline's for some fixed rows. They show changes that a pickle cannot."""
    import cloudpickle

    try:
        digest = hashlib.sha256(cloudpickle.dumps(steps))
    except Exception:
        # A user's own step may refuse to be pickled in any way. It is then prepared every time.
        return Preparation()
    # A date column's levels include the instance's own date, and its unit says as much as they do.
    columns = [(c.key, c.kind, repr(c.dtype), c.unit or c.levels) for c in row.columns]
    digest.update(repr((columns, row.table.n_search)).encode())
    for array in (row.table.values, features):
        digest.update(np.ascontiguousarray(array).data)
    key = digest.digest()
    with _lock:
        found = _recent.setdefault(key, Preparation())
        _recent.move_to_end(key)
        if len(_recent) > _MOST_MODELS:
            _recent.popitem(last=False)
    return found
