"""Low-budget mode, in which searches reuse their samples and stop early, as slow models need."""

LOW_BUDGET_UNDER = 1000
# With fewer samples than this, a method does the least that gives it any answer.
FIRST_ESTIMATE_UNDER = 20


def is_low_budget(n_samples: int) -> bool:
    """The mode depends on `n_samples` alone, so a result's settings are enough to reproduce it."""
    return n_samples < LOW_BUDGET_UNDER
