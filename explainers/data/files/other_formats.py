"""Refusing formats that we do not read, which would otherwise pass for a list of texts."""

import re

from explainers.core.errors import DataError

_SAMPLE_CHARACTERS = 50_000
_COMMENTS = r"(?:\s|#.*|--.*|/\*(?s:.*?)\*/;?)*+"
# How each format starts. A list of texts may well open with a tag, such as "<b>" or "<user>".
_STARTS = {
    "an RTF document": r"\{\\rtf",
    "a web page": r"\s*(?i:<!doctype html|<html[\s>]|<table[\s>])",
    "an XML file": r"\s*(?:<\?xml\s|<([\w:]+)[^<>\n]*>\s*<[\w:]+[^<>\n]*>\s*<[\w:])",
    "a LaTeX table": r"(?:\s|%.*)*+\\(?:documentclass|begin\{(?:tabular|table|longtable))",
    "a Matrix Market file": r"%%MatrixMarket",
    "an SQL dump": _COMMENTS + r"(?:(?:CREATE|DROP) TABLE|INSERT INTO|PRAGMA|SET \w+ ?=)(?s:.*?);$",
    "in LIBSVM format": _COMMENTS + r"(?:[-+\d.,]+(?: +(?:qid|\d+):[-+\d.eE]+)+ *(?:#.*)?\n){2}",
    "in fastText format": r"(?:__label__\S+ .*\n){2}",
}


def refuse_other_formats(name: str, text: str) -> None:
    for what, start in _STARTS.items():
        if re.match(start, text[:_SAMPLE_CHARACTERS], re.M):
            raise DataError(
                f"{name} is {what}, which cannot be read as a table or a list of texts. Save its "
                "data as CSV, Excel, Parquet or JSON Lines."
            )
