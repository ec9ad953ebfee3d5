"""An audit finds gaps between groups, and the columns that stand in for them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import explainers as ex
from explainers.core.audits import SEVERITIES
from tests.audited import (
    NUMBERS,
    applicants,
    critic,
    lender,
    loans,
    of_kind,
    overlap_of,
    reviews,
    with_a_proxy,
    with_a_slice,
    young_by_phone,
)


@pytest.mark.parametrize("has_labels", [True, False])
def test_a_proxy_is_found_for_a_column_that_the_model_does_not_read(has_labels):
    rows, model = with_a_proxy()
    rows["sex"] = rows["sex"].map({"f": 0, "m": 1, "x": 1})
    audit = ex.audit(
        model,
        rows if has_labels else rows.drop(columns=["repaid", "channel"]),
        groups="sex",
        label="repaid" if has_labels else None,
    )
    (proxy,) = of_kind(audit, "proxy")
    assert proxy.parts == ("part_time", "sex")
    assert proxy.bars[0].low > 0.2
    assert proxy.bars[1].low < 0 < proxy.bars[1].high
    assert len(of_kind(audit, "gap")) == 1 + has_labels
    assert (audit.data.has_labels, audit.groups[0].is_read) == (has_labels, False)
    assert [f.severity for f in audit.findings] == sorted(
        (f.severity for f in audit.findings), key=SEVERITIES.index
    )


def test_groups_have_their_outcomes_and_errors_unless_they_are_too_small():
    rows, model = with_a_proxy()
    audit = ex.audit(model, rows, label="repaid", groups=["sex", "age"])
    groups = {each.name: each for each in audit.groups[0].groups}
    women = rows[rows["sex"] == "f"]
    given = model.predict(women[model.feature_names_in_])
    assert groups["f"].outcome.value == given.mean()
    errors = {each.label: each.value for each in groups["f"].errors}
    assert errors["False negative rate"] == pytest.approx(1 - given[women["repaid"] == 1].mean())
    assert groups["x"].is_too_small
    assert any("“x” could not be compared" in check.sentence for check in audit.checks)
    assert [each.n for each in audit.groups[1].groups] == pytest.approx([750] * 4, rel=0.15)
    assert not any("age" in each.parts for each in audit.findings if each.kind == "gap")


def test_contributions_are_the_groups_mean_shapley_values():
    rows, _ = with_a_proxy()
    columns = [*NUMBERS, "part_time"]
    model = LinearRegression().fit(rows[columns], rows["income"] - 2 * rows["part_time"])
    audit = ex.audit(model, rows[columns], groups=rows["sex"], label="")
    women = rows.loc[rows["sex"] == "f", columns]
    exact = ex.explain_many(model, women, "shap", rows[columns]).to_frame().mean()
    found = next(each for each in audit.groups[0].groups if each.name == "f").contributions
    assert found[0].label == "part_time"
    for each in found:
        assert each.value == pytest.approx(exact[each.label], abs=each.high - each.low + 1e-9)
        assert each.high - each.low < 0.2


@pytest.mark.slow
def test_contributions_average_to_zero_and_their_intervals_hold_the_truth():
    shares, held = {"most": 0.9, "some": 0.07, "few": 0.03}, []
    for seed in range(30):
        rows, random = applicants(2000, seed)
        group = pd.Series(random.choice(list(shares), len(rows), p=list(shares.values())))
        rows = rows[NUMBERS[:2]].assign(debt=rows["debt"] + (group == "few"))
        model = LinearRegression().fit(rows, rows["income"] + rows["debt"])
        groups = ex.audit(model, rows, label="", groups=group, seed=seed).groups[0].groups
        total = 0
        for each in groups:
            found = {m.label: m for m in each.contributions}
            total += each.n * found["debt"].value
            truth = {"income": 0, "debt": (each.name == "few") - shares["few"]}
            held += [m.low <= truth[name] <= m.high for name, m in found.items()]
            assert each.name != "most" or found["debt"].high - found["debt"].low < 0.06
        assert total == pytest.approx(0, abs=1e-9)
    assert np.mean(held) > 0.9


@pytest.mark.slow
def test_a_small_groups_bad_luck_hides_no_large_groups_gap():
    for seed in range(12):
        rows, random = applicants(4000, seed)
        group = pd.Series(random.choice(list("abcdef"), 4000, p=[0.72, 0.2, *[0.02] * 4]))
        rows["income"] -= 0.7 * (group != "a")
        gaps = of_kind(ex.audit(lender, rows, label="", groups=group), "gap")
        assert [bar.label for bar in gaps[0].bars] == ["a", "b"]


@pytest.mark.parametrize("as_function", [False, True])
def test_arrays_come_with_their_labels_and_groups_beside_them(as_function):
    rows, _ = with_a_proxy()
    matrix = rows[["income", "part_time"]].to_numpy()
    fitted = LogisticRegression().fit(matrix, rows["income"] > rows["part_time"])
    model = (lambda batch: fitted.predict_proba(batch[:, :2])) if as_function else fitted
    audit = ex.audit(model, matrix, label=rows["repaid"].to_numpy() > 0, groups=rows["sex"])
    women = next(each for each in audit.groups[0].groups if each.name == "f")
    assert women.outcome.value == fitted.predict(matrix[rows["sex"] == "f"]).mean()
    assert of_kind(audit, "proxy")[0].parts == ("1", "sex")


def test_a_files_groups_reach_the_audit_of_a_text_model(tmp_path):
    texts, labels = reviews("")
    shop = np.where(labels ^ (np.arange(len(labels)) % 5 == 0), "north", "south")
    pd.DataFrame({"text": texts, "shop": shop, "label": labels}).to_csv(
        tmp_path / "a.csv", index=False
    )
    audit = ex.audit(critic(""), tmp_path / "a.csv", groups="shop")
    found = next(each for each in audit.findings if each.measure == "Given “1”")
    assert (found.kind, found.severity) == ("gap", "medium")
    assert [bar.value for bar in found.bars] == pytest.approx([0.8, 0.2], abs=0.06)


def test_one_hot_columns_are_one_column():
    rows = with_a_slice()
    encoded = pd.get_dummies(rows.drop(columns="repaid"))
    model = LogisticRegression().fit(encoded, loans()[0]["repaid"])
    audit = ex.audit(model, encoded, label=rows["repaid"], groups="channel")
    assert overlap_of(of_kind(audit, "slice")[0].holds(encoded), young_by_phone(rows)) > 0.85
    assert audit.groups[0].is_read
