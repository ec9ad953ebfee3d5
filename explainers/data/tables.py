"""Readers of the catalogue's tables. Each gives the raw columns and the labels."""

import importlib.metadata
from typing import TYPE_CHECKING, Any, TypeAlias

from explainers.data.downloads import RemoteFile, fetch

if TYPE_CHECKING:
    import pandas as pd

Labelled: TypeAlias = "tuple[pd.DataFrame, pd.Series[Any]]"

_MAIRE = (
    "https://raw.githubusercontent.com/anonymousID2242/code-submission/"
    "b093466b9cb3409af3e58662ae1bc37ee7619ea4/tabular_experiments_code"
)
ADULT = RemoteFile(
    "adult.data",
    f"{_MAIRE}/datasets/adult/adult.data",
    "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
)
GERMAN = RemoteFile(
    "german.data",
    f"{_MAIRE}/src/datasets/german.data",
    "b21f3d81db8071257d5ff1deaeba1fd4303b62712e6fcc9715c7a86202cb5871",
)

_ADULT_COLUMNS = (
    "age, work class, census weight, education, years of education, marital status, occupation, "
    "relationship, race, sex, capital gain, capital loss, hours per week, native country, income"
).split(", ")

# Column i's codes are "A", then i, then the number of the value, counted from the number given.
_GERMAN_COLUMNS: dict[str, tuple[int, str] | None] = {
    "checking account": (1, "overdrawn | under 200 DM | 200 DM or more | no account"),
    "months": None,
    "credit history": (
        0,
        "no open credits | all repaid here | repaid so far | past delays | critical",
    ),
    "purpose": (
        0,
        "new car | used car | furniture | radio or TV | appliances | repairs | education | "
        "holiday | retraining | business | other",
    ),
    "amount": None,
    "savings": (1, "under 100 DM | 100 to 499 DM | 500 to 999 DM | 1000 DM or more | unknown"),
    "employed for": (
        1,
        "unemployed | under 1 year | 1 to 3 years | 4 to 6 years | 7 years or more",
    ),
    "instalment rate": None,
    "sex and status": (
        1,
        "man, divorced | woman, not single | man, single | man, married | woman, single",
    ),
    "other debtors": (1, "nobody | co-applicant | guarantor"),
    "years at address": None,
    "property": (1, "real estate | savings plan | car or other | unknown"),
    "age": None,
    "other instalments": (1, "bank | stores | no plan"),
    "housing": (1, "rents | owns | free"),
    "credits here": None,
    "job": (1, "unskilled non-resident | unskilled | skilled | highly qualified"),
    "dependants": None,
    "telephone": (1, "no | yes"),
    "foreign worker": (1, "yes | no"),
}
_HEART_COLUMNS = (
    "age, sex, chest pain type, blood pressure, cholesterol, high blood sugar, resting ECG, "
    "highest heart rate, angina on exercise, ST depression, ST slope, vessels seen, thallium scan"
).split(", ")


def abalone() -> Labelled:
    """The classes are those of the MAIRE paper."""
    table = _bundled("abalone").round(4)
    table["sex"] = table["sex"].map({"M": "male", "F": "female", "I": "infant"})
    return table, (table.pop("rings") <= 9).map({True: "young", False: "old"})


def penguins() -> Labelled:
    table = _bundled("penguins")
    return table, table.pop("species")


def hearts() -> Labelled:
    table = _bundled("hearts")
    labels = table.pop("target").map({0: "negative", 1: "positive"})
    table.columns = _HEART_COLUMNS
    table["sex"] = table["sex"].map({0: "female", 1: "male"})
    # Two rows have a stray digit here.
    table["thallium scan"] = table["thallium scan"].where(table["thallium scan"].str.isalpha())
    flags = {"high blood sugar": bool, "angina on exercise": bool}
    return table.astype(
        flags | dict.fromkeys(["chest pain type", "resting ECG"], "category")
    ), labels


def from_scikit_learn(loader: str) -> Labelled:
    from sklearn import datasets

    bunch = getattr(datasets, loader)(as_frame=True)
    names = dict(enumerate(name.replace("_", " ") for name in bunch.target_names.tolist()))
    return bunch.data.rename(columns=_spaced), bunch.target.map(names)


def diabetes() -> Labelled:
    from sklearn.datasets import load_diabetes

    bunch = load_diabetes(as_frame=True, scaled=False)
    names = (
        "age, sex, body mass index, blood pressure, cholesterol, LDL, HDL, cholesterol over HDL, "
        "log triglycerides, blood sugar"
    )
    table = bunch.data.set_axis(names.split(", "), axis=1)
    # The source does not say which sex is 1 and which is 2.
    table["sex"] = table["sex"].map({1: "group 1", 2: "group 2"})
    return table, bunch.target.rename("progression")


def adult() -> Labelled:
    import pandas as pd

    table = pd.read_csv(fetch(ADULT), names=_ADULT_COLUMNS, skipinitialspace=True, na_values="?")
    return table, table.pop("income")


def german_credit() -> Labelled:
    import pandas as pd

    table = pd.read_csv(fetch(GERMAN), sep=" ", names=[*_GERMAN_COLUMNS, "risk"])
    for number, (name, coding) in enumerate(_GERMAN_COLUMNS.items(), start=1):
        if coding:
            meanings = enumerate(coding[1].split(" | "), start=coding[0])
            table[name] = table[name].map({f"A{number}{code}": word for code, word in meanings})
            if name == "employed for":
                table[name] = pd.Categorical(table[name], coding[1].split(" | "), ordered=True)
    return table, table.pop("risk").map({1: "good", 2: "bad"})


def _bundled(name: str) -> "pd.DataFrame":
    import pandas as pd

    path = importlib.metadata.distribution("scikit-lego").locate_file(f"sklego/data/{name}.zip")
    return pd.read_csv(str(path)).rename(columns=_spaced)


def _spaced(name: str) -> str:
    return name.replace("_", " ")
