"""ARFF, single quotes, cut-off first lines, and formats that must not pass for a list of texts."""

import json

import pytest

from explainers.core.errors import ExplainError
from explainers.data.files.options import ReadOptions
from explainers.data.files.reading import read_content
from tests.own_files import in_file_order, load, loans
from tests.saved_tables import ARFF, LINES


def cells(content):
    raw = read_content("file", content.encode(), ReadOptions())
    return {name: list(column) for name, column in raw.columns.items()}


def test_arff_under_many_comments_is_a_table_with_its_lines_and_declared_categories():
    lines = ["% How these plants were grown and measured"] * 250 + ["@relation plants"]
    lines += ["@attribute height real", "@attribute plot {1,2}", "@attribute class {no,yes}"]
    lines += ["@data", *(f"{i}.5,{1 + i % 2},{('no', 'yes')[i % 3 == 0]}" for i in range(60))]
    data = load("\n".join(lines), "plants.arff")
    assert (data.kind, data.classes, len(data.rows)) == ("table", ("no", "yes"), 60)
    assert data.train.instances["plot"].dtype == "category"
    assert data.instance("line:257")["height"].item() == 1.5


def test_arff_strings_sparse_rows_and_weights():
    content = r"""@relation r
        @attribute "the text" string
        @attribute n numeric
        @attribute class {'a, b',c}
        @data
        'it\'s 5 % off,\nreally', 1, c % a comment
        "say \"hi\"",?,'a, b',{0.5}
        {0 'x, y', 2 c}
        {}"""
    assert cells(content) == {
        "the text": ["it's 5 % off,\nreally", 'say "hi"', "x, y", ""],
        "n": ["1", "", "0", "0"],
        "class": ["c", "a, b", "c", "a, b"],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ARFF + "Nice,1\n", "Line 23 .* 2 values, but its ARFF header declares 6"),
        (ARFF + "{6 yes}\n", "Line 23 .* sparse ARFF"),
        (ARFF.replace("REAL", "relational"), "“income” .* is relational"),
        (ARFF.replace("@data", ""), "Line 13 .* or @data"),
        ("Made by Weka\n" + ARFF, "Line 1 .* ARFF"),
        (ARFF.partition("% The first")[0], "no rows of data"),
        (
            "%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\nendobj\n",
            "is a PDF. This is not a table or a text",
        ),
        ("<?xml version='1.0'?>\n<data/>\n", "is an XML file"),
        ("<data>\n  <row>\n    <a>1</a>\n  </row>\n</data>\n", "is an XML file"),
        (loans(9).to_html(), "is a web page"),
        ("\\begin{tabular}{lr}\na & 1 \\\\\n", "is a LaTeX table"),
        ("-- A dump\nCREATE TABLE t (\n  a int\n);\n", "is an SQL dump"),
        ("+1 1:0.5 7:1\n-1 2:1e-3\n" * 9, "LIBSVM"),
        ("__label__good a fine film\n" * 9, "fastText"),
    ],
    ids=lambda value: value[-20:],
)
def test_what_cannot_be_read_is_named(content, message):
    with pytest.raises(ExplainError, match=message):
        load(content)


@pytest.mark.parametrize(
    "texts",
    [
        ["<b>cheap</b> and good", "<user> no thanks"],
        ["#mondays are hard", "#soup is good"],
        ["'Alien' is great", "'tis fine", "'wow'", "'meh'"],
        ["@relation is a word", "@attribute"],
    ],
)
def test_texts_that_resemble_a_format_stay_as_they_are(texts):
    assert cells("\n".join(["text", *texts * 5])) == {"text": texts * 5}


@pytest.mark.parametrize("apostrophe", ["''", "\\'"])
def test_single_quoted_cells_keep_their_apostrophes_and_commas(apostrophe):
    content = "grade,remark\n" + f"'1','it{apostrophe}s \"fine\", really'\n'2',plain\n" * 5
    assert cells(content) == {
        "grade": ["1", "2"] * 5,
        "remark": ['it\'s "fine", really', "plain"] * 5,
    }


def test_an_apostrophe_that_marks_a_spreadsheets_text_is_no_quote():
    assert cells("zip,n\n" + "'0123,1\n'0456,2\n" * 5)["zip"] == ["'0123", "'0456"] * 5


@pytest.mark.parametrize("cut", [slice(5, None), slice(6, None), slice(10, None), slice(-9)])
def test_a_cut_off_first_line_is_left_out(cut):
    whole = "".join(LINES[1:])
    data = load(f"{LINES[1].strip()[cut]}\n{whole}")
    assert in_file_order(data).equals(in_file_order(load(whole)))
    assert "Left out line 1: fewer than the usual 6 fields." in data.notes


def test_a_first_line_that_is_too_long_is_the_one_blamed():
    with pytest.raises(ExplainError, match=r"Line 1 .* 7 fields where the other lines have 6"):
        load(LINES[1].strip() + ",7\n" + "".join(LINES[1:]))


def test_a_header_that_lacks_names_is_pointed_to():
    with pytest.raises(ExplainError, match="where the header on line 1 has 4"):
        load("city,age,income,joined\n" + "".join(LINES[1:]))


def test_a_key_that_the_first_record_lacks_is_not_taken_for_the_label():
    records = loans(30).to_dict("records")
    del records[0]["city"]
    assert load(json.dumps(records)).classes == ("approved", "refused")
