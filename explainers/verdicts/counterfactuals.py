"""Verdicts on a table's counterfactuals, against the proof of how few changes will do."""

from explainers.core.diagnostics import CounterfactualDiagnostics
from explainers.core.results import Explanation, Verdict
from explainers.verdicts.wording import spelled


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
        return Verdict("close", f"A proof finds one with {fewest}, which the search missed.")
    if ours == 1:
        sentence = "The model confirms it, and no counterfactual can have fewer changes."
    elif ours == cleared + 1:
        sentence = f"A proof shows that fewer than {_changes(ours)} will not do, {among}."
    elif known.is_exhausted:
        sentence = f"A proof shows that there is none within the limits, {among}."
    else:
        sentence = (
            f"A proof shows that there is none with up to {_changes(cleared)}, {among}. More "
            "changes were not all tried."
        )
        if cleared < found.provenance.settings["max_changes"]:
            return Verdict("unknown", sentence)
    return Verdict("agrees", sentence)


def _changes(number: int) -> str:
    return f"{spelled(number)} change{'' if number == 1 else 's'}"
