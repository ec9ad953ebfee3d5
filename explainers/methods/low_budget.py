"""Searching with few samples, as slow models need.

Thrift follows from the number of samples alone, so a result's settings are enough to replay it.
"""

# The stream of fair coins that LIME on images, FRED and the thrifty rule searches all read.
SHARED_STREAM = "perturbations"

_THRIFTY_UNDER = 1000


def is_low_budget(n_samples: int) -> bool:
    return n_samples < _THRIFTY_UNDER
