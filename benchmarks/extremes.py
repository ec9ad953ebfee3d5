"""Time and peak memory at the limits, each in a new process."""

import multiprocessing
import resource
from functools import partial

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import explainers as ex
from benchmarks.common import hardware, print_row, seconds

_CASES = (
    ("fred", "One word, 20,000 times"),
    *((m, "1,000 columns") for m in ("anchors", "maire", "lime", "shap")),
)


def measure(method: str, title: str) -> None:
    if method == "fred":
        work = partial(ex.explain, ex.load_model("rotten-tomatoes"), "good " * 20_000, method)
    else:
        rows = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 1000))).add_prefix("x")
        model = LogisticRegression().fit(rows, rows.iloc[:, :30].sum(axis=1) > 0)
        work = partial(ex.explain, model, rows.iloc[0], method, rows)
    taken = seconds(work)
    print_row(
        [title, method, f"{taken:.1f}", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10]
    )


if __name__ == "__main__":
    print(f"{hardware()}\n")
    print_row(["Input", "Method", "Seconds", "The process's peak, MB"], header=True)
    for case in _CASES:
        process = multiprocessing.get_context("spawn").Process(target=measure, args=case)
        process.start()
        process.join()
