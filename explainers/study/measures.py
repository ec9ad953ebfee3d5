"""What each protocol measures. Its first measure is the main one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from explainers.study.design import Protocol

Scale = Literal["share", "change", "seconds", "rating"]


@dataclass(frozen=True)
class Measure:
    """`observe` takes the trials, and returns those that count with a column `value`."""

    title: str
    meaning: str
    scale: Scale
    observe: Callable[[pd.DataFrame], pd.DataFrame]


def _share(
    title: str, meaning: str, column: str, among: str = "", *, flip: bool = False
) -> Measure:
    def observe(trials: pd.DataFrame) -> pd.DataFrame:
        kept = trials.query(among) if among else trials
        return kept.assign(value=1 - kept[column] if flip else kept[column])

    return Measure(title, meaning, "share", observe)


def _time(meaning: str, among: str = "") -> Measure:
    def observe(trials: pd.DataFrame) -> pd.DataFrame:
        clean = trials.query(" and ".join(filter(None, [_CLEAN, among])))
        return clean.assign(value=np.log(clean["seconds"]))

    meaning += " A geometric mean, without the trials that were reloaded or hidden."
    return Measure("Time", meaning, "seconds", observe)


def _change(trials: pd.DataFrame) -> pd.DataFrame:
    keys = ["participant", "item", "condition"]
    before, after = (trials[trials["phase"] == phase] for phase in ("before", "after"))
    both = after.merge(before[[*keys, "correct"]], on=keys, suffixes=("", "_before"))
    return both.assign(value=both["correct"] - both["correct_before"])


def _by_side(trials: pd.DataFrame) -> pd.DataFrame:
    """A row for each of a trial's two explanations."""
    a, b = trials["condition"], trials["condition_b"]
    sides = [
        trials.assign(rival=b, rating=trials["rating_a"]),
        trials.assign(condition=b, rival=a, rating=trials["rating_b"]),
    ]
    both = pd.concat(sides, ignore_index=True)
    return both.assign(value=(both["preferred"] == both["condition"]) * 1.0)


_CLEAN = "reloaded == 0 and hidden == 0 and seconds > 0"
_AFTER = "phase == 'after'"
_WHEN_ANSWERED = "Agreement with the model where a class was named."
_PAIR_TIME = _time("For the trials in which it was one of the two.")
WIN_RATE = Measure("Win rate", "How often it was chosen when it was shown.", "share", _by_side)

MEASURES: dict[Protocol, tuple[Measure, ...]] = {
    "keywords": (
        _share("Accuracy", "Agreement with the model. “Cannot infer” counts as wrong.", "correct"),
        _share("Cannot infer", "How often no class was named.", "abstained"),
        _share("Accuracy when answered", _WHEN_ANSWERED, "correct", "abstained == 0"),
        _time("For one answer."),
    ),
    "forward-simulation": (
        Measure(
            "Change in accuracy",
            "After the explanations less before them, for the same person and item.",
            "change",
            _change,
        ),
        _share(
            "Accuracy before",
            "Agreement with the model. “I don’t know” counts as wrong.",
            "correct",
            "phase == 'before'",
        ),
        _share("Accuracy after", "The same, after the explanations.", "correct", _AFTER),
        _share("Answered", "How often a class was named, after.", "abstained", _AFTER, flip=True),
        _share("Accuracy when answered", _WHEN_ANSWERED, "correct", f"{_AFTER} and abstained == 0"),
        _time("For one answer, after the explanations.", _AFTER),
    ),
    "assisted-decision": (
        _share("Team accuracy", "How often the final answer was the true class.", "correct"),
        _share("Accuracy alone", "The same for the answer before the advice.", "first_correct"),
        _share(
            "Over-reliance",
            "How often the final answer was the model's, when that was wrong.",
            "followed_advice",
            "advice_correct == 0",
        ),
        _share(
            "Under-reliance",
            "How often the final answer was not the model's, when that was right.",
            "followed_advice",
            "advice_correct == 1",
            flip=True,
        ),
        _time("For the final answer."),
    ),
    "preference": (
        WIN_RATE,
        Measure(
            "Helpfulness",
            "The mean rating, from 1 (not at all) to 5 (extremely).",
            "rating",
            lambda trials: _by_side(trials).assign(value=lambda sides: sides["rating"]),
        ),
        Measure(
            "Time",
            _PAIR_TIME.meaning,
            "seconds",
            lambda trials: _PAIR_TIME.observe(_by_side(trials)),
        ),
    ),
}
