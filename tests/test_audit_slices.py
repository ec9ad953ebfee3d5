"""An audit finds planted slices and poor calibration, and leaves sound models alone."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import brier_score_loss, r2_score, roc_auc_score

import explainers as ex
from explainers.auditing import slices
from tests.audited import (
    NUMBERS,
    applicants,
    chance,
    lender,
    loans,
    of_kind,
    overlap_of,
    with_a_slice,
    young_by_phone,
)


def test_a_planted_slice_is_one_finding_that_holds_its_rows():
    rows = with_a_slice()
    (found,) = ex.audit(lender, rows, label="repaid").findings
    assert (found.kind, found.severity, set(found.parts)) == ("slice", "high", {"age", "channel"})
    assert overlap_of(found.holds(rows), young_by_phone(rows)) > 0.85
    assert found.n_instances == found.holds(rows).sum()
    wrong = found.bars[0]
    assert wrong.low < 0.57 < wrong.high
    assert 0.4 < wrong.n / found.n_instances < 0.6
    assert f"({wrong.interval})" in found.sentence


@pytest.mark.slow
@pytest.mark.parametrize("slope", [0.5, 1, 3])
def test_a_slice_shows_though_it_holds_all_of_one_prediction(slope):
    """The model is backwards by phone, which is nearly the only place where it says yes."""
    rows, random = applicants()

    def truth(rows):
        return expit(slope * rows["income"] - 1.5).to_numpy()

    def backwards(rows):
        return np.where(young_by_phone(rows), 1 - truth(rows), truth(rows))

    rows["repaid"] = (random.random(len(rows)) < truth(rows)) * 1
    found = ex.audit(backwards, rows, label="repaid", accept_mismatch=True).findings[0]
    # Where the truth is a toss-up, being backwards is no flaw.
    is_flawed = young_by_phone(rows) & (truth(rows) < 0.3)
    assert young_by_phone(rows)[found.holds(rows)].mean() > 0.95
    assert found.holds(rows)[is_flawed].mean() > 0.85
    assert found.bars[1].value < 0.3


def test_a_regressors_slice_shows_though_it_holds_all_the_highest_predictions():
    rows, random = applicants()
    rows["price"] = rows["income"] + random.normal(size=len(rows))

    def inflated(rows):
        return rows["income"].to_numpy() + 8 * young_by_phone(rows)

    found = ex.audit(inflated, rows, label="price", accept_mismatch=True).findings[0]
    assert overlap_of(found.holds(rows), young_by_phone(rows)) > 0.85
    assert [bar.value for bar in found.bars[:2]] == pytest.approx([8, 0.8], abs=0.25)


def test_a_function_with_one_output_is_a_regressor_if_it_predicts_the_number():
    rows, random = applicants(300)
    rows["price"] = 50 + 10 * rows["income"] + random.normal(size=len(rows))
    audit = ex.audit(lambda rows: 50 + 10 * rows["income"], rows, label="price")
    assert audit.data.task == "regression"
    assert audit.performance[0].value == pytest.approx(0.8, abs=0.1)
    by_score = ex.audit(lambda rows: 3 * rows["income"], rows, label="price")
    assert by_score.data.task == "classification"


@pytest.mark.slow
def test_errors_that_grow_with_the_prediction_are_seldom_a_slice():
    def pricer(rows):
        return np.exp(rows["income"].to_numpy() / 2)

    found = 0
    for seed in range(10):
        rows, random = applicants(seed=seed)
        rows["price"] = pricer(rows) * random.gamma(10, 0.1, len(rows))
        found += bool(ex.audit(pricer, rows, label="price").findings)
    assert found <= 1


def test_keys_open_the_rows_on_which_the_model_is_wrong():
    model = ex.load_model(ex.load_dataset(with_a_slice(), label="repaid"), lender)
    found = ex.audit(model).findings[0]
    rows = pd.concat(map(model.dataset.instance, found.keys))
    labels = [model.dataset.label(model.dataset.index_of(key)) for key in found.keys]
    assert len(rows) == 50
    assert found.holds(rows).all()
    assert (np.array(labels, dtype=int) != (chance(rows) > 0.5)).all()


@pytest.mark.slow
def test_right_probabilities_seldom_give_a_finding_though_errors_cluster():
    audits = [ex.audit(lender, loans(1000, seed)[0], label="repaid") for seed in range(20)]
    assert sum(bool(audit.findings) for audit in audits) <= 1
    said = str(audits[0])
    assert said.startswith("Nothing found in 1,000 rows.")
    assert "on 500 rows, with 500 to confirm" in said
    assert "would need about" in said
    assert {check.kind: check.was_run for check in audits[0].checks} == {
        "leak": True,
        "overlap": False,
        "slice": True,
        "calibration": True,
        "gap": False,
    }


def test_being_too_sure_everywhere_is_one_finding():
    def rash(rows):
        return expit(5 * np.log(lender(rows) / lender(rows)[:, ::-1]).clip(-6, 6))

    (found,) = ex.audit(rash, loans()[0], label="repaid").findings
    assert (found.kind, found.parts) == ("calibration", ())
    assert "too sure" in found.sentence


def test_a_regressor_that_is_too_low_everywhere_is_one_finding():
    rows, random = applicants()
    truth = 3 * rows["income"] + random.normal(size=len(rows))
    model = LinearRegression().fit(rows[NUMBERS], truth)
    (found,) = ex.audit(model, rows, label=truth + 2).findings
    assert found.kind == "calibration"
    assert "too low" in found.sentence
    assert found.bars[1].value - found.bars[0].value == pytest.approx(2, abs=0.1)


def test_a_class_that_has_become_rarer_shows_in_the_calibration():
    rows, random = loans(6000)
    rows = rows[(rows["repaid"] == 0) | (random.random(len(rows)) < 0.2)]
    (found,) = ex.audit(lender, rows, label="repaid").findings
    assert "probabilities of “1” are too high" in found.sentence
    expected = [chance(rows).mean(), rows["repaid"].mean()]
    assert [bar.value for bar in found.bars] == pytest.approx(expected, abs=0.02)


def test_one_class_of_three_that_has_become_rarer_is_named():
    def grader(rows):
        odds = np.exp(2 * np.column_stack([rows["income"], rows["debt"], np.zeros(len(rows))]))
        return odds / odds.sum(axis=1, keepdims=True)

    rows, random = applicants(6000)
    rows["grade"] = (grader(rows).cumsum(axis=1) < random.random((len(rows), 1))).sum(axis=1)
    assert not ex.audit(grader, rows, label="grade").findings
    rows = rows[(rows["grade"] != 1) | (random.random(len(rows)) < 0.2)]
    (found,) = of_kind(ex.audit(grader, rows, label="grade"), "calibration")
    assert "probabilities of “1” are too high" in found.sentence
    assert found.bars[1].value == pytest.approx((rows["grade"] == 1).mean(), abs=0.02)


def test_a_flaw_in_the_searched_half_alone_is_not_reported(monkeypatch):
    rows, seen, find = loans()[0], [], slices.find

    def spoiled(cases):
        inside = young_by_phone(cases.subject.instances.plain) & ~cases.is_confirming
        cases.losses[inside] = 1
        seen.append(find(cases))
        return seen[0]

    monkeypatch.setattr(slices, "find", spoiled)
    assert not ex.audit(lender, rows, label="repaid").findings
    assert seen[0].candidates


@pytest.mark.parametrize("name", ["customer_id", "Customer"])
def test_copies_and_ids_are_one_piece_of_evidence(name):
    """Three unlucky customers prove nothing, though they have twenty rows each."""
    rows, _ = loans(300)
    rows.loc[:2, ["age", "income", "debt", "repaid"]] = [99, 3.0, -3.0, 0]
    repeated = rows.assign(**{name: [f"C{n}" for n in range(300)]}).loc[rows.index.repeat(20)]
    repeated["debt"] += np.arange(len(repeated)) * 1e-6
    audit = ex.audit(lender, repeated, label="repaid")
    assert not of_kind(audit, "slice")
    assert audit.data.n_confirming == 3000
    once, often = ex.audit(lender, rows, label="repaid").performance[0], audit.performance[0]
    assert (often.low, often.high) == pytest.approx((once.low, once.high), abs=0.005)


def statements(rows, random, *, drift):
    """About six rows for each applicant, with no id, and two columns that are new each time."""
    rows = rows.loc[rows.index.repeat(random.poisson(5, len(rows)) + 1)].reset_index(drop=True)
    rows[["income", "debt"]] += random.normal(0, drift, (len(rows), 2)).round(3)
    return rows.assign(month=random.integers(1, 13, len(rows)), spent=random.random(len(rows)))


@pytest.mark.slow
@pytest.mark.parametrize("drift", [0, 0.02])
@pytest.mark.parametrize("seed", range(3))
def test_near_copies_without_an_id_are_one_piece_of_evidence(drift, seed):
    once, random = loans(300, seed)
    audit = ex.audit(lender, statements(once, random, drift=drift), label="repaid")
    assert not audit.findings
    assert "as one customer's rows do" in audit.remarks[0]
    alone, often = ex.audit(lender, once, label="repaid").performance[0], audit.performance[0]
    assert often.high - often.low == pytest.approx(alone.high - alone.low, rel=0.4)


@pytest.mark.slow
def test_a_real_slice_still_shows_among_near_copies():
    overlaps = []
    for seed in range(4):
        rows = statements(with_a_slice(seed)[:1500], np.random.default_rng(0), drift=0)
        (found,) = ex.audit(lender, rows, label="repaid").findings
        overlaps.append(overlap_of(found.holds(rows), young_by_phone(rows)))
    assert min(overlaps) > 0.5
    assert np.mean(overlaps) > 0.75


@pytest.mark.parametrize("seed", [1, 3, 4, 13])
def test_a_weak_slice_is_not_reported_again_inside_a_wider_one(seed):
    rows, random = loans(2500)
    for ages, share in (((18, 24), 0.35), ((25, 38), 0.06)):
        rows.loc[rows["age"].between(*ages) & (random.random(len(rows)) < share), "repaid"] ^= 1
    (found,) = of_kind(ex.audit(lender, rows, label="repaid", seed=seed), "slice")
    assert overlap_of(found.holds(rows), (rows["age"] <= 24).to_numpy()) > 0.8


def test_a_series_of_groups_or_labels_follows_the_index():
    rows = loans(600)[0].set_axis([f"id{n}" for n in range(600)])
    rich = (rows["income"] > 0).rename("rich")
    shuffled = rows.sort_values("age")[:500]
    by_name = ex.audit(lender, shuffled.assign(rich=rich), label="repaid", groups="rich")
    found = ex.audit(lender, shuffled.drop(columns="repaid"), label=rows["repaid"], groups=rich)
    assert found.performance == by_name.performance
    outcomes = [[each.outcome for each in audit.groups[0].groups] for audit in (found, by_name)]
    assert outcomes[0] == outcomes[1]
    assert abs(outcomes[0][0].value - outcomes[0][1].value) > 0.4


def test_a_series_that_may_mean_either_order_is_refused():
    rows = loans(600)[0]
    with pytest.raises(ex.ExplainError, match=r"groups\.loc\[data\.index\]"):
        ex.audit(lender, rows.sort_values("age"), label="repaid", groups=rows["channel"])
    with pytest.raises(ex.ExplainError, match=r"labels\.set_axis"):
        ex.audit(lender, rows[NUMBERS].sort_values("age"), label=rows["repaid"])


def test_labels_that_are_not_the_models_classes_are_not_passed_over():
    rows = with_a_slice()
    names = rows["repaid"].map({0: "lost", 1: "repaid"})
    model = LogisticRegression().fit(rows[NUMBERS], names)
    pending = rows.assign(repaid=rows["repaid"].mask(rows.index % 9 == 0, -1))
    for each in (model, lender):
        with pytest.raises(ex.MismatchError, match="--blank-label"):
            ex.audit(each, pending, label="repaid")
    audit = ex.audit(model, pending, label="repaid", blank_labels=["-1"])
    is_right = (model.predict(rows[NUMBERS]) == names)[pending["repaid"] >= 0]
    assert audit.performance[0].value == pytest.approx(is_right.mean())
    with pytest.raises(ex.ExplainError, match="its errors cannot be counted"):
        ex.audit(model, rows.assign(repaid=names.map({"lost": "a", "repaid": "b"})), label="repaid")


def test_an_audit_that_could_look_for_nothing_says_so():
    audit = ex.audit(lender, applicants(200)[0], label="")
    assert audit.summary == "Nothing could be looked for in 200 rows."


def test_overlap_is_found_though_one_file_lost_its_leading_zeros():
    rows = loans(600)[0].assign(customer_id=np.r_[0:300, 200:500])
    test = rows[300:].assign(customer_id=rows["customer_id"].map("{:06}".format))
    (found,) = of_kind(ex.audit(lender, test, label="repaid", train=rows[:300]), "overlap")
    assert found.n_instances == 100
    with pytest.raises(ex.ExplainError, match="train has no column “repaid”"):
        ex.audit(lender, test, label="repaid", train=rows[NUMBERS])


def test_errors_that_follow_a_rule_are_not_taken_for_near_copies():
    rows = applicants()[0][["income", "debt"]]
    labels = (chance(rows) > 0.5) ^ ((rows["income"] > 1) & (rows["debt"] < 0))
    audit = ex.audit(lender, rows.assign(repaid=labels * 1), label="repaid")
    assert of_kind(audit, "slice")
    assert not any("nearly equal" in remark for remark in audit.remarks)


def test_a_regressor_has_a_slice_where_it_is_far_off():
    rows, random = applicants()
    truth = 3 * rows["income"] + random.normal(size=len(rows))
    model = LinearRegression().fit(rows[NUMBERS], truth)
    assert not ex.audit(model, rows, label=truth).findings
    inside = ((rows["age"] > 65) & (rows["debt"] > 0)).to_numpy()
    audit = ex.audit(model, rows, label=truth + 4 * inside)
    assert overlap_of(audit.findings[0].holds(rows), inside) > 0.85
    assert "mostly too low" in audit.findings[0].sentence
    r2 = next(each for each in audit.performance if each.label == "R²")
    assert r2.value == pytest.approx(r2_score(truth + 4 * inside, model.predict(rows[NUMBERS])))


def test_a_model_with_only_labels_has_slices_too():
    rows = with_a_slice()
    audit = ex.audit(lambda rows: (chance(rows) > 0.5) * 1, rows, label="repaid")
    assert overlap_of(audit.findings[0].holds(rows), young_by_phone(rows)) > 0.7
    assert audit.calibration == ()


@pytest.mark.slow
def test_performance_and_calibration_are_the_usual_ones():
    rows, _ = loans()
    audit = ex.audit(lender, rows, label="repaid")
    found = {each.label: each for each in audit.performance}
    area = found["Area under the ROC curve"]
    assert area.value == pytest.approx(roc_auc_score(rows["repaid"], chance(rows)))
    areas = [
        roc_auc_score(each["repaid"], chance(each))
        for each, _ in map(loans, [3000] * 200, range(200))
    ]
    assert (area.high - area.low) / 3.92 == pytest.approx(np.std(areas), rel=0.25)
    assert found["Brier score"].value == pytest.approx(
        brier_score_loss(rows["repaid"], chance(rows))
    )
    assert found["Accuracy"].value == ((chance(rows) > 0.5) == rows["repaid"]).mean()
    assert (
        sum(each.observed.low <= each.predicted <= each.observed.high for each in audit.calibration)
        >= 9
    )


def test_a_threshold_decides_the_outcomes():
    rows, _ = loans()
    audit = ex.audit(lender, rows, label="repaid", groups="channel", decision_threshold=0.9)
    web = next(each for each in audit.groups[0].groups if each.name == "web")
    assert web.outcome.value == (chance(rows)[rows["channel"] == "web"] >= 0.9).mean()
