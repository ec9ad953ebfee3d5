"""What a column holds and what it is for is worked out, or the user is asked."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explainers.core import limits
from explainers.core.errors import ExplainError
from explainers.data.files.locale_formats import read_numbers
from tests.own_files import in_file_order, load, loans, reviews, roles_of
from tests.saved_tables import CLEAN, grouped


def column(*cells, separator=";"):
    rows = (f"{cell}{separator}{'ab'[i % 2]}" for i, cell in enumerate((cells * 8)[:8]))
    return "\n".join([f"x{separator}label", *rows])


@pytest.mark.parametrize(
    ("cells", "choice", "first"),
    [
        (("1.234", "5"), {"decimal": "comma"}, 1234),
        (("1,234", "5"), {"decimal": "comma"}, 1.234),
        (("1,5", "2.5"), {"decimal": "comma"}, 1.5),
        (("01/02/2023", "03/04/2023"), {"dates": "day-first"}, pd.Timestamp("2023-02-01")),
        (("01/02/2023", "03/04/2023"), {"dates": "month-first"}, pd.Timestamp("2023-01-02")),
    ],
)
def test_an_ambiguous_value_is_named_with_its_line_until_the_user_decides(cells, choice, first):
    with pytest.raises(ExplainError, match=f"“{cells[0]}” on line 2.*--{next(iter(choice))}"):
        load(column(*cells))
    assert in_file_order(load(column(*cells), **choice))["x"][0] == first


def test_another_column_settles_an_ambiguity_and_an_unused_one_may_keep_it():
    rows = "\n".join(f"1.234;2,5;01/02/2023;{'ab'[i % 2]}" for i in range(8))
    table = in_file_order(load(f"x;y;day;label\n{rows}", types={"day": "ignore"}))
    assert table.iloc[0].tolist() == [1234, 2.5, "a"]


@pytest.mark.parametrize(
    "cells",
    [("01234", "75001"), ("NA", "EU", "AS"), ("+", "-"), ("none", "some"), ("2", "3", "5 or more")],
)
def test_codes_and_answers_stay_as_they_are(cells):
    assert tuple(in_file_order(load(column(*cells)))["x"][: len(cells)]) == cells


def test_serial_dates_are_read_by_their_columns_name_or_pointed_out():
    content = column("45474", "44927", "45306")
    assert "could be a spreadsheet's dates" in load(content).notes[-1]
    for dataset in (load(content, types={"x": "date"}), load(content.replace("x", "Due date"))):
        assert in_file_order(dataset).iloc[:3, 0].astype(str).tolist() == [
            "2024-07-01",
            "2023-01-01",
            "2024-01-15",
        ]


def test_a_verbatim_column_keeps_what_would_be_merged_or_missing():
    dataset = load(column("a", "A", "?"), types={"x": "verbatim"})
    assert list(in_file_order(dataset)["x"][:3]) == ["a", "A", "?"]


def test_rows_that_cannot_be_used_are_listed():
    lines = loans(40).to_csv(index=False).splitlines()
    lines[3] = lines[3].rpartition(",")[0] + ","
    lines[5] = "5,about 40,100.5,Nice,refused"
    lines[7] = "7,33"
    dataset = load("\n".join(lines))
    notes = " ".join(dataset.notes)
    assert (dataset.size, len(dataset.train) + len(dataset.test)) == (39, 38)
    assert "no label on line 4" in notes
    assert "“about 40” is not a number, so line 6 counted as missing" in notes
    assert "Left out line 8: fewer than the header's 5 fields" in notes


def test_the_label_ids_and_leaks_are_found():
    table = loans().sort_values("decision")
    table["paid out"] = np.where(table["decision"] == "approved", table["income"] * 3, 0)
    table["letter"] = table["decision"].map({"approved": "A1", "refused": "R7"})
    table["reference"] = [f"X{n}" for n in range(len(table))]
    table["branch"] = "head office"
    roles = roles_of(table.to_csv(index=False), label="decision")
    assert list(roles.left_out) == ["customer id", "reference"]
    assert roles.leaks == ["paid out", "letter"]
    assert "customer id" in roles_of(table.to_csv(), types={"customer id": "number"}).features
    assert roles_of(loans().to_csv()).label == "decision"
    assert roles_of(loans().to_csv()).features == ["age", "income", "city"]


def test_a_numeric_label_is_cut_into_classes():
    content = pd.DataFrame({"x": np.arange(90) % 7, "price": np.arange(90) / 2}).to_csv(index=False)
    thirds = in_file_order(load(content, label="price", classes=3))["label"]
    names = ["price ≤ 14.5", "14.5 < price ≤ 29.5", "price > 29.5"]
    assert thirds.tolist() == np.repeat(names, 30).tolist()
    assert load(content, label="price", cuts=(10,)).classes == ("price > 10", "price ≤ 10")
    assert "was cut at 22." in " ".join(load(content, label="price").notes)
    numbered = pd.DataFrame({"x": np.arange(90) % 7, "class": np.arange(90) % 30})
    assert len(load(numbered.to_csv(index=False)).classes) == 30
    with pytest.raises(ExplainError, match="cannot be cut"):
        load(CLEAN, classes=2)


def test_every_class_has_training_rows():
    table = loans(40).assign(decision=[*"abcdefgh", *["usual"] * 32])
    dataset = load(table.to_csv(index=False), label="decision")
    assert set(dataset.train.labels) == set(dataset.classes)
    assert len(dataset.test) == 8


def test_a_text_column_is_found_but_names_do_not_make_a_table_a_text():
    assert roles_of(reviews().assign(stars=3).to_csv()).text_column == "review"
    named = loans(40).assign(who=[f"Smith, Mr. John Henry {n}" for n in range(40)], floor=1)
    assert roles_of(named.to_csv(index=False)).kind == "table"
    assert roles_of(named.to_csv(index=False), text_column="WHO").kind == "text"


def test_empty_and_overlong_texts_are_left_out_and_a_repeat_is_learned_once(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CHARACTERS", 20)
    dataset = load(f'text,label\n"two\r\nlines",a\n,b\nN/A,b\nsame,a\nsame,a\n{"x" * 21},b\nlast,b')
    assert {*dataset.train.instances, *dataset.test.instances} == {"two\nlines", "same", "last"}
    assert [note.partition(":")[0] for note in dataset.notes[1:3]] == [
        "Left out lines 4 and 5",
        "Left out line 8",
    ]
    assert dataset.instance("line:7") == dataset.instance("line:6") == "same"


@given(
    st.lists(st.decimals(-(10**9), 10**9, places=2), min_size=1),
    st.sampled_from([(",", "."), (".", ","), (" ", ","), ("", ","), ("'", "."), ("", ".")]),
)
def test_any_number_reads_back_in_any_notation(numbers, marks):
    cells = list(map(grouped(*marks), numbers))
    found = read_numbers(cells, "point" if marks[1] == "." else "comma")
    assert found.tolist() == list(map(float, numbers))


@pytest.mark.parametrize("types", [{}, {"x": "date"}])
@pytest.mark.parametrize(
    "cell", ["20140624T083000", "20140624T0830", "20140624T083000Z", "20140624T103000+0200"]
)
def test_a_compact_iso_date_is_a_date(cell, types):
    dates = roles_of(column(cell, "20150101T000000"), types=types).columns["x"].values
    assert dates[0] == pd.Timestamp("2014-06-24 08:30")


@pytest.mark.parametrize(
    ("others", "mark", "n_marked", "is_pointed_out"),
    [
        (np.linspace(2, 1400, 100), -200, 20, True),
        (np.linspace(-5, 30, 100), -999, 5, True),
        (np.arange(100) % 5 + 1, 99, 10, True),
        (np.arange(1, 101), -1, 80, True),
        (np.linspace(2, 1400, 100), -200, 1, False),
        (np.linspace(-195, 300, 100), -200, 20, False),
        (np.arange(99), 99, 20, False),
        (np.arange(100) % 4, -1, 30, False),
        (np.linspace(500, 900, 100), 0, 50, False),
    ],
)
def test_a_number_that_may_mean_missing_is_pointed_out(others, mark, n_marked, is_pointed_out):
    values = [*others.round(1), *[mark] * n_marked]
    table = pd.DataFrame({"x": values, "label": np.arange(len(values)) % 2})
    dataset = load(table.to_csv(index=False), types={"x": "number"})
    assert (f"In “x”, {mark} fills many rows" in " ".join(dataset.notes)) == is_pointed_out
    assert (in_file_order(dataset)["x"] == mark).sum() == n_marked


def test_a_leak_is_found_in_a_sample_of_a_large_table():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(40_000, 2)).round(2), columns=["leak", "noise"])
    table["label"] = table["leak"] > 0
    assert roles_of(table.sort_values("label").to_csv(index=False)).leaks == ["leak"]
