import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import explainers as ex
from explainers.core.errors import SettingsError


def table(seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.integers(0, 5, (300, 6)), columns=list("abcdef"))


def fewest_changes(model, rows, row, free):
    """By brute force, up to three."""
    own = model.predict(row)[0]
    for n in (1, 2, 3):
        tried = [
            row.iloc[0].to_dict() | dict(zip(columns, values, strict=True))
            for columns in itertools.combinations(free, n)
            for values in itertools.product(*(rows[c].unique() for c in columns))
        ]
        if (model.predict(pd.DataFrame(tried)) != own).any():
            return n
    return None


@pytest.mark.parametrize("seed", range(4))
def test_they_are_valid_within_limits_and_as_short_as_brute_force(seed):
    rows = table(seed)
    model = RandomForestClassifier(15, random_state=0).fit(rows, rows.sum(axis=1) > 12)
    for at in rows.sum(axis=1).sort_values().index[[0, 30, 120, -20]]:
        row = rows.loc[[at]]
        found = ex.explain(model, row, "counterfactual", rows, fixed=["a"])
        changed = pd.DataFrame([each.instance for each in found.counterfactuals])
        assert (model.predict(changed) != model.predict(row)[0]).all()
        assert (changed.a == row.a.item()).all()
        sizes = (changed != row.iloc[0]).sum(axis=1).tolist()
        assert sizes == sorted(sizes) == [len(each.parts) for each in found.counterfactuals]
        assert sizes[0] == (fewest_changes(model, rows, row, list("bcdef")) or max(4, sizes[0]))


LOANS = pd.DataFrame(
    {
        "income": np.arange(100) * 1000,
        "years": np.arange(100) % 10,
        "home": ["rent", "own", "family", "rent"] * 25,
    }
)
APPLICANT = {"income": 30_000, "years": 2, "home": "rent"}


def points(rows):
    return rows.income / 1000 + 2 * rows.years + 10 * (rows.home == "own")


def approves(rows):
    return np.where(points(rows) >= 60, "yes", "no")


def first(**settings):
    return ex.explain(approves, APPLICANT, "counterfactual", LOANS, **settings).counterfactuals[0]


def test_the_nearest_change_is_found_to_the_last_value():
    assert (first().instance, first().label) == (APPLICANT | {"income": 56_000}, "yes")


def test_ranges_and_directions_hold():
    found = first(ranges={"income": (None, 45_000), "home": ["rent", "family"], "years": "up"})
    assert set(found.parts) == {0, 1}
    assert found.instance["income"] <= 45_000


def test_a_proof_says_that_there_is_none_within_the_limits():
    settings = {"counterfactual": {"fixed": ["income"]}}
    compared = ex.compare(approves, APPLICANT, ["counterfactual"], LOANS, settings=settings)
    assert compared.explanations["counterfactual"].counterfactuals == ()
    verdict = compared.verdicts["counterfactual"]
    assert verdict.basis == "proof"
    assert "none within the limits" in verdict.sentence
    assert ex.Comparison.from_json(compared.to_json()).verdicts == compared.verdicts


def test_a_proof_says_that_no_fewer_changes_will_do():
    settings = {"counterfactual": {"ranges": {"income": (0, 47_000)}}}
    compared = ex.compare(approves, APPLICANT, ["counterfactual"], LOANS, settings=settings)
    assert "fewer than two changes will not do" in compared.verdicts["counterfactual"].sentence


def test_a_regressor_is_moved_into_its_target_range():
    def explain(ends):
        given = {"task": "regression", "target_range": ends}
        return ex.explain(points, APPLICANT, "counterfactual", LOANS, **given)

    found = explain((70, 75)).counterfactuals
    assert found[0].instance == APPLICANT | {"income": 66_000}
    assert all(70 <= each.prediction <= 75 for each in found)
    there = explain((None, 40))
    assert (there.counterfactuals, "already" in there.notes[0]) == ((), True)
    settings = {"counterfactual": {"target_range": (None, 40)}}
    compared = ex.compare(
        points, APPLICANT, ["counterfactual"], LOANS, settings=settings, task="regression"
    )
    assert compared.verdicts["counterfactual"].status == "exact"
    assert "on target already" in compared._repr_html_()


def test_a_named_class_is_reached():
    def grade(rows):
        return np.select([points(rows) >= 80, points(rows) >= 40], ["high", "middle"], "low")

    found = ex.explain(grade, APPLICANT, "counterfactual", LOANS, "high")
    assert {each.label for each in found.counterfactuals} == {"high"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fixed": ["incme"]}, "income"),
        ({"ranges": {"income": "sideways"}}, "range of income"),
        ({"ranges": {"home": ["boat"]}}, "boat"),
        ({"target_range": (0, 1)}, "regressor"),
    ],
)
def test_bad_limits_are_named(settings, message):
    with pytest.raises(SettingsError, match=message):
        first(**settings)


def test_compare_runs_it_only_when_it_is_named():
    assert "counterfactual" not in ex.compare(approves, APPLICANT, data=LOANS).explanations
