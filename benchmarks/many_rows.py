"""Exact Shapley values for 1,000 Adult rows, beside shap and woodelf-explainer, on one thread."""

import importlib
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import shap
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

import explainers as ex
from benchmarks.common import hardware, print_row, seconds


def main() -> None:
    adult = ex.load_dataset("adult")
    rows = adult.train.instances
    rows = (
        rows.apply(lambda c: c if c.dtype.kind in "iuf" else c.astype("category").cat.codes) * 1.0
    )
    labels = np.array(adult.train.labels) == adult.classes[1]
    print(f"XGBoost's default 100 trees of depth 6, the median of three models; {hardware()}\n")
    data, some, times, gaps = rows[:5000], rows[-1000:], [], []
    woodelf = importlib.import_module("woodelf").WoodelfExplainer
    for seed in range(3):
        # Each is a new model, so that nothing is prepared from the last.
        model = XGBClassifier(n_jobs=1, subsample=0.9, random_state=seed).fit(rows, labels)
        runs: list[Callable[..., Any]] = [
            partial(ex.explain_many, model, some, "shap", data, 1, scale="score"),
            lambda model=model: woodelf(model, data).shap_values(some, verbose=False),
            lambda model=model: shap.TreeExplainer(model, data[:100]).shap_values(
                some, check_additivity=False
            ),
        ]
        times.append(list(map(seconds, runs)))
        gaps.append(np.abs(runs[0]().to_frame().to_numpy() - runs[1]()).max())
    print_row(["Package", "Reference rows", "Seconds"], header=True)
    titles = ("Sidelight", "woodelf-explainer", "shap")
    for title, n, taken in zip(titles, (5000, 5000, 100), np.median(times, axis=0), strict=True):
        print_row([title, f"{n:,}", f"{taken:.2f}"])
    print(f"\nThe largest difference from woodelf's values is {max(gaps):.1e}.")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main()
