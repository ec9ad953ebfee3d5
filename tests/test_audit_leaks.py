"""An audit finds columns that leak the label, and test rows that were in training."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression

import explainers as ex
from tests.audited import (
    NUMBERS,
    applicants,
    lender,
    loans,
    of_kind,
)


def with_a_leak(way):
    rows, random = loans(4000)
    noise, is_branch = random.random(len(rows)).round(3), rows.pop("channel") == "branch"
    rows["branch"] = is_branch * 1
    rows["calls"] = {
        "everywhere": rows["repaid"] + noise,
        "by being missing": np.where(rows["repaid"], np.nan, noise),
        "in one channel": np.where(is_branch, rows["repaid"], random.integers(0, 2, len(rows)))
        + noise,
        "for some of a class": (1 - rows["repaid"]) * (noise < 0.6),
    }[way]
    return rows[:1500], rows[1500:]


@pytest.mark.slow
@pytest.mark.parametrize(
    "way", ["everywhere", "by being missing", "in one channel", "for some of a class"]
)
def test_a_leak_is_put_as_a_question(way):
    train, test = with_a_leak(way)
    model = HistGradientBoostingClassifier(max_iter=30).fit(
        train.drop(columns="repaid"), train["repaid"]
    )
    found = ex.audit(model, test, label="repaid").findings[0]
    assert (found.kind, found.parts[0], found.sentence[-1]) == ("leak", "calls", "?")
    assert ("is missing" in found.sentence) == (way == "by being missing")
    assert (found.holds(test) == (test["branch"] if way == "in one channel" else True)).all()


def test_a_leak_that_the_model_ignores_is_no_finding():
    assert not of_kind(ex.audit(lender, with_a_leak("everywhere")[1], label="repaid"), "leak")


def test_a_number_can_leak():
    rows, random = applicants(1000)
    price = np.exp(rows["income"] + random.normal(size=1000))
    rows = rows[NUMBERS].assign(tax=(0.2 * price).round(2))
    found = ex.audit(LinearRegression().fit(rows, price), rows, label=price).findings[0]
    assert (found.kind, found.parts) == ("leak", ("tax",))


@pytest.mark.parametrize("name", ["breast-cancer", "wine", "penguins"])
def test_an_easy_task_has_no_leak(name):
    whole = ex.load_dataset(name).whole
    assert not of_kind(ex.audit(ex.load_model(name), whole.instances, label=whole.labels), "leak")


@pytest.mark.parametrize("by", ["copies", "ids"])
def test_test_rows_that_were_in_training_are_counted(by):
    rows = loans(2000)[0].drop(columns="channel")
    rows["customer_id"] = [f"C{n}" for n in range(2000)]
    again = (
        rows[:200].assign(customer_id=[f"D{n}" for n in range(200)])
        if by == "copies"
        else rows[:200].assign(debt=rows["debt"][:200] + 1e-4)
    )
    train, test = rows[:1000], pd.concat([rows[1000:], again])
    model = RandomForestClassifier(20, random_state=0).fit(train[NUMBERS], train["repaid"])
    (found,) = of_kind(ex.audit(model, test, label="repaid", train=train), "overlap")
    assert (found.severity, found.n_instances) == ("high", 200)
    assert ("share an id" if by == "ids" else "are copies") in found.sentence
    assert found.bars[1].value == model.score(rows[1000:][NUMBERS], rows[1000:]["repaid"])
    assert not of_kind(ex.audit(model, rows[1000:], label="repaid", train=train), "overlap")


def test_rows_that_are_equal_by_chance_are_no_overlap():
    random = np.random.default_rng(0)
    codes = random.integers(0, 12, (3000, 3))
    rows = pd.DataFrame(np.c_[codes, codes * 2], columns=list("abcdef"))
    rows["y"] = (random.random(3000) < expit((rows["a"] - 5.5) / 3)) * 1
    model = LogisticRegression().fit(rows[:1000].drop(columns="y"), rows["y"][:1000])
    assert not ex.audit(model, rows[1000:], label="y", train=rows[:1000]).findings
