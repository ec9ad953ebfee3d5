"""Low-budget mode, in which searches reuse their samples and stop early, as slow models need."""

_LOW_BUDGET_UNDER = 1000


def is_low_budget(n_samples: int) -> bool:
    """The mode depends on `n_samples` alone, so a result's settings are enough to reproduce it."""
    return n_samples < _LOW_BUDGET_UNDER
