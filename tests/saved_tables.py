"""One small table, in the forms that people and programs save it in."""

import csv
import datetime
import gzip
import io
import json
import unicodedata

import openpyxl
import pandas as pd
import xlwt

from tests.own_files import zipped

HEADER = ["city", "age", "income", "joined", "member", "label"]
ROWS = [
    ["Nice", 34, 1234.5, datetime.date(2024, 1, 15), True, "yes"],
    ["São Paulo", 51, 52000.25, datetime.date(2023, 1, 1), False, "no"],
    ["Nice", None, -987.75, datetime.date(2022, 7, 2), True, "yes"],
    ["São Paulo", 28, 1500000.5, datetime.date(2024, 7, 1), False, "yes"],
    ["Oslo", 34, 12.5, datetime.date(2023, 1, 1), True, "no"],
] * 2
EXPECTED = pd.DataFrame(ROWS, columns=HEADER).assign(
    joined=lambda table: pd.to_datetime(table.joined)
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
ARFF = """% Customers, by region

@RELATION 'the customers'
@ATTRIBUTE city {Nice, 'São Paulo', Oslo}
@attribute 'age'\tinteger % in years
@attribute income REAL
@attribute joined date "yyyy-MM-dd"
@attribute member {True,False}
@attribute label{yes,no}

@data
% The first rows
""" + "".join(LINES[1:]).replace("São Paulo", "'São Paulo'").replace(",,", ", ?, ")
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
    "single quotes": written(quoting=csv.QUOTE_ALL, quotechar="'"),
    "single quotes around commas": written(number=grouped(",", "."), quotechar="'"),
    "single quotes and spaces": written(" ", quoting=csv.QUOTE_NONNUMERIC, quotechar="'"),
    "single quotes, saved again by a spreadsheet": "".join(
        '"' + line.replace(",", '","') + '"\n'
        for line in written(quoting=csv.QUOTE_ALL, quotechar="'").splitlines()
    ),
    "spaces around quotes": written(quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "a declared separator": "sep=;\n" + written(";"),
    "UTF-8 with a mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": written("\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "a title": "Customers, by region\n\n" + CLEAN,
    "a padded title": "Customers;;;;;\n;;;;;\n" + written(";"),
    "comments": "# exported today\n# by, hand, from, the, old, system\n" + CLEAN,
    **{f"300 comments after {m}": f"{m} a remark; of, ours\n" * 300 + CLEAN for m in ("#", "%")},
    "Markdown": "".join(f"| {line} |\n" for line in written("|").splitlines()).replace(
        "\n", "\n" + "|---" * 6 + "|\n", 1
    ),
    "ARFF": ARFF,
    "ARFF from Windows, zipped": zipped({"a.arff": ARFF.replace("\n", "\r\n").encode("cp1252")}),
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
    "a web service's answer": f'{{"count": 10, "results": [{", ".join(RECORDS)}]}}',
    "columns without their gaps": json.dumps(
        {n: cells.dropna().to_dict() for n, cells in pd.DataFrame(map(json.loads, RECORDS)).items()}
    ),
    "an object of lists": json.dumps(pd.DataFrame(map(json.loads, RECORDS)).to_dict("list")),
    **{
        f"pandas' orient={orient}": pd.DataFrame(map(json.loads, RECORDS)).to_json(orient=orient)
        for orient in ("columns", "index", "split")
    },
}
