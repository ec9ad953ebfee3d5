"""An audit finds where two models differ."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

import explainers as ex
from tests.audited import (
    applicants,
    chance,
    lender,
    loans,
    of_kind,
)


@pytest.mark.parametrize("has_labels", [True, False])
def test_a_change_is_found_with_the_column_that_carries_it(has_labels):
    def stricter(rows):
        return lender(rows.assign(income=rows["income"] - 3 * (rows["age"] > 70)))

    rows, _ = loans()
    data, label = (rows, "repaid") if has_labels else (rows.drop(columns="repaid"), "")
    audit = ex.audit(lender, data, label=label, versus=stricter)
    found = audit.findings[0]
    assert (found.kind, audit.versus) == ("change", "stricter")
    assert "comes most from “age”" in found.sentence
    assert (rows["age"][found.holds(rows)] > 68).all()
    assert found.bars[0].value > 0.4
    assert ("accuracy goes from" in found.sentence) == has_labels == bool(audit.versus_performance)
    assert not ex.audit(lender, data, label=label, versus=lender).findings


def test_a_change_is_not_reported_again_for_its_core():
    def stricter(rows):
        return lender(rows.assign(income=rows["income"] - 3 * (rows["age"] > 60)))

    rows, _ = loans(8000)
    audit = ex.audit(lender, rows, label="repaid", versus=stricter)
    (found,) = (each for each in of_kind(audit, "change") if each.conditions)
    assert (found.holds(rows) == (rows["age"] > 60)).all()


@pytest.mark.slow
@pytest.mark.parametrize("classes", [None, ["no", "yes"]])
@pytest.mark.parametrize("names", [[0, 1], ["YES", "NO"]])
def test_a_second_model_may_order_its_classes_the_other_way(classes, names):
    class Reversed:
        classes_ = np.array(names)

        def predict_proba(self, rows):
            return lender(rows)[:, ::-1]

    rows, _ = loans(600)
    rows["repaid"] = rows["repaid"].map({0: "no", 1: "yes"})
    audit = ex.audit(
        lender, rows, label="repaid", versus=Reversed(), classes=classes, decision_threshold=0.8
    )
    assert "decide differently on 0% of" in str(audit)
    right = (chance(rows) >= 0.8) == (rows["repaid"] == "yes")
    assert audit.versus_performance[0].value == right.mean()


def test_a_second_model_that_contradicts_the_labels_is_named():
    with pytest.raises(ex.ExplainError, match="Of the second model"):
        ex.audit(lender, loans(400)[0], label="repaid", versus=lambda rows: 1 - lender(rows))


def test_models_that_differ_everywhere_are_a_finding_without_labels():
    audit = ex.audit(lender, applicants(400)[0], label="", versus=lambda rows: 1 - lender(rows))
    (found,) = audit.findings
    assert (found.kind, found.severity, found.bars[0].value) == ("change", "high", 1)


def test_two_regressors_may_read_different_columns():
    rows, random = applicants()
    rows["flag"] = (random.random(len(rows)) < 0.1) * 1
    rows["price"] = rows["income"] + 2 * rows["flag"] + random.normal(0, 0.5, len(rows))
    old, new = (
        LinearRegression().fit(rows[c], rows["price"]) for c in (["income"], ["flag", "income"])
    )
    found = of_kind(ex.audit(old, rows, label="price", versus=new), "change")[0]
    assert found.parts == ("flag",)
    assert (found.holds(rows) == rows["flag"]).all()


def test_two_models_are_compared_only_on_rows_that_neither_learned_from():
    audit = ex.audit(lender, loans(800)[0], label="repaid", versus="tree")
    assert audit.data.n_audited == 200
