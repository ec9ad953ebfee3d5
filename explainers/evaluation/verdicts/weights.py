"""Verdicts on weights."""

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.prose import amount, count, quoted
from explainers.core.results import Explanation, Verdict
from explainers.evaluation.verdicts.wording import EXACTLY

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
    n = len(ours if found.diagnostics.selected is None else found.diagnostics.selected)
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
    spread = np.maximum(found.attribution.errors, reference.diagnostics.sampling_errors or 0.0)
    return np.asarray(_quantile(found, len(spread)) * spread)


def _quantile(explanation: Explanation, n_weights: int) -> float:
    """The standard errors that none of so many weights exceeds, but for a false alarm."""
    from scipy.special import stdtrit

    freedom = explanation.diagnostics.degrees_of_freedom or 1e6
    return float(-stdtrit(freedom, FALSE_ALARM / (2 * n_weights)))
