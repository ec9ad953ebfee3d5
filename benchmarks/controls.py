"""The controlled estimators' error over the published ones', against exact values."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

import explainers as ex
from benchmarks.common import hardware, print_row
from benchmarks.ordinary_models import on_tables
from explainers.experiments.sweeps import weights_of

_INSTANCES = 6


def report(title: str, runs: list[Any], truths: list[ex.Explanation]) -> None:
    errors, covered = [], []
    for run, truth in zip(runs, map(weights_of, truths), strict=True):
        found = [run(estimator=name).attribution for name in ("controlled", "published")]
        errors.append(
            [np.linalg.norm(each.values - truth) / np.linalg.norm(truth) for each in found]
        )
        covered += list(np.abs(found[0].values - truth) <= 1.96 * np.array(found[0].errors) + 1e-6)
    ours, theirs = np.median(errors, axis=0)
    print_row(
        [title, f"{ours:.1%}", f"{theirs:.1%}", f"{ours / theirs:.2f}", f"{np.mean(covered):.0%}"]
    )


def main() -> None:
    print(f"Medians over {_INSTANCES} instances; {hardware()}\n")
    print_row(
        ["Method and model", "Controlled", "Published", "Ratio", "Intervals cover"], header=True
    )
    for name, least, most in (("rotten-tomatoes", 18, 40), ("imdb", 100, 150)):
        data = ex.load_dataset(name)
        model = make_pipeline(TfidfVectorizer(), RandomForestClassifier(random_state=0, n_jobs=-1))
        model.fit(data.train.instances[:5000], data.train.labels[:5000])
        texts = [text for text in data.test.instances if least <= len(text.split()) <= most][
            :_INSTANCES
        ]
        runs = [partial(ex.explain, model, text, "lime") for text in texts]
        # The limit is estimated here, from sixty times the samples under another seed.
        report(
            f"LIME, a forest on {name}",
            runs,
            [run(n_samples=300_000, seed=1, ridge=0) for run in runs],
        )
    for trained in on_tables(_INSTANCES):
        if trained.name in ("Histogram boosting", "XGBoost", "LightGBM"):
            given: dict[str, Any] = {"method": "shap", "data": trained.data, "scale": "score"}
            runs = [partial(ex.explain, trained.model, row, **given) for row in trained.instances]
            truths = [ex.expected(trained.model, row, **given) for row in trained.instances]
            report(f"SHAP, {trained.name} on Adult", runs, truths)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
