"""Whether the default estimators' intervals hold on awkward rows and tables.

The model is a plain function that ignores two columns. True Shapley values are enumerated here,
apart from the library. LIME's limit is a difference of two means, taken here on paired samples.
"""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

import explainers as ex
from benchmarks.common import print_row
from explainers.core.arrays import Floats
from explainers.game.bins import bins_of
from explainers.maskers.table import Row, Table

IGNORED = ["savings", "branch"]
_PAIRS = 100_000


def draw(n: int, random: np.random.Generator) -> pd.DataFrame:
    rows = pd.DataFrame(
        {
            "income": random.lognormal(0, 0.5, n),
            "debt": np.where(random.random(n) < 0.05, np.nan, random.normal(size=n)),
            "country": pd.Categorical(random.choice(list("abc"), n), list("abcz")),
            "savings": random.lognormal(size=n),
            "branch": pd.Categorical(random.choice(list("abc"), n), list("abcz")),
        }
    )
    return rows.assign(age=random.integers(18, 80, n) * 1.0)


def model(rows: pd.DataFrame) -> Floats:
    income, debt, age = (rows[name].fillna(1).to_numpy() for name in ("income", "debt", "age"))
    by_country = np.array([0, 0.5, -0.5, 2, -1])[rows.country.cat.codes]
    score = income - debt * (1 + (age > 50)) + by_country - 1
    return np.asarray(1 / (1 + np.exp(-score)))


# Each case changes a table in its own way, and returns it with the row to explain.
Question = tuple[pd.DataFrame, pd.DataFrame]


def _largest(rows: pd.DataFrame) -> Question:
    rows.loc[0, ["income", "savings"]] = rows[["income", "savings"]].max() * 2
    return rows, rows[:1]


def _category_of_one(rows: pd.DataFrame) -> Question:
    rows.loc[0, ["country", "branch"]] = "z"
    return rows, rows[:1]


def _all_missing(rows: pd.DataFrame) -> Question:
    rows.loc[0] = np.nan
    return rows, rows[:1]


def _repeated(rows: pd.DataFrame) -> Question:
    return pd.concat([rows[: len(rows) // 5]] * 5, ignore_index=True), rows[:1]


def _oversampled(rows: pd.DataFrame) -> Question:
    few = rows.nlargest(20, "income")
    return pd.concat([rows[len(rows) // 2 :], *[few] * (len(rows) // 40)]), few[:1]


CASES: dict[str, Callable[[pd.DataFrame], Question]] = {
    "The largest value": _largest,
    "A category of one row": _category_of_one,
    "All values missing": _all_missing,
    "Repeated rows": _repeated,
    "Oversampled rows": _oversampled,
}


def shapley_values(row: Row) -> Floats:
    """Ignored columns take no part in the game, which leaves few coalitions."""
    used = [j for j, column in enumerate(row.columns) if column.name not in IGNORED]
    values = np.zeros(row.size)
    for size in range(len(used) + 1):
        for kept in itertools.combinations(used, size):
            is_kept = np.isin(np.arange(row.size), kept)
            worth = model(row.frame(np.where(is_kept, row.values, row.table.values))).mean()
            for j in used:
                orders = len(used) * math.comb(len(used) - 1, size - int(is_kept[j]))
                values[j] += worth / orders * (1 if is_kept[j] else -1)
    return values


def lime_limit(row: Row, random: np.random.Generator) -> Floats:
    """What the own bin adds, when the other columns are drawn under the kernel."""
    bins, values = [bins_of(row, j, "quartiles") for j in range(row.size)], np.zeros(row.size)
    away = np.exp(-0.5 / (0.75**2 * row.size))

    def column(j: int, share: float) -> Floats:
        return bins[j].with_own_share(share).draw(random.random((_PAIRS, 2)))[1]

    shares = [each.shares[each.own] for each in bins]
    rows = np.column_stack([column(j, p / (p + (1 - p) * away)) for j, p in enumerate(shares)])
    for j, sign in itertools.product(range(row.size), (1, -1)):
        if row.columns[j].name not in IGNORED:
            moved = rows.copy()
            moved[:, j] = column(j, max(sign, 0))
            values[j] += sign * model(row.frame(moved)).mean()
    return values


class Rates(NamedTuple):
    """`ignored` is the largest weight of an ignored column, as a share of the largest true one."""

    coverage: float
    ignored: float
    ignored_errors: float


def rates(case: str, method: str, n_rows: int, n_tables: int, n_seeds: int) -> Rates:
    """`method` is "lime" or "shap"."""
    covered, ignored, in_errors = [], [], []
    for number in range(n_tables):
        random = np.random.default_rng([number, n_rows])
        data, instance = CASES[case](draw(n_rows, random))
        # The row is among the search rows in some tables, and among the unseen rows in others.
        table = Table(data.sample(frac=1, random_state=number))
        row, is_ignored = Row(table, instance.iloc[0]), data.columns.isin(IGNORED)
        truth = shapley_values(row) if method == "shap" else lime_limit(row, random)
        for seed in range(n_seeds):
            found = ex.explain(model, instance, method, table, task="regression", seed=seed)
            assert found.attribution
            gaps = np.abs(found.attribution.values - truth)
            errors = np.array(found.attribution.errors) + 1e-12
            covered.append(np.mean(gaps <= 1.96 * errors))
            ignored.append(gaps[is_ignored].max() / np.abs(truth).max())
            in_errors.append((gaps / errors)[is_ignored].max())
    return Rates(float(np.mean(covered)), max(ignored), max(in_errors))


def main(n_tables: int = 6, n_seeds: int = 15) -> None:
    columns = ["95% intervals cover", "An ignored column's largest weight", "In standard errors"]
    print_row(["Case", "Method", "Rows", *columns], header=True)
    for case, method, n_rows in itertools.product(CASES, ("shap", "lime"), (4000, 40_000)):
        found = rates(case, method, n_rows, n_tables, n_seeds)
        figures = f"{found.coverage:.1%}", f"{found.ignored:.1%}", f"{found.ignored_errors:.1f}"
        print_row([case, method, f"{n_rows:,}", *figures])


if __name__ == "__main__":
    main()
