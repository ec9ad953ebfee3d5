"""Users' files read like clean ones, or are refused with the cause."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import explainers as ex
from explainers.core.errors import ExplainError
from explainers.core.messages import message_of, page_text
from explainers.data.files.options import ReadOptions
from explainers.data.files.reading import read_content
from tests.own_files import in_file_order, load, roles_of, swatches, zipped
from tests.saved_tables import CLEAN, EXPECTED, FORMS, HEADER, LINES, RECORDS, ROWS, workbook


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
        ("Windows-1252", "read as Windows-1252, which gives “São”"),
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


@pytest.mark.parametrize("options", [{}, {"separator": "space"}])
def test_numbers_lined_up_with_spaces_may_be_followed_by_a_tab(options):
    lines = [f'{15 + i}.0   {4 + i % 3}   {2000 + 37 * i}.\t"make\t{i % 9} x"' for i in range(20)]
    lines = [line.replace("make\t", "make ") for line in lines[:-1]] + lines[-1:]
    raw = read_content("cars.data", "\n".join(lines).encode(), ReadOptions(**options))
    assert [cells[-1] for cells in raw.columns.values()] == ["34.0", "5", "2703.", "make\t1 x"]


@pytest.mark.parametrize(
    ("content", "first_row"),
    [
        ("name\tplace\n" + "a, b, c\tx, y\n" * 9, ["a, b, c", "x, y"]),
        ("a;b\n" + "1,5;2,5\n" * 9, ["1,5", "2,5"]),
        ("id,genres\n" + "1,x|y|z|w\n" * 9, ["1", "x|y|z|w"]),
        ("a b c\n" + "1 2.5  x\n" * 9, ["1", "2.5", "x"]),
        ("text\n" + "good, but long\nnot bad\n'tis fine, I think, 'twas\n" * 9, ["good, but long"]),
    ],
)
def test_a_mark_inside_the_cells_is_not_taken_for_the_separator(content, first_row):
    raw = read_content("a.csv", content.encode(), ReadOptions())
    assert [cells[0] for cells in raw.columns.values()] == first_row


def test_a_page_leaves_out_the_flags_but_not_a_users_text_that_looks_like_one():
    (note,) = load(CLEAN.replace("label", "fit (--x)")).notes[:1]
    assert note.startswith("Took “fit (--x)” as the label")
    assert note.endswith("You can choose another (--label).")
    assert page_text(pickle.loads(pickle.dumps(note))) == note.replace(" (--label)", "")
    with pytest.raises(ExplainError, match=r"the separator \(--separator\)\.$") as raised:
        load(CLEAN.replace("12.5", "12,5"))
    assert page_text(message_of(raised.value)).endswith("Or name the separator.")


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_no_note_shows_a_flag_on_a_page(form):
    notes = load(FORMS[form], "file.jsonl" if "JSON" in form else "file.csv").notes
    assert "(--" not in " ".join(map(page_text, notes))


def test_a_missing_header_is_noticed_and_can_be_corrected():
    headless = "".join(LINES[1:])
    assert len(load(headless).rows) == 10
    assert "no header" in load(headless).notes[0]
    assert next(iter(roles_of(headless, header_line=1).columns)) == "Nice"
    assert list(roles_of("land,2019,2020,2021\na,1,2,3\nb,4,5,6\n").columns)[1] == "2019"


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "a.csv is empty"),
        (LINES[0], "a.csv", "no rows of data"),
        ("".join(LINES[:2]), "a.csv", "has 1 usable row, and needs 2"),
        (CLEAN.replace("12.5", "12,5"), "a.csv", "Line 6 of a.csv has 7 fields where .* has 6"),
        (CLEAN.replace("Oslo", '"Oslo, East', 1), "a.csv", "Line 6 .* not closed"),
        ("\n".join([*RECORDS[:2], "{'a': 1}"]), "a.jsonl", "line 3 of a.jsonl is not valid JSON"),
        ("\n".join([*RECORDS[:2], "17"]), "a.jsonl", "Line 3 of a.jsonl is not a record"),
        ('{"a": [1, 2],\n"b": [3, 4]\n"c": [5, 6]}', "a.json", "not valid JSON: .* on line 3"),
        (FORMS["Excel"][:900], "a.xlsx", "damaged"),
        (FORMS["old Excel"][:900], "a.xls", "damaged"),
        (FORMS["Parquet"][:900], "a.parquet", "damaged"),
        (FORMS["gzip"][:60], "a.csv.gz", "damaged"),
        (swatches(1)["red/0.png"], "a.png", "neither text nor a table"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "a.zip", "several tables"),
        (zipped({"a/b.mp3": "x", "c/d.mp3": "y"}), "a.zip", "no texts .* and no images"),
        (zipped({"content.xml": "x"}), "a.ods", "Save it as .xlsx"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_faulty_file_is_refused_with_the_cause(content, name, message):
    with pytest.raises(ExplainError, match=message):
        load(content, name)


def test_a_plain_tsv_keeps_its_quotation_marks_and_its_rows():
    texts = ['"Great, they said', "not so great at all", 'a screen of 12"', "fine by me, really"]
    dataset = load("\n".join(["text\tlabel", *(f"{t}\t{i % 2}" for i, t in enumerate(texts))]))
    assert {*dataset.train.instances, *dataset.test.instances} == set(texts)


@given(
    st.lists(st.text('ab é,;\t"\n|=', min_size=1).map(lambda t: f"a{t}z"), min_size=4, max_size=9),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_text_reads_back_from_a_well_quoted_file(texts, separator, encoding):
    table = pd.DataFrame({"text": texts, "label": np.arange(len(texts)) % 2})
    content = table.to_csv(index=False, sep=separator).encode(encoding)
    assert list(read_content("a.csv", content, ReadOptions()).columns["text"]) == texts


@given(st.sampled_from(list(FORMS)), st.integers(0, 10**6), st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(form, where, patch):
    content = FORMS[form] if isinstance(FORMS[form], bytes) else FORMS[form].encode()
    at = where % len(content)
    try:
        outcome = load(content[:at] + patch + content[at + 2 :]).size
    except ExplainError as error:
        outcome = str(error)
    assert outcome


def test_a_lone_line_of_json_lines_is_one_record_whatever_it_holds():
    record = '{"text": "good soup", "votes": [{"by": "a"}, {"by": "b"}]}'
    assert load(record, "a.jsonl", label="").test.instances == ("good soup",)


def test_a_table_in_memory_reads_like_its_file():
    dataset = ex.load_dataset(EXPECTED, label="label")
    pd.testing.assert_frame_equal(in_file_order(dataset), in_file_order(load(CLEAN)))
