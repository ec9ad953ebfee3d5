"""Small tables, the models that people fit on them, and brute-force answers for any of them."""

import itertools
import math
from functools import cache

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, early_stopping
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    OneHotEncoder,
    OrdinalEncoder,
    QuantileTransformer,
    SplineTransformer,
    StandardScaler,
    TargetEncoder,
)
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRFClassifier

from explainers.api.problems import make_problem
from explainers.game.bins import bins_of

CITIES = ["Nice", "Oslo", "Zürich"]


def customers(n=400, n_classes=2, seed=0):
    """A continuous column and a category, both with gaps, and whole numbers that skip some."""
    random = np.random.default_rng(seed)
    income = random.lognormal(0, 0.6, n)
    rows = pd.DataFrame(
        {
            "income": np.where(random.random(n) < 0.1, np.nan, income),
            "term": random.choice([0, 6, 12, 18, 24, 36, 60], n, p=[0.1, 0.1] + [0.16] * 5),
            "city": pd.Categorical(random.choice([*CITIES, None], n), categories=CITIES),
        }
    )
    signal = (
        np.log(income) * np.where(rows.city == "Oslo", -2, 2)
        + 1.5 * rows.term.isin([0, 24])
        + rows.income.isna()
        - rows.city.isna()
        + random.normal(0, 0.5, n)
    )
    return rows, pd.qcut(signal, n_classes, labels=False)


def encoded(classifier, income=(), term="passthrough", city=None, **options):
    columns = make_column_transformer(
        (city or OneHotEncoder(handle_unknown="ignore"), ["city"]),
        (make_pipeline(*income) if income else "passthrough", ["income"]),
        (term, ["term"]),
        **options,
    )
    return make_pipeline(columns, classifier)


def xgb(kind=XGBClassifier, **options):
    return kind(**{"n_estimators": 8, "max_depth": 4, "n_jobs": 1} | options)


def lgbm(**options):
    small = {"min_child_samples": 5, "min_data_per_group": 5, "cat_smooth": 1}
    return LGBMClassifier(**{"n_estimators": 8, "n_jobs": 1, "verbose": -1} | small | options)


def forest(kind=RandomForestClassifier):
    return kind(6, random_state=0)


def scaled():
    return SimpleImputer(add_indicator=True), StandardScaler()


def binned():
    return SimpleImputer(), KBinsDiscretizer(6, quantile_method="averaged_inverted_cdf")


def logged():
    return SimpleImputer(), FunctionTransformer(lambda x: -np.log(x))


# Each entry gives a model to fit, and the number of classes.
FORESTS = {
    "tree": lambda: (encoded(DecisionTreeClassifier(max_depth=6), city=OrdinalEncoder()), 2),
    "forest": lambda: (encoded(forest(), scaled()), 3),
    "extra trees, log": lambda: (encoded(forest(ExtraTreesClassifier), logged()), 2),
    "forest, bins": lambda: (encoded(forest(), binned(), OneHotEncoder()), 2),
    "forest, threshold": lambda: (FixedThresholdClassifier(encoded(forest()), threshold=0.2), 2),
}
BOOSTED = {
    "boosting, target encoder": lambda: (
        encoded(GradientBoostingClassifier(n_estimators=8), scaled(), city=TargetEncoder()),
        3,
    ),
    "histogram": lambda: (HistGradientBoostingClassifier(max_iter=8), 2),
    "histogram, quantiles": lambda: (
        encoded(HistGradientBoostingClassifier(max_iter=5), [QuantileTransformer(n_quantiles=20)]),
        3,
    ),
    "xgboost": lambda: (xgb(enable_categorical=True, max_cat_to_onehot=1), 2),
    "xgboost, classes": lambda: (xgb(enable_categorical=True), 3),
    "xgboost, sparse": lambda: (encoded(xgb(), sparse_threshold=1), 2),
    "xgboost, dart": lambda: (encoded(xgb(booster="dart", rate_drop=0.3, missing=0)), 2),
    "xgboost, forest": lambda: (encoded(xgb(XGBRFClassifier), scaled()), 3),
    "xgboost, threshold": lambda: (FixedThresholdClassifier(encoded(xgb()), threshold=0.3), 2),
    "lightgbm": lambda: (lgbm(max_cat_to_onehot=1), 2),
    "lightgbm, classes": lambda: (lgbm(), 3),
    "lightgbm, zeros": lambda: (encoded(lgbm(zero_as_missing=True), sparse_threshold=1), 2),
    "lightgbm, forest": lambda: (lgbm(boosting_type="rf", subsample=0.7, subsample_freq=1), 2),
    "lightgbm, no split": lambda: (lgbm(min_child_samples=1000), 2),
}
LINEAR = {
    "logistic": lambda: (encoded(LogisticRegression(), scaled(), OneHotEncoder()), 2),
    "logistic, log": lambda: (encoded(LogisticRegression(), logged(), StandardScaler()), 2),
    "logistic, bins": lambda: (encoded(LogisticRegression(), binned(), StandardScaler()), 2),
    "logistic, splines": lambda: (
        encoded(
            LogisticRegression(C=100), [SimpleImputer(), SplineTransformer()], StandardScaler()
        ),
        2,
    ),
}


@cache
def fitted(name):
    model, n_classes = (FORESTS | BOOSTED | LINEAR)[name]()
    return model.fit(*customers(n_classes=n_classes))


def stopped_early(library):
    rows, labels = customers()
    noise = [(rows, labels.sample(frac=1, random_state=0).where(rows.term > 12, labels))]
    if library == "xgboost":
        model = xgb(n_estimators=50, early_stopping_rounds=3, enable_categorical=True)
        return model.fit(rows, labels, eval_set=noise, verbose=False)
    stop = [early_stopping(3, verbose=False)]
    return lgbm(n_estimators=50).fit(rows, labels, eval_X=rows, eval_y=noise[0][1], callbacks=stop)


def _outputs(model, row, data, scale, target):
    problem = make_problem(model, row, data, target)

    def outputs(rows):
        predictions = problem.model.predict(problem.masker.render(rows))
        return problem.output.values(predictions)[2 if scale == "score" else 1]

    return problem.masker.row, outputs


def shapley_by_definition(model, row, data, scale, target=None):
    """The Shapley values and the mean output, from every coalition with every reference row."""
    row, outputs = _outputs(model, row, data, scale, target)
    d = row.size
    masks = np.array(list(itertools.product([False, True], repeat=d)))
    mixed = np.where(masks[:, None], row.values, row.table.values)
    means = outputs(mixed.reshape(-1, d)).reshape(len(masks), -1).mean(axis=1)
    values = np.zeros(d)
    for index, mask in enumerate(masks):
        for j in np.flatnonzero(~mask):
            gain = means[index + (1 << d - 1 - j)] - means[index]
            values[j] += gain / (d * math.comb(d - 1, mask.sum()))
    return [*values, means[0]]


def lime_by_summation(model, row, data, scale, target=None, bandwidth=0.75, steps=600):
    """The weighted least-squares fit to evenly spaced quantiles of LIME's own sampler."""
    row, outputs = _outputs(model, row, data, scale, target)
    columns = []
    for j in range(row.size):
        bins, listed = bins_of(row, j, "quartiles"), []
        n = steps if bins.support is None else 100_000
        for index in np.flatnonzero(bins.shares):
            middle = bins.shares[: index + 1].sum() - bins.shares[index] / 2
            uniforms = np.column_stack([np.full(n, middle), (np.arange(n) + 0.5) / n])
            values, counts = np.unique(bins.draw(uniforms)[1], return_counts=True)
            is_own = np.full(len(values), index == bins.own)
            listed.append([values, is_own, bins.shares[index] * counts / n])
        columns.append(np.hstack(listed))
    places = np.indices([column.shape[1] for column in columns]).reshape(row.size, -1)
    rows, same, chances = np.stack([c[:, at] for c, at in zip(columns, places, strict=True)], 2)
    roots = np.sqrt(chances.prod(axis=1) * np.exp(-0.5 * (1 - same).mean(axis=1) / bandwidth**2))
    design = np.column_stack([same, np.ones(len(same))])
    return np.linalg.lstsq(design * roots[:, None], outputs(rows) * roots)[0].tolist()
