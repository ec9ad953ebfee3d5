"""Verdicts on L2X's selection, by what the model says from those parts alone."""

import math

from explainers.core.diagnostics import L2xDiagnostics
from explainers.core.prose import amount, quoted
from explainers.core.results import Explanation, Verdict
from explainers.verdicts.wording import some_parts

# A selection may miss this share of what the best one adds, and so many standard errors.
_SLACK, _ERRORS = 0.1, 2.6


def judge(found: Explanation, estimate: Explanation) -> Verdict:
    own, best = L2xDiagnostics.of(estimate).kept_alone, L2xDiagnostics.of(estimate).best_alone
    assert own
    assert best
    # L2X is asked to recover the instance's output, and not to exceed it.
    aim = min(best["value"], found.prediction)
    allowed = _SLACK * abs(aim - L2xDiagnostics.of(estimate).baseline) + 1e-9
    allowed += _ERRORS * math.hypot(own["error"], best["error"])
    measured = (
        f"Its {some_parts(found, len(own['parts']))} alone give {amount(own['value'])}, and the "
        f"whole gives {amount(found.prediction)}."
    )
    loses_class = own["precision"] < 0.5 <= best["precision"]
    if own["value"] >= aim - allowed and not loses_class:
        return Verdict("agrees", measured, detail="A search found no clearly better selection.")
    better = quoted(found.parts[part].label for part in best["parts"])
    sentence = f"{measured} Keeping {better} instead gives {amount(best['value'])}."
    if loses_class:
        return Verdict("differs", f"{sentence} Only those keep the class.")
    return Verdict("close", sentence)
