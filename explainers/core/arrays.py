"""Names for the arrays that pass between layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.intp]
Bits: TypeAlias = NDArray[np.uint64]

# A row for each sample and a column for each part. True means that the part is left intact.
Masks: TypeAlias = NDArray[np.bool_]
