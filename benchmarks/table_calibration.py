"""Whether certified rules on tables hold on fresh rows of the population.

Each run draws its own reference rows and its own row to explain. The true precision is worked out
here, apart from the library, on a large sample of the same population.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import mean

import numpy as np
import pandas as pd

import explainers as ex
from benchmarks.common import print_row
from explainers.core.results import Rule

THRESHOLD = 0.95
_FRESH_ROWS = 60_000


@dataclass(frozen=True)
class Population:
    draw: Callable[[np.random.Generator, int], pd.DataFrame]
    model: Callable[[pd.DataFrame], "pd.Series[bool]"]


def _independent(random: np.random.Generator, n: int) -> pd.DataFrame:
    return pd.DataFrame(random.normal(size=(n, 6)), columns=list("abcdef"))


def _correlated(random: np.random.Generator, n: int) -> pd.DataFrame:
    return _independent(random, n) / 3 + random.normal(size=(n, 1))


def _mixed(random: np.random.Generator, n: int) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "age": random.integers(18, 80, n),
            "income": random.lognormal(size=n),
            "city": pd.Categorical(random.choice(list("abc"), n, p=[0.6, 0.3, 0.1]), list("abc")),
            "owner": random.integers(0, 2, n),
        }
    )


POPULATIONS = {
    "linear": Population(_independent, lambda z: z.a + 0.8 * z.b - 0.6 * z.c > 0),
    "correlated, steps": Population(_correlated, lambda z: (z[list("abc")] > -0.5).all(axis=1)),
    "mixed, rare exceptions": Population(
        _mixed, lambda z: (z.city == "a") & (z.income < 6) | (z.owner == 1) & (z.age > 60)
    ),
}


def true_precision(
    population: Population, fresh: pd.DataFrame, found: ex.Explanation, random: np.random.Generator
) -> float | None:
    """By the method's own definition. None if the rule is too narrow for the fresh rows to tell."""
    assert found.rule
    rows = fresh[found.rule.holds(fresh)] if found.method == "maire" else fresh.copy()
    for condition in found.rule.box or () if found.method == "anchors" else ():
        holds, column = np.asarray(condition.holds(fresh)), fresh[condition.column]
        if not holds.any():
            return None
        rows.loc[~holds, condition.column] = random.choice(column[holds], (~holds).sum())
    return float(np.mean(population.model(rows) == bool(found.target))) if len(rows) else None


def rules(
    name: str, method: str, n_rows: int, runs: int, copies: int = 1
) -> Iterator[tuple[Rule, float]]:
    """Each run's rule and its true precision. Each reference row is given `copies` times."""
    population, random = POPULATIONS[name], np.random.default_rng(n_rows)
    fresh = population.draw(random, _FRESH_ROWS)
    for seed in range(runs):
        row, data = population.draw(random, 1), population.draw(random, n_rows)
        found = ex.explain(
            population.model, row, method, data=pd.concat([data] * copies), seed=seed
        )
        assert found.rule
        if (truth := true_precision(population, fresh, found, random)) is not None:
            yield found.rule, truth


def main(
    runs: int = 200,
    methods: tuple[str, ...] = ("anchors", "maire"),
    sizes: tuple[tuple[int, int], ...] = ((150, 1), (400, 1), (5000, 1), (400, 5)),
) -> None:
    columns = [
        "Rules",
        "Met",
        "Certified",
        "Of those, truly under 0.95",
        "Interval holds the truth",
    ]
    print_row(["Method", "Population", "Reference rows", *columns, "Coverage"], header=True)
    for method in methods:
        for name in POPULATIONS:
            for n_rows, copies in sizes:
                found = list(rules(name, method, n_rows, runs, copies))
                certified = [truth for rule, truth in found if rule.certified]
                holds = mean(
                    rule.precision_interval[0] <= truth <= rule.precision_interval[1]
                    for rule, truth in found
                )
                met = sum(rule.met for rule, _ in found)
                under = sum(truth < THRESHOLD for truth in certified)
                coverage = f"{mean(rule.coverage for rule, _ in found):.2f}"
                figures = [len(found), met, len(certified), under, f"{holds:.1%}", coverage]
                size = f"{n_rows:,} × {copies}" if copies > 1 else f"{n_rows:,}"
                print_row([method, name, size, *figures])
