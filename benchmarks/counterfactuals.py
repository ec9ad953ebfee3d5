"""Counterfactuals on tables beside dice-ml's random and genetic searches, on one thread."""

import contextlib
import importlib
import io
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_limits

import explainers as ex
from benchmarks.common import hardware, print_row

Search = Callable[[pd.DataFrame], pd.DataFrame]


def ours(model: Any, data: pd.DataFrame, fixed: list[str], row: pd.DataFrame) -> pd.DataFrame:
    found = ex.explain(model, row, "counterfactual", data, fixed=fixed).counterfactuals
    return pd.DataFrame([each.instance for each in found], columns=data.columns)


def by_dice(explainer: Any, free: list[str], row: pd.DataFrame) -> pd.DataFrame:
    # It draws progress bars, and raises an error where it finds nothing.
    with (
        contextlib.suppress(Exception),
        contextlib.redirect_stderr(io.StringIO()),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        found = explainer.generate_counterfactuals(row, 3, features_to_vary=free)
        return pd.DataFrame(found.cf_examples_list[0].final_cfs_df[row.columns])
    return row[:0]


def judged(search: Search, model: Any, data: pd.DataFrame, row: pd.DataFrame) -> list[float]:
    """The seconds, and the changes and the distance of the best one that the model confirms."""
    start = time.perf_counter()
    found = search(row)
    taken, found = time.perf_counter() - start, found.astype(data.dtypes.to_dict())
    found = found[model.predict(found) != model.predict(row)[0]] if len(found) else found
    numbers = data.select_dtypes("number")
    gaps = (numbers - numbers.median()).abs()
    scales = gaps.median().where(gaps.median() > 0, gaps.mean())
    changed = found != row.iloc[0]
    distances = ((found[numbers.columns] - row[numbers.columns].to_numpy()).abs() / scales).sum(
        axis=1
    )
    distances += changed.drop(columns=numbers.columns).sum(axis=1)
    return [taken, *min(zip(changed.sum(axis=1), distances, strict=True), default=(np.nan, np.nan))]


def main(n: int) -> None:
    dice = importlib.import_module("dice_ml")
    print(f"Boosted trees, {n} test rows, with age fixed; {hardware()}\n")
    print_row(
        ["Data", "Search", "Found", "Mean changes", "Median distance", "Median seconds"],
        header=True,
    )
    for name in ("adult", "german-credit"):
        dataset = ex.load_dataset(name)
        words = list(dataset.train.instances.select_dtypes(exclude="number"))
        data, test = (
            split.instances.astype(dict.fromkeys(words, object)).fillna("missing")
            for split in (dataset.train, dataset.test)
        )
        labels = np.array(dataset.train.labels) == dataset.classes[1]
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        steps = make_column_transformer((encoder, words), remainder="passthrough")
        model = make_pipeline(steps, HistGradientBoostingClassifier(random_state=0)).fit(
            data, labels * 1
        )
        numbers = [column for column in data if column not in words]
        table = dice.Data(
            dataframe=data.assign(label=labels * 1),
            continuous_features=numbers,
            outcome_name="label",
        )
        searches: dict[str, Search] = {"Sidelight": partial(ours, model, data, ["age"])}
        for method in ("random", "genetic"):
            explainer = dice.Dice(table, dice.Model(model, backend="sklearn"), method=method)
            searches[f"dice-ml, {method}"] = partial(
                by_dice, explainer, list(data.drop(columns="age"))
            )
        for title, search in searches.items():
            taken, changes, distances = np.array(
                [judged(search, model, data, test[at : at + 1]) for at in range(n)]
            ).T
            figures = np.nanmean(changes), np.nanmedian(distances), np.median(taken)
            print_row(
                [name, title, int(np.isfinite(changes).sum()), *(f"{x:.2f}" for x in figures)]
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main(int(sys.argv[1]) if sys.argv[1:] else 30)
