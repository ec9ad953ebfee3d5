"""Explanations from the package anchor-exp, read by their attributes."""

from dataclasses import replace
from typing import Any

import numpy as np

from explainers.api.outside.claims import Claim, ClaimedRule, Setup, assumed, class_at
from explainers.api.outside.from_lime import ends_of
from explainers.core.errors import InputError
from explainers.game.bins import SHARES
from explainers.maskers.boxes import Box, Interval
from explainers.maskers.table import LARGEST, Row
from explainers.maskers.tokens import token_spans


def read(explanation: Any, setup: Setup) -> Claim:
    found, defaults = explanation.exp_map, {"threshold": 0.95}
    notes, precision = assumed(setup, "anchor-exp", defaults), float(explanation.precision())
    if explanation.type == "text":
        if found["instance"] != setup.text:
            raise InputError("The explanation was made for another text than the instance.")
        spans = token_spans(setup.text)
        starts, tokens = [start for start, _ in spans], [setup.text[a:b] for a, b in spans]
        # anchor-exp puts a space between all tokens of a sample, as in "do n't".
        ends = np.cumsum([len(token) + 1 for token in tokens]) - 1
        spaced = [(end - len(token), end) for token, end in zip(tokens, ends.tolist(), strict=True)]
        problem = replace(setup, instance=" ".join(tokens)).problem(units=spaced, fill="UNK")
        if not set(found["positions"]) <= set(starts):
            raise InputError("The anchor's words are not the tokens of spaCy's English rules.")
        rule = ClaimedRule([starts.index(at) for at in found["positions"]], precision=precision)
        notes.append(
            "It is taken that hidden tokens became UNK, as with use_unk_distribution=True."
        )
    elif explanation.type == "tabular":
        rows = setup.rows(len(found["instance"]))
        problem = setup.on_rows(rows)
        # A column with two conditions is listed twice, and named once.
        columns = dict.fromkeys(map(int, found["feature"]))
        pairs = zip(columns, found["names"], strict=True)
        box = Box.of(_interval(problem.masker.row, j, name) for j, name in pairs)
        rule = ClaimedRule(box=box, conditions=found["names"], precision=precision)
    else:
        raise InputError("Only anchors of a text or of a row can be checked.")
    recorded, fault = found["prediction"], ""
    output = (setup.problem() if explanation.type == "text" else problem).output
    predicted = output.label(output.predicted)
    is_index = isinstance(recorded, int | np.integer) and recorded not in problem.model.classes
    if (label := class_at(problem, int(recorded)) if is_index else recorded) != predicted:
        fault = (
            f"This was not made for this model and instance: it is a rule for “{label}”, and the "
            f"model predicts “{predicted}”."
        )
    settings = defaults | setup.own_settings
    return Claim("anchor-exp", "anchors", problem, settings, rule=rule, notes=notes, fault=fault)


def _interval(row: Row, j: int, name: str) -> Interval:
    """Ends are printed to two decimals, so they are moved back to the data's quantiles."""
    own, (low, high) = float(row.values[j]), ends_of(name)
    if " = " in name or not np.isfinite([low, high]).any():
        return Interval(j, float(np.nextafter(own, -np.inf)), own)
    cuts = np.quantile(row.table.values[:, j], np.concatenate(list(SHARES.values())))
    low, high = (
        next((float(cut) for cut in cuts if abs(cut - end) < 0.00501), end) for end in (low, high)
    )
    return Interval(j, low, min(high, LARGEST))
