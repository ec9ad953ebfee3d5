"""Verdicts on weights."""

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.diagnostics import WeightDiagnostics
from explainers.core.prose import amount, count, quoted
from explainers.core.results import Explanation, Verdict
from explainers.verdicts.wording import EXACTLY, spelled

# The chance of calling a correct run different, were the errors Gaussian. It is kept well under
# 5% because a confident model's errors have heavy tails.
FALSE_ALARM = 0.005

# A gap this small against the largest weight, or against a probability's range, is no finding.
_NEGLIGIBLE_SHARE = 1e-4
_NEGLIGIBLE_PROBABILITY = 1e-5

NAMES = {
    "formula": "theory's formula",
    "enumeration": "theory, which scored every combination",
    "estimate": "an independent estimate",
}


def judge(found: Explanation, reference: Explanation) -> Verdict:
    """The comparison, and for weights that agree, which signs and ranks are settled."""
    verdict = compare(found, reference)
    if verdict.status != "agrees":
        return verdict
    return Verdict("agrees", " ".join([verdict.sentence, *settled(found, reference)]))


def compare(found: Explanation, reference: Explanation) -> Verdict:
    """Whether each weight is within sampling error of the reference's."""
    assert found.attribution
    assert reference.attribution
    ours, theirs = np.array(found.attribution.values), np.array(reference.attribution.values)
    name, unit = NAMES[str(reference.basis)], "drop" if found.removal else "weight"
    sampling, uncertainty = _noise(found, reference), uncertainty_of(found, reference)
    # Two sampling errors add in squares. Theory's bound on its rounding simply adds.
    is_estimate = reference.basis == "estimate"
    allowed = np.hypot(sampling, uncertainty) if is_estimate else sampling + uncertainty
    excess = np.abs(ours - theirs) / allowed
    n_off, worst = int((excess > 1).sum()), int(excess.argmax())
    fault = "is beyond sampling error"
    if not n_off:
        # However noisy a run is, the wrong sign on its strongest weight misleads the reader.
        worst, fault = int(np.abs(ours).argmax()), "is the strongest but has the wrong sign"
        n_off = int(-np.sign(ours[worst]) * theirs[worst] > uncertainty[worst])
    if n_off:
        others = f", and so are {count(n_off - 1, 'other')}" if n_off > 2 else ""
        return Verdict(
            "differs",
            f"This differs from {name}: {quoted([found.parts[worst].label])} {fault}, at "
            f"{amount(ours[worst])} against {amount(theirs[worst])}{others}.",
        )
    if found.provenance.kind == "exact":
        return Verdict("exact", EXACTLY)
    selected = WeightDiagnostics.of(found).selected
    n = len(ours if selected is None else selected)
    return Verdict("agrees", f"All {count(n, unit)} are within sampling error of {name}.")


def negligible(found: Explanation, reference: Explanation) -> float:
    assert reference.attribution
    gap = _NEGLIGIBLE_SHARE * float(np.abs(reference.attribution.values).max()) + 1e-10
    if found.provenance.kind != "exact" and found.provenance.settings["scale"] == "probability":
        return max(gap, _NEGLIGIBLE_PROBABILITY)
    return gap


def uncertainty_of(found: Explanation, reference: Explanation) -> Floats:
    """How far each of the reference's own weights may be from the truth."""
    assert reference.attribution
    errors = np.array(reference.attribution.errors)
    if reference.basis == "estimate":
        errors *= _quantile(reference, len(errors))
    return np.asarray(errors + negligible(found, reference))


def _noise(found: Explanation, reference: Explanation) -> Floats:
    """How far each weight of a correct run may be from its mean."""
    assert found.attribution
    spread = np.maximum(
        found.attribution.errors, WeightDiagnostics.of(reference).sampling_errors or 0.0
    )
    return np.asarray(_quantile(found, len(spread)) * spread)


def _quantile(explanation: Explanation, n_weights: int) -> float:
    """The standard errors that none of so many weights exceeds, but for a false alarm."""
    from scipy.special import stdtrit

    freedom = WeightDiagnostics.of(explanation).degrees_of_freedom or 1e6
    return float(-stdtrit(freedom, FALSE_ALARM / (2 * n_weights)))


# What a reader may rely on: which of the strongest weights have a settled sign and order.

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
