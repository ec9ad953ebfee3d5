"""Verdicts on FRED's subset, against theory's smallest subset."""

from explainers.core.results import Explanation, Verdict
from explainers.evaluation.verdicts.wording import is_among, some_parts


def judge(found: Explanation, theory: Explanation) -> Verdict:
    assert found.removal
    assert theory.removal
    ours, theirs = found.removal, theory.removal
    if not ours.met and not theirs.met:
        return Verdict("agrees", "Theory too finds no subset that is enough.")
    if ours.met and theirs.met and is_among(found, ours.parts, theory.diagnostics.ties):
        return Verdict("agrees", "The subset is the one that it predicts.")
    noise = 3 * found.diagnostics.drop_error
    best = theory.diagnostics.best_drops
    if ours.met and theirs.met and len(ours.parts) == len(theirs.parts):
        if theirs.drop - ours.drop <= noise:
            return Verdict("agrees", "The subset is as good as the one that it predicts.")
        return Verdict("close", "The subset is as small as can be, but not the strongest.")
    shorter = min(len(removal.parts) for removal in (ours, theirs) if removal.met)
    if shorter <= len(best) and abs(best[shorter - 1] - theory.diagnostics.needed) <= noise:
        return Verdict(
            "close",
            f"The subsets differ in size because the drop of {some_parts(found, shorter)} lies "
            "right at the threshold.",
        )
    if not ours.met:
        return Verdict(
            "differs",
            f"The subset differs from theory, which finds {some_parts(found, shorter)} enough.",
        )
    if not theirs.met or len(ours.parts) < len(theirs.parts):
        return Verdict("differs", "The subset differs from theory: none this small is enough.")
    extra = some_parts(found, len(ours.parts) - len(theirs.parts))
    return Verdict("close", f"The subset has {extra} more than the smallest.")
