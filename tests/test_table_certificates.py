"""A rule's interval on a table is for the population, however few reference rows there are."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import explainers as ex
from benchmarks import table_calibration
from explainers.api.problems import make_problem
from explainers.api.proposals import try_box
from explainers.core.bounds import clopper_pearson, clustered_bounds
from explainers.maskers.boxes import Box, above, perturb_unseen_rows
from explainers.maskers.sampling import row_draws
from explainers.maskers.table import Row, Table


@given(st.integers(1, 400), st.floats(0, 1))
def test_with_a_row_for_each_sample_the_bounds_are_clopper_pearson(n, rate):
    successes = np.arange(n) < rate * n
    bounds = clustered_bounds(successes, np.arange(n)[:, None], n, 0.025)
    assert bounds == pytest.approx(clopper_pearson(successes.sum(), n, 0.025), abs=1e-7)


def test_drawing_the_same_rows_again_does_not_narrow_the_bounds():
    rows = np.tile(np.arange(60), 50)
    bounds = clustered_bounds(rows >= 3, np.column_stack([rows, rows]), 60, 0.025)
    assert bounds == pytest.approx(clopper_pearson(57, 60, 0.025), abs=1e-7)


@pytest.mark.parametrize("n_unseen", [50, 400])
@pytest.mark.parametrize(
    ("is_copy", "keeps", "truth"),
    [
        (False, lambda z: z[:, 2] > 0.06, 0.94),
        (False, lambda z: z[:, 0] > 0.715, 0.95),
        (False, lambda z: (z[:, 0] > 0.76) | (z[:, 2] > 0.3), 0.94),
        (True, lambda z: z[:, :2].min(axis=1) > 0.715, 0.95**2),
    ],
)
def test_the_lower_bound_holds_whichever_rows_cause_the_misses(n_unseen, is_copy, keeps, truth):
    random, box, too_high = np.random.default_rng(0), Box((above(0, 0.7), above(1, 0.7))), 0
    for run in range(150):
        values = random.random((n_unseen + 1, 3))[:, [0, 0 if is_copy else 1, 2]]
        row = Row(Table(pd.DataFrame(values), n_search=1), pd.Series([0.9] * 3))
        rows, sources, n_rows, _ = perturb_unseen_rows(row, box, row_draws(run, "test", 2000))
        too_high += clustered_bounds(keeps(rows), sources, n_rows, 0.025)[0] > truth
    # The 99.9th percentile of 150 tries at 2.5%.
    assert too_high <= 11


@pytest.mark.slow
@pytest.mark.parametrize(("n_rows", "runs", "fewest"), [(150, 20, 0), (5000, 12, 8)])
def test_certified_anchors_hold_on_fresh_rows(n_rows, runs, fewest):
    found = list(table_calibration.rules("linear", "anchors", n_rows, runs))
    certified = [truth for rule, truth in found if rule.certified]
    assert len(found) == runs
    assert len(certified) >= fewest
    assert sum(truth < 0.95 for truth in certified) <= 1
    outside = [
        not r.precision_interval[0] <= truth <= r.precision_interval[1] for r, truth in found
    ]
    assert sum(outside) <= 3


@pytest.mark.parametrize(
    ("values", "is_certified"),
    [
        (np.where(np.arange(1500) < 60, "rare", "usual"), True),
        ((np.arange(1500) < 60) * 1, True),
        (np.where(np.arange(1500) < 60, 1.0, 0.0) * np.linspace(5, 9, 1500), False),
    ],
)
def test_a_rare_condition_needs_rows_of_its_own_only_if_it_allows_many_values(values, is_certified):
    data = pd.DataFrame({"x": values, "noise": np.random.default_rng(0).random(1500)})
    found = ex.explain(lambda z: z.x != values[-1], data.iloc[0], "anchors", data=data)
    assert (found.rule.parts, found.rule.met, found.rule.certified) == ((0,), True, is_certified)
    assert ("More reference rows" in " ".join(found.notes)) != is_certified


def test_every_unseen_row_inside_an_anchor_is_counted():
    data = pd.DataFrame(np.random.default_rng(0).random((9000, 2)), columns=["x", "y"])
    question = lambda z: z.x > 0.2, {"x": 0.9, "y": 0.5}, "anchors", Table(data, n_search=6000)
    unseen = data[6000:]
    found = ex.explain(*question)
    inside, counted = unseen[found.rule.holds(unseen)], found.details["precision_on"]["unseen rows"]
    assert counted["samples"] == len(inside) > 1500
    assert counted["precision"] == question[0](inside).mean()
    assert "counts only the first 200 of" in " ".join(ex.explain(*question, n_samples=200).notes)


def test_the_explained_row_is_no_evidence_for_its_own_rule():
    data = pd.DataFrame({"x": np.arange(200.0)})
    problem = make_problem(lambda z: z.x > 50, data.iloc[-1], Table(data, n_search=100))
    alone, of_59 = (try_box(problem, Box((above(0, cut),)), {}).rule for cut in (198, 140))
    assert alone.precision_interval == (0, 1)
    assert (of_59.precision, of_59.certified) == (1, False)
    assert try_box(problem, Box((above(0, 139),)), {}).rule.certified
