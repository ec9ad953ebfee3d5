"""An audit repeats itself, keeps to its cap on calls, and names bad input."""

import doctest
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import explainers as ex
from explainers import auditing
from explainers.auditing import evidence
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


def everything(**options):
    rows, model = with_a_proxy()
    rows.loc[young_by_phone(rows), "repaid"] ^= 1
    return ex.audit(
        model, rows, label="repaid", groups=["sex", "channel"], versus=lender, **options
    )


@pytest.mark.slow
def test_an_audit_repeats_itself_and_round_trips_through_json():
    shares = []
    audit = everything(progress=shares.append)
    kinds = {each.kind for each in audit.findings}
    assert kinds == {"slice", "calibration", "gap", "proxy", "change"}
    assert audit == everything() == ex.Audit.from_json(audit.to_json())
    assert audit.findings != everything(seed=1).findings
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_a_saved_slice_still_holds_its_rows():
    saved = (Path(__file__).parent / "reference" / "audit_format_1.json").read_text()
    found, rows = of_kind(ex.Audit.from_json(saved), "slice")[0], applicants()[0]
    assert overlap_of(found.holds(rows), young_by_phone(rows)) > 0.85


@pytest.mark.slow
@pytest.mark.server
def test_dask_gives_the_same_audit():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert everything(scheduler=cluster.scheduler_address) == everything()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["table", "text"])
@pytest.mark.parametrize("cap", [400, 4000])
def test_max_calls_is_a_hard_cap(kind, cap):
    rows, fitted = with_a_proxy()
    texts, labels = reviews("~")
    asked = []

    def model(batch):
        asked.append(len(batch))
        return (
            critic("~")(batch)
            if kind == "text"
            else fitted.predict_proba(batch[fitted.feature_names_in_])
        )

    data = pd.DataFrame({"text": texts, "repaid": labels}) if kind == "text" else rows
    loaded = ex.load_model(ex.load_dataset(data, label="repaid"), model)
    asked.clear()
    audit = ex.audit(
        loaded, groups=["sex"] if kind == "table" else [], versus=loaded, max_calls=cap
    )
    assert cap / 2 <= sum(asked) <= cap
    assert all(check.was_run for check in audit.checks if check.kind in ("shortcut", "proxy")) == (
        cap > 400
    )


def test_awkward_columns_do_no_harm():
    rows = with_a_slice()
    rows["opened"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rows.pop("age"), "D")
    rows = rows.assign(constant=1, empty=np.nan, sparse=np.where(rows.index % 500, np.nan, 1.0))
    rows["town"] = [f"town {n % 700}" if n % 9 else None for n in rows.index]
    audit = ex.audit(
        lender,
        rows,
        label="repaid",
        groups=["town", "constant", "empty", "opened"],
        types={"town": "category"},
    )
    found = of_kind(audit, "slice")[0]
    assert "opened ≤ 2024-02-0" in found.sentence
    assert overlap_of(found.holds(rows), young_by_phone(with_a_slice())) > 0.85
    assert [each.name for each in audit.groups[0].groups[-2:]] == ["all others", "missing"]
    assert ex.Audit.from_json(audit.to_json()) == audit


@pytest.mark.parametrize("n", [8, 25])
def test_a_few_rows_give_an_audit_that_says_so(n):
    audit = ex.audit(
        lender, loans(n)[0], label="repaid", groups="channel", versus=lender, accept_mismatch=True
    )
    assert not audit.findings
    assert "too few" in str(audit)
    assert ex.Audit.from_json(audit.to_json()) == audit


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"data": None}, "needs data"),
        ({"data": loans(5)[0]}, "needs 8 different rows"),
        ({"data": [1, 2, 3], "label": None}, "must be a DataFrame"),
        ({"groups": "chanel"}, "channel"),
        ({"groups": [1.5]}, "names of columns"),
        ({"label": [0, 1]}, "200 instances, and 2 labels"),
        ({"groups": pd.Series(["f", "m"])}, "groups has 2 values"),
        ({"data": "wine"}, "takes no label"),
        ({"target": "maybe"}, "class"),
        ({"colour": "red"}, "colour"),
        ({"max_calls": 10}, "within 10 calls"),
        (
            {
                "versus": LinearRegression().fit(loans()[0][NUMBERS], loans()[0]["debt"]),
                "accept_mismatch": True,
            },
            "a class and the other a number",
        ),
    ],
)
def test_a_bad_argument_is_named(arguments, cause):
    with pytest.raises(ex.ExplainError, match=cause):
        ex.audit(lender, **{"data": loans(200)[0], "label": "repaid", **arguments})


@pytest.mark.parametrize("module", [auditing, evidence])
def test_the_examples_in_docstrings_run(module):
    result = doctest.testmod(module)
    assert result.attempted
    assert not result.failed
