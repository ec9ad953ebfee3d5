"""A user's own rows: by their names, with real dates, and with their model's classes."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.ensemble import RandomForestClassifier

import explainers as ex
from explainers.cli import main
from explainers.core.errors import DataError
from explainers.project.listing import Listing
from tests.own_files import churn, in_file_order, load, loans, swatches, zipped

CHURN = churn()


@pytest.fixture
def path(tmp_path):
    CHURN.to_csv(tmp_path / "churn.csv", index=False)
    return tmp_path / "churn.csv"


def test_every_row_is_found_by_its_id_or_its_place_in_the_file(path):
    model = ex.load_model(ex.load_dataset(path), "forest")
    assert model.dataset.size == len(CHURN)
    for at in range(0, len(CHURN), 17):
        [index] = Listing(model).matching("all", CHURN["Customer ID"][at])
        row = model.dataset.instance(index)
        assert "Customer ID" not in row
        assert row["Monthly fee"].item() == CHURN["Monthly fee"][at]
        assert Listing(model).matching("all", f"row {at + 2}") == [index]
    table = Listing(model).table
    assert set(table["Customer ID"]) == set(CHURN["Customer ID"])
    assert (table.Split == "test").sum() == len(model.dataset.test)


@pytest.mark.slow
def test_the_command_takes_an_id_and_a_batch_can_be_joined_to_the_file(path, tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(main, [*map(str, arguments), "--data", str(path)])
        assert result.exit_code == 0, result.output
        return result.output

    assert "C-10021" in run("explain", "--id", "C-10021", "--method", "maire")
    table = tmp_path / "b.csv"
    run("batch", "--method", "maire", "--limit", 3, "--out", table)
    assert len(pd.read_csv(table).merge(CHURN, on="Customer ID")) == len(pd.read_csv(table)) > 0


def test_numbered_classes_are_matched_by_agreement_and_can_be_named(path):
    columns = ["Tenure", "Monthly fee", "Calls"]
    fitted = RandomForestClassifier(20, random_state=0).fit(CHURN[columns], CHURN.Status == "Left")
    dataset = ex.load_dataset(path)
    model = ex.load_model(dataset, fitted)
    assert model.classes == ("Stayed", "Left")
    assert any("by agreement" in note for note in model.notes)
    assert ex.explain(model, model.dataset.instance(0), "maire").target == dataset.test.labels[0]
    assert ex.load_model(dataset, fitted, classes=["Left", "Stayed"]).classes == ("Left", "Stayed")


def test_a_rule_on_a_date_names_a_date():
    days = pd.date_range("2019-01-01", periods=200, freq="5D")
    table = pd.DataFrame({"joined": days, "label": np.where(days.year > 2019, "new", "old")})
    model = ex.load_model(load(table.to_csv(index=False)), "tree")
    rule = ex.explain(model, {"joined": "2019-03-02"}, "maire").rule
    assert "joined" in rule.conditions[0]
    assert "20" in rule.conditions[0]
    assert rule.conditions[0].count("-") == 2


def one_column(name, cells, **options):
    rows = (f"{cell};{'ab'[i % 2]}" for i, cell in enumerate(cells * 4))
    return load("\n".join([f"{name};label", *rows]), **options)


def test_a_birth_date_lies_in_the_past_unless_the_user_says_otherwise():
    cells = ["4/25/45", "12/31/88", "1/15/03"]
    dataset = one_column("born", cells)
    assert in_file_order(dataset).born.dt.year[:3].tolist() == [1945, 1988, 2003]
    assert any("--first-year" in note for note in dataset.notes)
    assert in_file_order(one_column("born", cells, first_year=1970)).born[0].year == 2045


@pytest.mark.parametrize(("reading", "value"), [("fractions", 0.2486), ("as-written", 24.86)])
def test_percentages_are_read_as_the_user_chooses(reading, value):
    dataset = one_column("share", ["24.86%", "3%", "50.5%"], percentages=reading)
    assert in_file_order(dataset).share[0] == pytest.approx(value)


@pytest.mark.parametrize(
    ("cells", "named"),
    [(["$5", "€5", "£5"], "“$”, “€” and “£”"), (["1.1", "1.10", "1.2"], "“1.10”")],
)
def test_values_that_would_merge_get_a_note(cells, named):
    notes = one_column("x", cells).notes
    assert any(named in note for note in notes), notes


def test_folders_for_training_and_testing_are_not_classes():
    files = {
        f"seg_{'test' if i % 3 else 'train'}/{k}": v for i, (k, v) in enumerate(swatches().items())
    }
    assert load(zipped(files), "parts.zip").classes == ("blue", "red")


def test_tickets_are_their_descriptions():
    tickets = pd.DataFrame(
        {
            "id": range(40),
            "agent": ["Kim", "Lee"] * 20,
            "description": [f"printer {i} is down" for i in range(40)],
            "category": ["hardware", "hardware", "billing", "login"] * 10,
        }
    )
    dataset = load(tickets.to_csv(index=False))
    assert (dataset.kind, dataset.classes) == ("text", ("billing", "hardware", "login"))


def test_a_label_with_too_many_classes_is_not_replaced():
    table = pd.DataFrame({"x": range(404), "label": [f"c{i % 101}" for i in range(404)], "z": "a"})
    with pytest.raises(DataError, match="100"):
        load(table.assign(z=["a", "b"] * 202).to_csv(index=False))


def test_a_pdf_is_named_as_neither_a_table_nor_a_text():
    with pytest.raises(DataError, match="not a table or a text"):
        load(b"%PDF-1.7\n1 0 obj\n<< /Type /Catalog >>\nendobj\n", "report.csv")


def test_an_id_is_found_without_its_leading_zeros_unless_another_is_written_so():
    ids = [f"{number:06}" for number in range(100, 130)] + ["113"]
    data = load(
        "id,x,label\n" + "".join(f"{each},{at % 7},{at % 2}\n" for at, each in enumerate(ids))
    )
    found = [data.names_of(data.index_of(f"id:{typed}"))["id"] for typed in (112, 113, "000113")]
    assert found == ["000112", "113", "000113"]


def test_ids_that_differ_only_in_their_capitals_are_told_apart():
    rows = loans(4).assign(**{"customer id": ["ab1", "AB1", "c2", "d3"]})
    data = load(rows.to_csv(index=False), types={"customer id": "id"})
    found = [data.names_of(data.index_of(f"id:{name}")) for name in ("ab1", "AB1", "C2")]
    assert [each["customer id"] for each in found] == ["ab1", "AB1", "c2"]
