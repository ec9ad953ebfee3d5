"""Users' files read like clean ones, or are refused with the cause."""

import csv
import datetime
import gzip
import io
import json
import re
import unicodedata
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st

from explainers.core import limits
from explainers.core.errors import ExplainError
from explainers.data.files.assembly import assemble
from explainers.data.files.choices import Choices
from explainers.data.files.numbers import read_numbers
from explainers.data.files.plan import make_plan
from explainers.data.files.reading import read_content, read_path
from tests.own_files import in_file_order, load, loans, plan_of, reviews, swatches, zipped

HEADER = ["city", "age", "income", "joined", "member", "label"]
ROWS = [
    ["Nice", 34, 1234.5, datetime.date(2024, 1, 15), True, "yes"],
    ["São Paulo", 51, 52000.25, datetime.date(2023, 1, 1), False, "no"],
    ["Nice", None, -987.75, datetime.date(2022, 7, 2), True, "yes"],
    ["São Paulo", 28, 1500000.5, datetime.date(2024, 7, 1), False, "yes"],
    ["Oslo", 34, 12.5, datetime.date(2023, 1, 1), True, "no"],
] * 2
EXPECTED = pd.DataFrame(ROWS, columns=HEADER).assign(
    joined=[2024.038, 2023.0, 2022.499, 2024.497, 2023.0] * 2
)


def written(separator=",", number=str, date=str, missing="", **dialect):
    def cell(value):
        forms = {float: number, datetime.date: date, type(None): lambda _: missing}
        return forms.get(type(value), str)(value)

    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, lineterminator="\n", **dialect)
    writer.writerows([HEADER, *(map(cell, row) for row in ROWS)])
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def shared_texts():
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for row in range(200):
        sheet.write(row, 0, "a" * 999)
    book.save(file := io.BytesIO())
    return file.getvalue()


def old_workbook():
    book, as_date = xlwt.Workbook(), xlwt.easyxf(num_format_str="dd/mm/yyyy")
    sheet = book.add_sheet("data")
    for i, row in enumerate([HEADER, *ROWS]):
        for j, value in enumerate(row):
            sheet.write(i, j, value, *[as_date][: isinstance(value, datetime.date)])
    book.save(file := io.BytesIO())
    return file.getvalue()


def grouped(group, decimal):
    return lambda x: f"{x:,}".translate({ord(","): group, ord("."): decimal})


CLEAN = written()
LINES = CLEAN.splitlines(keepends=True)
RECORDS = [json.dumps(dict(zip(HEADER, row, strict=True)), default=str) for row in ROWS]
FORMS = {
    "clean": CLEAN,
    "tabs": written("\t"),
    "bars": written("|"),
    "semicolons and decimal commas": written(";", grouped("", ",")),
    "quoted decimal commas": written(",", grouped("", ",")),
    "thousands commas": written(number=grouped(",", ".")),
    "thousands points": written(";", grouped(".", ",")),
    "thousands spaces": written(";", grouped("\u202f", ",")),
    "thousands apostrophes": written(";", grouped("’", ".")),
    "money": written(number=lambda x: f"${x:,.2f}" if x > 0 else f"(${-x:,.2f})"),
    "typographic minus": CLEAN.replace("-987", "−987"),
    "exponents": written(number="{:.9e}".format),
    "all quoted": written(quoting=csv.QUOTE_ALL),
    "spaces around quotes": written(quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "a declared separator": "sep=;\n" + written(";"),
    "UTF-8 with a mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": written("\t").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "a title": "Customers, by region\n\n" + CLEAN,
    "a padded title": "Customers;;;;;\n;;;;;\n" + written(";"),
    "comments": "# exported today\n# by, hand, from, the, old, system\n" + CLEAN,
    "group names": "Who,,Money,,Status,Outcome\n" + CLEAN,
    "units": "".join([LINES[0], ",years,EUR,,,\n", *LINES[1:]]),
    "a total": CLEAN + "Total,294,3104520.0,,,\nSource: the bank\n",
    "two exports joined": "".join([*LINES[:6], LINES[0], *LINES[6:]]),
    "empty rows and columns": "".join(f",{line[:-1]},,\n,,,\n \n" for line in LINES),
    "stray spaces": CLEAN.replace(",", " ,  "),
    "letter case": CLEAN.replace("yes", "YES", 1)
    .replace("Nice", "nice.", 1)
    .replace("True", "TRUE"),
    **{f"missing as {m}": written(missing=m) for m in ["NA", "n/a", "?", "-", "NULL", "#DIV/0!"]},
    **{
        f"dates as {form}": written(date=lambda day, form=form: day.strftime(form))
        for form in ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y"]
    },
    "gzip": gzip.compress(CLEAN.encode()),
    "a zipped table": zipped({"export/file.csv": CLEAN, "__MACOSX/._file.csv": "x"}),
    "Excel": workbook(data=[HEADER, *ROWS]),
    "Excel with a cover and a title": workbook(
        cover=[["Report"]], data=[["Customers"], [], *([None, *row] for row in [HEADER, *ROWS])]
    ),
    "old Excel": old_workbook(),
    "Parquet": pd.DataFrame(ROWS, columns=HEADER).astype({"city": "category"}).to_parquet(),
    "JSON Lines": "\n".join(RECORDS),
    "JSON Lines in UTF-16": "\r\n\r\n".join(RECORDS).encode("utf-16"),
    "a JSON array": f"[{', '.join(RECORDS)}]",
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(form):
    dataset = load(FORMS[form], "file.jsonl" if "JSON" in form else "file.csv")
    pd.testing.assert_frame_equal(in_file_order(dataset), EXPECTED)


@pytest.mark.parametrize(
    ("form", "note"),
    [
        (
            "semicolons and decimal commas",
            "“income”, numbers were read with a decimal comma, as in “1234,5” on line 2",
        ),
        ("Windows-1252", "read as Windows-1252, so line 3 has “São”"),
        ("a title", "Skipped line 1, above the table"),
        ("a total", "Left out lines 12 and 13"),
        ("two exports joined", "Left out line 7: the header again"),
        ("letter case", "“YES” as “yes”"),
        ("missing as ?", "In “age”, “?” means missing"),
        ("dates as %m/%d/%y", "with the month first, as in “01/15/24” on line 2"),
        ("Excel with a cover and a title", "Read the sheet “data”, and not “cover”"),
    ],
)
def test_what_was_assumed_is_said(form, note):
    assert note in " ".join(load(FORMS[form]).notes)


def test_names_match_in_any_letter_case_and_a_sheet_can_be_chosen():
    book = workbook(big=[HEADER, *ROWS * 2], Small=[[name.upper() for name in HEADER], *ROWS])
    dataset = load(book, sheet="small", label="member ", types={"Age": "ignore"})
    assert (len(dataset.rows), dataset.classes) == (10, ("False", "True"))
    assert list(dataset.test.instances) == ["CITY", "INCOME", "JOINED", "LABEL"]


def test_other_alphabets_are_detected_or_can_be_named():
    texts = [f"Это очень хороший фильм, и мне понравилась серия номер {n}" for n in range(9)]
    content = "\n".join(["text", *(f'"{text}"' for text in texts)]).encode("cp1251")
    for choices in ({}, {"encoding": "cp1251"}):
        assert list(load(content, **choices).test.instances) == texts


def test_a_missing_header_is_noticed_and_can_be_corrected():
    headless = "".join(LINES[1:])
    assert len(load(headless).rows) == 10
    assert "no header" in load(headless).notes[0]
    assert next(iter(plan_of(headless, header_line=1).columns)) == "Nice"
    assert list(plan_of("land,2019,2020,2021\na,1,2,3\nb,4,5,6\n").columns)[1] == "2019"


def column(*cells, separator=";"):
    rows = (f"{cell}{separator}{'ab'[i % 2]}" for i, cell in enumerate((cells * 8)[:8]))
    return "\n".join([f"x{separator}label", *rows])


@pytest.mark.parametrize(
    ("cells", "choice", "first"),
    [
        (("1.234", "5"), {"decimal": "comma"}, 1234),
        (("1,234", "5"), {"decimal": "comma"}, 1.234),
        (("1,5", "2.5"), {"decimal": "comma"}, 1.5),
        (("01/02/2023", "03/04/2023"), {"dates": "day-first"}, 2023.085),
        (("01/02/2023", "03/04/2023"), {"dates": "month-first"}, 2023.003),
    ],
)
def test_an_ambiguous_value_is_named_with_its_line_until_the_user_decides(cells, choice, first):
    with pytest.raises(ExplainError, match=f"“{cells[0]}” on line 2.*--{next(iter(choice))}"):
        load(column(*cells))
    assert in_file_order(load(column(*cells), **choice))["x"][0] == first


def test_another_column_settles_a_doubt_and_an_unused_one_may_keep_it():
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
        assert in_file_order(dataset).iloc[:3, 0].tolist() == [2024.497, 2023.0, 2024.038]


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
    assert len(dataset.rows) == 38
    assert "Left out line 4: no label" in notes
    assert "“about 40” is not a number, so line 6 counted as missing" in notes
    assert "Left out line 8: fewer than the header's 5 fields" in notes


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "a.csv is empty"),
        (LINES[0], "a.csv", "no rows of data"),
        ("".join(LINES[:4]), "a.csv", "has 3 usable rows, and needs 8"),
        (CLEAN.replace("12.5", "12,5"), "a.csv", "Line 6 of a.csv has 7 fields where 6"),
        (CLEAN.replace("Oslo", '"Oslo, East', 1), "a.csv", "Line 6 .* not closed"),
        (
            CLEAN.encode() + "Genève,1,1,,,no".encode("cp1252"),
            "a.csv",
            "Line 12 .* not valid UTF-8",
        ),
        ("\n".join([*RECORDS[:2], "{'a': 1}"]), "a.jsonl", "line 3 of a.jsonl is not valid JSON"),
        ("\n".join([*RECORDS[:2], "17"]), "a.jsonl", "Line 3 of a.jsonl is not a record"),
        (FORMS["Excel"][:900], "a.xlsx", "damaged"),
        (FORMS["old Excel"][:900], "a.xls", "damaged"),
        (FORMS["Parquet"][:900], "a.parquet", "damaged"),
        (FORMS["gzip"][:60], "a.csv.gz", "damaged"),
        (swatches(1)["red/0.png"], "a.png", "neither text nor a table"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "a.zip", "several tables"),
        (zipped({"a/b.mp3": "x", "c/d.mp3": "y"}), "a.zip", "no texts .* and no pictures"),
        (zipped({"content.xml": "x"}), "a.ods", "Save it as .xlsx"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_faulty_file_is_refused_with_the_cause(content, name, message):
    with pytest.raises(ExplainError, match=message):
        load(content, name)


@pytest.mark.parametrize(
    ("limit", "value", "content", "message"),
    [
        ("MAX_FILE_BYTES", 100, CLEAN, "a file may have"),
        ("MAX_FILE_BYTES", 300, FORMS["gzip"], "when unpacked"),
        ("MAX_UNPACKED_BYTES", 10**5, zipped({"a/b.txt": "a" * 10**6}), "when unpacked"),
        ("MAX_UNPACKED_BYTES", 1000, FORMS["Excel"], "when unpacked"),
        (
            "MAX_UNPACKED_BYTES",
            10**5,
            pd.DataFrame({"a": ["a" * 999] * 999}).to_parquet(),
            "unpacked",
        ),
        ("MAX_UNPACKED_BYTES", 10**5, shared_texts(), "when unpacked"),
        ("MAX_FILES", 3, zipped(swatches(2)), "more than 3 files"),
        ("MAX_PICTURES", 3, zipped(swatches(2)), "more than 3 pictures"),
        ("MAX_PIXELS", 100, zipped(swatches(2)), "1 to 100 pixels"),
        ("MAX_CLASSES", 2, CLEAN, "2 classes at most"),
        *(
            (limit, 5, FORMS[form], f"more than 5 {limit[4:].lower()}")
            for limit in ("MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS")
            for form in ("clean", "Excel", "Parquet", "JSON Lines")
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_past_a_limit_comes_a_refusal(monkeypatch, limit, value, content, message):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(ExplainError, match=message):
        load(content, label="city")


def test_the_label_ids_and_leaks_are_found():
    table = loans().sort_values("decision")
    table["paid out"] = np.where(table["decision"] == "approved", table["income"] * 3, 0)
    table["letter"] = table["decision"].map({"approved": "A1", "refused": "R7"})
    table["reference"] = [f"X{n}" for n in range(len(table))]
    table["branch"] = "head office"
    plan = plan_of(table.to_csv(index=False), label="decision")
    assert list(plan.left_out) == ["customer id", "reference"]
    assert plan.leaks == ["paid out", "letter"]
    assert "customer id" in plan_of(table.to_csv(), types={"customer id": "number"}).features
    assert plan_of(loans().to_csv()).label == "decision"
    assert plan_of(loans().to_csv()).features == ["age", "income", "city"]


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
    assert plan_of(reviews().assign(stars=3).to_csv()).text_column == "review"
    named = loans(40).assign(who=[f"Smith, Mr. John Henry {n}" for n in range(40)], floor=1)
    assert plan_of(named.to_csv(index=False)).kind == "table"
    assert plan_of(named.to_csv(index=False), text_column="WHO").kind == "text"


def test_a_plain_tsv_keeps_its_quotation_marks_and_its_rows():
    texts = ['"Great, they said', "not so great at all", 'a screen of 12"', "fine by me, really"]
    dataset = load("\n".join(["text\tlabel", *(f"{t}\t{i % 2}" for i, t in enumerate(texts))]))
    assert {*dataset.train.instances, *dataset.test.instances} == set(texts)


def test_empty_repeated_and_overlong_texts_are_left_out(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CHARACTERS", 20)
    dataset = load(f'text,label\n"two\r\nlines",a\n,b\nN/A,b\nsame,a\nsame,a\n{"x" * 21},b\nlast,b')
    assert {*dataset.train.instances, *dataset.test.instances} == {"two\nlines", "same", "last"}
    assert [note.partition(":")[0] for note in dataset.notes[1:]] == [
        "Left out lines 4 and 5",
        "Left out line 8",
        "Left out line 7",
    ]


@pytest.mark.parametrize("prefix", ["", "reviews/", "all/train/", "C:\\Users\\me\\"])
def test_class_folders_of_texts(prefix, tmp_path):
    files = {
        "Good/1.txt": "très bon".encode("cp1252"),
        "Good/more/2.TXT": "superb\r\nfilm".encode("utf-16"),
        "good/3.txt": b"fine",
        "bad/1.txt": b"awful",
        "bad/.DS_Store": b"\1\2",
        "README.txt": b"about these",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    from_folder = assemble(make_plan(read_path(tmp_path, Choices()), Choices()))
    for dataset in (from_folder, load(zipped({prefix + n: c for n, c in files.items()}))):
        splits = (dataset.train, dataset.test)
        found = {pair for s in splits for pair in zip(s.instances, s.labels, strict=True)}
        assert found == {
            ("très bon", "Good"),
            ("superb\nfilm", "Good"),
            ("fine", "Good"),
            ("awful", "bad"),
        }
        assert "README.txt" in dataset.notes[0]


def test_class_folders_of_pictures():
    dataset = load(zipped(swatches(4) | {"red/broken.jpg": b"not a picture"}))
    assert (dataset.kind, dataset.classes, len(dataset.rows)) == ("image", ("blue", "red"), 8)
    for picture, label in zip(dataset.train.instances, dataset.train.labels, strict=True):
        assert picture.mean(axis=(0, 1)).argmax() == {"red": 0, "blue": 2}[label]
    assert "Left out file red/broken.jpg, which cannot be read" in dataset.notes[0]


@given(
    st.lists(st.decimals(-(10**9), 10**9, places=2), min_size=1),
    st.sampled_from([(",", "."), (".", ","), (" ", ","), ("", ","), ("'", "."), ("", ".")]),
)
def test_any_number_reads_back_in_any_notation(numbers, marks):
    cells = list(map(grouped(*marks), numbers))
    found = read_numbers(cells, "point" if marks[1] == "." else "comma")
    assert found.tolist() == list(map(float, numbers))


@given(
    st.lists(st.text('ab é,;\t"\n|=', min_size=1).map(lambda t: f"a{t}z"), min_size=4, max_size=9),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_text_reads_back_from_a_well_quoted_file(texts, separator, encoding):
    table = pd.DataFrame({"text": texts, "label": np.arange(len(texts)) % 2})
    content = table.to_csv(index=False, sep=separator).encode(encoding)
    assert list(read_content("a.csv", content, Choices()).columns["text"]) == texts


@given(st.sampled_from(list(FORMS)), st.integers(0, 10**6), st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(form, where, patch):
    content = FORMS[form] if isinstance(FORMS[form], bytes) else FORMS[form].encode()
    at = where % len(content)
    try:
        outcome = load(content[:at] + patch + content[at + 2 :]).notes
    except ExplainError as error:
        outcome = str(error)
    assert outcome


def test_the_manual_has_the_limits_that_apply():
    manual = (Path(__file__).parents[1] / "docs/own-data.md").read_text().partition("## Limits")[2]
    written = set(re.findall(r"\d+(?:,\d+)*(?: MB)?", manual))
    counts = "FILES ROWS COLUMNS CELLS ROW_CELLS CLASSES PICTURES PIXELS PICTURE_SIDE ONNX_SECONDS"
    applied = {f"{getattr(limits, f'MAX_{name}'):,}" for name in counts.split()}
    applied |= {f"{n // 10**6:,} MB" for name, n in vars(limits).items() if name.endswith("_BYTES")}
    assert written == applied
