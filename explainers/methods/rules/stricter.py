"""The stricter question to ask when the empty rule is the answer."""

from explainers.core.results import Explanation

# Half of a long document nearly always gets the class of the whole. With 95% of it hidden, the
# rule usually needs a word or two (see docs/figures.md).
_STRICTER = (0.95, 0.99)


def stricter_perturb_probability(found: Explanation) -> float | None:
    """The `perturb_probability` to offer in place of the one that gave an empty rule.

    None if the rule is not empty, has no such setting (as on a table), or is at the strictest.
    """
    used = found.provenance.settings.get("perturb_probability")
    if found.rule is None or found.rule.parts or used is None:
        return None
    return next((value for value in _STRICTER if value > used), None)
