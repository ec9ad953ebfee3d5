"""Verdicts on a table's counterfactuals, against the proof of how few changes will do."""

from dataclasses import replace

from explainers.core.diagnostics import CounterfactualDiagnostics
from explainers.core.results import Explanation, Verdict
from explainers.verdicts.wording import spelled, unconfirmed


def judge(found: Explanation, proof: Explanation) -> Verdict:
    known = CounterfactualDiagnostics.of(proof)
    cleared = (known.shortest_possible or 1) - 1
    ours = len(found.counterfactuals[0].parts) if found.counterfactuals else 0
    among = "with any values in the data"
    if known.grid_values:
        among = f"on a grid of {known.grid_values:,} values for each column"
    if known.n_relations:
        among += ", if the relations between the columns are kept"
    if proof.counterfactuals:
        fewest = _changes(len(proof.counterfactuals[0].parts))
        return Verdict("close", f"The search missed one with {fewest}.")
    if ours == 1:
        return Verdict("agrees", "The model confirms it, and none can have fewer changes.")
    if not ours and known.is_exhausted:
        detail = f"A proof shows that there is none within the limits, {among}."
        return Verdict("agrees", "A full search finds none within the limits.", detail=detail)
    detail = f"A proof shows that there is none with up to {_changes(cleared)}, {among}."
    if not ours and cleared >= found.provenance.settings["max_changes"]:
        sentence = f"A full search finds none with up to {_changes(cleared)}."
        return Verdict("agrees", sentence, detail=detail)
    if ours == cleared + 1:
        sentence = f"The model confirms it, and fewer than {_changes(ours)} will not do."
        return Verdict("agrees", sentence, detail=detail)
    doubt = "The model confirms it, but fewer changes might do."
    verdict = unconfirmed(doubt if ours else "None was found, but not all changes were tried.")
    return replace(verdict, detail=detail if cleared else "")


def _changes(number: int) -> str:
    return f"{spelled(number)} change{'' if number == 1 else 's'}"
