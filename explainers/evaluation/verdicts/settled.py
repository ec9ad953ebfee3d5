"""What a reader may rely on: which of the strongest weights have a settled sign and order."""

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.results import Explanation
from explainers.evaluation.verdicts.weights import negligible
from explainers.evaluation.verdicts.wording import spelled

STRONGEST = 5
# A sign or a rank is settled if it is so many standard errors from changing.
ERRORS_TO_SETTLE = 2.6


def settled(found: Explanation, reference: Explanation) -> list[str]:
    """One sentence, or none if every weight is zero."""
    top, n_signs, n_ranks = counts(found, reference)
    if not top:
        return []
    if top == 1:
        return [f"The sign of the strongest is {'settled' if n_signs else 'not settled'}."]
    strongest = f"the {spelled(top)} strongest"
    if n_ranks == top:
        return [f"The signs and the order of {strongest} are settled."]
    if not n_signs:
        return ["Not even the sign of the strongest is settled. More samples would help."]
    if n_signs == 1:
        first = "sign and the rank" if n_ranks else "sign"
        return [f"Only the {first} of the strongest {'are' if n_ranks else 'is'} settled."]
    signs = f"The signs of the {spelled(n_signs)} strongest are settled"
    if n_ranks == n_signs:
        return [f"{signs}, and so is their order."]
    if not n_ranks:
        return [f"{signs}, but not their order."]
    ranks = "first place" if n_ranks == 1 else f"the order of the first {spelled(n_ranks)}"
    return [f"{signs}, and so is {ranks}."]


def counts(found: Explanation, reference: Explanation) -> tuple[int, int, int]:
    """How many weights are considered, and how many in a row have a settled sign, and rank."""
    assert found.attribution
    ours = np.array(found.attribution.values)
    order = np.argsort(-np.abs(ours), kind="stable")
    values, errors = (each[order] for each in _best_known(found, reference))
    least = negligible(found, reference)
    top = min(STRONGEST, int((np.abs(values) > least).sum()), int(np.count_nonzero(ours)))
    has_sign = np.sign(ours[order]) * values > ERRORS_TO_SETTLE * errors + least
    sizes = np.abs(values)
    has_rank = [
        has_sign[i]
        and (
            sizes[i] - sizes[i + 1 :]
            > ERRORS_TO_SETTLE * np.hypot(errors[i], errors[i + 1 :]) + least
        ).all()
        for i in range(top)
    ]
    return top, int(np.cumprod(has_sign[:top]).sum()), int(np.cumprod(has_rank).sum())


def _best_known(found: Explanation, reference: Explanation) -> tuple[Floats, Floats]:
    """Theory's weights; or the run's and an estimate's, averaged by their precision."""
    assert found.attribution
    assert reference.attribution
    values, errors = np.array([reference.attribution.values, reference.attribution.errors])
    if reference.basis != "estimate":
        return values, errors
    ours, our_errors = np.array([found.attribution.values, found.attribution.errors])
    share = errors**2 / np.maximum(errors**2 + our_errors**2, 1e-300)
    return values + share * (ours - values), errors * np.sqrt(1 - share)
